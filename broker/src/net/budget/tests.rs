use futures_util::FutureExt;
use tokio::task::JoinHandle;

use super::*;

/// A connection that holds `bytes`, and ends when it is told to.
fn waiting(budget: &Budget, bytes: usize, wait: Wait) -> (Arc<Holder>, JoinHandle<()>) {
    let account = budget.open();
    let (holder, loan) = (account.holder.clone(), account.lend(bytes));
    holder.wait_for(wait);
    (holder, tokio::spawn(async move { account.evicted().map(|()| drop(loan)).await }))
}

#[tokio::test(start_paused = true)]
async fn at_the_ceiling_the_worst_go_and_no_more_than_must() {
    let budget = Budget::new(1000, 4000);
    let holders = [100, 1500, 3000].map(|bytes| waiting(&budget, bytes, Wait::Request).0);
    sleep(Duration::from_secs(3)).await;
    holders[2].moved(10 << 20);
    budget.open().room_for_large().await;
    assert_eq!(holders.map(|holder| holder.is_evicted()), [false, true, false]);
    assert_eq!(budget.0.used(), 3100);
}

#[tokio::test(start_paused = true)]
async fn one_that_holds_little_stays_however_long_it_has_waited() {
    let budget = Budget::new(1000, 4000);
    let (polling, _) = waiting(&budget, 100, Wait::Other);
    sleep(Duration::from_secs(60)).await;
    let (stalled, _) = waiting(&budget, 5000, Wait::Request);
    budget.open().room_for_large().await;
    assert_eq!([polling, stalled].map(|holder| holder.is_evicted()), [false, true]);
}

#[tokio::test(start_paused = true)]
async fn those_who_wait_for_memory_stay_unless_their_line_holds_most_of_it() {
    for (in_line, expected) in [([500, 1000], [false, false]), ([1000, 1500], [false, true])] {
        let budget = Budget::new(1000, 4000);
        let holders = in_line.map(|bytes| waiting(&budget, bytes, Wait::Memory).0);
        let (_busy, other) = (budget.open().lend(5000), budget.open());
        assert!(tokio::time::timeout(STALLED, other.room_for_large()).await.is_err());
        assert_eq!(holders.map(|holder| holder.is_evicted()), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn at_the_brink_one_that_keeps_up_goes_last_however_much_it_holds() {
    let budget = Budget::new(0, 10_000);
    let producer = budget.open();
    let _loan = producer.lend(8000);
    producer.holder.earn_credit();
    producer.holder.wait_for(Wait::Request);
    let (stalled, _) = waiting(&budget, 3000, Wait::Request);
    sleep(Duration::from_millis(1)).await;
    assert!(tokio::time::timeout(STALLED, budget.open().room_for_small()).await.is_ok());
    assert_eq!([&producer.holder, &stalled].map(|holder| holder.is_evicted()), [false, true]);
}

#[tokio::test(start_paused = true)]
async fn a_trickle_does_not_count_as_keeping_up() {
    let budget = Budget::new(0, 0);
    let (holder, _) = waiting(&budget, 100, Wait::Request);
    for _ in 0..100 {
        sleep(Duration::from_millis(10)).await;
        holder.moved(1);
    }
    assert!(holder.lag().is_some_and(|(_, lag)| lag > STALLED / 10 * 9));
}

#[tokio::test(start_paused = true)]
async fn bytes_that_lay_unread_in_the_socket_undo_an_eviction_and_a_trickle_does_not() {
    for (unread_bytes, goes_on) in [(64 << 10, true), (1, false), (0, false)] {
        let budget = Budget::new(0, 0);
        let (account, other) = (budget.open(), budget.open());
        let _loan = account.lend(1000);
        account.holder.wait_for(Wait::Request);
        sleep(LAGGING).await;
        let mut room = pin!(other.room_for_large());
        assert!(room.as_mut().now_or_never().is_none() && account.holder.is_evicted());
        account.holder.moved(unread_bytes);
        assert_eq!(account.evicted().now_or_never().is_none(), goes_on);
        assert_eq!(account.resume(), goes_on);
        assert_eq!(budget.0.holders.lock().leaving, usize::from(!goes_on));
    }
}

#[tokio::test(start_paused = true)]
async fn only_one_that_has_sent_a_large_frame_whole_can_get_ahead() {
    let budget = Budget::new(0, 0);
    let holders = [(); 2].map(|()| waiting(&budget, 100, Wait::Request).0);
    holders[0].earn_credit();
    holders.iter().for_each(|holder| holder.moved(10 << 20));
    sleep(STALLED).await;
    assert_eq!(holders.map(|holder| holder.lag().unwrap().1), [STALLED - LAGGING, STALLED]);
}

#[tokio::test(start_paused = true)]
async fn a_huge_frame_closes_stalled_requests_but_no_long_poll_or_slow_reader() {
    let budget = Budget::new(1000, 1 << 20);
    let [stalled, polling] = [Wait::Request, Wait::Other].map(|wait| waiting(&budget, 500, wait).0);
    let _overdraft = budget.open().room_for_huge(1).await.unwrap();
    assert!(budget.open().room_for_huge(500).await.is_none());
    assert_eq!([stalled, polling].map(|holder| holder.is_evicted()), [true, false]);
}

#[tokio::test(start_paused = true)]
async fn work_in_progress_holds_up_large_frames_only() {
    let budget = Budget::new(0, 100);
    let (busy, other) = (budget.open().lend(1000), budget.open());
    other.room_for_small().await;
    let mut large = pin!(other.room_for_large());
    assert!(tokio::time::timeout(10 * STALLED, &mut large).await.is_err());
    drop(busy);
    large.await;
}
