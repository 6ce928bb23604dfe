//! Topics, settings and ids, against the answers that Kafka 4.4 gives.

use super::*;
use crate::metadata::Configs;

fn grow(total: i32, assignments: Option<&[&[i32]]>) -> CreatePartitions {
    CreatePartitions { topic: id_of("t"), total, assignments: assignments.map(nodes), max_cluster_partitions: 100 }
}

fn placement(image: &Image) -> Vec<Vec<NodeId>> {
    image.topic("t").unwrap().partitions.iter().map(|(_, partition)| partition.replicas.nodes().to_vec()).collect()
}

#[test]
fn a_name_must_be_legal() {
    let image = cluster(1);
    let long = "x".repeat(250);
    for (name, fault) in
        [("", "empty"), (".", "'.' is not"), ("..", "'..' is not"), ("a b", "ASCII"), ("é", "ASCII"), (&long, "249")]
    {
        assert_refused(&image, create(name, 1, 1), ErrorCode::INVALID_TOPIC_EXCEPTION, fault);
    }
    assert_refused(&image, create("__cluster_metadata", 1, 1), ErrorCode::INVALID_REQUEST, "prohibited");
    assert_eq!(create(&long[1..], 1, 1).check(&image), Ok(()));
}

#[test]
fn a_name_is_taken_in_every_spelling_of_dot_and_underscore_until_its_topic_is_deleted() {
    let spellings = ["a.b.c", "a.b_c", "a_b_c"];
    for first in spellings {
        let mut image = cluster(1);
        create(first, 1, 1).apply(&mut image).unwrap();
        assert_refused(&image, create(first, 1, 1), ErrorCode::TOPIC_ALREADY_EXISTS, "already exists");
        for other in spellings.into_iter().filter(|&other| other != first) {
            let message = format!("collides with existing topic: {first}");
            assert_refused(&image, create(other, 1, 1), ErrorCode::INVALID_TOPIC_EXCEPTION, &message);
        }
        DeleteTopic { id: id_of(first) }.apply(&mut image).unwrap();
        assert_eq!(image, cluster(1));
    }
}

#[test]
fn an_id_names_one_topic() {
    let mut image = cluster(1);
    create("t", 1, 1).apply(&mut image).unwrap();
    assert_refused(&image, CreateTopic { id: id_of("t"), ..create("u", 1, 1) }, ErrorCode::INVALID_REQUEST, "in use");
    assert_refused(&image, DeleteTopic { id: id_of("u") }, ErrorCode::UNKNOWN_TOPIC_ID, "topic ID");
}

#[test]
fn counts_must_be_positive_and_within_reach() {
    let image = cluster(2);
    assert_refused(&image, create("t", 0, 1), ErrorCode::INVALID_PARTITIONS, "non-positive");
    assert_refused(&image, create("t", -2, 1), ErrorCode::INVALID_PARTITIONS, "non-positive");
    assert_refused(&image, create("t", 0, 0), ErrorCode::INVALID_REPLICATION_FACTOR, "larger than 0");
    assert_refused(&image, create("t", 1, 3), ErrorCode::INVALID_REPLICATION_FACTOR, "only 2 broker(s)");
    assert_refused(&image, create("t", i32::MAX, 1), ErrorCode::POLICY_VIOLATION, "klamm.max.partitions");
}

#[test]
fn the_cap_counts_all_topics_and_deleting_frees_it() {
    let capped = |name, partitions| CreateTopic { max_cluster_partitions: 100, ..create(name, partitions, 1) };
    let mut image = cluster(1);
    capped("t", 60).apply(&mut image).unwrap();
    assert_refused(&image, capped("u", 41), ErrorCode::POLICY_VIOLATION, "klamm.max.partitions");
    capped("u", 40).apply(&mut image).unwrap();
    assert_refused(&image, grow(61, None), ErrorCode::POLICY_VIOLATION, "klamm.max.partitions");
    DeleteTopic { id: id_of("u") }.apply(&mut image).unwrap();
    assert_eq!(grow(100, None).apply(&mut image), Ok(()));
}

#[test]
fn partitions_go_round_the_brokers_and_added_ones_continue_the_round() {
    let mut image = cluster(3);
    create("t", 2, 2).apply(&mut image).unwrap();
    grow(4, None).apply(&mut image).unwrap();
    assert_eq!(placement(&image), nodes(&[&[3, 1], &[1, 3], &[2, 1], &[3, 2]]));
}

#[test]
fn a_manual_assignment_is_kept_as_given() {
    let mut image = cluster(3);
    manual(&[&[2, 1], &[2, 3]]).apply(&mut image).unwrap();
    grow(3, Some(&[&[3, 1]])).apply(&mut image).unwrap();
    assert_eq!(placement(&image), nodes(&[&[2, 1], &[2, 3], &[3, 1]]));
    let (_, first) = image.topic("t").unwrap().partitions.iter().next().unwrap();
    assert_eq!((first.leader, first.leader_epoch), (Some(NodeId(2)), LeaderEpoch(0)));
    assert_eq!(first.replicas.isr(), first.replicas.nodes());
    assert_eq!((first.replicas.generation(NodeId(1)), first.replicas.generation(NodeId(3))), (Some(0), None));
}

#[test]
fn a_manual_assignment_must_be_sound() {
    let image = cluster(2);
    let code = ErrorCode::INVALID_REPLICA_ASSIGNMENT;
    assert_refused(&image, manual(&[&[]]), code, "an empty replica list");
    assert_refused(&image, manual(&[&[7]]), code, "broker 7, but no such broker");
    assert_refused(&image, manual(&[&[1, 1]]), code, "broker 1 more than once");
    assert_refused(&image, manual(&[&[1], &[1, 2]]), code, "with 2 replica(s), but this is not consistent");
}

#[test]
fn a_topic_can_only_grow() {
    let mut image = cluster(2);
    assert_refused(&image, grow(3, None), ErrorCode::UNKNOWN_TOPIC_ID, "topic ID");
    create("t", 2, 1).apply(&mut image).unwrap();
    assert_refused(&image, grow(2, None), ErrorCode::INVALID_PARTITIONS, "already has 2");
    assert_refused(&image, grow(1, None), ErrorCode::INVALID_PARTITIONS, "1 would not be an increase");
    assert_refused(&image, grow(-1, None), ErrorCode::INVALID_PARTITIONS, "-1 would not be an increase");
    assert_refused(&image, grow(4, Some(&[&[1]])), ErrorCode::INVALID_REPLICA_ASSIGNMENT, "only 1 assignment(s)");
    assert_refused(&image, grow(3, Some(&[&[1, 2]])), ErrorCode::INVALID_REPLICA_ASSIGNMENT, "not consistent");
}

#[test]
fn registering_again_starts_a_new_epoch_only_where_the_broker_leads() {
    let mut image = cluster(2);
    manual(&[&[1, 2], &[2, 1]]).apply(&mut image).unwrap();
    let before = image.clone();
    let previous_epoch = image.broker(NodeId(2)).map(|broker| broker.epoch);
    let registration = RegisterBroker { previous_epoch, ..register(2) }.apply(&mut image).unwrap();
    assert!(registration.epoch > before.broker(NodeId(2)).unwrap().epoch);
    assert_eq!(image.broker(NodeId(2)).unwrap().epoch, registration.epoch);
    let (old, new) = (&before.topic("t").unwrap().partitions, &image.topic("t").unwrap().partitions);
    let changes =
        new.changes_since(old).map(|change| (change.index.0, change.new.leader_epoch.0, change.new.partition_epoch));
    assert!(changes.eq([(1, 1, 1)]));
}

#[test]
fn no_producer_id_is_granted_twice() {
    let mut image = cluster(0);
    let first = register(1).apply(&mut image).unwrap().producer_ids;
    let second = AllocateProducerIds.apply(&mut image).unwrap();
    assert!(first.chain(second).map(|id| id.0).eq(0..2000));
}

#[test]
fn settings_change_only_if_no_one_changed_them_meanwhile() {
    let mut image = cluster(1);
    create("t", 1, 1).apply(&mut image).unwrap();
    let untouched = image.clone();
    let subscription = ConfigResource::ClientMetrics("all".into());
    for resource in
        [ConfigResource::Topic(id_of("t")), ConfigResource::Broker(NodeId(1)), ConfigResource::Cluster, subscription]
    {
        let replace =
            |seen, wanted| ReplaceConfigs { resource: resource.clone(), seen: configs(seen), wanted: configs(wanted) };
        assert_eq!(replace(&[], &[("a", "1")]).apply(&mut image), Ok(Replaced::Done));
        assert_eq!(replace(&[], &[("b", "2")]).apply(&mut image), Ok(Replaced::Stale));
        assert_eq!(image.configs(&resource), Some(&configs(&[("a", "1")])));
        assert_eq!(replace(&[("a", "1")], &[]).apply(&mut image), Ok(Replaced::Done));
        assert_eq!(image, untouched);
    }
    let gone =
        ReplaceConfigs { resource: ConfigResource::Topic(id_of("u")), seen: Configs::new(), wanted: Configs::new() };
    assert_refused(&image, gone, ErrorCode::UNKNOWN_TOPIC_ID, "topic ID");
}

#[test]
fn every_command_reads_back_as_written() {
    let replace = |resource| ReplaceConfigs { resource, seen: configs(&[("a", "1")]), wanted: configs(&[("b", "")]) };
    for command in [
        register(1).into_any(),
        CreateTopic { configs: configs(&[("k", "v")]), ..create("t", 1_000_000, 3) }.into_any(),
        manual(&[&[1, 2], &[]]).into_any(),
        DeleteTopic { id: id_of("t") }.into_any(),
        grow(3, None).into_any(),
        grow(3, Some(&[&[1]])).into_any(),
        replace(ConfigResource::Topic(id_of("t"))).into_any(),
        replace(ConfigResource::Broker(NodeId(1))).into_any(),
        replace(ConfigResource::Cluster).into_any(),
        replace(ConfigResource::ClientMetrics("all".into())).into_any(),
        AllocateProducerIds.into_any(),
    ] {
        assert_eq!(stored::decode(&stored::encode(&command)), Ok(command));
    }
    assert!(stored::decode::<AnyCommand>(&[200]).unwrap_err().to_string().contains("newer klamm"));
}
