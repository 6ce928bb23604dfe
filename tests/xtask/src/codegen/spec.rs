//! Kafka's JSON message specs, as its jars hold them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Spec {
    pub name: String,
    pub api_key: Option<i16>,
    pub valid_versions: Versions,
    pub flexible_versions: Versions,
    #[serde(default)]
    pub latest_version_unstable: bool,
    pub fields: Vec<Field>,
    #[serde(default)]
    pub common_structs: Vec<CommonStruct>,
}

#[derive(Deserialize)]
pub(super) struct CommonStruct {
    pub name: String,
    pub fields: Vec<Field>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// A tagged field may give only its tagged versions.
    pub versions: Option<Versions>,
    pub tagged_versions: Option<Versions>,
    pub nullable_versions: Option<Versions>,
    pub tag: Option<u32>,
    pub default: Option<serde_json::Value>,
    pub entity_type: Option<String>,
    pub fields: Option<Vec<Field>>,
}

/// `none`, `3`, `3+` or `3-7`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Versions {
    pub first: Option<i16>,
    pub last: Option<i16>,
}

impl TryFrom<String> for Versions {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(if text == "none" {
            Self { first: None, last: None }
        } else if let Some(first) = text.strip_suffix('+') {
            Self { first: Some(first.parse()?), last: None }
        } else {
            let (first, last) = text.split_once('-').unwrap_or((&text, &text));
            Self { first: Some(first.parse()?), last: Some(last.parse()?) }
        })
    }
}

/// The text of every spec in a directory of jars, by the name of its message.
pub(super) struct Jars(HashMap<String, String>);

impl Jars {
    pub(super) fn open(directory: &Path) -> Result<Self> {
        let mut specs = HashMap::new();
        for entry in fs::read_dir(directory).with_context(|| format!("cannot list {}", directory.display()))? {
            let entry = entry?;
            if !entry.file_name().to_string_lossy().starts_with("kafka-") {
                continue;
            }
            let mut jar = zip::ZipArchive::new(File::open(entry.path())?)?;
            for index in 0..jar.len() {
                let mut file = jar.by_index(index)?;
                let name = file.name().strip_prefix("common/message/").and_then(|name| name.strip_suffix(".json"));
                if let Some(name) = name.map(str::to_owned) {
                    file.read_to_string(specs.entry(name).insert_entry(String::new()).into_mut())?;
                }
            }
        }
        Ok(Self(specs))
    }

    pub(super) fn spec(&self, name: &str) -> Result<Spec> {
        let text = self.0.get(name).with_context(|| format!("no jar holds the spec of {name}"))?;
        let json: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        serde_json::from_str(&json).with_context(|| format!("cannot read the spec of {name}"))
    }
}
