//! The stage at which a request meets the fault rules, and what becomes of it when one hits.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use klamm_protocol::ErrorCode;
use tokio::time::sleep;

use super::encode::{Encoder, Outcome};
use super::hold::Hold;
use super::parts::{Parts, Rest, Sieve};
use super::reply::Retouch;
use super::table::APIS;
use super::{Call, Reply};
use crate::faults::rules::{Arrival, Cut, Name, Part, Rules, Verdict};

/// A page that was left open must not use up the hits that a test counts on.
pub(crate) const CONSOLE_CLIENT_ID: &str = "klamm-console";
/// Nor must a scrape, for which a coordinator asks the leaders where their logs end.
pub(crate) const LAG_READER_CLIENT_ID: &str = "lag-reader";

/// What the rules have decided about a request.
pub(super) struct Ruling<T> {
    /// Takes the place of the handler.
    pub reply: Option<Reply<T>>,
    pub retouch: Option<Retouch<T>>,
    pub verdict: Option<Box<Verdict>>,
}

impl<T> Default for Ruling<T> {
    fn default() -> Self {
        Self { reply: None, retouch: None, verdict: None }
    }
}

/// The APIs that a rule can name, each with what its requests name. A login is over before any rule is asked.
pub(crate) fn rule_apis() -> Vec<(&'static str, &'static [Name])> {
    APIS.iter().filter(|api| !api.name.starts_with("Sasl")).map(|api| (api.name, api.names)).collect()
}

/// Whether klamm itself has sent the request.
pub(super) fn is_own(request: &impl Parts, call: &Call<'_>) -> bool {
    [CONSOLE_CLIENT_ID, LAG_READER_CLIENT_ID].contains(&call.client_id) || request.is_from_a_node(call)
}

/// Takes what the rules refuse out of the request. klamm's own requests never meet a rule.
#[cold]
pub(super) fn judge<R: Parts>(rules: &Rules, call: &Call<'_>, request: &mut R) -> Ruling<R::Response> {
    let arrival = Arrival { api: R::NAME, names: R::NAMES, node: call.broker.node.node_id, client_id: call.client_id };
    let Some(mut trial) = rules.trial(&arrival).filter(|_| !is_own(request, call)) else {
        return Ruling::default();
    };
    if trial.needs_parts() {
        if let Some(response) = request.spell_out() {
            return Ruling { reply: Some(response.into()), ..Ruling::default() };
        }
        let mut see = |part: Part<'_>| {
            trial.see(part);
            ErrorCode::NONE
        };
        request.sift(&mut Sieve::new(call, &mut see));
    }
    let Some(mut verdict) = trial.verdict() else { return Ruling::default() };

    let (mut reply, mut refused) = ((verdict.cut == Some(Cut::BeforeWork)).then_some(Reply::None), None);
    if verdict.has_errors() {
        let mut refuse = |part: Part<'_>| verdict.error_for(part);
        let mut sieve = Sieve::new(call, &mut refuse);
        let response = request.sift(&mut sieve);
        match sieve.rest {
            Rest::Nothing => reply = Some(response.into()),
            Rest::Handle => refused = Some(response),
            Rest::HandleAndClose => verdict.cut = Some(Cut::AfterWork),
        }
    }
    let throttle = verdict.throttle;
    let retouch = move |response: &mut R::Response| {
        refused.into_iter().for_each(|refused| R::join(response, refused));
        throttle.into_iter().for_each(|time| R::set_throttle_time(response, time.as_millis() as i32));
    };
    Ruling { reply, retouch: Some(Box::new(retouch)), verdict: Some(Box::new(verdict)) }
}

/// Carries out what is the same for every API.
pub(super) fn carry_out(verdict: &Verdict, outcome: Outcome, hold: &mut Option<Hold>) -> Outcome {
    let reply = match outcome {
        Outcome::Now(encoder) => ready(encoder).boxed(),
        Outcome::Later(reply) => reply,
        Outcome::None => ready(nothing()).boxed(),
        Outcome::Close(_) => return outcome,
    };
    let reply = if verdict.cut.is_some() { reply.map(|_| nothing()).boxed() } else { reply };
    *hold = match verdict.cut {
        Some(_) => Some(Hold::Closing(verdict.to_string())),
        None => verdict.throttle.map(Hold::throttled),
    };
    Outcome::Later(verdict.delay.into_iter().fold(reply, delayed))
}

fn nothing() -> Encoder {
    Box::new(|_| {})
}

fn delayed(reply: BoxFuture<'static, Encoder>, time: Duration) -> BoxFuture<'static, Encoder> {
    reply.then(move |encoder| sleep(time).map(|()| encoder)).boxed()
}
