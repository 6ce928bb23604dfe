//! Members that come, go, fall behind and fall silent.

use super::*;

const STATIC: &str = "
    a enter instance=one => a: epoch 2, has t/0,1
    b enter => b: epoch 3, has nothing
    a beat => a: epoch 2, has t/0
    a ack => a: epoch 3
    b beat => b: epoch 3, has t/1
";

#[test]
fn a_partition_moves_only_once_its_owner_has_given_it_up() {
    let transcript = "
        b enter => b: epoch 3, has nothing
        inspect => Reconciling 3/3 uniform a@2[t/0,1 to t/0] b@3[nothing to t/1]
        a beat => a: epoch 2, has t/0
        a beat => a: epoch 2
        a beat owns=t/0..2 => a: epoch 2
        b beat => b: epoch 3
        a ack => a: epoch 3
        b beat => b: epoch 3, has t/1
        inspect => Stable 3/3 uniform a@3[t/0] b@3[t/1]
    ";
    check(friendly(), &[ALONE, transcript]);
}

#[test]
fn a_partition_that_was_given_up_in_vain_comes_back() {
    let transcript = "
        b enter => b: epoch 3, has nothing
        a beat => a: epoch 2, has t/0
        b exit => b: epoch -1
        a ack => a: epoch 4, has t/0,1
    ";
    check(friendly(), &[ALONE, transcript]);
}

#[test]
fn a_leaver_frees_its_partitions_at_once() {
    let transcript = "
        a exit => a: epoch -1
        inspect => Assigning 4/3 uniform b@3[t/1]
        a exit => a: UNKNOWN_MEMBER_ID
        b beat => b: epoch 4, has t/0,1
        b exit => b: epoch -1
        inspect => Empty 5/5 uniform
    ";
    check(friendly(), &[BOTH, transcript]);
}

#[test]
fn a_wrong_epoch_is_fenced_unless_a_reply_was_lost() {
    let transcript = "
        a beat generation=4 => a: FENCED_MEMBER_EPOCH
        a beat generation=1 owns=t/0 => a: FENCED_MEMBER_EPOCH
        a beat generation=2 => a: FENCED_MEMBER_EPOCH
        a beat generation=2 owns=t/0..2 => a: FENCED_MEMBER_EPOCH
        c beat generation=3 => c: UNKNOWN_MEMBER_ID
        a beat generation=2 owns=t/0 => a: epoch 3
        a beat owns=t/0 topics=t rebalance_ms=30000 => a: epoch 3, has t/0
        a enter => a: epoch 3, has t/0
        inspect => Stable 3/3 uniform a@3[t/0] b@3[t/1]
    ";
    check(friendly(), &[BOTH, transcript]);
}

#[test]
fn a_refused_request_makes_no_group() {
    let transcript = "
        a beat generation=1 => a: GROUP_ID_NOT_FOUND
        a exit => a: GROUP_ID_NOT_FOUND
        a pause => a: INVALID_REQUEST
        a enter id= => a: INVALID_REQUEST
        a enter rebalance_ms=-1 => a: INVALID_REQUEST
        a enter assignor=sticky => a: UNSUPPORTED_ASSIGNOR
        a enter regex=( => a: INVALID_REGULAR_EXPRESSION
        list => nothing
        log => nothing
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn a_silent_member_is_removed_when_its_session_ends() {
    let transcript = "
        wait 44s
        a beat => a: epoch 3
        wait 1s
        a beat => a: epoch 4, has t/0,1
        b beat => b: UNKNOWN_MEMBER_ID
    ";
    check(friendly(), &[BOTH, transcript]);
}

#[test]
fn a_member_that_keeps_what_it_must_give_up_is_removed() {
    let transcript = "
        b enter => b: epoch 3, has nothing
        a beat => a: epoch 2, has t/0
        wait 29s
        a beat => a: epoch 2
        wait 1s
        a beat => a: UNKNOWN_MEMBER_ID
        b beat => b: epoch 4, has t/0,1
    ";
    check(friendly(), &[ALONE, transcript]);
    check(friendly(), &[BOTH, "wait 40s", "a beat => a: epoch 3"]);
}

#[test]
fn assignments_keep_their_distance() {
    let transcript = "
        a enter interval=1 => a: epoch 2, has t/0,1
        b enter => b: epoch 2, has nothing
        a beat topics=u => a: epoch 2, has nothing
        inspect => Assigning 4/2 uniform a@2[nothing to t/0,1] b@2[nothing]
        wait 1s
        a ack => a: epoch 4, has u/0,1
        b beat => b: epoch 4, has t/0,1
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn most_votes_choose_the_assignor() {
    let transcript = "
        a enter topics=t,u assignor=range => a: epoch 2, has t/0,1 u/0,1
        b enter topics=t,u => b: epoch 3, has nothing
        inspect => Reconciling 3/3 range a@2[t/0,1 u/0,1 to t/0 u/0] b@3[nothing to t/1 u/1]
        b beat rack=north => b: epoch 3
        b beat assignor=uniform => b: epoch 4
        inspect => Reconciling 4/4 uniform a@2[t/0,1 u/0,1 to t/0 u/0] b@4[nothing to t/1 u/1]
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn a_static_member_returns_to_its_partitions_with_no_rebalance() {
    let transcript = "
        c enter instance=one => c: UNRELEASED_INSTANCE_ID
        a pause => a: epoch -2
        b beat => b: epoch 3
        inspect => Reconciling 3/3 uniform a@-2[t/0] b@3[t/1]
        c enter => c: epoch 3, has t/0
        a beat generation=3 => a: FENCED_INSTANCE_ID
        a exit => a: FENCED_INSTANCE_ID
        d beat generation=3 instance=two => d: UNKNOWN_MEMBER_ID
        restart
        inspect => Stable 3/3 uniform b@3[t/1] c@3[t/0]
    ";
    check(friendly(), &[STATIC, transcript]);
}

#[test]
fn a_static_member_that_stays_away_loses_its_place() {
    let by_time = "
        wait 44s
        b beat => b: epoch 3
        wait 1s
    ";
    for end in [by_time, "x leave instance=one => x: NONE"] {
        check(friendly(), &[STATIC, "a pause => a: epoch -2", end, "b beat => b: epoch 4, has t/0,1"]);
    }
}

#[test]
fn a_static_member_that_takes_anothers_id_replaces_it() {
    let transcript = "
        a pause => a: epoch -2
        b enter instance=one => b: epoch 4, has t/0,1
        restart
        inspect => Stable 4/4 uniform b@4[t/0,1]
    ";
    check(friendly(), &[STATIC, transcript]);
}

#[test]
fn a_successor_does_not_wait_for_a_killed_member() {
    let late = "
        wait 10s
        inspect => Stable 2/2 uniform a@2[t/0,1]
        b enter => b: epoch 4, has t/0,1
    ";
    let early = "
        b enter => b: epoch 3, has nothing
        wait 999ms
        b beat => b: epoch 3
        wait 1ms
        b beat => b: epoch 4, has t/0,1
    ";
    for successor in [late, early] {
        check(friendly(), &[ALONE, "a closes", successor]);
    }
}

#[test]
fn a_member_that_may_be_alive_keeps_its_session() {
    let successor = "
        wait 10s
        b enter => b: epoch 3, has nothing
        wait 10s
        b beat => b: epoch 3
    ";
    for life in [
        "a closes \n wait 2s \n a beat connection=1 => a: epoch 2",
        "a closes \n wait 2s \n a commit t/0 => a: NONE",
        "a is-cut-off",
        "restart \n a closes",
    ] {
        check(friendly(), &[ALONE, life, successor]);
    }
    check(friendly(), &["a enter instance=one => a: epoch 2, has t/0,1", "a closes", successor]);
    check(Rules { removes_gone_members: false, ..friendly() }, &[ALONE, "a closes", successor]);
}
