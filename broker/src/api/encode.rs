//! The last stage of a request: its reply becomes bytes, once its turn on the connection has come.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use klamm_protocol::frame::write_response;
use klamm_protocol::messages::Request;

use super::{Answer, Reply};
use crate::net::Outbox;

pub(super) type Encoder = Box<dyn FnOnce(&mut Outbox) + Send>;

/// A [`Reply`] of any API.
pub(super) enum Outcome {
    Now(Encoder),
    Later(BoxFuture<'static, Encoder>),
    None,
    Close(String),
}

pub(super) fn encode<R>(version: i16, correlation_id: i32, reply: Reply<R::Response>) -> Outcome
where
    R: Request<Response: Send + 'static>,
{
    let encoder = move |Answer { response, files }| -> Encoder {
        Box::new(move |outbox| {
            write_response::<R>(version, correlation_id, &response, &mut outbox.writer);
            outbox.files.extend(files);
        })
    };
    match reply {
        Reply::Now(answer) => Outcome::Now(encoder(answer)),
        Reply::Later(answer) => Outcome::Later(answer.map(encoder).boxed()),
        Reply::None => Outcome::None,
        Reply::Close(reason) => Outcome::Close(reason),
    }
}
