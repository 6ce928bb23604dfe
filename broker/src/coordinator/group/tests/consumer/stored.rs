//! What the log holds, and what the next coordinator makes of it.

use super::*;

#[test]
fn only_changes_are_written() {
    let transcript = "
        a beat => a: epoch 2
        a ack => a: epoch 2
        log => epoch a.profile a.target assigned a.current
        a exit => a: epoch -1
        delete => NONE
        compact
        log => -a.current -a.target -a.profile -assigned -epoch
        restart
        list => nothing
    ";
    check(friendly(), &[ALONE, transcript]);
}

#[test]
fn a_rebalance_goes_on_under_the_next_coordinator() {
    let transcript = "
        b enter => b: epoch 3, has nothing
        a beat => a: epoch 2, has t/0
        compact
        restart
        b beat => b: epoch 3
        a ack => a: epoch 3
        restart
        a ack generation=2 => a: epoch 3
        b beat => b: epoch 3, has t/1
    ";
    check(friendly(), &[ALONE, transcript]);
}

#[test]
fn time_outs_start_afresh_after_a_load() {
    let transcript = "
        b enter => b: epoch 3, has nothing
        a beat => a: epoch 2, has t/0
        wait 29s
        restart
        wait 29s
        inspect => Reconciling 3/3 uniform a@2[t/0] b@3[nothing to t/1]
        wait 1s
        inspect => Assigning 4/3 uniform b@3[nothing to t/1]
        wait 15s
        inspect => Empty 5/5 uniform
    ";
    check(friendly(), &[ALONE, transcript]);
}

#[test]
fn a_change_that_was_cut_short_leaves_no_partition_behind() {
    let away = "
        a enter instance=one => a: epoch 2, has t/0,1
        a pause => a: epoch -2
        b enter instance=one => b: epoch 2, has t/0,1
        lose 4 records
        restart
        wait 44s
        c enter topics= => c: epoch 3, has nothing
        inspect => Reconciling 3/3 uniform a@0[nothing to t/0,1] c@3[nothing]
    ";
    let joining = "
        lose 2 records
        restart
        a enter => a: epoch 2, has t/0,1
    ";
    check(friendly(), &[away]);
    check(friendly(), &[ALONE, joining]);
}
