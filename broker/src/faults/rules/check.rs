//! Refusing a rule that could never match or act. Such a rule would let a test pass that has tested nothing.

use std::fmt::Display;
use std::time::Duration;

use klamm_protocol::{ErrorCode, NodeId};
use klamm_raft::controller::check_name;

use super::rule::{Action, Rule};
use super::{Effect, Name};

const MAX_MS: u64 = 3_600_000;
/// No request carries a longer string.
const MAX_ID_BYTES: usize = i16::MAX as usize;
const MAX_SHOWN_BYTES: usize = 100;

/// What a rule may name.
pub(crate) struct Choices {
    /// Each with what its requests name.
    pub apis: Vec<(&'static str, &'static [Name])>,
    pub nodes: Vec<NodeId>,
}

impl Rule {
    /// Gives what the rule does, and puts its names in Kafka's spelling.
    pub(super) fn check(&mut self, choices: &Choices) -> Result<Effect, String> {
        self.check_api(choices)?;
        self.check_names(choices)?;
        self.check_frequency()?;
        self.effect()
    }

    fn check_api(&mut self, choices: &Choices) -> Result<(), String> {
        let Some(given) = &self.api else { return Ok(()) };
        let api = choose("API", given, choices.apis.iter().map(|&(api, _)| api))?;
        for name in self.names() {
            let able = choices.apis.iter().filter(|(_, names)| names.contains(&name)).map(|&(api, _)| api);
            if !able.clone().any(|it| it == api) {
                let name = format!("{name:?}").to_lowercase();
                return Err(format!("{api} requests name no {name}; those that do are {}", listed(able)));
            }
        }
        self.api = Some(api.into());
        Ok(())
    }

    fn check_names(&self, choices: &Choices) -> Result<(), String> {
        if let Some(node) = self.node.filter(|&node| !choices.nodes.contains(&NodeId(node))) {
            return Err(format!("there is no node {node}; the choices are {}", listed(&choices.nodes)));
        }
        if let Some(Err(error)) = self.topic.as_deref().map(check_name) {
            return Err(error.message.unwrap_or_default());
        }
        if self.partition.is_some_and(i32::is_negative) {
            return Err("partition must be 0 or more".into());
        }
        if self.group.iter().chain(&self.client_id).any(|id| id.len() > MAX_ID_BYTES) {
            return Err(format!("a group or client id has at most {MAX_ID_BYTES} bytes"));
        }
        Ok(())
    }

    fn check_frequency(&mut self) -> Result<(), String> {
        if self.count == Some(0) {
            return Err("count must be 1 or more; without it the rule has no end".into());
        }
        match self.probability {
            None if self.seed.is_some() => return Err("seed goes only with probability".into()),
            None => {}
            Some(share) if share > 0.0 && share <= 1.0 => _ = self.seed.get_or_insert(0),
            Some(share) => return Err(format!("probability must be above 0 and at most 1, not {share}")),
        }
        Ok(())
    }

    fn effect(&mut self) -> Result<Effect, String> {
        if self.error.is_some() && self.action != Action::Error {
            return Err("error goes only with the action error".into());
        }
        if self.ms.is_some() && !matches!(self.action, Action::Throttle | Action::Delay) {
            return Err("ms goes only with the actions throttle and delay".into());
        }
        let time = self.ms.filter(|ms| (1..=MAX_MS).contains(ms)).map(Duration::from_millis);
        let time = time.ok_or_else(|| format!("this action needs ms, from 1 to {MAX_MS}"));
        Ok(match self.action {
            Action::Error => {
                let given = self.error.as_ref().ok_or("the action error needs error, such as NOT_COORDINATOR")?;
                let code = choose("error", given, ErrorCode::ALL.iter().filter(|&&code| code != ErrorCode::NONE))?;
                self.error = Some(code.to_string());
                Effect::Error(*code)
            }
            Action::Throttle => Effect::Throttle(time?),
            Action::Delay => Effect::Delay(time?),
            Action::Drop => Effect::Drop,
            Action::LoseReply => Effect::LoseReply,
        })
    }
}

/// Case, dashes and underscores do not count, since Kafka's own code says `LIST_OFFSETS` for `ListOffsets`.
pub(crate) fn choose<T: Display>(what: &str, given: &str, all: impl Iterator<Item = T> + Clone) -> Result<T, String> {
    let plain = |name: &str| name.replace(['_', '-'], "").to_ascii_lowercase();
    let wanted = plain(given.trim());
    let found = all.clone().find(|choice| plain(&choice.to_string()) == wanted);
    let shown = &given[..given.floor_char_boundary(MAX_SHOWN_BYTES)];
    found.ok_or_else(|| format!("there is no {what} {shown:?}; the choices are {}", listed(all)))
}

fn listed(choices: impl IntoIterator<Item: Display>) -> String {
    let mut names: Vec<_> = choices.into_iter().map(|choice| choice.to_string()).collect();
    names.sort();
    names.join(", ")
}
