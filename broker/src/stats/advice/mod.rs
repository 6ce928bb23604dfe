//! Advice: small rules over plain figures. Each says what it found, on what evidence, and what to change.

mod consumers;
mod producers;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub(crate) use self::consumers::{for_group, for_topic, for_transaction};
pub(crate) use self::producers::for_client;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Advice {
    pub about: About,
    pub name: String,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum About {
    Client,
    Group,
    Topic,
    Transaction,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Finding {
    pub rule: &'static str,
    pub finding: &'static str,
    pub evidence: String,
    pub change: &'static str,
}

impl About {
    fn advise(self, name: &str, findings: impl IntoIterator<Item = Option<Finding>>) -> Vec<Advice> {
        findings.into_iter().flatten().map(|finding| Advice { about: self, name: name.into(), finding }).collect()
    }
}
