//! Offsets that are committed within transactions.

use super::*;

#[test]
fn offsets_are_pending_until_their_marker_across_restarts_too() {
    let transcript = "
        x commit t/0 offset=1 => x: NONE
        x commit t/0 offset=2 producer=1 => x: NONE
        x commit t/1 offset=3 producer=2 => x: NONE
        restart
        fetch t/0 t/1 => t/0@1 t/1@-1
        fetch t/0 u/0 stable=yes => UNSTABLE_OFFSET_COMMIT t/0@-1 u/0@-1
        marker 1 commit
        marker 2 abort
        fetch t/0 t/1 stable=yes => t/0@2 t/1@-1
        restart
        fetch t/0 t/1 stable=yes => t/0@2 t/1@-1
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn the_later_write_wins_whichever_commits_last() {
    let transcript = "
        x commit t/0 t/1 offset=1 producer=1 => x: NONE
        x commit t/0 offset=2 => x: NONE
        x commit t/1 offset=3 producer=2 => x: NONE
        marker 2 commit
        marker 1 commit
        fetch => t/0@2 t/1@3
        restart
        fetch => t/0@2 t/1@3
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn deleting_the_topic_or_the_group_takes_pending_offsets_too() {
    let transcript = "
        x commit t/0 u/0 producer=1 => x: NONE
        remove t
        marker 1 commit
        fetch => u/0@5
        x commit u/1 producer=1 => x: NONE
        delete => NONE
        restart
        marker 1 commit
        fetch => nothing
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn nothing_expires_from_under_a_transaction() {
    let transcript = "
        x commit t/0 offset=1 => x: NONE
        wait 59min
        x commit t/0 offset=2 producer=1 => x: NONE
        wait 30min
        marker 1 commit
        fetch => t/0@2
        wait 50min
        list => nothing
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn a_producer_that_names_a_member_is_fenced_with_it() {
    let transcript = "
        x commit t/0 producer=1 => x: NONE
        a commit t/0 producer=1 generation=1 => a: ILLEGAL_GENERATION
        a commit t/0 producer=1 id=other => a: UNKNOWN_MEMBER_ID
        a commit t/0 producer=1 => a: NONE
    ";
    check(friendly(), &[PAIR, transcript]);
}
