//! Who leads and who is trusted, as brokers come and go.

use super::*;

#[test]
fn fencing_moves_leadership_down_the_isr_and_unfencing_does_not_move_it_back() {
    let mut story = Story::new(&[1, 2, 3], 1);
    story.fence(2).expect("1@0 isr=13");
    story.fence(1).expect("3@1 isr=3");
    story.unfence(1).unfence(2).expect("3@1 isr=3");
    story.fence(3).expect("none@2 elr=3");
    story.unfence(3).expect("3@3 isr=3");
}

#[test]
fn replicas_that_leave_an_isr_too_small_to_commit_stay_eligible() {
    let mut story = Story::new(&[1, 2, 3], 2);
    story.set_isr(&[1, 2]).expect("1@0 isr=12");
    story.set_isr(&[1]).expect("1@0 isr=1 elr=2");
    story.fence(1).expect("2@1 isr=2 elr=1");
    story.set_isr(&[2, 3]).expect("2@1 isr=23");
}

#[test]
fn the_last_in_sync_is_not_elected_after_a_power_cut_while_another_is_eligible() {
    let mut story = Story::new(&[1, 2, 3], 2);
    story.fence(3).fence(2).expect("1@0 isr=1 elr=2");
    story.restart_uncleanly(1).expect("none@1 elr=2 last=1");
    assert!(!story.partition().awaits_log_end_of(NodeId(1)));
    story.restart(3).expect("none@1 elr=2 last=1");
    story.restart(2).expect("2@2 isr=2 last=1");
}

#[test]
fn a_restart_is_clean_only_with_the_registered_epoch() {
    let mut story = Story::new(&[1, 2, 3], 1);
    let first_epoch = story.epoch(1);
    story.restart(1).expect("1@1 isr=123");
    story.then(RegisterBroker { previous_epoch: Some(first_epoch), ..register(1) }).expect("2@2 isr=23");
}

#[test]
fn a_repeated_registration_changes_nothing() {
    let mut story = Story::new(&[1, 2], 1);
    let run = register(1);
    let first = story.run(run.clone()).unwrap();
    let before = story.fence(1).image.clone();
    let mut second = story.run(run).unwrap();
    assert_eq!((second.epoch, second.producer_ids.next()), (first.epoch, None));
    assert_eq!(story.image, before);
}

#[test]
fn an_only_candidate_leads_at_once() {
    let mut story = Story::new(&[1], 2);
    story.restart_uncleanly(1).expect("1@1 isr=1");
    story.shut_down(1).expect("1@1 isr=1");
    story.restart(1).expect("1@2 isr=1");
    story.restart_wiped(1).expect("1@3 isr=1");
    Story::new(&[1, 2], 1).set_isr(&[1]).restart_uncleanly(1).expect("1@1 isr=1");
}

fn after_power_cut(min_isr: u32) -> Story {
    let mut story = Story::new(&[1, 2, 3], min_isr);
    story.restart_uncleanly(3).restart_uncleanly(2).restart_uncleanly(1);
    story
}

#[test]
fn when_all_restarted_uncleanly_the_log_that_ends_latest_wins() {
    let mut story = after_power_cut(2);
    story.expect("none@1 last=12").report(3, 0, 99).report(1, 0, 10).expect("none@1 last=12");
    assert_eq!([1, 2, 3].map(|id| story.partition().awaits_log_end_of(NodeId(id))), [false, true, false]);
    story.report(2, 0, 11).expect("2@2 isr=2 last=1");
    story.restart_uncleanly(2).report(1, 0, 50).report(2, 2, 12).expect("2@4 isr=2 last=1");
    story.restart_uncleanly(2).report(2, 2, 12).report(1, 2, 12).expect("1@6 isr=1 last=2");
}

#[test]
fn that_election_waits_for_no_more_than_the_minimum_isr() {
    let mut story = after_power_cut(3);
    story.report(1, 0, 5).report(3, 0, 7).expect("none@1 last=123");
    story.configure_topic("min.insync.replicas", "2").expect("3@2 isr=3 last=12");
}

#[test]
fn a_report_counts_only_for_its_run_and_its_election() {
    let mut story = after_power_cut(2);
    let (of_last_run, of_this_election) = (story.log_end(1, 0, 20), story.log_end(2, 0, 10));
    story.then(of_last_run.clone()).restart_uncleanly(1).then(of_this_election.clone()).expect("none@1 last=12");
    assert_refused(&story.image, of_last_run, ErrorCode::STALE_BROKER_EPOCH, "Broker 1");
    story.fence(2).report(1, 0, 5).expect("none@1 last=12");
    story.unfence(2).expect("2@2 isr=2 last=1");

    let mut story = after_power_cut(2);
    let late = story.log_end(2, 0, 10);
    story.report(1, 0, 20).then(late.clone()).restart_uncleanly(1).then(late).expect("none@3 last=12");
    assert!(story.partition().awaits_log_end_of(NodeId(2)));
}

#[test]
fn a_wiped_replica_is_no_candidate_until_no_copy_is_left() {
    let mut story = Story::new(&[1, 2], 1);
    story.set_isr(&[1]).restart_wiped(1).expect("none@1");
    story.restart_uncleanly(1).restart(2).expect("none@1");
    story.restart_wiped(2).report(2, -1, 0).expect("none@1 last=12");
    story.report(1, -1, 0).expect("1@2 isr=1");
    after_power_cut(2).report(1, 0, 20).restart_wiped(1).expect("2@2 isr=2");
}

#[test]
fn a_broker_that_shuts_down_leads_only_until_another_can() {
    Story::new(&[1, 2, 3], 1).shut_down(3).expect("1@0 isr=12").shut_down(1).expect("2@1 isr=2");
    let mut story = Story::new(&[1, 2], 1);
    story.set_isr(&[1]).shut_down(1).expect("1@0 isr=1");
    story.set_isr(&[1, 2]).expect("2@1 isr=2");
    let unfence = UnfenceBroker { id: NodeId(1), epoch: story.epoch(1) };
    assert_refused(&story.image, unfence, ErrorCode::INVALID_REQUEST, "register again");
    assert_refused(&story.fence(1).image, unfence, ErrorCode::INVALID_REQUEST, "register again");
}

#[test]
fn a_command_about_an_earlier_run_is_refused() {
    let mut story = Story::new(&[1, 2], 1);
    let (id, epoch, request) = (NodeId(1), story.epoch(1), story.isr_request(&[1]));
    let (image, stale) = (&story.restart(1).image, ErrorCode::STALE_BROKER_EPOCH);
    assert_refused(image, FenceBroker { id, epoch }, stale, "Broker 1");
    assert_refused(image, UnfenceBroker { id, epoch }, stale, "Broker 1");
    assert_refused(image, ShutDownBroker { id, epoch }, stale, "Broker 1");
    assert_refused(image, LeaveIsr { broker: id, broker_epoch: epoch, topics: of_topic(FIRST) }, stale, "Broker 1");
    assert_refused(image, request, stale, "Broker 1");
}

#[track_caller]
fn assert_isr_refused(story: &mut Story, request: ChangeIsr, code: ErrorCode) {
    let before = story.image.clone();
    assert_eq!(story.run(request), Ok(vec![Err(code)]));
    assert_eq!(story.image, before);
}

#[test]
fn an_isr_change_must_come_from_the_leader_and_name_the_present_state() {
    let mut story = Story::new(&[1, 2, 3], 1);
    story.restart(1);
    let faults: [(fn(&mut IsrChange), _); 7] = [
        (|change| change.partition.0 = 1, ErrorCode::UNKNOWN_TOPIC_OR_PARTITION),
        (|change| change.leader_epoch.0 = 0, ErrorCode::FENCED_LEADER_EPOCH),
        (|change| change.leader_epoch.0 = 2, ErrorCode::UNKNOWN_LEADER_EPOCH),
        (|change| change.partition_epoch = 0, ErrorCode::INVALID_UPDATE_VERSION),
        (|change| change.isr = ids(&[2]), ErrorCode::INVALID_REQUEST),
        (|change| change.isr = ids(&[1, 4]), ErrorCode::INVALID_REQUEST),
        (|change| change.isr = ids(&[1, 1]), ErrorCode::INVALID_REQUEST),
    ];
    let request = story.isr_request(&[1, 2, 3]);
    for (spoil, code) in faults {
        let mut request = request.clone();
        spoil(&mut request.topics[0].1[0]);
        assert_isr_refused(&mut story, request, code);
    }
    let from_follower = ChangeIsr { leader: NodeId(2), broker_epoch: story.epoch(2), ..request.clone() };
    assert_isr_refused(&mut story, from_follower, ErrorCode::INVALID_REQUEST);
    assert_isr_refused(story.then(request.clone()), request.clone(), ErrorCode::INVALID_UPDATE_VERSION);
    assert_isr_refused(story.then(DeleteTopic { id: id_of("t") }), request, ErrorCode::UNKNOWN_TOPIC_ID);
}

#[test]
fn only_the_active_run_that_caught_up_joins_an_isr() {
    for meanwhile in [Story::fence, Story::shut_down, Story::restart_wiped, Story::restart_uncleanly] {
        let mut story = Story::new(&[1, 2], 1);
        let mut delayed = story.set_isr(&[1]).isr_request(&[1, 2]);
        // A wipe also raises the partition epoch. The broker's epoch must be enough without that.
        delayed.topics[0].1[0].partition_epoch = meanwhile(&mut story, 2).partition().partition_epoch;
        assert_isr_refused(&mut story, delayed, ErrorCode::INELIGIBLE_REPLICA);
    }
}

#[test]
fn a_damaged_replica_leaves_unless_it_is_the_last() {
    let mut story = Story::new(&[1, 2], 2);
    story.leave(1).expect("2@1 isr=2 last=1");
    story.leave(2).expect("2@1 isr=2 last=1");
    story.fence(2).expect("none@2 elr=2 last=1");
}

#[test]
fn lowering_the_minimum_ends_eligibility_only_where_records_can_commit_again() {
    let mut story = Story::new(&[1, 2, 3], 3);
    story.set_isr(&[1]).configure_topic("min.insync.replicas", " 2").expect("1@0 isr=1 elr=23");
    story.configure_topic("min.insync.replicas", "1").expect("1@0 isr=1");
    story.configure_topic("min.insync.replicas", "3").expect("1@0 isr=1");

    let lowered = [("min.insync.replicas", "1")];
    let mut story = Story::new(&[1, 2], 2);
    story.set_isr(&[1]).configure(ConfigResource::Broker(NodeId(1)), &lowered).expect("1@0 isr=1 elr=2");
    story.configure(ConfigResource::Cluster, &lowered).expect("1@0 isr=1");
    let defaults = SetDefaults { min_insync_replicas: 1, unclean_leader_election: false };
    Story::new(&[1, 2], 2).set_isr(&[1]).then(defaults).expect("1@0 isr=1");
}

fn offline() -> Story {
    let mut story = Story::new(&[1, 2, 3], 1);
    story.set_isr(&[1]).restart_wiped(2).fence(1).expect("none@1 elr=1");
    story
}

#[test]
fn switching_unclean_election_on_elects_at_once_and_passes_over_a_wiped_replica() {
    let key = "unclean.leader.election.enable";
    offline().configure_topic(key, "TRUE").expect("3@2 isr=3").fence(3).expect("2@3 isr=2");
    offline().configure(ConfigResource::Cluster, &[(key, "true")]).expect("3@2 isr=3");
    let defaults = SetDefaults { min_insync_replicas: 1, unclean_leader_election: true };
    assert!(defaults.is_in_force(&offline().then(defaults).expect("3@2 isr=3").image));
    offline().configure_topic(key, "false").then(defaults).expect("none@1 elr=1");
}

#[test]
fn an_unclean_election_on_request_needs_an_active_replica_and_no_leader() {
    let mut story = offline();
    assert_eq!(story.fence(2).fence(3).elect(Election::Unclean), Err(ErrorCode::ELIGIBLE_LEADERS_NOT_AVAILABLE));
    assert_eq!(story.unfence(2).elect(Election::Unclean), Ok(()));
    assert_eq!(story.expect("2@2 isr=2").elect(Election::Unclean), Err(ErrorCode::ELECTION_NOT_NEEDED));
}

#[test]
fn the_preferred_replica_leads_again_once_it_is_in_sync() {
    let mut story = Story::new(&[1, 2], 1);
    assert_eq!(story.elect(Election::Preferred), Err(ErrorCode::ELECTION_NOT_NEEDED));
    assert_eq!(story.fence(1).unfence(1).elect(Election::Preferred), Err(ErrorCode::PREFERRED_LEADER_NOT_AVAILABLE));
    assert_eq!(ElectLeaders::balance(&story.image), None);
    let balance = ElectLeaders::balance(&story.set_isr(&[1, 2]).image).unwrap();
    assert_eq!(story.run(balance.clone()), Ok(of_topic((FIRST, Ok(())))));
    assert_eq!(story.expect("1@2 isr=12").run(balance), Ok(vec![(id_of("t"), vec![])]));
    assert_eq!(ElectLeaders::balance(&story.image), None);
}

#[test]
fn an_unregistered_broker_stays_a_replica_and_is_trusted_with_nothing() {
    let mut story = Story::new(&[1, 2], 2);
    let unregister = UnregisterBroker { id: NodeId(1) };
    story.then(unregister).expect("2@1 isr=2");
    assert_eq!(story.partition().replicas.nodes(), ids(&[1, 2]));
    assert_refused(&story.image, unregister, ErrorCode::BROKER_ID_NOT_REGISTERED, "Broker ID 1");
    story.fence(2).then(register(1)).expect("none@2 elr=2");
}
