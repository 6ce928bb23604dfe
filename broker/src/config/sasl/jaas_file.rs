//! The JAAS file that `KAFKA_OPTS` names, as a broker's JVM would find and read it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use encoding_rs::UTF_8;

use super::jaas::{self, Module};
use crate::config::ConfigError;

pub(in crate::config) const PROPERTY: &str = "java.security.auth.login.config";
const SECTION: &str = "KafkaServer";
/// A larger file is something else, named by mistake.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// The modules of a listener's section, or else of the one for all listeners. None, if no file is named.
pub(super) fn modules(java_options: &str, listener: &str) -> Result<Vec<Module>, ConfigError> {
    let words = java_options.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
    let properties: BTreeMap<_, _> = words.filter_map(|word| word.strip_prefix("-D")?.split_once('=')).collect();
    let Some(location) = properties.get(PROPERTY) else { return Ok(Vec::new()) };
    // A second '=' tells Java to read no other file.
    let location = location.trim_start_matches(['=', '"', '\'']);
    let path = PathBuf::from(location.strip_prefix("file:").unwrap_or(location));
    let read = || {
        let mut sections = jaas::parse_file(&text_of(File::open(&path)?)?).map_err(io::Error::other)?;
        let own = format!("{}.{SECTION}", listener.to_lowercase());
        let missing = || io::Error::other(format!("it has no section {SECTION}, nor {own:?}"));
        let mut modules = sections.remove(&own).or_else(|| sections.remove(SECTION)).ok_or_else(missing)?;
        for value in modules.iter_mut().flat_map(|module| module.options.values_mut()) {
            *value = expanded(value.reveal(), &properties)?.as_str().into();
        }
        modules.into_iter().map(Module::known).collect::<Result<_, _>>().map_err(io::Error::other)
    };
    read().map_err(|cause| ConfigError::File { path: path.clone(), cause })
}

fn text_of(file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is too large for a JAAS file"));
    }
    match UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(io::Error::other("it is not UTF-8; save the file so")),
    }
}

/// Java puts a system property in the place of each `${NAME}`. Taken as it stands, that would be an easy password.
fn expanded(mut value: &str, properties: &BTreeMap<&str, &str>) -> io::Result<String> {
    let mut text = String::new();
    while let Some((before, (name, after))) =
        value.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        let unknown = || io::Error::other("a value holds a ${NAME} for which KAFKA_OPTS has no -DNAME=VALUE");
        text.extend([before, properties.get(name).ok_or_else(unknown)?]);
        value = after;
    }
    Ok(text + value)
}
