//! Where new partitions go.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

/// Each letter is the rack of a broker, from id 0 on.
fn placed(racks: &str, partitions: i32, replication_factor: i16) -> Vec<Vec<usize>> {
    let mut image = cluster(0);
    for (id, rack) in (0..).zip(racks.chars()) {
        RegisterBroker { rack: Some(rack.into()), ..register(id) }.apply(&mut image).unwrap();
    }
    create("t", partitions, replication_factor).apply(&mut image).unwrap();
    let partitions = image.topic("t").unwrap().partitions.iter();
    partitions.map(|(_, partition)| partition.replicas.nodes().iter().map(|id| id.0 as usize).collect()).collect()
}

fn counts<T: Ord>(items: impl Iterator<Item = T>) -> Vec<usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_insert(0) += 1);
    counts.into_values().collect()
}

#[test]
fn a_partition_spans_as_many_racks_as_it_can() {
    for (racks, replication_factor, spanned) in [("aabbcc", 3, 3), ("aaaabc", 3, 3), ("aaab", 2, 2), ("aabb", 4, 2)] {
        for nodes in placed(racks, 100, replication_factor) {
            assert_eq!(BTreeSet::from_iter(&nodes).len(), replication_factor as usize);
            assert_eq!(counts(nodes.iter().map(|&id| racks.as_bytes()[id])).len(), spanned, "{racks} {nodes:?}");
        }
    }
}

#[test]
fn replicas_leaders_and_their_successors_are_spread_evenly() {
    for (racks, successors) in [("aaaaaa", 5), ("aabbcc", 4), ("abcdef", 5)] {
        let placed = placed(racks, 120, 3);
        assert_eq!(counts(placed.iter().flatten()), [60; 6], "{racks}");
        assert_eq!(counts(placed.iter().map(|nodes| &nodes[..2])), vec![20 / successors; 6 * successors], "{racks}");
    }
}

#[test]
fn an_inactive_broker_is_used_last_and_out_of_sync() {
    let mut story = Story { image: cluster(3) };
    story.fence(1).shut_down(2).then(create("u", 9, 1)).then(create("t", 1, 3)).expect("3@0 isr=3");
    assert_eq!(story.partition().replicas.nodes().len(), 3);
    assert!(story.image.topic("u").unwrap().partitions.iter().all(|(_, new)| new.replicas.nodes() == [NodeId(3)]));
    story.then(DeleteTopic { id: id_of("t") });
    let code = ErrorCode::INVALID_REPLICA_ASSIGNMENT;
    assert_refused(&story.image, manual(&[&[1, 3], &[1, 2]]), code, "partition 1 are fenced");
    story.then(manual(&[&[1, 3]])).expect("3@0 isr=3").fence(3);
    assert_refused(&story.image, create("v", 1, 1), ErrorCode::INVALID_REPLICATION_FACTOR, "currently fenced");
}
