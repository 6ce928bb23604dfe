//! The current routes, which all producers and consumers share, and replace after a setback.

use std::sync::Arc;

use anyhow::{Result, ensure};
use tokio::sync::Mutex;

use super::link::{Bootstrap, PATIENCE, persist};
use super::routes::{Routes, check_brokers};
use super::topics::Topics;
use crate::client::{Retries, Setback};

pub(in crate::cli::bench) struct Router {
    bootstrap: Bootstrap,
    topics: Arc<Topics>,
    /// Locked while they are replaced, so that one asks and the others wait for the answer.
    routes: Mutex<Arc<Routes>>,
}

impl Router {
    pub(in crate::cli::bench) async fn new(bootstrap: &Bootstrap, topics: &Arc<Topics>) -> Result<Self> {
        // At the start this is a wrong advertised address, which no patience mends.
        check_brokers(&bootstrap.dialer, &mut bootstrap.connect().await?).await?;
        let routes = persist(|| find(bootstrap, topics)).await?;
        Ok(Self { bootstrap: bootstrap.clone(), topics: topics.clone(), routes: Mutex::new(routes) })
    }

    pub(in crate::cli::bench) async fn current(&self) -> Arc<Routes> {
        self.routes.lock().await.clone()
    }

    /// Waits for routes that are newer than `failed`, with a live leader for every partition.
    pub(in crate::cli::bench) async fn replace(&self, failed: &Arc<Routes>) -> Result<Arc<Routes>> {
        let mut routes = self.routes.lock().await;
        if Arc::ptr_eq(&routes, failed) {
            *routes = persist(|| find(&self.bootstrap, &self.topics)).await?;
        }
        Ok(routes.clone())
    }

    /// Tries again, with new routes, after each setback.
    pub(in crate::cli::bench) async fn persist<T, F: Future<Output = Result<T>>>(
        &self,
        attempt: impl Fn(Arc<Routes>) -> F,
    ) -> Result<T> {
        let (retries, mut routes) = (Retries::begin(PATIENCE), self.current().await);
        loop {
            if let Some(value) = retries.settle(attempt(routes.clone()).await).await? {
                return Ok(value);
            }
            routes = self.replace(&routes).await?;
        }
    }

    /// Also waits until every leader serves its partitions.
    pub(in crate::cli::bench) async fn count_records(&self) -> Result<u64> {
        self.persist(Routes::count_records).await
    }

    pub(in crate::cli::bench) async fn await_whole_isrs(&self) -> Result<()> {
        self.replace(&self.current().await).await?;
        self.persist(|routes| async move {
            ensure!(routes.is_whole, Setback("a replica is out of sync".into()));
            Ok(())
        })
        .await
    }
}

async fn find(bootstrap: &Bootstrap, topics: &Arc<Topics>) -> Result<Arc<Routes>> {
    let mut client = bootstrap.connect().await?;
    // While a dead broker is listed it still leads, and this costs far less than asking about every partition.
    check_brokers(&bootstrap.dialer, &mut client).await?;
    Routes::ask(&bootstrap.dialer, &mut client, topics).await.map(Arc::new)
}
