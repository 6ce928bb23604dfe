//! Subscriptions, and topics that change under them.

use super::*;

#[test]
fn a_member_gives_up_its_old_topics_before_it_gets_its_new_ones() {
    let transcript = "
        a beat topics=u => a: epoch 2, has nothing
        a ack => a: epoch 3, has u/0,1
        a beat topics=u,u => a: epoch 3
    ";
    check(friendly(), &[ALONE, transcript]);
}

#[test]
fn members_with_different_subscriptions_are_evened_out() {
    let transcript = "
        a enter topics=t,u => a: epoch 2, has t/0,1 u/0,1
        b enter topics=u => b: epoch 3, has nothing
        a beat => a: epoch 2, has t/0,1
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn a_group_follows_its_topics_and_no_others() {
    let transcript = "
        a enter topics=v => a: epoch 2, has nothing
        create w id=8
        a beat => a: epoch 2
        create v
        a beat => a: epoch 3, has v/0,1
        create v partitions=3
        a beat => a: epoch 4, has v/0,1,2
        remove v
        create v id=7 partitions=1
        a beat => a: epoch 4, has nothing
        a ack => a: epoch 5, has v/0
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn a_pattern_follows_the_topics_that_it_matches_whole() {
    let transcript = "
        a enter regex=t\\d* => a: epoch 2, has t/0,1
        create t1x id=8
        a beat => a: epoch 2
        create t1 partitions=1
        a beat => a: epoch 3, has t/0,1 t1/0
        remove t
        a beat => a: epoch 3, has t1/0
        a ack => a: epoch 4
        a beat regex=[ => a: INVALID_REGULAR_EXPRESSION
        a beat topics=u => a: epoch 5, has u/0,1 t1/0
        a beat regex= => a: epoch 5, has u/0,1
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn a_pattern_stays_while_any_member_has_it() {
    let transcript = "
        a enter regex=v => a: epoch 2, has nothing
        b enter regex=v => b: epoch 3, has nothing
        a exit => a: epoch -1
        create v
        b beat => b: epoch 5, has v/0,1
    ";
    check(friendly(), &[transcript]);
}

#[test]
fn a_topic_that_changed_while_no_coordinator_looked_is_noticed() {
    let transcript = "
        a enter regex=t|u => a: epoch 2, has t/0,1 u/0,1
        restart
        a beat => a: epoch 2
        remove u unseen
        restart
        a beat owns=t/0..2 => a: epoch 3, has t/0,1
    ";
    check(friendly(), &[transcript]);
}
