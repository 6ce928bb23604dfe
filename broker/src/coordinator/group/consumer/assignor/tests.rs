//! What holds for every group, whatever it subscribes to and whatever it held before.

use std::collections::{BTreeMap, BTreeSet};

use klamm_protocol::{PartitionIndex, TopicPartition, Uuid};
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;

use super::*;

const MEMBERS: usize = 6;

fn topic(number: usize) -> TopicId {
    TopicId(Uuid((number as u128).to_be_bytes()))
}

fn partition(number: usize, index: usize) -> TopicPartition {
    TopicPartition { topic: topic(number), partition: PartitionIndex(index as i32) }
}

/// Numbers the topics in turn. Each pool is given as the sizes of its topics, and its members.
fn pools(shapes: Vec<(Vec<usize>, BTreeSet<usize>)>) -> Vec<Pool> {
    let mut numbers = 0..;
    let pool = |(sizes, members): (Vec<_>, BTreeSet<_>)| {
        let topics = sizes.into_iter().zip(&mut numbers).map(|(size, number)| (topic(number), size));
        Pool::new(topics.collect(), members.into_iter().collect())
    };
    shapes.into_iter().map(pool).collect()
}

fn alike(sizes: &[usize], members: impl IntoIterator<Item = usize>) -> Vec<Pool> {
    pools(vec![(sizes.to_vec(), members.into_iter().collect())])
}

fn any_pools() -> impl Strategy<Value = Vec<Pool>> {
    vec((vec(1..20_usize, 1..3), btree_set(0..MEMBERS, 1..=MEMBERS)), 0..5).prop_map(pools)
}

/// These may overlap, and name what does not exist or is not subscribed to.
fn any_targets() -> impl Strategy<Value = Vec<Partitions>> {
    let target = vec((0..9_usize, 0..22_usize), 0..40);
    vec(target.prop_map(|all| all.into_iter().map(|(number, index)| partition(number, index)).collect()), MEMBERS)
}

fn assign(assignor: Assignor, pools: &[Pool], previous: &[Partitions]) -> Vec<Partitions> {
    assignor.assign(pools, &previous.iter().collect::<Vec<_>>())
}

fn nothing(members: usize) -> Vec<Partitions> {
    vec![Partitions::default(); members]
}

/// How many partitions were taken from members.
fn moves(before: &[Partitions], after: &[Partitions]) -> usize {
    before.iter().zip(after).map(|(before, after)| before.keys().filter(|&it| !after.contains(it)).count()).sum()
}

fn audience(pools: &[Pool], topic: TopicId) -> &[usize] {
    &pools.iter().find(|pool| pool.topics.iter().any(|&(id, _)| id == topic)).unwrap().members
}

fn indexes(target: &Partitions) -> BTreeMap<TopicId, Vec<i32>> {
    target.lists().map(|(topic, indexes)| (topic, indexes.iter().map(|index| index.0).collect())).collect()
}

proptest! {
    #[test]
    fn each_partition_goes_to_one_subscriber(pools in any_pools(), previous in any_targets()) {
        let topics = pools.iter().flat_map(|pool| &pool.topics).enumerate();
        let all = topics.flat_map(|(number, &(_, size))| (0..size).map(move |index| partition(number, index)));
        let all: Vec<_> = all.collect();
        for assignor in [Assignor::Uniform, Assignor::Range] {
            let targets = assign(assignor, &pools, &previous);
            let mut given: Vec<_> = targets.iter().flat_map(Partitions::keys).collect();
            given.sort();
            prop_assert_eq!(&given, &all);
            for (member, target) in targets.iter().enumerate() {
                prop_assert!(target.topics().all(|(topic, _)| audience(&pools, topic).contains(&member)));
            }
        }
    }

    #[test]
    fn uniform_leaves_no_move_that_would_be_fairer(pools in any_pools(), previous in any_targets()) {
        let targets = assign(Assignor::Uniform, &pools, &previous);
        for target in &targets {
            for &other in target.topics().flat_map(|(topic, _)| audience(&pools, topic)) {
                prop_assert!(target.len() <= targets[other].len() + 1);
            }
        }
    }

    #[test]
    fn uniform_moves_nothing_if_nothing_changed(pools in any_pools(), previous in any_targets()) {
        let targets = assign(Assignor::Uniform, &pools, &previous);
        prop_assert_eq!(&assign(Assignor::Uniform, &pools, &targets), &targets);
    }

    #[test]
    fn uniform_moves_only_a_newcomers_share(sizes in vec(1..50_usize, 1..4), newcomer in 0..MEMBERS) {
        let others = (0..MEMBERS).filter(|&member| member != newcomer);
        let before = assign(Assignor::Uniform, &alike(&sizes, others), &nothing(MEMBERS));
        let after = assign(Assignor::Uniform, &alike(&sizes, 0..MEMBERS), &before);
        prop_assert_eq!(moves(&before, &after), sizes.iter().sum::<usize>() / MEMBERS);
    }

    #[test]
    fn uniform_moves_only_what_a_leaver_had(sizes in vec(1..50_usize, 1..4), leaver in 0..MEMBERS) {
        let before = assign(Assignor::Uniform, &alike(&sizes, 0..MEMBERS), &nothing(MEMBERS));
        let others = (0..MEMBERS).filter(|&member| member != leaver);
        let after = assign(Assignor::Uniform, &alike(&sizes, others), &before);
        prop_assert_eq!(moves(&before, &after), before[leaver].len());
    }

    #[test]
    fn uniform_moves_nothing_when_a_topic_grows(size in 1..50_usize, added in 1..50_usize) {
        let before = assign(Assignor::Uniform, &alike(&[size], 0..MEMBERS), &nothing(MEMBERS));
        let after = assign(Assignor::Uniform, &alike(&[size + added], 0..MEMBERS), &before);
        prop_assert_eq!(moves(&before, &after), 0);
    }

    #[test]
    fn range_cuts_equal_topics_alike_and_evenly(size in 1..50_usize, members in 1..MEMBERS) {
        let mut next = 0;
        for target in assign(Assignor::Range, &alike(&[size, size], 0..members), &nothing(members)) {
            let mut by_topic = indexes(&target);
            let [first, second] = [0, 1].map(|number| by_topic.remove(&topic(number)).unwrap_or_default());
            prop_assert!((size / members..=size.div_ceil(members)).contains(&first.len()));
            prop_assert_eq!(&first, &(next..).take(first.len()).collect::<Vec<_>>());
            prop_assert_eq!(&first, &second);
            next += first.len() as i32;
        }
    }
}

#[test]
fn uniform_spreads_a_member_over_the_topics() {
    let alone = assign(Assignor::Uniform, &alike(&[4, 4], 0..1), &nothing(2));
    let pair = assign(Assignor::Uniform, &alike(&[4, 4], 0..2), &alone);
    assert_eq!(indexes(&pair[1]), [(topic(0), vec![2, 3]), (topic(1), vec![2, 3])].into());
}

#[test]
fn a_thousand_members_share_a_wide_topic_or_many_narrow_ones() {
    for sizes in [vec![200_000], vec![1; 20_000]] {
        let share = sizes.iter().sum::<usize>() / 1000;
        let before = assign(Assignor::Uniform, &alike(&sizes, 0..999), &nothing(1000));
        let after = assign(Assignor::Uniform, &alike(&sizes, 0..1000), &before);
        assert!(after.iter().all(|target| target.len() == share));
        assert_eq!(moves(&before, &after), share);
    }
}
