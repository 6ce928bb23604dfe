//! Keeping a connection from its next request: for a throttle, or until it closes.

use std::pin::Pin;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use tokio::time::{Sleep, sleep};

/// Why a connection takes no further request.
pub(super) enum Hold {
    Throttled(Pin<Box<Sleep>>),
    /// It closes once the replies so far are out. The reason goes to the log.
    Closing(String),
}

impl Hold {
    pub(super) fn throttled(time: Duration) -> Self {
        Self::Throttled(Box::pin(sleep(time)))
    }

    /// Ends a throttle once its time is up. Cancelling this loses nothing.
    pub(super) async fn lapse(hold: &mut Option<Self>) {
        let Some(Self::Throttled(timer)) = hold else { return std::future::pending().await };
        timer.await;
        *hold = None;
    }
}

/// The milliseconds of a throttle that a connection has yet to begin. A fetch learns of its throttle only after its wait.
#[derive(Default)]
pub(super) struct Mute(AtomicU32);

impl Mute {
    /// Gives the time as a reply states it.
    pub(super) fn impose(&self, throttle: Duration) -> i32 {
        self.0.fetch_max(throttle.as_millis() as u32, Relaxed);
        throttle.as_millis() as i32
    }

    /// Gives whether there was a throttle to begin.
    pub(super) fn begin(&self, hold: &mut Option<Hold>) -> bool {
        if self.0.load(Relaxed) == 0 {
            return false;
        }
        *hold = Some(Hold::throttled(Duration::from_millis(self.0.swap(0, Relaxed).into())));
        true
    }
}
