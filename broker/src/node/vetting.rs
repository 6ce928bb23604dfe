//! Keeping those who are no nodes out of the quorum, where a peer can read and change all metadata.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use klamm_raft::env::Stream;
use klamm_raft::metadata::Image;
use klamm_raft::metadata::acl::{Operation, Resource};
use tokio::io::{AsyncRead, ReadBuf};
use tokio::sync::watch;

use crate::access::{Authorizer, Caller, Rights};
use crate::env::{Socket, write_through};
use crate::net::Principal;

/// With an authorizer, a peer of the controller listener needs ClusterAction on the cluster, as in Kafka.
#[derive(Clone)]
pub(super) struct Vetting {
    authorizer: Option<Arc<Authorizer>>,
    /// Unset until the quorum has started.
    images: Arc<OnceLock<watch::Receiver<Arc<Image>>>>,
}

impl Vetting {
    pub(super) fn new(authorizer: Option<Arc<Authorizer>>) -> Self {
        Self { authorizer, images: Arc::default() }
    }

    pub(super) fn follow(&self, images: watch::Receiver<Arc<Image>>) {
        self.images.get_or_init(|| images);
    }

    /// Every read is checked, so a right that is taken away ends the connection. `None` if the peer has gone.
    pub(super) fn watch(&self, socket: Box<dyn Socket>, principal: &Principal) -> Option<Box<dyn Stream>> {
        let host = socket.remote_address().ok()?.ip();
        Some(match self.authorizer.as_ref().and_then(|it| it.caller(principal.as_str(), host)) {
            Some(caller) => Box::new(Vetted { socket, caller, vetting: self.clone() }),
            None => Box::new(socket),
        })
    }

    fn check(&self, caller: &Arc<Caller>) -> io::Result<()> {
        let (operation, resource) = (Operation::ClusterAction, Resource::CLUSTER);
        let remark = match self.images.get().map(|images| Rights::of(Some(caller), images.borrow().acls())) {
            Some(rights) if rights.has(operation, resource) => return Ok(()),
            Some(_) => " at the controller listener",
            None => " at the controller listener, which admits only super.users until the quorum has formed",
        };
        caller.log_refusal(operation, resource, remark);
        Err(ErrorKind::PermissionDenied.into())
    }
}

struct Vetted {
    socket: Box<dyn Socket>,
    caller: Arc<Caller>,
    vetting: Vetting,
}

impl AsyncRead for Vetted {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.socket).poll_read(context, buffer))?;
        if buffer.filled().len() == before {
            return Poll::Ready(Ok(()));
        }
        Poll::Ready(self.vetting.check(&self.caller).inspect_err(|_| buffer.set_filled(before)))
    }
}

write_through!(Vetted, socket);
