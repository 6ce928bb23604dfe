//! Dynamic members, as they come and go.

use super::*;

#[test]
fn a_new_group_forms_at_once() {
    let transcript = "
        a join => a: generation 1 by range, leads a
        describe => CompletingRebalance a[]
        a sync a=all => a: has all
        describe => Stable range a[all]*
        log => g#0 g#1
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn a_newer_client_first_asks_for_its_id() {
    let transcript = "
        a join version=4 => a: MEMBER_ID_REQUIRED
        describe => Empty
        a join version=4 => a: generation 1 by range, leads a
        b join id=made-up => b: UNKNOWN_MEMBER_ID
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn an_unknown_group_has_no_members() {
    let transcript = "
        a join id=made-up => a: UNKNOWN_MEMBER_ID
        a sync id=made-up => a: UNKNOWN_MEMBER_ID
        a heartbeat id=made-up => a: UNKNOWN_MEMBER_ID
        a leave id=made-up => a: UNKNOWN_MEMBER_ID
        describe => GROUP_ID_NOT_FOUND
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn the_longest_client_id_still_gives_an_id_that_can_be_stored() {
    let transcript = "
        a join client_id_len=32767 => a: generation 1 by range, leads a
        a sync a=all => a: has all
        restart
        a heartbeat => a: NONE
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn the_initial_delay_grows_while_members_arrive() {
    let transcript = "
        a join
        wait 2s
        b join
        wait 3999ms
        wait 1ms => a: generation 1 by range, leads a b | b: generation 1 by range, follows a
    ";
    check(Rules { initial_rebalance_delay: Duration::from_secs(3), ..friendly() }, &[transcript]);
}

#[test]
fn the_initial_delay_ends_with_the_rebalance_timeout() {
    let transcript = "
        a join rebalance=4
        b join rebalance=4
        wait 3500ms
        c join rebalance=4
        wait 500ms => a: generation 1 by range, leads a b c \
            | b: generation 1 by range, follows a \
            | c: generation 1 by range, follows a
    ";
    check(Rules { initial_rebalance_delay: Duration::from_secs(3), ..friendly() }, &[transcript]);
}

#[test]
fn members_learn_of_a_rebalance_from_their_heartbeats() {
    let transcript = "
        c join
        describe => PreparingRebalance a[0] b[1] c[]
        a heartbeat => a: REBALANCE_IN_PROGRESS
        a sync => a: REBALANCE_IN_PROGRESS
        a join
        b join => c: generation 3 by range, follows a \
            | a: generation 3 by range, leads a b c \
            | b: generation 3 by range, follows a
        a heartbeat generation=2 => a: ILLEGAL_GENERATION
        a heartbeat => a: NONE
        a sync protocol=sticky => a: INCONSISTENT_GROUP_PROTOCOL
        a sync a=0 c=1 => a: has 0
        b sync => b: has nothing
        c sync => c: has 1
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_follower_that_rejoins_unchanged_starts_no_rebalance() {
    let transcript = "
        b join => b: generation 2 by range, follows a
        a heartbeat => a: NONE
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_cooperative_member_starts_the_second_round_by_changing_its_metadata() {
    let transcript = "
        b join topics=t,u
        a heartbeat => a: REBALANCE_IN_PROGRESS
        a join => b: generation 3 by range, follows a | a: generation 3 by range, leads a b
        a join => a: generation 3 by range, leads a b
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_stable_leader_that_rejoins_starts_a_rebalance() {
    let transcript = "
        a join
        b heartbeat => b: REBALANCE_IN_PROGRESS
        a join => a: REBALANCE_IN_PROGRESS
        b join => a: generation 3 by range, leads a b | b: generation 3 by range, follows a
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn the_protocol_is_common_to_all_and_chosen_by_vote() {
    let transcript = "
        a join protocols= => a: INCONSISTENT_GROUP_PROTOCOL
        a join type= => a: INCONSISTENT_GROUP_PROTOCOL
        a join protocols=own,range,sticky => a: generation 1 by own, leads a
        b join protocols=other => b: INCONSISTENT_GROUP_PROTOCOL
        b join type=connect => b: INCONSISTENT_GROUP_PROTOCOL
        b join protocols=sticky,sticky,range
        a join protocols=own,range,sticky => b: generation 2 by range, follows a \
            | a: generation 2 by range, leads a b
        c join protocols=sticky,range
        b join protocols=sticky,range
        a join protocols=own,range,sticky => c: generation 3 by sticky, follows a \
            | b: generation 3 by sticky, follows a \
            | a: generation 3 by sticky, leads a b c
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn an_empty_group_takes_any_protocol_type() {
    let transcript = "
        a join => a: generation 1 by range, leads a
        a leave => a: NONE
        b join type=connect protocols=sessioned => b: generation 3 by sessioned, leads b
        b sync b=opaque => b: has opaque
        list => g:connect:Stable
        list states=empty,STABLE types=Classic => g:connect:Stable
        list states=Empty => nothing
        list types=consumer => nothing
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn a_silent_member_is_removed_when_its_session_ends() {
    let transcript = "
        wait 44s
        b heartbeat => b: NONE
        wait 1s
        b heartbeat => b: REBALANCE_IN_PROGRESS
        a heartbeat => a: UNKNOWN_MEMBER_ID
        b join => b: generation 3 by range, leads b
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_member_that_does_not_rejoin_in_time_is_left_out() {
    let transcript = "
        b join topics=u
        wait 29s
        a heartbeat => a: REBALANCE_IN_PROGRESS
        wait 1s => b: generation 3 by range, leads b
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_member_that_waits_for_its_reply_outlives_its_session() {
    let transcript = "
        b join session=6 rebalance=100 topics=u
        wait 40s
        a heartbeat => a: REBALANCE_IN_PROGRESS
        wait 40s
        a join => b: generation 3 by range, follows a | a: generation 3 by range, leads a b
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_new_member_does_not_wait_for_ever() {
    let transcript = "
        a join session=1000 rebalance=1000
        b join session=1000 => a: generation 3 by range, leads a b | b: generation 3 by range, follows a
        c join
        wait 299s
        wait 1s => c: UNKNOWN_MEMBER_ID
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_pending_member_holds_up_a_rebalance_until_its_session_ends() {
    let transcript = "
        c join version=4 session=10 => c: MEMBER_ID_REQUIRED
        a join
        b join
        wait 9s
        wait 1s => a: generation 3 by range, leads a b | b: generation 3 by range, follows a
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_pending_member_can_leave() {
    let transcript = "
        c join version=4 => c: MEMBER_ID_REQUIRED
        a join
        b join
        c leave => a: generation 3 by range, leads a b | b: generation 3 by range, follows a | c: NONE
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_leader_that_never_syncs_is_removed() {
    let transcript = "
        a join
        b join => a: generation 3 by range, leads a b | b: generation 3 by range, follows a
        b sync
        wait 29s
        a heartbeat => a: NONE
        wait 1s => b: REBALANCE_IN_PROGRESS
        describe => PreparingRebalance b[]
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_follower_that_never_syncs_is_removed() {
    let transcript = "
        a join
        b join => a: generation 3 by range, leads a b | b: generation 3 by range, follows a
        a sync a=0 b=1 => a: has 0
        wait 30s
        describe => PreparingRebalance a[0]
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_member_that_leaves_gets_an_answer_to_what_it_waited_for() {
    let transcript = "
        a join
        b join => a: generation 3 by range, leads a b | b: generation 3 by range, follows a
        b sync
        b leave => b: UNKNOWN_MEMBER_ID | b: NONE
        a leave => a: NONE
        describe => Empty
        log => g#0 g#2 g#4
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_full_group_refuses_newcomers() {
    let transcript = "
        c join => c: GROUP_MAX_SIZE_REACHED
        a heartbeat => a: NONE
    ";
    check(Rules { max_size: 2, ..friendly() }, &[PAIR, transcript]);
}

#[test]
fn a_group_over_a_lowered_limit_keeps_those_who_rejoin_first() {
    let transcript = "
        restart max_size=1
        b join
        a join => a: GROUP_MAX_SIZE_REACHED
        wait 30s => b: generation 3 by range, leads b
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_stable_group_carries_on_after_a_restart() {
    let transcript = "
        wait 40s
        restart
        describe => Stable range a[0]* b[1]*
        wait 44s
        b sync => b: has 1
        b heartbeat => b: NONE
        wait 1s
        describe => PreparingRebalance b[1]
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn an_assignment_too_large_to_store_is_refused() {
    let transcript = "
        a join => a: generation 1 by range, leads a
        a sync a=x times=17000000 => a: UNKNOWN_SERVER_ERROR
        describe => PreparingRebalance a[]
        log => g#0
    ";
    check(friendly(), &[transcript]);
}
