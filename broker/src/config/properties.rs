//! Reading a properties file. A backslash too few or too many must not move a secret to where it would be shown.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use encoding_rs::UTF_8;
use java_properties::{LineContent, PropertiesIter};
use tracing::warn;

use super::{ConfigError, Settings, broker, error::Origin, unhonoured::is_security, value::Kind};

/// A larger file is something else, named by mistake.
const MAX_FILE_BYTES: u64 = 16 << 20;
const PEM_BEGIN: &str = "-----BEGIN";
const PEM_END: &str = "-----END";

impl Settings {
    /// Adds the settings of a Java properties file in UTF-8, such as Kafka's `server.properties`.
    pub fn file(self, path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        self.properties(path.as_ref(), File::open(&path))
    }

    /// The same for a file that has been opened, or has failed to open.
    pub(crate) fn properties(mut self, path: &Path, file: io::Result<impl Read>) -> Result<Self, ConfigError> {
        let path = Arc::new(path.to_owned());
        let unreadable = |cause| ConfigError::File { path: path.to_path_buf(), cause };
        let mut bytes = Vec::new();
        file.and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(unreadable(io::Error::other("it is too large for a properties file")));
        }
        // The parser panics on half a character at the end, and loses a last line that ends in a backslash.
        let text = UTF_8.decode(&bytes).0 + "\n";
        let secrets: Vec<_> = broker::all().filter(|row| row.kind == Kind::Password).map(|row| row.name).collect();
        for line in PropertiesIter::new_with_encoding(text.as_bytes(), UTF_8) {
            let line = line.map_err(|error| unreadable(io::Error::other(error)))?;
            let number = line.line_number();
            let origin = Origin::File { path: path.clone(), line: number };
            let LineContent::KVPair(key, text) = line.consume_content() else { continue };
            check_line(number, &key, &text, &secrets).map_err(|reason| unreadable(io::Error::other(reason)))?;
            if is_stray(&key, &text) {
                warn!("ignoring a line ({origin}) that is no setting; if it goes on from the last, end that with \\");
                continue;
            }
            if text.contains(char::REPLACEMENT_CHARACTER) {
                return Err(unreadable(io::Error::other(format!(
                    "the value of {key:?} is not UTF-8; save the file so"
                ))));
            }
            self = self.give(key, text, origin);
        }
        Ok(self)
    }
}

fn check_line(number: usize, key: &str, text: &str, secrets: &[&str]) -> Result<(), String> {
    // Its lines would count as settings, whose names are logged and described.
    if key.contains(PEM_BEGIN) || text.matches(PEM_BEGIN).count() > text.matches(PEM_END).count() {
        return Err(format!("the PEM at line {number} is cut up; end each of its lines but the last with \\"));
    }
    let is_set_within = |name: &str| text.split(name).skip(1).any(|rest| rest.trim_start().starts_with(['=', ':']));
    match secrets.iter().find(|name| is_set_within(name)) {
        Some(name) => Err(format!("the value at line {number} runs on into {name}; remove the \\ before that")),
        None => Ok(()),
    }
}

/// Whether a line looks like the rest of a value. The name of an unknown setting is shown, and this may be a password.
fn is_stray(key: &str, text: &str) -> bool {
    let is_a_name = key.contains('.') && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    broker::find(key).is_none() && (!is_a_name && !is_security(key) || text.trim_matches(['=', ' ']).is_empty())
}
