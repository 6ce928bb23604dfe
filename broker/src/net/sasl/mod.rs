//! SASL: the PLAIN and SCRAM mechanisms, and Kafka's requests that carry them, for both ends of a connection.

mod exchange;
mod frames;
mod login;
mod plain;
mod realm;
mod scram;
mod session;

pub(crate) use login::{Conversation, Credentials, Renewal};
pub(crate) use realm::{Realm, check_password};
pub(crate) use scram::{ITERATIONS, SaltedPassword};
pub(crate) use session::{Backing, Session, Step};

const FAILED: &str = "Authentication failed: ";

/// Why a mechanism turns a client away.
#[derive(Debug, PartialEq, Eq)]
enum Refusal {
    /// The client is told in these words, which are Kafka's.
    Told(String),
    /// The client hears only that its credentials are invalid, and this goes to the log.
    Untold(&'static str),
}

impl Refusal {
    fn failed(reason: &str) -> Self {
        Self::Told(format!("{FAILED}{reason}"))
    }
}

/// Kafka lets no user act for another.
fn check_authorization_id(wanted: &str, user: &str) -> Result<(), Refusal> {
    if wanted.is_empty() || wanted == user {
        return Ok(());
    }
    Err(Refusal::failed("Client requested an authorization id that is different from username"))
}
