//! Runs a rule over partitions, all or some, and writes what comes of it into the image with its epochs.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_protocol::{ErrorCode, LeaderEpoch, NodeId, PartitionIndex, TopicId};

use super::draft::Draft;
use crate::metadata::{Image, Partition, ReplicaPool, Replicas, Topic};

/// Items for some partitions, topic by topic.
pub type ByTopic<T> = Vec<(TopicId, Vec<T>)>;

/// What a draft came to. It holds for every partition that had the same leader, replicas and policy.
struct Revision {
    leader: Option<NodeId>,
    replicas: Arc<Replicas>,
    starts_leader_epoch: bool,
}

impl Revision {
    /// `None` if nothing changed.
    fn of(mut draft: Draft<'_>, old: &Partition, pool: &mut ReplicaPool) -> Option<Self> {
        draft.settle();
        let starts_leader_epoch = draft.leader != old.leader || (draft.renews_leader_epoch && draft.leader.is_some());
        let is_change = starts_leader_epoch || draft.renews_partition_epoch || draft.replicas != *old.replicas;
        is_change.then(|| Self { leader: draft.leader, replicas: pool.share(draft.replicas), starts_leader_epoch })
    }

    fn applied_to(&self, old: &Partition) -> Partition {
        Partition {
            leader: self.leader,
            leader_epoch: LeaderEpoch(old.leader_epoch.0.wrapping_add(self.starts_leader_epoch.into())),
            partition_epoch: old.partition_epoch.wrapping_add(1),
            replicas: self.replicas.clone(),
        }
    }
}

/// Runs `rule` on every partition of the cluster.
pub(super) fn sweep(image: &mut Image, rule: impl Fn(&mut Draft<'_>)) {
    let before = image.clone();
    sweep_topics(image, before.topics(), rule);
}

/// Runs `rule` once for all partitions that are alike, so each of them costs only a look-up.
pub(super) fn sweep_topics<'a>(
    image: &mut Image,
    topics: impl IntoIterator<Item = &'a Arc<Topic>>,
    rule: impl Fn(&mut Draft<'_>),
) {
    // The topics outlive this map, so an address in it names one value.
    let mut revisions = BTreeMap::new();
    for topic in topics {
        let policy = image.policy(topic);
        let changed = topic.partitions.changed(|old| {
            let revision = revisions.entry((Arc::as_ptr(&old.replicas), old.leader, policy)).or_insert_with(|| {
                let mut draft = Draft::new(old, policy, &image.brokers);
                rule(&mut draft);
                Revision::of(draft, old, &mut image.pool)
            });
            revision.as_ref().map(|revision| revision.applied_to(old))
        });
        if let Some(partitions) = changed {
            image.put_topic(topic.with_partitions(partitions));
        }
    }
}

/// Runs `rule` on the partition that each item names, and gives the results in order. A refusal changes nothing.
pub(super) fn edit_each<T, E: From<ErrorCode>>(
    image: &mut Image,
    topics: &[(TopicId, Vec<T>)],
    index_of: impl Fn(&T) -> PartitionIndex,
    rule: impl Fn(&T, &Topic, &Partition, &mut Draft<'_>) -> Result<(), E>,
) -> Vec<Result<(), E>> {
    // A topic is copied once, however often a client's request names it.
    let (mut results, mut changed) = (Vec::new(), BTreeMap::<TopicId, Topic>::new());
    for (id, items) in topics {
        let Some(topic) = image.topic_by_id(*id).cloned() else {
            results.extend(items.iter().map(|_| Err(ErrorCode::UNKNOWN_TOPIC_ID.into())));
            continue;
        };
        let policy = image.policy(&topic);
        results.extend(items.iter().map(|item| {
            let index = index_of(item);
            let partitions = &changed.get(id).unwrap_or(&topic).partitions;
            let old = partitions.get(index).ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)?;
            let mut draft = Draft::new(old, policy, &image.brokers);
            rule(item, &topic, old, &mut draft)?;
            if let Some(revision) = Revision::of(draft, old, &mut image.pool) {
                let new = revision.applied_to(old);
                changed.entry(*id).or_insert_with(|| Topic::clone(&topic)).partitions.set(index, new);
            }
            Ok(())
        }));
    }
    changed.into_values().for_each(|topic| image.put_topic(topic));
    results
}
