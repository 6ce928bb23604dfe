//! Moving a partition, and changing one's mind.

use super::*;

impl Story {
    #[track_caller]
    fn reassign(&mut self, target: &[i32]) -> &mut Self {
        self.try_reassign(Some(target), true).unwrap();
        self
    }

    #[track_caller]
    fn cancel(&mut self) -> &mut Self {
        self.try_reassign(None, true).unwrap();
        self
    }

    #[track_caller]
    fn expect_nodes(&mut self, nodes: &[i32]) -> &mut Self {
        assert_eq!(self.partition().replicas.nodes(), ids(nodes));
        self
    }
}

#[test]
fn old_replicas_go_once_all_new_ones_are_in_sync() {
    let mut story = Story::new(&[1, 2, 3], 1);
    story.reassign(&[4, 5, 3]).expect("1@0 isr=312 adding=45 removing=12").expect_nodes(&[4, 5, 3, 1, 2]);
    assert_eq!(story.image.topic("t").unwrap().replication_factor(), 3);
    story.set_isr(&[1, 2, 3, 5]).expect("1@0 isr=5312 adding=45 removing=12");
    story.set_isr(&[1, 2, 3, 4, 5]).expect("4@1 isr=453").expect_nodes(&[4, 5, 3]);
}

#[test]
fn a_new_order_or_fewer_replicas_take_effect_at_once() {
    let mut story = Story::new(&[1, 2, 3], 2);
    story.reassign(&[3, 2, 1]).expect("1@0 isr=321");
    story.reassign(&[1, 2]).expect("1@1 isr=12");
    story.reassign(&[2]).expect("2@2 isr=2").expect_nodes(&[2]);
}

#[test]
fn no_replica_goes_while_too_few_of_the_rest_are_in_sync() {
    let mut story = Story::new(&[1, 2, 3], 2);
    story.set_isr(&[1, 2]).reassign(&[2, 3]).expect("1@0 isr=21 removing=1");
    story.set_isr(&[1, 2, 3]).expect("2@1 isr=23");
}

#[test]
fn cancelling_restores_the_replicas_from_before_any_target() {
    let mut story = Story::new(&[1, 2], 1);
    assert_eq!(story.try_reassign(None, true), Err(ErrorCode::NO_REASSIGNMENT_IN_PROGRESS.into()));
    story.reassign(&[1, 3]).reassign(&[1, 4]).expect("1@0 isr=12 adding=43 removing=32");
    story.cancel().expect("1@1 isr=12").expect_nodes(&[1, 2]);
    story.reassign(&[1, 3]).reassign(&[1, 4]).set_isr(&[1, 2, 4]).expect("1@2 isr=14").expect_nodes(&[1, 4]);
}

#[test]
fn cancelling_does_not_drop_the_only_replicas_in_sync() {
    let mut story = Story::new(&[1], 1);
    story.reassign(&[2, 3]).set_isr(&[1, 2]).restart_uncleanly(1).expect("2@1 isr=2 adding=23 removing=1");
    let refusal = story.try_reassign(None, true).unwrap_err();
    assert_eq!(refusal.code, ErrorCode::INVALID_REPLICA_ASSIGNMENT);
    assert!(refusal.to_string().contains("t:0 because it would require an unclean"), "{refusal}");
    story.configure_topic("unclean.leader.election.enable", "true").cancel().expect("1@2 isr=1");
}

#[test]
fn a_replica_that_comes_back_has_a_new_generation() {
    let mut story = Story::new(&[1, 2], 1);
    let generations = |story: &mut Story| [1, 2].map(|id| story.partition().replicas.generation(NodeId(id)));
    assert_eq!(generations(story.reassign(&[1])), [Some(0), None]);
    assert_eq!(generations(story.reassign(&[2, 1])), [Some(0), Some(2)]);
    assert_eq!(generations(story.cancel().reassign(&[1, 2]).set_isr(&[1, 2])), [Some(0), Some(4)]);
}

#[test]
fn a_target_must_be_sound() {
    let mut story = Story::new(&[1, 2], 1);
    for target in [&[][..], &[1, 1], &[1, 9]] {
        assert_eq!(story.try_reassign(Some(target), true).unwrap_err().code, ErrorCode::INVALID_REPLICA_ASSIGNMENT);
    }
    assert_eq!(story.try_reassign(Some(&[1]), false).unwrap_err().code, ErrorCode::INVALID_REPLICATION_FACTOR);
    assert_eq!(story.expect("1@0 isr=12").try_reassign(Some(&[3, 4]), false), Ok(()));
    assert_eq!(story.try_reassign(Some(&[3, 5]), false), Ok(()));
}

#[test]
fn a_topic_that_a_command_names_again_is_seen_with_its_earlier_changes() {
    let mut story = Story::new(&[1, 2, 3], 1);
    let entry = |target: Option<&[i32]>| of_topic(Reassignment { partition: FIRST, target: target.map(ids) });
    let topics = [entry(Some(&[4, 2, 3])), entry(None), entry(Some(&[5, 2, 3]))].concat();
    assert_eq!(story.run(ReassignPartitions { allow_replication_factor_change: true, topics }), Ok(vec![Ok(()); 3]));
    story.expect("1@1 isr=231 adding=5 removing=1");
}
