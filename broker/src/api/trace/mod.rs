//! `--trace`: a line in the log for each request and each reply.

mod filter;
mod secrets;
mod text;

use std::sync::Arc;

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::Request;
use klamm_protocol::messages::fetch::{FetchRequest, FetchResponse};
use klamm_raft::metadata::Image;
use tokio::time::Instant;
use tracing::info;

use super::Call;
use super::fault_rules::is_own;
use super::parts::{Parts, Sieve, topic_name};
use super::reply::Retouch;
use crate::faults::rules::{Part, Verdict};
pub(crate) use filter::Filter;
use text::{Shown, describe};

/// A request that the filter has let through.
pub(super) struct Traced {
    /// What its lines begin with.
    heading: String,
    image: Arc<Image>,
    came: Instant,
    /// A fetch session's request need not name the topics that its reply is about. Then this filter is yet to be met.
    unmet: Option<Arc<Filter>>,
}

#[cold]
pub(super) fn request<R: Parts>(
    filter: &Arc<Filter>,
    call: &Call<'_>,
    correlation_id: i32,
    request: &mut R,
) -> Option<Traced> {
    if !filter.admits(R::NAME, call, is_own(request, call)) {
        return None;
    }
    let mut is_wanted = filter.wants(Part::default());
    if !is_wanted {
        let mut see = |part: Part<'_>| {
            is_wanted |= filter.wants(part);
            ErrorCode::NONE
        };
        request.sift(&mut Sieve::new(call, &mut see));
    }
    let unmet = (!is_wanted).then(|| filter.clone());
    (is_wanted || R::KEY == FetchRequest::KEY).then(|| Traced::begin(call, (R::NAME, correlation_id), request, unmet))
}

impl Traced {
    fn begin(call: &Call<'_>, (api, number): (&str, i32), request: &dyn Shown, unmet: Option<Arc<Filter>>) -> Self {
        let (node, remote, version) = (call.broker.node.node_id, call.peer.remote, call.version);
        let heading = format!("node {node} {remote} {:?} #{number} {api} v{version}", text::shortened(call.client_id));
        if unmet.is_none() {
            info!("{heading} request {}", describe(request, call.image()));
        }
        Self { heading, image: call.image().clone(), came: Instant::now(), unmet }
    }

    /// Shows what the fault rules have decided, and then the response as they leave it.
    #[cold]
    pub(super) fn reply_after<T: Shown>(self, earlier: Option<Retouch<T>>, verdict: Option<&Verdict>) -> Retouch<T> {
        self.hit(verdict);
        Box::new(move |response| {
            earlier.into_iter().for_each(|retouch| retouch(response));
            self.reply(response);
        })
    }

    fn hit(&self, verdict: Option<&Verdict>) {
        if let (Some(verdict), None) = (verdict, &self.unmet) {
            info!("{} is hit by {verdict}", self.heading);
        }
    }

    fn reply(&self, response: &dyn Shown) {
        let fetched = response.downcast::<FetchResponse>().into_iter().flat_map(|response| &response.responses);
        let mut topics = fetched.map(|topic| topic_name(&self.image, &topic.topic, topic.topic_id));
        if self.unmet.as_ref().is_none_or(|filter| topics.any(|topic| filter.wants(Part { topic, ..Part::default() })))
        {
            info!("{} reply after {:.1?} {}", self.heading, self.came.elapsed(), describe(response, &self.image));
        }
    }
}
