//! Committed offsets, from their commit to their end.

use super::*;

#[test]
fn nothing_committed_is_no_error() {
    let transcript = "
        fetch t/0 missing/0 => t/0@-1 missing/0@-1
        fetch => nothing
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn a_commit_from_outside_creates_the_group_and_survives_a_restart() {
    let transcript = "
        x commit t/0 offset=7 epoch=3 metadata=note => x: NONE
        x commit u/1 => x: NONE
        restart
        fetch => t/0@7 epoch 3 note u/1@5
        fetch t/1 u/1 => t/1@-1 u/1@5
        list => g::Empty
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn partitions_fail_one_by_one() {
    let transcript = "
        x commit missing/0 t/2 generation=1 => x: UNKNOWN_TOPIC_OR_PARTITION
        x commit missing/0 => x: UNKNOWN_TOPIC_OR_PARTITION
        x commit t/0 generation=1 => x: GROUP_ID_NOT_FOUND
        list => nothing
        x commit missing/0 t/1..3 => x: UNKNOWN_TOPIC_OR_PARTITION NONE UNKNOWN_TOPIC_OR_PARTITION
        fetch => t/1@5
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn metadata_is_limited_in_characters() {
    let transcript = "
        x commit t/0 metadata=é times=4097 => x: OFFSET_METADATA_TOO_LARGE
        fetch => nothing
        x commit t/0 metadata=é times=4096 => x: NONE
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn only_current_members_commit_to_a_live_group() {
    let transcript = "
        x commit t/0 => x: UNKNOWN_MEMBER_ID
        a commit t/0 generation=1 => a: ILLEGAL_GENERATION
        a commit t/0 generation=-1 => a: ILLEGAL_GENERATION
        fetch => nothing
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn commits_go_on_while_a_rebalance_collects_joins() {
    let transcript = "
        a join
        b commit t/1 => b: NONE
        b join => a: generation 3 by range, leads a b | b: generation 3 by range, follows a
        b commit t/1 offset=6 => b: REBALANCE_IN_PROGRESS
        fetch => t/1@5
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_commit_counts_as_a_heartbeat() {
    let transcript = "
        wait 40s
        a commit t/0 => a: NONE
        wait 10s
        describe => PreparingRebalance a[0]
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn a_commit_of_a_hundred_thousand_partitions_works() {
    let transcript = "
        create big partitions=100000
        x commit big/0..100000 => x: NONE
        x commit big/0..100000 offset=6 metadata=x times=200 => x: UNKNOWN_SERVER_ERROR
        restart
        fetch big/0 big/99999 => big/0@5 big/99999@5
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn offsets_go_with_their_topic() {
    let transcript = "
        x commit t/0 u/0 => x: NONE
        remove t
        create t
        fetch => u/0@5
        log => t/0@5 u/0@5 -t/0
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn offsets_go_with_a_topic_that_was_deleted_or_made_again_while_the_node_was_down() {
    let transcript = "
        create v id=3
        x commit t/0 u/0 v/0 => x: NONE
        x commit t/1 v/1 retention_ms=999999 => x: NONE
        remove t unseen
        remove u unseen
        create t
        restart
        fetch => v/0@5 v/1@5
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn offsets_in_use_cannot_be_deleted() {
    let transcript = "
        a commit t/0 u/0 => a: NONE
        delete => NON_EMPTY_GROUP
        delete t/0 u/0..3 => GROUP_SUBSCRIBED_TO_TOPIC NONE NONE UNKNOWN_TOPIC_OR_PARTITION
        restart
        delete t/0 => GROUP_SUBSCRIBED_TO_TOPIC
        fetch => t/0@5
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn offsets_of_a_live_group_of_another_kind_cannot_be_deleted() {
    let transcript = "
        delete t/0 => refused with GROUP_ID_NOT_FOUND
        a join type=connect => a: generation 1 by range, leads a
        delete t/0 => refused with NON_EMPTY_GROUP
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn a_deleted_group_stays_deleted() {
    let transcript = "
        delete => GROUP_ID_NOT_FOUND
        x commit t/0 => x: NONE
        delete => NONE
        log => t/0@5 -t/0 -g
        restart
        list => nothing
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn offsets_from_outside_expire_by_their_own_age() {
    let transcript = "
        x commit t/0 => x: NONE
        wait 25min
        x commit t/1 => x: NONE
        wait 34min
        fetch => t/0@5 t/1@5
        wait 1min
        fetch => t/1@5
        wait 29min
        fetch => t/1@5
        wait 1min
        list => nothing
        log => t/0@5 t/1@5 -t/0 -t/1 -g
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn a_client_can_choose_its_own_retention() {
    let transcript = "
        x commit t/0 retention_ms=1000 => x: NONE
        x commit t/1 retention_ms=7200000 => x: NONE
        restart
        wait 10min
        fetch => t/1@5
        wait 100min
        fetch => t/1@5
        wait 10min
        fetch => nothing
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn subscribed_offsets_last_until_the_group_has_long_been_empty() {
    let transcript = "
        a join session=9000 => a: generation 1 by range, leads a
        a sync => a: has nothing
        a commit t/0 u/0 => a: NONE
        wait 100min
        fetch => t/0@5
        a leave => a: NONE
        wait 30min
        restart
        wait 29min
        fetch => t/0@5
        wait 1min
        list => nothing
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn a_group_that_nothing_came_of_is_removed() {
    let transcript = "
        a join version=4 session=900 => a: MEMBER_ID_REQUIRED
        wait 10min
        list => g::Empty
        wait 10min
        list => nothing
    ";
    check(friendly(), &[transcript]);
}
