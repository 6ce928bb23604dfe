//! The stage at which a client meets its quota. Over it, the reply says for how long the connection will be muted.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use klamm_protocol::messages::Request;
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_raft::metadata::QuotaKind;
use tokio::time::sleep;

use super::Call;
use super::fault_rules::Hold;
use super::parts::Parts;
use super::reply::Retouch;
use crate::stats::Meter;

/// A request header without its client id.
const HEADER_BYTES: usize = 10;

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
        *hold = Some(Hold::Throttled(Box::pin(sleep(Duration::from_millis(self.0.swap(0, Relaxed).into())))));
        true
    }
}

/// `None` for a caller that has no such quota.
pub(super) fn meter(call: &Call<'_>, kind: QuotaKind) -> Option<Meter> {
    let quotas = Some(call.image().quotas()).filter(|quotas| !quotas.is_empty())?;
    call.broker.stats.rates.meter(quotas, kind, call.peer.principal.name(), call.client_id)
}

/// Counts a Produce request, whatever becomes of it, and adds its throttle to what is done with its response.
pub(super) fn charge<R: Parts>(call: &Call<'_>, body_bytes: usize, retouch: &mut Option<Retouch<R::Response>>) {
    let Some(meter) = (R::KEY == ProduceRequest::KEY).then(|| meter(call, QuotaKind::Produce)).flatten() else {
        return;
    };
    let throttle = meter.charge(HEADER_BYTES + call.client_id.len() + body_bytes);
    if !throttle.is_zero() {
        let (ms, earlier) = (call.peer.mute.impose(throttle), retouch.take());
        *retouch = Some(Box::new(move |response| {
            earlier.into_iter().for_each(|earlier| earlier(response));
            R::set_throttle_time(response, ms);
        }));
    }
}
