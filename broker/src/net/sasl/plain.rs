//! PLAIN (RFC 4616): one message, which holds the password.

use super::{Refusal, check_authorization_id};
use crate::config::Password;

pub(super) struct Claim {
    authorization_id: String,
    pub user: String,
    password: Password,
}

pub(super) fn message(user: &str, password: &Password) -> Vec<u8> {
    format!("\0{user}\0{}", password.reveal()).into_bytes()
}

impl Claim {
    pub(super) fn parse(message: &[u8]) -> Result<Self, Refusal> {
        let text = String::from_utf8_lossy(message);
        match *text.split('\0').take(4).collect::<Vec<_>>() {
            [_, "", _] => Err(Refusal::failed("username not specified")),
            [wanted, user, password] => {
                Ok(Self { authorization_id: wanted.into(), user: user.into(), password: password.into() })
            }
            ref parts => {
                Err(Refusal::Told(format!("Invalid SASL/PLAIN response: expected 3 tokens, got {}", parts.len())))
            }
        }
    }

    /// `expected` is the user's password, if there is such a user.
    pub(super) fn check(&self, expected: Option<&Password>) -> Result<(), Refusal> {
        if self.password.reveal().is_empty() {
            return Err(Refusal::failed("password not specified"));
        }
        // An unknown user takes as long as a known one.
        if self.password != *expected.unwrap_or(&"".into()) {
            return Err(Refusal::failed("Invalid username or password"));
        }
        check_authorization_id(&self.authorization_id, &self.user)
    }
}
