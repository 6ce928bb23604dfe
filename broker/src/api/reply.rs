//! The ways in which a handler can answer.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use klamm_storage::FileRange;

pub(super) enum Reply<T> {
    Now(Answer<T>),
    /// The connection goes on with its next request meanwhile. Only its oldest reply is polled after the first time,
    /// so the future must only wait for what others do, and must fix its deadline beforehand.
    Later(BoxFuture<'static, Answer<T>>),
    /// The client expects none.
    None,
    /// The protocol has no other way to tell the client. The reason goes to the log.
    Close(String),
}

/// A response, and the files that fill its gaps.
pub(super) struct Answer<T> {
    pub response: T,
    pub files: Vec<FileRange>,
}

/// What an earlier stage does with a handler's response.
pub(super) type Retouch<T> = Box<dyn FnOnce(&mut T) + Send>;

impl<T: 'static> Reply<T> {
    pub(super) fn later(answer: impl Future<Output: Into<Answer<T>>> + Send + 'static) -> Self {
        Self::Later(answer.map(Into::into).boxed())
    }

    pub(super) fn retouched(self, retouch: Option<Retouch<T>>) -> Self {
        let Some(retouch) = retouch else { return self };
        let apply = move |mut answer: Answer<T>| {
            retouch(&mut answer.response);
            answer
        };
        match self {
            Self::Now(answer) => Self::Now(apply(answer)),
            Self::Later(answer) => Self::Later(answer.map(apply).boxed()),
            Self::None | Self::Close(_) => self,
        }
    }
}

impl<T> From<T> for Answer<T> {
    fn from(response: T) -> Self {
        Self { response, files: Vec::new() }
    }
}

impl<T> From<T> for Reply<T> {
    fn from(response: T) -> Self {
        Self::Now(response.into())
    }
}
