//! The stages of a request, in their order: decode, trace, fault rules, quota, authorize, handle, encode.

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use klamm_protocol::frame::read_request;
use klamm_protocol::wire::{DecodeError, Reader};

use super::authorize::{self, Clearance, Guarded};
use super::encode::{Outcome, encode};
use super::fault_rules::{self, Ruling};
use super::{Call, Door, Reply, quota, trace};
use crate::faults::rules::Verdict;

pub(super) struct Handling<'a> {
    pub outcome: BoxFuture<'a, Outcome>,
    /// Of the fault rules that hit. It has yet to be carried out on the outcome.
    pub verdict: Option<Box<Verdict>>,
}

pub(super) fn serve<'a, R: Guarded, F: Future<Output: Into<Reply<R::Response>>> + Send + 'a>(
    door: &Door,
    call: &'a Call<'a>,
    correlation_id: i32,
    reader: &mut Reader<'_>,
    handle: impl FnOnce(R) -> F,
) -> Result<Handling<'a>, DecodeError> {
    let body_bytes = reader.rest().len();
    let mut request = read_request::<R>(call.version, reader)?;
    let traced = door.trace.as_ref().and_then(|filter| trace::request(filter, call, correlation_id, &mut request));
    let rules = &door.faults.rules;
    let Ruling { mut reply, mut retouch, verdict } =
        if rules.any() { fault_rules::judge(rules, call, &mut request) } else { Ruling::default() };
    quota::charge::<R>(call, body_bytes, &mut retouch);
    if let Some(traced) = traced {
        retouch = Some(traced.reply_after(retouch, verdict.as_deref()));
    }
    let (rights, mut amendment) = (call.rights(), None);
    if reply.is_none() && rights.limited().is_some() {
        match authorize::judge(call, rights, &mut request) {
            Clearance::Refused(refusal) => reply = Some(refusal),
            Clearance::Granted(amend) => amendment = Some(amend),
        }
    }
    let finish = move |mut reply: Reply<R::Response>| {
        if let Some(amend) = amendment {
            reply = amend(reply);
        }
        encode::<R>(call.version, correlation_id, reply.retouched(retouch))
    };
    let outcome = match reply {
        Some(reply) => ready(finish(reply)).boxed(),
        None => handle(request).map(|reply| finish(reply.into())).boxed(),
    };
    Ok(Handling { outcome, verdict })
}
