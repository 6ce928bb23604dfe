//! Members with an instance id, which keep their place across their own restarts.

use super::*;

/// Makes `a` and `b` a stable group of generation 2, led by `a`. Their instance ids are their names.
const PAIR: &str = "
    a join instance=a version=5 => a: generation 1 by range, leads a
    b join instance=b version=5
    a join => b: generation 2 by range, follows a | a: generation 2 by range, leads a b
    a sync a=0 b=1 => a: has 0
    b sync => b: has 1
";

#[test]
fn a_restarted_member_takes_over_with_no_rebalance_and_fences_its_predecessor() {
    let transcript = "
        c join instance=b version=5 => c: generation 2 by range, follows a
        c sync => c: has 1
        a heartbeat => a: NONE
        b heartbeat => b: FENCED_INSTANCE_ID
        b sync => b: FENCED_INSTANCE_ID
        b commit t/0 => b: FENCED_INSTANCE_ID
        b join => b: FENCED_INSTANCE_ID
        b leave => b: FENCED_INSTANCE_ID
        describe => Stable range a[0]* b[1]*
        restart
        c heartbeat => c: NONE
        b heartbeat => b: FENCED_INSTANCE_ID
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_restarted_leader_is_kept_from_assigning() {
    let transcript = "
        c join instance=a version=9 => c: generation 2 by range, leads c b, skips assignment
        d join instance=a version=8 => d: generation 2 by range, follows c
        d sync => d: has 0
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_new_session_timeout_counts_from_the_next_heartbeat() {
    let transcript = "
        c join instance=b session=10 => c: generation 2 by range, follows a
        wait 20s
        c heartbeat => c: NONE
        wait 10s
        c heartbeat => c: UNKNOWN_MEMBER_ID
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_restart_during_a_rebalance_fences_what_the_predecessor_waits_for() {
    let transcript = "
        b join topics=u
        c join instance=b => b: FENCED_INSTANCE_ID
        a join => c: generation 3 by range, follows a | a: generation 3 by range, leads a c
        c sync
        d join instance=b => c: FENCED_INSTANCE_ID
        a sync => a: REBALANCE_IN_PROGRESS
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_restart_that_changes_the_protocol_starts_a_rebalance() {
    let transcript = "
        a join instance=a protocols=range,sticky => a: generation 1 by range, leads a
        a sync => a: has nothing
        b join instance=a protocols=sticky,range => b: generation 2 by sticky, leads b
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn an_absent_member_keeps_its_place_but_not_the_lead() {
    let transcript = "
        b join topics=u
        wait 30s => b: generation 3 by range, leads a b
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_rebalance_waits_on_while_no_one_has_joined() {
    let transcript = "
        c join version=4 => c: MEMBER_ID_REQUIRED
        c leave => c: NONE
        wait 31s
        describe => PreparingRebalance a[0] b[1]
        wait 14s
        describe => Empty
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn an_administrator_removes_a_member_by_its_instance_id() {
    let transcript = "
        x leave instance=nobody => x: UNKNOWN_MEMBER_ID
        x leave instance=b => x: NONE
        b heartbeat => b: UNKNOWN_MEMBER_ID
        a join => a: generation 3 by range, leads a
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_closed_connection_does_not_shorten_the_session() {
    let transcript = "
        b closes
        wait 5s
        a join
        wait 29s
    ";
    check(friendly(), &[PAIR, transcript]);
}
