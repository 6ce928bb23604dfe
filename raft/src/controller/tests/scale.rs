//! Many partitions share their replicas, through every kind of change.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::*;

fn partitions(image: &Image) -> impl Iterator<Item = (PartitionIndex, &Partition)> {
    image.topics().flat_map(|topic| topic.partitions.iter())
}

fn distinct_replicas(image: &Image) -> usize {
    let mut distinct = BTreeSet::new();
    distinct.extend(partitions(image).map(|(_, partition)| Arc::as_ptr(&partition.replicas)));
    distinct.len()
}

#[test]
fn a_million_partitions_fail_over_and_still_share_six_values() {
    let mut story = Story { image: cluster(3) };
    story.then(create("t", 1_000_000, 3)).fence(1);
    assert!(partitions(&story.image).all(|(_, partition)| matches!(partition.leader, Some(NodeId(2 | 3)))));
    assert_eq!(distinct_replicas(&story.image), 6);
}

#[test]
fn topics_share_with_each_other_and_through_a_snapshot() {
    let mut story = Story { image: cluster(3) };
    (0..100).for_each(|number| _ = story.then(create(&format!("t{number}"), 10, 3)));
    assert_eq!(distinct_replicas(&story.fence(2).image), 6);
    story.image = stored::decode(&stored::encode(&story.image)).unwrap();
    assert_eq!(distinct_replicas(&story.restart(2).fence(3).image), 6);
}

#[test]
fn a_bulk_change_shares_what_it_makes() {
    let mut story = Story { image: cluster(3) };
    let mut request = story.then(create("t", 30_000, 3)).isr_request(&[]);
    let led = partitions(&story.image).filter(|(_, partition)| partition.leader == Some(request.leader));
    let shrink = IsrChange { isr: vec![request.leader], ..request.topics[0].1[0].clone() };
    request.topics[0].1 = led.map(|(partition, _)| IsrChange { partition, ..shrink.clone() }).collect();
    assert_eq!(story.run(request), Ok(vec![Ok(()); 10_000]));
    assert_eq!(partitions(&story.image).filter(|(_, partition)| partition.replicas.isr().len() == 1).count(), 10_000);
    assert_eq!(distinct_replicas(&story.image), 6);
}
