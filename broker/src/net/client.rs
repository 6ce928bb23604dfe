//! A connection to a broker, which speaks Kafka's protocol as any client does.

use std::collections::BTreeMap;
use std::io;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use klamm_protocol::frame::{read_response, write_request};
use klamm_protocol::messages::api_versions::ApiVersionsRequest;
use klamm_protocol::messages::{ApiKey, Request};
use klamm_protocol::wire::{Reader, Writer};
use klamm_raft::metadata::Broker;
use tokio::io::{AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::time::Instant;

use super::sasl::{Conversation, Renewal};
use super::{Budget, Dialer, Dialers, Inbox};
use crate::env::Socket;

pub(crate) struct Client {
    id: String,
    /// Where the broker's newest version of an API may be older than ours.
    max_versions: BTreeMap<ApiKey, i16>,
    unsent: Unsent,
    socket: ReadHalf<Box<dyn Socket>>,
    inbox: Inbox,
    sent: i32,
    received: i32,
    renewal: Option<Renewal>,
}

/// Requests that the socket has had no room for.
struct Unsent {
    socket: WriteHalf<Box<dyn Socket>>,
    writer: Writer,
    written_bytes: usize,
}

impl Client {
    /// It sends the newest versions, which another klamm knows too.
    pub(crate) async fn connect(dialer: &Dialer, host: &str, port: u16, id: String) -> io::Result<Self> {
        let (socket, renewal) = dialer.dial_renewably(host, port).await?;
        let (socket, write_half) = tokio::io::split(socket);
        let unsent = Unsent { socket: write_half, writer: Writer::new(), written_bytes: 0 };
        // A reply is as large as its request allowed, so it needs no budget.
        let inbox = Inbox::new(i32::MAX as usize, Budget::unlimited().open());
        Ok(Self { id, max_versions: BTreeMap::new(), unsent, socket, inbox, sent: 0, received: 0, renewal })
    }

    /// A broker lists first the endpoint that is meant for the others.
    pub(crate) async fn connect_to(dialers: &Dialers, broker: &Broker, id: String) -> io::Result<Self> {
        let endpoint = broker.endpoints.first().ok_or_else(|| io::Error::other("the broker has no listener"))?;
        Self::connect(&dialers.to(&endpoint.listener)?, &endpoint.host, endpoint.port, id).await
    }

    /// Lowers the versions to those of a broker of any kind.
    pub(crate) async fn negotiate(&mut self) -> io::Result<()> {
        self.cap_version::<ApiVersionsRequest>(0);
        let apis = self.call(&ApiVersionsRequest::default()).await?.api_keys;
        self.max_versions = apis.iter().map(|api| (ApiKey(api.api_key), api.max_version)).collect();
        Ok(())
    }

    pub(crate) fn cap_version<R: Request>(&mut self, newest: i16) {
        self.max_versions.insert(R::KEY, self.version::<R>().min(newest));
    }

    /// Whether [`Self::negotiate`] found a version that both sides know.
    pub(crate) fn is_offered<R: Request>(&self) -> bool {
        self.max_versions.get(&R::KEY).is_some_and(|theirs| theirs >= R::VERSIONS.start())
    }

    pub(crate) async fn call<R: Request>(&mut self, request: &R) -> io::Result<R::Response> {
        self.renew().await?;
        self.send(request);
        self.receive::<R>().await
    }

    /// Authenticates again, if the SASL session is about to run out and no reply is outstanding.
    pub(crate) async fn renew(&mut self) -> io::Result<()> {
        if let Some(renewal) = self.renewal.take_if(|it| self.sent == self.received && it.due <= Instant::now()) {
            self.renewal = renewal.credentials.prove(self).await?;
        }
        Ok(())
    }

    /// What the socket does not take at once goes out during the next wait, which also reports a failure.
    pub(crate) fn send<R: Request>(&mut self, request: &R) {
        self.sent = self.sent.wrapping_add(1);
        write_request(self.version::<R>(), self.sent, &self.id, request, &mut self.unsent.writer);
        self.unsent.flush().now_or_never();
    }

    /// Waits until all requests are on their way, for those that get no reply. Cancelling it loses nothing.
    pub(crate) async fn flush(&mut self) -> io::Result<()> {
        self.unsent.flush().await
    }

    /// Takes the reply to the oldest request that has had none. Cancelling it loses nothing.
    pub(crate) async fn receive<R: Request>(&mut self) -> io::Result<R::Response> {
        let frame = loop {
            if let Some(frame) = self.inbox.take_frame().map_err(io::Error::other)? {
                break frame;
            }
            // Both at once, since a broker may read no more requests until its replies are taken.
            tokio::select! {
                biased;
                Err(cause) = self.unsent.flush() => return Err(cause),
                goes_on = self.inbox.fill(&mut self.socket) => if !goes_on? {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                },
            }
        };
        let reply = read_response::<R>(self.version::<R>(), &mut Reader::sharing(&frame));
        let (correlation_id, response) = reply.map_err(io::Error::other)?;
        self.received = self.received.wrapping_add(1);
        if correlation_id == self.received { Ok(response) } else { Err(io::Error::other("a reply is out of turn")) }
    }

    fn version<R: Request>(&self) -> i16 {
        let (oldest, newest) = R::VERSIONS.into_inner();
        self.max_versions.get(&R::KEY).map_or(newest, |&theirs| theirs.clamp(oldest, newest))
    }
}

impl Conversation for Client {
    fn call_at<'a, R: Request + Sync>(
        &'a mut self,
        version: i16,
        request: &'a R,
    ) -> BoxFuture<'a, io::Result<R::Response>> {
        self.cap_version::<R>(version);
        self.send(request);
        self.receive::<R>().boxed()
    }
}

impl Unsent {
    async fn flush(&mut self) -> io::Result<()> {
        while let rest @ [_, ..] = &self.writer.as_bytes()[self.written_bytes..] {
            match self.socket.write(rest).await? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                len => self.written_bytes += len,
            }
        }
        self.writer.clear();
        self.written_bytes = 0;
        self.socket.flush().await
    }
}
