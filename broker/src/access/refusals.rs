//! The log of refusals. Clients retry, and anyone can ask for what they may not have, so it is bounded.

use std::collections::BTreeSet;
use std::mem;
use std::time::Duration;

use klamm_raft::metadata::acl::{Operation, Resource, Subject};
use parking_lot::Mutex;
use tokio::time::Instant;
use tracing::warn;

/// A refusal that is repeated within a period is logged once.
const PERIOD: Duration = Duration::from_secs(10);
const MAX_LINES_PER_PERIOD: usize = 100;
/// More than a topic's name can have.
const MAX_NAME_BYTES: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Refusals(Mutex<Period>);

#[derive(Debug, Default)]
struct Period {
    end: Option<Instant>,
    lines: BTreeSet<String>,
    left_out: u64,
}

impl Refusals {
    pub(super) fn log(&self, subject: Subject<'_>, operation: Operation, resource: Resource<'_>, remark: &str) {
        let line = || {
            let (principal, name) = (shortened(subject.principal).escape_debug(), shortened(resource.name));
            let (host, resource_type) = (subject.host, resource.resource_type);
            format!("{principal} from {host} is denied {operation:?} on {resource_type:?} {name:?}{remark}")
        };
        let lines = self.0.lock().admit(Instant::now(), line);
        lines.into_iter().for_each(|line| warn!("{line}"));
    }
}

impl Period {
    /// The lines to write for one refusal.
    fn admit(&mut self, now: Instant, line: impl FnOnce() -> String) -> Vec<String> {
        let mut lines = Vec::new();
        if self.end.is_none_or(|end| end <= now) {
            let Self { left_out, .. } = mem::replace(self, Self { end: Some(now + PERIOD), ..Self::default() });
            lines.extend((left_out > 0).then(|| format!("{left_out} refusals were not logged")));
        }
        if self.lines.len() < MAX_LINES_PER_PERIOD {
            lines.extend(Some(line()).filter(|line| self.lines.insert(line.clone())));
        } else {
            self.left_out += 1;
            lines.extend((self.left_out == 1).then(|| format!("logging no more refusals for up to {PERIOD:?}")));
        }
        lines
    }
}

fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_NAME_BYTES)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_cut_off_and_counted_and_a_repeat_is_logged_once() {
        let (mut period, start) = (Period::default(), Instant::now());
        let lines: Vec<_> =
            [0, 0].into_iter().chain(0..1000).flat_map(|n| period.admit(start, || n.to_string())).collect();
        let expected = (0..100).map(|n| n.to_string()).chain(["logging no more refusals for up to 10s".into()]);
        assert_eq!(lines, Vec::from_iter(expected));
        assert_eq!(period.admit(start + PERIOD, || "0".into()), ["900 refusals were not logged", "0"]);
    }
}
