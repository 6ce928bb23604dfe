//! A shard whose log takes nothing, or whose memory is used up.

use super::*;

fn with_memory(max_bytes: usize) -> Rules {
    Rules { memory: Memory::new(max_bytes, "the bound"), ..friendly() }
}

#[test]
fn a_stable_group_sits_out_a_log_that_takes_nothing() {
    let transcript = "
        a commit t/0 u/0 => a: NONE
        replicas fail
        a commit t/0 offset=6 => a: COORDINATOR_NOT_AVAILABLE
        c join => c: COORDINATOR_NOT_AVAILABLE
        delete u/0 => refused with COORDINATOR_NOT_AVAILABLE
        b heartbeat => b: NONE
        fetch => t/0@5 u/0@5
        replicas return
        a commit t/0 offset=6 => a: NONE
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn an_assignment_that_cannot_be_stored_is_not_handed_out() {
    let transcript = "
        a join => a: generation 1 by range, leads a
        replicas fail
        a sync a=0 => a: COORDINATOR_NOT_AVAILABLE
        replicas return
        a join => a: generation 2 by range, leads a
        a sync a=0 => a: has 0
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn sessions_end_but_offsets_stay_while_the_log_takes_nothing() {
    let transcript = "
        a commit t/0 => a: NONE
        replicas fail
        wait 100min
        list => g:consumer:Empty
        delete => COORDINATOR_NOT_AVAILABLE
        fetch => t/0@5
        replicas return
        wait 10min
        list => nothing
    ";
    check(friendly(), &[PAIR, transcript]);
}

#[test]
fn offsets_fill_the_memory_across_a_restart_and_free_it_however_they_go() {
    let fill = "
        create big partitions=1000
        x commit big/0..1000 => x: NONE
        x commit t/0 => x: INVALID_COMMIT_OFFSET_SIZE
        restart
        a join => a: GROUP_MAX_SIZE_REACHED
    ";
    let by_name = format!("delete big/0..1000 =>{}", " NONE".repeat(1000));
    for end in [&by_name, "delete => NONE", "remove big", "wait 70min"] {
        check(with_memory(100_000), &[fill, end, "x commit t/0 => x: NONE"]);
    }
}

#[test]
fn an_offset_counts_once_with_its_latest_metadata() {
    let again = "
        x commit t/0 metadata=x times=4000 => x: NONE
        x commit t/0 => x: NONE
    ";
    let fill = "
        x commit t/0..2 metadata=x times=4000 => x: NONE
        x commit t/0 => x: INVALID_COMMIT_OFFSET_SIZE
    ";
    check(with_memory(10_000), &[&again.repeat(100), fill]);
}

#[test]
fn ids_that_are_handed_out_count_until_their_sessions_end() {
    let transcript = "
        a join version=4 client_id_len=30000 => a: MEMBER_ID_REQUIRED
        b join version=4 client_id_len=30000 => b: MEMBER_ID_REQUIRED
        c join version=4 => c: GROUP_MAX_SIZE_REACHED
        wait 45s
        c join version=4 => c: MEMBER_ID_REQUIRED
    ";
    check(with_memory(50_000), &[transcript]);
}

#[test]
fn members_and_their_assignments_count() {
    let transcript = "
        a join => a: generation 1 by range, leads a
        a sync a=0 times=60000 => a: UNKNOWN_SERVER_ERROR
        a join => a: generation 2 by range, leads a
        b join client_id_len=30000
        c join => c: GROUP_MAX_SIZE_REACHED
    ";
    check(with_memory(50_000), &[transcript]);
}

#[test]
fn the_last_quarter_is_kept_for_groups_that_exist() {
    let rules = with_memory(100_000);
    let others = rules.memory.charge(75_000);
    check(rules.clone(), &["x commit t/0 => x: INVALID_COMMIT_OFFSET_SIZE", "a join => a: GROUP_MAX_SIZE_REACHED"]);
    drop(others);
    let _others = rules.memory.charge(74_999);
    check(rules, &[PAIR, "a commit t/0 => a: NONE"]);
}
