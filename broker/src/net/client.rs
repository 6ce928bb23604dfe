//! A connection to another broker, which speaks Kafka's protocol as any client does.

use std::io;

use klamm_protocol::frame::{read_response, write_request};
use klamm_protocol::messages::Request;
use klamm_protocol::wire::{Reader, Writer};
use klamm_raft::metadata::Endpoint;
use tokio::io::AsyncWriteExt;

use super::{Budget, Inbox};
use crate::env::{Network, Socket};

pub(crate) struct Client {
    socket: Box<dyn Socket>,
    id: String,
    inbox: Inbox,
    sent: i32,
    received: i32,
}

impl Client {
    pub(crate) async fn connect(network: &dyn Network, endpoint: &Endpoint, id: String) -> io::Result<Self> {
        let socket = network.connect(&endpoint.host, endpoint.port).await?;
        // A reply is as large as its request allowed, so it needs no budget.
        let inbox = Inbox::new(i32::MAX as usize, Budget::new(usize::MAX));
        Ok(Self { socket, id, inbox, sent: 0, received: 0 })
    }

    /// Sends the newest version, since both ends are klamm.
    pub(crate) async fn send<R: Request>(&mut self, request: &R) -> io::Result<()> {
        let mut writer = Writer::new();
        self.sent = self.sent.wrapping_add(1);
        write_request(*R::VERSIONS.end(), self.sent, &self.id, request, &mut writer);
        self.socket.write_all(writer.as_bytes()).await
    }

    /// Takes the reply to the oldest request that has had none. Cancelling it loses nothing.
    pub(crate) async fn receive<R: Request>(&mut self) -> io::Result<R::Response> {
        let frame = loop {
            if let Some(frame) = self.inbox.take_frame().map_err(io::Error::other)? {
                break frame;
            }
            if self.inbox.fill(&mut self.socket).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        };
        let reply = read_response::<R>(*R::VERSIONS.end(), &mut Reader::sharing(&frame));
        let (correlation_id, response) = reply.map_err(io::Error::other)?;
        self.received = self.received.wrapping_add(1);
        if correlation_id == self.received { Ok(response) } else { Err(io::Error::other("a reply is out of turn")) }
    }
}
