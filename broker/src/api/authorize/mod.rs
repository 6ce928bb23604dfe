//! The stage at which a request meets the ACLs. It runs only for a caller whose rights have limits.
//!
//! `docs/acls.md` lists what each API needs, and a test holds a running broker to that list.

#[macro_use]
mod shapes;
mod admin;
mod groups;
mod records;
mod topics;
mod transactions;

use klamm_protocol::ErrorCode;
use klamm_raft::metadata::Image;
use klamm_raft::metadata::acl::{Operation, Resource};

use super::parts::{Parts, Rest, Sieve};
use super::{Call, Reply};
use crate::access::Rights;
use crate::faults::rules::Part;

/// The rule of one API. The table takes no request that lacks one.
pub(super) trait Guarded: Parts {
    /// Takes out of the request what the caller may not ask for.
    fn authorize(&mut self, check: &Check<'_>) -> Result<(), Refusal<Self::Response>>;

    /// Takes out of the handler's response what the caller has not named, and may not see.
    fn censor(_: &mut Self::Response, _: &Rights, _: &Image) {}
}

pub(super) struct Check<'a> {
    call: &'a Call<'a>,
    rights: &'a Rights,
}

/// The errors of what was refused, and what is left to do about the request.
pub(super) struct Refusal<T> {
    response: T,
    rest: Rest,
}

pub(super) enum Clearance<T> {
    /// Takes the place of the handler.
    Refused(Reply<T>),
    /// For what is left of the request. The handler's reply must go through this.
    Granted(Amendment<T>),
}

pub(super) type Amendment<T> = Box<dyn FnOnce(Reply<T>) -> Reply<T> + Send>;

pub(super) fn judge<R: Guarded>(call: &Call<'_>, rights: Rights, request: &mut R) -> Clearance<R::Response> {
    let refused = match request.authorize(&Check { call, rights: &rights }) {
        Ok(()) => None,
        Err(Refusal { response, rest: Rest::Nothing }) => return Clearance::Refused(response.into()),
        Err(Refusal { response, rest: Rest::Handle }) => Some(response),
        Err(Refusal { rest: Rest::HandleAndClose, .. }) => {
            let reason = format!("client {:?} wrote with acks=0, and lacks a right for it", call.client_id);
            return Clearance::Granted(Box::new(|_| Reply::Close(reason)));
        }
    };
    let image = call.image().clone();
    let retouch = move |response: &mut R::Response| {
        R::censor(response, &rights, &image);
        refused.into_iter().for_each(|refused| R::join(response, refused));
    };
    Clearance::Granted(Box::new(|reply| reply.retouched(Some(Box::new(retouch)))))
}

type Judged<R> = Result<(), Refusal<<R as klamm_protocol::messages::Request>::Response>>;

impl Check<'_> {
    /// A right without which the whole request is refused.
    fn whole<R: Parts>(&self, request: &mut R, operation: Operation, resource: Resource<'_>) -> Judged<R> {
        self.all_or_nothing(request, self.rights.demand(operation, resource))
    }

    fn all_or_nothing<R: Parts>(&self, request: &mut R, verdict: Result<(), ErrorCode>) -> Judged<R> {
        let Err(code) = verdict else { return Ok(()) };
        let mut refuse = |_: Part<'_>| code;
        let mut sieve = Sieve::new(self.call, &mut refuse);
        let response = request.sift(&mut sieve);
        // Of a request that expects no reply, nothing is left but the close.
        let rest = if sieve.rest == Rest::HandleAndClose { sieve.rest } else { Rest::Nothing };
        Err(Refusal { response, rest })
    }

    fn each<R: Parts>(&self, request: &mut R, mut judge: impl FnMut(Part<'_>) -> Result<(), ErrorCode>) -> Judged<R> {
        let mut judge = |part: Part<'_>| judge(part).err().unwrap_or_default();
        let mut sieve = Sieve::new(self.call, &mut judge);
        let response = request.sift(&mut sieve);
        if sieve.has_refused { Err(Refusal { response, rest: sieve.rest }) } else { Ok(()) }
    }

    /// For parts that the sieve has no names for. The verdicts are in the order of the request.
    fn in_turn<R: Parts>(&self, request: &mut R, verdicts: Vec<Result<(), ErrorCode>>) -> Judged<R> {
        let mut verdicts = verdicts.into_iter();
        self.each(request, |_| verdicts.next().expect("a rule has a verdict for each part"))
    }

    fn groups<R: Parts>(&self, request: &mut R, operation: Operation) -> Judged<R> {
        self.each(request, |part| self.rights.demand(operation, Resource::group(part.group.unwrap_or_default())))
    }

    fn topics<R: Parts>(&self, request: &mut R, operation: Operation) -> Judged<R> {
        self.each(request, self.topic_judge(operation))
    }

    /// It rules once for all the partitions of a topic.
    fn topic_judge(&self, operation: Operation) -> impl FnMut(Part<'_>) -> Result<(), ErrorCode> {
        let mut last: Option<(String, _)> = None;
        move |part| match (part.topic, &last) {
            (Some(name), Some((judged, verdict))) if name == judged => *verdict,
            (Some(name), _) => last.insert((name.into(), self.rights.demand(operation, Resource::topic(name)))).1,
            // The handler may have a later image, in which the id stands for a topic.
            (None, _) if part.partition.is_some() => Err(ErrorCode::UNKNOWN_TOPIC_ID),
            (None, _) => Ok(()),
        }
    }
}
