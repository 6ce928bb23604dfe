//! A group that is full, whose log takes nothing, or whose memory is used up.

use super::*;

#[test]
fn a_full_group_still_takes_back_its_own() {
    let mut rules = friendly();
    rules.consumer.max_size = 1;
    let transcript = "
        a enter instance=one => a: epoch 2, has t/0,1
        b enter => b: GROUP_MAX_SIZE_REACHED
        a pause => a: epoch -2
        c enter instance=one => c: epoch 2, has t/0,1
    ";
    check(rules, &[transcript]);
}

#[test]
fn nothing_changes_hands_while_the_log_takes_nothing() {
    let transcript = "
        b enter => b: epoch 3, has nothing
        a beat => a: epoch 2, has t/0
        replicas fail
        c enter => c: COORDINATOR_NOT_AVAILABLE
        a ack => a: COORDINATOR_NOT_AVAILABLE
        a exit => a: COORDINATOR_NOT_AVAILABLE
        a leave => a: COORDINATOR_NOT_AVAILABLE
        b beat topics=u => b: COORDINATOR_NOT_AVAILABLE
        a closes
        wait 50s
        b beat => b: epoch 3
        replicas return
        wait 1s
        b beat => b: epoch 4, has t/0,1
    ";
    check(friendly(), &[ALONE, transcript]);
}

#[test]
fn assignments_count_until_their_members_go() {
    let transcript = "
        a enter topics=big => a: epoch 2, has nothing
        b enter => b: epoch 3, has t/0,1
        create big partitions=30000
        b beat => b: epoch 4
        c enter => c: GROUP_MAX_SIZE_REACHED
        b beat topics=u => b: GROUP_MAX_SIZE_REACHED
        restart
        c enter => c: GROUP_MAX_SIZE_REACHED
        a exit => a: epoch -1
        c enter topics=u => c: epoch 6, has u/0,1
    ";
    check(Rules { memory: Memory::new(100_000, "the bound"), ..friendly() }, &[transcript]);
}

#[test]
fn members_share_the_memory_of_one_subscription() {
    let names = (0..500).map(|number| number.to_string()).collect::<Vec<_>>().join(",");
    let enter = |name, more, outcome| format!("{name} enter topics={names}{more} => {name}: {outcome}");
    let transcript = [
        enter("a", "", "epoch 2, has nothing"),
        enter("b", "", "epoch 3, has nothing"),
        // This one uses the memory up, so no assignment follows.
        enter("c", ",v", "epoch 3, has nothing"),
        enter("d", "", "GROUP_MAX_SIZE_REACHED"),
        "c exit => c: epoch -1".into(),
        "wait 1s".into(),
        enter("d", "", "epoch 6, has nothing"),
    ];
    check(Rules { memory: Memory::new(50_000, "the bound"), ..friendly() }, &[&transcript.join("\n")]);
}
