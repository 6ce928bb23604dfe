//! Images against a plain model: their lookups, their differences and their snapshots.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use klamm_protocol::{NodeId, PartitionIndex};
use proptest::prelude::*;

use super::*;
use crate::controller::{Command, CreatePartitions, CreateTopic, RegisterBroker, ReplaceConfigs, Replaced};
use crate::stored;
use crate::testing::{cluster, configs, create, id_of, register};

fn topic(name: &str, partitions: usize) -> Topic {
    let partition = Partition::new(Arc::new(Replicas::new(&[NodeId(1)])));
    let partitions = std::iter::repeat_n(partition, partitions).collect();
    Topic { id: id_of(name), name: name.into(), configs: Configs::new().into(), partitions }
}

#[test]
fn a_partition_takes_24_bytes_and_shares_its_replicas() {
    let mut image = cluster(3);
    create("big", 1_000_000, 3).apply(&mut image).unwrap();
    let partitions = &image.topic("big").unwrap().partitions;
    let replicas = |index| &partitions.get(PartitionIndex(index)).unwrap().replicas;
    assert_eq!(size_of::<Partition>(), 24);
    assert!(Arc::ptr_eq(replicas(0), replicas(999_996)));
    assert_eq!((partitions.len(), image.partition_count()), (1_000_000, 1_000_000));
    assert_eq!((partitions.get(PartitionIndex(-1)), partitions.get(PartitionIndex(1_000_000))), (None, None));
}

#[test]
fn equal_chunks_are_held_once_after_creation_a_sweep_and_a_snapshot() {
    let distinct_chunks = |image: &Image| {
        let chunks = &image.topic("t").unwrap().partitions.chunks;
        chunks.iter().map(|chunk| chunk.as_ptr()).collect::<BTreeSet<_>>().len()
    };
    let mut image = cluster(3);
    create("t", 20 * 1024, 3).apply(&mut image).unwrap();
    let created = image.clone();
    // A clean restart changes only the partitions that the broker leads.
    let previous_epoch = image.broker(NodeId(1)).map(|broker| broker.epoch);
    RegisterBroker { previous_epoch, ..register(1) }.apply(&mut image).unwrap();
    let loaded = stored::decode(&stored::encode(&image)).unwrap();
    assert_eq!([&created, &image, &loaded].map(distinct_chunks), [3, 3, 3]);
    let (old, new) = (&created.topic("t").unwrap().partitions, &image.topic("t").unwrap().partitions);
    let led = old.iter().filter(|(_, partition)| partition.leader == Some(NodeId(1))).map(|(index, _)| index);
    assert!(new.changes_since(old).map(|change| change.index).eq(led));
}

#[test]
fn growing_a_topic_copies_only_its_last_chunk() {
    let mut image = cluster(1);
    create("t", 2500, 1).apply(&mut image).unwrap();
    let old = image.topic("t").unwrap().partitions.clone();
    let grow = CreatePartitions { topic: id_of("t"), total: 3100, assignments: None, max_cluster_partitions: 9999 };
    grow.apply(&mut image).unwrap();
    let new = &image.topic("t").unwrap().partitions;
    let shared: Vec<_> = old.chunks.iter().zip(&new.chunks).map(|(old, new)| Arc::ptr_eq(old, new)).collect();
    assert_eq!(shared, [true, true, false]);
    assert!(new.changes_since(&old).map(|change| (change.index.0, change.old)).eq((2500..3100).map(|at| (at, None))));
}

#[test]
fn topics_are_listed_by_name_from_any_point() {
    let mut image = cluster(1);
    ["c", "a", "b"].iter().for_each(|name| image.put_topic(topic(name, 1)));
    assert!(image.topics().map(|topic| &*topic.name).eq(["a", "b", "c"]));
    assert!(image.topics_from("aa").map(|topic| &*topic.name).eq(["b", "c"]));
}

#[test]
fn a_snapshot_holds_everything_and_keeps_replicas_shared() {
    let mut image = cluster(3);
    CreateTopic { configs: configs(&[("k", "v")]), ..create("a.b", 2000, 2) }.apply(&mut image).unwrap();
    create("c", 1, 1).apply(&mut image).unwrap();
    register(2).apply(&mut image).unwrap();
    for resource in
        [ConfigResource::Cluster, ConfigResource::Broker(NodeId(9)), ConfigResource::ClientMetrics("all".into())]
    {
        let replace = ReplaceConfigs { resource, seen: Configs::new(), wanted: configs(&[("ключ", "")]) };
        assert_eq!(replace.apply(&mut image), Ok(Replaced::Done));
    }
    let mut leaderless = topic("d", 2);
    leaderless.partitions =
        leaderless.partitions.changed(|old| Some(Partition { leader: None, ..old.clone() })).unwrap();
    image.put_topic(leaderless);
    image.position = 17;

    let bytes = stored::encode(&image);
    let loaded: Image = stored::decode(&bytes).unwrap();
    assert_eq!(loaded, image);
    let replicas = |index| &loaded.topic("a.b").unwrap().partitions.get(PartitionIndex(index)).unwrap().replicas;
    assert!(Arc::ptr_eq(replicas(1), replicas(1501)));
    assert!(stored::decode::<Image>(&bytes[..bytes.len() - 1]).is_err());
}

#[test]
fn a_diff_finds_one_deleted_topic_wherever_it_is_among_shared_ones() {
    let mut old = cluster(1);
    (0..500).for_each(|number| old.put_topic(topic(&format!("t{number}"), 1)));
    for topic in old.topics() {
        let mut new = old.clone();
        new.remove_topic(topic.id);
        assert_eq!(new.topic_changes_since(&old).collect::<Vec<_>>(), [TopicChange::Deleted(topic)]);
        assert_eq!(old.topic_changes_since(&new).collect::<Vec<_>>(), [TopicChange::Created(topic)]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    /// Each edit gives a topic that many partitions, or with 0 deletes it. There are enough for a map of several levels.
    #[test]
    fn a_diff_names_exactly_what_changed(
        topics in prop_oneof![0..200u32, 4000..5000u32],
        edits in prop::collection::vec((0..5000u32, 0..4usize), 0..300),
    ) {
        let mut old = cluster(1);
        (0..topics).for_each(|number| old.put_topic(topic(&format!("t{number}"), 1)));
        let mut new = old.clone();
        for (number, partitions) in edits {
            let name = format!("t{}", number % (topics + 50));
            if partitions == 0 { new.remove_topic(id_of(&name)) } else { new.put_topic(topic(&name, partitions)) }
        }

        let sizes = |image: &Image| image.topics().map(|topic| (topic.id, topic.partitions.len())).collect::<BTreeMap<_, _>>();
        let mut model = sizes(&old);
        for change in new.topic_changes_since(&old) {
            match change {
                TopicChange::Created(topic) => prop_assert_eq!(model.insert(topic.id, topic.partitions.len()), None),
                TopicChange::Deleted(topic) => prop_assert!(model.remove(&topic.id).is_some()),
                TopicChange::Changed { old, new } => {
                    prop_assert_ne!(old, new);
                    *model.get_mut(&new.id).unwrap() += new.partitions.changes_since(&old.partitions).count();
                }
            }
        }
        prop_assert_eq!(new.partition_count(), model.values().sum::<usize>());
        prop_assert_eq!(model, sizes(&new));
    }
}
