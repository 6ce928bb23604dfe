//! Deciding what the rules do to one request.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::{ErrorCode, NodeId};

use super::{Effect, Entry, Name, Part, Rule};

/// What is known of a request apart from its body.
pub(crate) struct Arrival<'a> {
    pub api: &'static str,
    /// What requests of that API name.
    pub names: &'static [Name],
    pub node: NodeId,
    pub client_id: &'a str,
}

/// The rules that a request may meet, and what they have seen of it.
pub(crate) struct Trial {
    entries: Vec<Arc<Entry>>,
    /// For each part, the positions of the rules that cover it. A million partitions make only a few such lists.
    covers: BTreeSet<Vec<usize>>,
}

#[derive(Default)]
pub(crate) struct Verdict {
    pub delay: Option<Duration>,
    pub throttle: Option<Duration>,
    pub cut: Option<Cut>,
    /// The rules that hit, the oldest first.
    hit: Vec<Arc<Entry>>,
}

/// When the connection closes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cut {
    BeforeWork,
    AfterWork,
}

impl Arrival<'_> {
    pub(super) fn meets(&self, rule: &Rule) -> bool {
        rule.api.as_ref().is_none_or(|api| api == self.api)
            && rule.node.is_none_or(|node| node == self.node.0)
            && rule.client_id.as_ref().is_none_or(|id| id == self.client_id)
            && rule.names().all(|name| self.names.contains(&name))
    }
}

impl Rule {
    pub(super) fn names(&self) -> impl Iterator<Item = Name> {
        let group = self.group.as_ref().map(|_| Name::Group);
        [group, self.topic.as_ref().map(|_| Name::Topic), self.partition.map(|_| Name::Partition)].into_iter().flatten()
    }

    fn covers(&self, part: Part<'_>) -> bool {
        self.group.as_deref().is_none_or(|group| Some(group) == part.group)
            && self.topic.as_deref().is_none_or(|topic| Some(topic) == part.topic)
            && self.partition.is_none_or(|index| Some(index) == part.partition.map(|index| index.0))
    }
}

impl Trial {
    pub(super) fn of(entries: Vec<Arc<Entry>>) -> Option<Self> {
        (!entries.is_empty()).then(|| Self { entries, covers: BTreeSet::new() })
    }

    /// If not, the verdict is the same whatever the request names.
    pub(crate) fn needs_parts(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry.effect, Effect::Error(_)) || entry.rule.names().next().is_some())
    }

    pub(crate) fn see(&mut self, part: Part<'_>) {
        self.covers.insert((0..self.entries.len()).filter(|&at| self.entries[at].rule.covers(part)).collect());
    }

    /// A request takes one delay, one throttle and one cut at most, and each part one error, always from the oldest
    /// rule that hits. Errors and cuts exclude each other. A rule that is passed over keeps its count for a later request.
    pub(crate) fn verdict(self) -> Option<Verdict> {
        let (mut verdict, mut unrefused) = (Verdict::default(), self.covers.clone());
        for (at, entry) in self.entries.into_iter().enumerate() {
            let is_among = |covers: &BTreeSet<Vec<usize>>| covers.iter().any(|rules| rules.contains(&at));
            let has_room = match entry.effect {
                Effect::Error(_) => verdict.cut.is_none() && is_among(&unrefused),
                Effect::Drop | Effect::LoseReply => verdict.cut.is_none() && !verdict.has_errors(),
                Effect::Throttle(_) => verdict.cut.is_none() && verdict.throttle.is_none(),
                Effect::Delay(_) => verdict.delay.is_none(),
            };
            if !(has_room && (entry.rule.covers(Part::default()) || is_among(&self.covers)) && entry.hits()) {
                continue;
            }
            match entry.effect {
                Effect::Error(_) => unrefused.retain(|rules| !rules.contains(&at)),
                Effect::Drop => verdict.cut = Some(Cut::BeforeWork),
                Effect::LoseReply => verdict.cut = Some(Cut::AfterWork),
                Effect::Throttle(time) => verdict.throttle = Some(time),
                Effect::Delay(time) => verdict.delay = Some(time),
            }
            verdict.hit.push(entry);
        }
        Some(verdict).filter(|verdict| !verdict.hit.is_empty())
    }
}

impl Verdict {
    pub(crate) fn has_errors(&self) -> bool {
        self.hit.iter().any(|entry| matches!(entry.effect, Effect::Error(_)))
    }

    pub(crate) fn error_for(&self, part: Part<'_>) -> ErrorCode {
        let error = self.hit.iter().find_map(|entry| match entry.effect {
            Effect::Error(code) if entry.rule.covers(part) => Some(code),
            _ => None,
        });
        error.unwrap_or(ErrorCode::NONE)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rules = self.hit.iter().map(|entry| match entry.effect {
            Effect::Error(code) => format!("fault rule {} ({code})", entry.id),
            Effect::Throttle(time) => format!("fault rule {} (throttle {time:?})", entry.id),
            Effect::Delay(time) => format!("fault rule {} (delay {time:?})", entry.id),
            Effect::Drop => format!("fault rule {} (drop)", entry.id),
            Effect::LoseReply => format!("fault rule {} (lose-reply)", entry.id),
        });
        f.write_str(&rules.collect::<Vec<_>>().join(", "))
    }
}
