use std::time::Duration;

use klamm_protocol::NodeId;

use super::*;

const SECOND: Duration = Duration::from_secs(1);

fn choices() -> Choices {
    let apis = vec![("Produce", &[Name::Topic, Name::Partition][..]), ("JoinGroup", &[Name::Group])];
    Choices { apis, nodes: vec![NodeId(1), NodeId(2)] }
}

fn rules(all: impl IntoIterator<Item = Rule>) -> Rules {
    let rules = Rules::default();
    all.into_iter().for_each(|rule| drop(rules.add(rule, &choices()).unwrap()));
    rules
}

fn part(index: i32) -> Part<'static> {
    Part { group: None, topic: Some("t"), partition: Some(PartitionIndex(index)) }
}

/// What becomes of a write to these partitions of `t`.
fn produce(rules: &Rules, partitions: &[i32]) -> Option<Verdict> {
    let names = &[Name::Topic, Name::Partition];
    let mut trial = rules.trial(&Arrival { api: "Produce", names, node: NodeId(1), client_id: "c" })?;
    partitions.iter().for_each(|&index| trial.see(part(index)));
    trial.verdict()
}

fn hits(rules: &Rules) -> Vec<u64> {
    rules.list().iter().map(|added| added.hits).collect()
}

#[test]
fn every_field_narrows_a_rule() {
    let delay = || Rule::delay(SECOND);
    let all = delay().api("produce").topic("t").partition(0).client_id("c").node(1);
    assert!(produce(&rules([all]), &[1, 0]).is_some());
    let others = [
        delay().api("JOIN_GROUP"),
        delay().topic("u"),
        delay().partition(2),
        delay().group("g"),
        delay().client_id("d"),
        delay().node(2),
    ];
    assert!(produce(&rules(others), &[1, 0]).is_none());
}

#[test]
fn rules_that_exclude_each_other_take_turns() {
    let errors = ["REQUEST_TIMED_OUT", "NOT_ENOUGH_REPLICAS"].map(|name| Rule::error(name).count(1));
    let [first, second] = errors;
    let rules = rules([first, Rule::lose_reply().count(1), second, Rule::delay(SECOND).count(2)]);
    let turns =
        [(); 4].map(|()| produce(&rules, &[0]).unwrap_or_default()).map(|it| (it.error_for(part(0)), it.cut, it.delay));
    let expected = [
        (ErrorCode::REQUEST_TIMED_OUT, None, Some(SECOND)),
        (ErrorCode::NONE, Some(Cut::AfterWork), Some(SECOND)),
        (ErrorCode::NOT_ENOUGH_REPLICAS, None, None),
        (ErrorCode::NONE, None, None),
    ];
    assert_eq!(turns, expected);
    assert_eq!(hits(&rules), [1, 1, 1, 2]);
}

#[test]
fn errors_for_different_parts_go_together() {
    let rules = rules([Rule::error("CORRUPT_MESSAGE").partition(1), Rule::error("REQUEST_TIMED_OUT").topic("t")]);
    let verdict = produce(&rules, &[0, 1]).unwrap();
    let errors = [0, 1].map(|index| verdict.error_for(part(index)));
    assert_eq!(errors, [ErrorCode::REQUEST_TIMED_OUT, ErrorCode::CORRUPT_MESSAGE]);
    produce(&rules, &[1]);
    assert_eq!(hits(&rules), [2, 1]);
}

#[test]
fn an_error_with_no_place_in_the_reply_is_no_hit() {
    let rules = rules([Rule::error("CORRUPT_MESSAGE"), Rule::delay(SECOND)]);
    produce(&rules, &[]);
    assert_eq!(hits(&rules), [0, 1]);
}

#[test]
fn the_seed_decides_which_requests_are_hit() {
    let run = |seed| {
        let rules = rules([Rule::drop_connection().probability(0.25, seed)]);
        (0..1000).filter(|_| produce(&rules, &[0]).is_some()).collect::<Vec<_>>()
    };
    assert_eq!(run(7), run(7));
    assert_ne!(run(7), run(8));
    assert!((200..300).contains(&run(7).len()));
}

#[test]
fn a_rule_that_could_never_act_is_refused() {
    let (rules, drop) = (Rules::default(), Rule::drop_connection);
    let json = |text| serde_json::from_str::<Rule>(text).unwrap();
    let refusals = [
        (drop().api("Prodce"), "there is no API \"Prodce\"; the choices are JoinGroup, Produce"),
        (drop().node(3), "there is no node 3; the choices are 1, 2"),
        (Rule::error("NONE"), "there is no error \"NONE\"; the choices are BROKER_ID_NOT_REGISTERED, "),
        (drop().api("Produce").group("g"), "Produce requests name no group; those that do are JoinGroup"),
        (drop().api("JoinGroup").topic("t"), "JoinGroup requests name no topic; those that do are Produce"),
        (drop().topic("orders*"), "Topic name is invalid"),
        (drop().partition(-1), "partition must be 0 or more"),
        (drop().group("g".repeat(40_000)), "a group or client id has at most"),
        (drop().count(0), "count must be 1 or more"),
        (drop().probability(0.0, 1), "probability must be above 0 and at most 1"),
        (drop().probability(50.0, 1), "probability must be above 0 and at most 1"),
        (drop().probability(f64::NAN, 1), "probability must be above 0 and at most 1"),
        (Rule::delay(Duration::ZERO), "this action needs ms"),
        (Rule::throttle(Duration::MAX), "this action needs ms"),
        (json(r#"{"action": "error"}"#), "the action error needs error"),
        (json(r#"{"action": "drop", "ms": 1}"#), "ms goes only with"),
        (json(r#"{"action": "drop", "error": "NOT_COORDINATOR"}"#), "error goes only with"),
        (json(r#"{"action": "drop", "seed": 1}"#), "seed goes only with"),
    ];
    for (rule, reason) in refusals {
        let refusal = rules.add(rule, &choices()).unwrap_err();
        assert!(refusal.starts_with(reason), "{refusal}");
    }
    assert!(!rules.any());
}

#[test]
fn their_number_is_bounded_and_ids_are_not_used_again() {
    let rules = rules(vec![Rule::lose_reply(); MAX_RULES]);
    assert!(rules.add(Rule::lose_reply(), &choices()).unwrap_err().starts_with("there are 1000 rules already"));
    assert_eq!([1, 1].map(|id| rules.remove(id).is_ok()), [true, false]);
    rules.clear();
    assert!(!rules.any());
    assert_eq!(rules.add(Rule::lose_reply(), &choices()).unwrap().id, 1001);
}
