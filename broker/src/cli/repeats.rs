//! Keeps clients from flooding the log: each kind of warning has a burst, and then a steady rate.

use std::collections::HashMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::callsite::Identifier;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

const BURST: u32 = 200;
const PAUSE: Duration = Duration::from_millis(200);

/// A kind is a place in the code.
#[derive(Default)]
pub(super) struct Repeats(Mutex<HashMap<Identifier, Kind>>);

struct Kind {
    /// When its lines so far would have been written at the steady rate.
    paid_until: Instant,
    left_out: u64,
}

impl Kind {
    /// If a line may be written now, gives how many were left out before it.
    fn admit(&mut self, now: Instant) -> Option<u64> {
        if self.paid_until >= now + PAUSE * BURST {
            self.left_out += 1;
            return None;
        }
        self.paid_until = self.paid_until.max(now) + PAUSE;
        Some(std::mem::take(&mut self.left_out))
    }
}

impl<S: Subscriber> Layer<S> for Repeats {
    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        if *event.metadata().level() != Level::WARN {
            return true;
        }
        let (now, place) = (Instant::now(), event.metadata().callsite());
        let admitted = self.0.lock().entry(place).or_insert(Kind { paid_until: now, left_out: 0 }).admit(now);
        if let Some(left_out @ 1..) = admitted {
            // An event from within a layer would be dropped.
            _ = writeln!(io::stderr(), "({left_out} warnings like the next were left out)");
        }
        admitted.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_a_burst_lines_are_counted_until_a_pause_has_passed() {
        let now = Instant::now();
        let mut kind = Kind { paid_until: now, left_out: 0 };
        assert_eq!((0..BURST + 7).filter_map(|_| kind.admit(now)).count(), BURST as usize);
        assert_eq!([(); 2].map(|()| kind.admit(now + PAUSE)), [Some(7), None]);
    }
}
