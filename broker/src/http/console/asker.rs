//! Runs the work that asks brokers, and turns its failures into replies.
//!
//! It decodes, decompresses and searches whatever comes back. On the HTTP thread that would hold up `/healthz`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Json;
use axum::http::StatusCode;
use klamm_protocol::ApiError;
use tokio::runtime::Builder;
use tokio::sync::{Semaphore, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::source::Reply;
use crate::client::Missing;
use crate::http::json::JsonError;

/// Each takes a thread, and memory for a reply from every broker and for a decompressed batch.
const MAX_ASKING: usize = 4;
/// The wait for a turn counts.
const DEADLINE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(super) struct Asker {
    turns: Arc<Semaphore>,
}

impl Asker {
    pub(super) fn new() -> Self {
        Self { turns: Arc::new(Semaphore::new(MAX_ASKING)) }
    }

    pub(super) async fn ask<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Reply<T> {
        let late = |_| JsonError::new(StatusCode::GATEWAY_TIMEOUT, format!("the brokers took over {DEADLINE:?}"));
        timeout(DEADLINE, self.run_apart(work)).await.map_err(late)?.map(Json).map_err(|failure| {
            let status = match &failure {
                _ if failure.is::<Missing>() => StatusCode::NOT_FOUND,
                _ if failure.is::<ApiError>() => StatusCode::UNPROCESSABLE_ENTITY,
                _ => StatusCode::SERVICE_UNAVAILABLE,
            };
            JsonError::new(status, format!("{failure:#}"))
        })
    }

    /// On a runtime of its own, so that the tasks that `work` spawns stay there too. Cancelling it ends them all.
    async fn run_apart<T: Send + 'static>(&self, work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
        let turn = self.turns.clone().acquire_owned().await?;
        let (_waiting, given_up) = oneshot::channel::<()>();
        let running = spawn_blocking(move || {
            let _turn = turn;
            Builder::new_current_thread().enable_all().build().context("cannot start a runtime")?.block_on(async {
                tokio::select! {
                    outcome = work => outcome,
                    Err(cause) = given_up => Err(cause.into()),
                }
            })
        });
        running.await?
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;
    use std::thread;

    use super::*;

    #[tokio::test]
    async fn work_and_its_tasks_stay_off_the_callers_thread() {
        let here = || thread::current().id();
        let work = async move { Ok([here(), tokio::spawn(async move { here() }).await?]) };
        assert!(!Asker::new().ask(work).await.unwrap().contains(&here()));
    }

    #[tokio::test]
    async fn work_holds_a_turn_until_it_is_given_up() {
        let (asker, (begun, has_begun)) = (Asker::new(), oneshot::channel());
        let endless = asker.ask(async {
            begun.send(()).unwrap();
            pending::<Result<()>>().await
        });
        tokio::select! {
            _ = endless => panic!("it has ended"),
            free = async { has_begun.await.map(|()| asker.turns.available_permits()) } => {
                assert_eq!(free, Ok(MAX_ASKING - 1));
            }
        }
        assert!(timeout(DEADLINE, asker.turns.acquire_many(MAX_ASKING as u32)).await.is_ok());
    }
}
