//! The stage at which a client meets its quota. Over it, the reply says for how long the connection will be muted.

use klamm_protocol::messages::Request;
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_raft::metadata::QuotaKind;

use super::Call;
use super::parts::Parts;
use super::reply::Retouch;
use crate::stats::Meter;

/// A request header without its client id.
const HEADER_BYTES: usize = 10;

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
