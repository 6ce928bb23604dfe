//! SASL on a client listener: what a client can ask before it has authenticated, and the renewal of its session.

use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use klamm_protocol::Uuid;
use klamm_protocol::messages::api_versions::{ApiVersionsRequest, ApiVersionsResponse};
use klamm_raft::metadata::Image;
use tokio::sync::Mutex;

use super::encode::Outcome;
use super::hold::Hold;
use super::{Door, api_versions};
use crate::net::sasl::{Backing, Session, Step};
use crate::stats::telemetry::Software;

/// The node, as a connection sees it while it authenticates.
pub(super) struct Porch<'a> {
    pub door: &'a Door,
    pub software: &'a OnceLock<Software>,
}

impl Backing for Porch<'_> {
    fn api_versions(&self, version: i16, request: Option<ApiVersionsRequest>) -> (i16, ApiVersionsResponse) {
        match request {
            Some(request) => {
                (version, api_versions::before_authentication(self.door, self.software, version, &request))
            }
            None => (0, api_versions::unsupported_version()),
        }
    }

    fn incarnation(&self) -> Uuid {
        self.door.incarnation
    }

    fn image(&self) -> BoxFuture<'_, Arc<Image>> {
        async { self.door.broker.wait().await.quorum.image() }.boxed()
    }
}

/// Takes a frame that renews the session, or comes after it has run out. Any other is left to be served.
pub(super) async fn renew(
    porch: Porch<'_>,
    session: &Mutex<Box<Session>>,
    frame: &[u8],
    hold: &mut Option<Hold>,
) -> Option<Outcome> {
    let mut session = session.lock().await;
    if !session.claims(frame) {
        return None;
    }
    let Step { reply, failure } = Box::pin(session.receive(frame, Some(&porch))).await;
    *hold = failure.map(Hold::Closing);
    Some(Outcome::Now(Box::new(move |outbox| outbox.writer.put_slice(&reply))))
}
