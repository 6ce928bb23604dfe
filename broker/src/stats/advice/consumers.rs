//! Rules about what holds consumers back: their group, an uneven topic, and open transactions.

use std::time::Duration;

use super::{About, Advice, Finding};
use crate::stats::{GroupFigures, HeatFigures, OpenTransaction, RebalanceFigures};

const MANY_REBALANCES: usize = 5;
/// Longer than a session, so that the wait for one dead member is not taken for it.
const ENDLESS_REBALANCE: Duration = Duration::from_secs(60);
const WARM_BYTES: f64 = 16_384.0;
/// Either is far more than a sticky partitioner gives one partition before it moves on.
const HOT_BATCHES: u64 = 50;
const HOT_BYTES: f64 = 32.0 * 1_048_576.0;
const HOT_SHARE: f64 = 0.25;
/// Times the mean of the other partitions.
const HOT_FACTOR: f64 = 4.0;
/// A quarter of the default `transaction.timeout.ms`.
const LONG_TRANSACTION: Duration = Duration::from_secs(15);

pub(crate) fn for_group(group: &GroupFigures) -> Vec<Advice> {
    About::Group.advise(&group.id, [idle_consumers(group), restless_group(group)])
}

pub(crate) fn for_topic(name: &str, heat: &HeatFigures) -> Vec<Advice> {
    About::Topic.advise(name, [hot_partition(heat)])
}

pub(crate) fn for_transaction(transaction: &OpenTransaction) -> Vec<Advice> {
    About::Transaction.advise(&transaction.id, [open_transaction(transaction)])
}

fn idle_consumers(&GroupFigures { members, partitions, .. }: &GroupFigures) -> Option<Finding> {
    let partitions = partitions.filter(|partitions| (1..members).contains(partitions))?;
    Some(Finding {
        rule: "idle-consumers",
        finding: "It has more consumers than partitions.",
        evidence: format!(
            "Members: {members}. Partitions: {partitions}. With nothing to read: {}.",
            members - partitions
        ),
        change: "Run fewer consumers, or give the topic more partitions (num.partitions is the default for new ones).",
    })
}

fn restless_group(group: &GroupFigures) -> Option<Finding> {
    let RebalanceFigures { recent_repeats, current, .. } = group.rebalances;
    let evidence = match current {
        Some(took) if took >= ENDLESS_REBALANCE => format!("It has been rebalancing for {} s.", took.as_secs()),
        _ if recent_repeats >= MANY_REBALANCES && group.members > 0 => format!(
            "{recent_repeats} rebalances in {} minutes, not counting those of scaling up or down.",
            RebalanceFigures::RECENT.as_secs() / 60
        ),
        _ => return None,
    };
    Some(Finding {
        rule: "frequent-rebalances",
        finding: "It keeps rebalancing. The broker's log gives the cause of each time.",
        evidence,
        change: "If members are slow, raise max.poll.interval.ms or lower max.poll.records. If they restart, give each a \
                 group.instance.id.",
    })
}

fn hot_partition(heat: &HeatFigures) -> Option<Finding> {
    let HeatFigures { partitions, bytes, hottest, hottest_bytes, hottest_batches } = *heat;
    let mean_of_others = (partitions > 1).then(|| (bytes - hottest_bytes) / (partitions - 1) as f64)?;
    let much = if hottest_batches >= HOT_BATCHES { WARM_BYTES } else { HOT_BYTES };
    (hottest_bytes >= much.max(bytes * HOT_SHARE).max(mean_of_others * HOT_FACTOR)).then(|| Finding {
        rule: "hot-partition",
        finding: "One of its partitions takes most of the load, and only one consumer can read that.",
        evidence: format!(
            "Partition {hottest} took {:.0}% of the recent bytes of the {partitions} partitions that are held here.",
            hottest_bytes / bytes * 100.0
        ),
        change: "Choose keys with more distinct values. If order by key does not matter, set partitioner.ignore.keys=true.",
    })
}

fn open_transaction(&OpenTransaction { age, timeout, partitions, .. }: &OpenTransaction) -> Option<Finding> {
    (age >= LONG_TRANSACTION).then(|| Finding {
        rule: "open-transaction",
        finding: "It has been left open, and read_committed consumers cannot pass it.",
        evidence: format!(
            "Open for {} s, and aborted only after {} s. Partitions held back: {partitions}.",
            age.as_secs(),
            timeout.as_secs()
        ),
        change: "Commit or abort sooner, or lower transaction.timeout.ms.",
    })
}
