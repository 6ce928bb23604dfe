//! Options of the form `KEY=VALUE`.

use std::ffi::OsStr;

use clap::builder::{StringValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, Command, Error};

/// For a broker setting, whose value may be a secret. clap would quote the whole of one that is mistyped.
#[derive(Clone)]
pub(super) struct SettingParser;

impl TypedValueParser for SettingParser {
    type Value = (String, String);

    fn parse_ref(&self, command: &Command, option: Option<&Arg>, text: &OsStr) -> Result<Self::Value, Error> {
        let text = StringValueParser::new().parse_ref(command, option, text)?;
        // Each of these ends a name in a properties file, so people type them here too.
        let name = text.trim_start().split(['=', ':', ' ', '\t']).next().unwrap_or_default();
        let pair = key_and_value(&text).ok().filter(|(key, _)| key == name);
        let problem = || format!("--set takes KEY=VALUE, and found no '=' after a name in \"{name}...\"");
        pair.ok_or_else(|| Error::raw(ErrorKind::ValueValidation, problem()))
    }
}

pub(super) fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or("expected KEY=VALUE")?;
    Ok((key.trim().into(), value.into()))
}
