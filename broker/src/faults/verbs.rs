//! The verbs. This one definition gives the Rust type, the bodies of `POST /faults/VERB` and `klamm fault VERB`.

use clap::Subcommand;
use jiff::{Span, SpanRelativeTo};
use serde::{Deserialize, Serialize};

/// Something to do to a running cluster, with [`Cluster::inject`](crate::Cluster::inject).
#[derive(Clone, Debug, PartialEq, Eq, Subcommand, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Fault {
    /// Stop a node cleanly, after it has handed its partitions over
    Stop { node: i32 },
    /// End a node as kill -9 would
    Crash {
        node: i32,
        /// Also drop what it has written and not synced, as a power loss would
        #[arg(long)]
        #[serde(default)]
        drop_unsynced: bool,
    },
    /// Start nodes again, after a clean stop of those that run
    Restart {
        #[arg(required = true, value_name = "NODE")]
        nodes: Vec<i32>,
    },
    /// Freeze a node as SIGSTOP would: its sockets stay open, and it does nothing
    Pause { node: i32 },
    /// Let a paused node go on
    Resume { node: i32 },
    /// Break the connections between nodes, and fail new ones
    Cut {
        /// Two nodes, or one for all its links
        #[arg(required = true, value_name = "NODE")]
        between: Vec<i32>,
        /// Only those that the first node opens
        #[arg(long)]
        #[serde(default)]
        one_way: bool,
    },
    /// Let no byte pass between nodes, and report no error
    Stall {
        /// Two nodes, or one for all its links
        #[arg(required = true, value_name = "NODE")]
        between: Vec<i32>,
        /// Only the bytes that the first node sends
        #[arg(long)]
        #[serde(default)]
        one_way: bool,
    },
    /// Add to each round trip between nodes
    Delay {
        /// Milliseconds
        #[arg(value_parser = milliseconds)]
        ms: u64,
        /// Two nodes, one for all its links, or none for every link
        #[arg(value_name = "NODE")]
        #[serde(default)]
        between: Vec<i32>,
    },
    /// End every cut, stall and delay
    Heal {},
    /// Keep a node from copying its leaders' logs, and so out of their ISRs
    HoldFollower { node: i32 },
    /// Let a held follower catch up
    ReleaseFollower { node: i32 },
    /// Have another replica in the ISR lead a partition
    MoveLeader {
        topic: String,
        partition: i32,
        /// Without it, the first other replica in the ISR
        #[arg(long, value_name = "NODE")]
        to: Option<i32>,
    },
    /// Move the coordinator of a group, or of a transactional id
    MoveCoordinator {
        #[arg(long, required_unless_present = "transactional_id")]
        group: Option<String>,
        #[arg(long, value_name = "ID", conflicts_with = "group")]
        transactional_id: Option<String>,
        /// Without it, the first other node that is in sync
        #[arg(long, value_name = "NODE")]
        to: Option<i32>,
    },
    /// Start a rebalance of a group
    Rebalance { group: String },
    /// Leave no room on a node's disk
    FillDisk { node: i32 },
    /// Give the room back
    FreeDisk { node: i32 },
    /// Move the nodes' wall clock forward, and expire at once what is then due
    AdvanceClock {
        /// Milliseconds; the command line also takes a span such as 60d
        #[arg(value_parser = milliseconds)]
        ms: u64,
    },
    /// End all faults, and delete all topics, groups and transactions
    Reset {
        /// Keep topics and groups, and only empty the partitions, so that live consumers go on
        #[arg(long)]
        #[serde(default)]
        keep_topics: bool,
    },
}

fn milliseconds(text: &str) -> Result<u64, &'static str> {
    let of_span = || {
        let duration = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        duration.as_millis().try_into().ok()
    };
    text.parse().ok().or_else(of_span).ok_or("expected milliseconds, or a span such as 90s, 12h or 60d")
}

/// Why a fault was not brought about.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FaultError {
    #[error(
        "faults are off, as they are by default unless every listener is on loopback; \
         start klamm with --set klamm.faults=true, or with KAFKA_KLAMM_FAULTS=true"
    )]
    Disabled,
    /// It names something that does not exist, or cannot be done as things stand. Nothing has changed.
    #[error("{0}")]
    Refused(String),
    /// It was begun, and did not take its full effect.
    #[error("{0}")]
    Failed(String),
}

impl FaultError {
    /// Refuses, and lists what would have been taken.
    pub(crate) fn choose_from<T: std::fmt::Debug>(problem: String, choices: impl IntoIterator<Item = T>) -> Self {
        const MAX_LISTED: usize = 64;
        let mut choices = choices.into_iter();
        let mut listed: Vec<_> = choices.by_ref().take(MAX_LISTED).map(|choice| format!("{choice:?}")).collect();
        listed.extend(Some(choices.count()).filter(|&more| more > 0).map(|more| format!("and {more} more")));
        Self::Refused(match listed.join(", ").as_str() {
            "" => format!("{problem}, and there is none to choose from"),
            listed => format!("{problem}; choose from {listed}"),
        })
    }
}
