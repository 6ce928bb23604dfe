//! Who may commit, fetch and delete a group's offsets, and how long they last.

use super::*;

#[test]
fn only_members_commit_while_there_are_any() {
    let transcript = "
        a commit t/0 u/0 => a: NONE
        a commit t/0 version=8 => a: UNSUPPORTED_VERSION
        a commit t/0 generation=3 => a: STALE_MEMBER_EPOCH
        x commit t/0 => x: UNKNOWN_MEMBER_ID
        a exit => a: epoch -1
        a commit t/0 generation=2 => a: UNKNOWN_MEMBER_ID
        x commit t/0 offset=6 version=2 => x: NONE
        fetch => t/0@6 u/0@5
        list => g:consumer:Empty
    ";
    check(friendly(), &[ALONE, transcript]);
}

#[test]
fn an_older_epoch_counts_for_the_partitions_held_since() {
    let transcript = "
        a beat topics=t,u => a: epoch 3, has t/0,1 u/0,1
        b enter topics=t => b: epoch 4, has nothing
        a beat => a: epoch 3, has u/0,1
        restart
        a commit t/0..2 generation=2 => a: NONE
        a commit t/0 generation=1 => a: STALE_MEMBER_EPOCH
        a commit t/0 u/0 generation=2 offset=6 => a: STALE_MEMBER_EPOCH
        a ack => a: epoch 4
        a commit t/0 generation=3 offset=6 => a: STALE_MEMBER_EPOCH
        a commit u/0 generation=3 => a: NONE
        fetch => t/0@5 t/1@5 u/0@5
    ";
    check(friendly(), &[ALONE, transcript]);
}

#[test]
fn a_member_fetches_at_its_own_epoch() {
    let transcript = "
        fetch t/0 => t/0@-1
        fetch t/0 id=a generation=2 => t/0@-1
        fetch t/0 id=a generation=1 => STALE_MEMBER_EPOCH
        fetch t/0 id=b generation=2 => UNKNOWN_MEMBER_ID
        fetch t/0 generation=2 => UNKNOWN_MEMBER_ID
    ";
    check(friendly(), &[ALONE, transcript]);
}

#[test]
fn what_is_in_use_cannot_be_deleted() {
    let transcript = "
        a commit t/0 u/0 => a: NONE
        delete t/0 u/0 => GROUP_SUBSCRIBED_TO_TOPIC NONE
        delete => NON_EMPTY_GROUP
        a exit => a: epoch -1
        delete => NONE
        restart
        list => nothing
    ";
    for subscription in [ALONE, "a enter regex=t => a: epoch 2, has t/0,1"] {
        check(friendly(), &[subscription, transcript]);
    }
}

#[test]
fn offsets_expire_from_their_commit_unless_subscribed_to() {
    let mut rules = friendly();
    rules.consumer.session_timeout = Duration::from_secs(100 * 60);
    let transcript = "
        a commit t/0 u/0 => a: NONE
        wait 59min
        fetch => t/0@5 u/0@5
        wait 40min
        fetch => t/0@5
        wait 11min
        list => nothing
        restart
        list => nothing
    ";
    check(rules, &[ALONE, transcript]);
}

#[test]
fn an_empty_group_changes_protocol_and_keeps_its_offsets() {
    let to_consumer = "
        x join => x: generation 1 by range, leads x
        x sync x=all => x: has all
        x commit t/0 => x: NONE
        a enter => a: GROUP_ID_NOT_FOUND
        x leave => x: NONE
        a beat generation=1 => a: GROUP_ID_NOT_FOUND
        a enter => a: epoch 2, has t/0,1
    ";
    let to_classic = "
        list types=consumer states=stable => g:consumer:Stable
        list types=classic => nothing
        describe => GROUP_ID_NOT_FOUND
        y join => y: INCONSISTENT_GROUP_PROTOCOL
        a heartbeat => a: UNKNOWN_MEMBER_ID
        a sync => a: UNKNOWN_MEMBER_ID
        a exit => a: epoch -1
        x join => x: UNKNOWN_MEMBER_ID
        inspect => Empty 3/3 uniform
        y join => y: generation 1 by range, leads y
        y sync y=all => y: has all
    ";
    let end = "
        inspect => GROUP_ID_NOT_FOUND
        describe => Stable range y[all]*
        fetch => t/0@5
    ";
    for between in ["", "restart", "compact \n restart"] {
        check(friendly(), &[to_consumer, between, to_classic, between, end]);
    }
}
