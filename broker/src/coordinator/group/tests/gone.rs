//! Members whose clients have closed their connections.

use super::*;

#[test]
fn a_successor_does_not_wait_for_a_killed_member() {
    let transcript = "
        a join => a: generation 1 by range, leads a
        a sync a=all => a: has all
        a closes
        wait 1s
        b join => b: generation 2 by range, leads b
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn a_member_has_a_second_to_come_back() {
    let transcript = "
        b closes
        wait 400ms
        a join
        wait 599ms
        wait 1ms => a: generation 3 by range, leads a
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_close_alone_removes_no_one() {
    let transcript = "
        b closes
        wait 40s
        describe => Stable range a[0]* b[1]*
        b heartbeat connection=1 => b: NONE
        a join
        wait 29s
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_commit_shows_that_a_member_is_alive() {
    let transcript = "
        b closes
        wait 2s
        b commit t/0 => b: NONE
        a join
        wait 29s
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_member_stays_while_any_of_its_connections_is_open() {
    let transcript = "
        b heartbeat connection=1 => b: NONE
        b closes
        a join
        wait 10s
        b closes connection=1
        wait 1s => a: generation 3 by range, leads a
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn members_that_share_a_connection_go_together() {
    let transcript = "
        b heartbeat connection=97 => b: NONE
        b closes
        a closes
        c join
        wait 1s => c: generation 3 by range, leads c
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_close_by_the_broker_says_nothing_about_the_client() {
    let transcript = "
        b heartbeat connection=1 => b: NONE
        b is-cut-off
        b closes connection=1
        a join
        wait 10s
        b heartbeat connection=2 => b: REBALANCE_IN_PROGRESS
        b closes connection=2
        wait 1s => a: generation 3 by range, leads a
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_member_not_heard_from_since_the_load_keeps_its_session() {
    let transcript = "
        restart
        b closes
        a join
        wait 29s
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_killed_leader_does_not_keep_its_followers_waiting() {
    let transcript = "
        a join
        b join => a: generation 3 by range, leads a b | b: generation 3 by range, follows a
        b sync
        a closes
        wait 1s => b: REBALANCE_IN_PROGRESS
        b join => b: generation 4 by range, leads b
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_follower_killed_before_its_sync_does_not_keep_its_partitions() {
    let transcript = "
        a join
        b join => a: generation 3 by range, leads a b | b: generation 3 by range, follows a
        b closes
        a sync a=0 b=1 => a: has 0
        wait 1s
        a heartbeat => a: REBALANCE_IN_PROGRESS
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_member_killed_while_it_waits_is_left_out_of_the_generation() {
    let transcript = "
        c join
        c closes
        wait 1s => c: UNKNOWN_MEMBER_ID
        a join
        b join => a: generation 3 by range, leads a b | b: generation 3 by range, follows a
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_client_killed_between_its_two_joins_holds_up_no_one() {
    let transcript = "
        c join version=4 => c: MEMBER_ID_REQUIRED
        c closes
        a join
        b join
        wait 1s => a: generation 3 by range, leads a b | b: generation 3 by range, follows a
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_strict_coordinator_ignores_connections() {
    let transcript = "
        b closes
        a join
        wait 29s
        wait 1s => a: generation 3 by range, leads a
    ";
    check(Rules { removes_gone_members: false, ..friendly() }, &[PAIR, transcript]);
}
