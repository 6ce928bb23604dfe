//! The rates of the clients that have a quota, and the throttle that follows from each.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use klamm_raft::metadata::{EntityName, QuotaEntity, QuotaKind, Quotas};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::clipped;
use super::rate::{Rate, Windows};
use crate::config::{BrokerConfig, keys};

/// With so many rates kept, newcomers under one default share a rate. So no one escapes by filling the table.
const MAX_RATES: usize = 50_000;

pub(crate) struct Rates {
    windows: Windows,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    rates: BTreeMap<(QuotaEntity, QuotaKind), Rate>,
    last_sweep: Option<Instant>,
    /// By kind.
    throttles: [Throttles; 2],
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Throttles {
    pub count: u64,
    pub time: Duration,
}

/// One client's quota of one kind.
pub(crate) struct Meter {
    rates: Arc<Rates>,
    kind: QuotaKind,
    bytes_per_second: u64,
    /// Whom the quota was set for.
    entity: QuotaEntity,
    /// The same with the client's names for the defaults. All that have the same sharer have one rate.
    sharer: QuotaEntity,
}

/// What becomes of the records that a fetch has read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Admission {
    pub throttle: Duration,
    pub is_withheld: bool,
}

impl Rates {
    pub(super) fn new(config: &BrokerConfig) -> Self {
        let size = Duration::from_secs(config.get(keys::QUOTA_WINDOW_SIZE_SECONDS) as u64);
        Self { windows: Windows { count: config.get(keys::QUOTA_WINDOW_NUM) as u32, size }, table: Mutex::default() }
    }

    /// `None` for a client that has no such quota.
    pub(crate) fn meter(
        self: &Arc<Self>,
        quotas: &Quotas,
        kind: QuotaKind,
        user: &str,
        client_id: &str,
    ) -> Option<Meter> {
        let (entity, bytes_per_second) = quotas.find(kind, user, client_id)?;
        let own = |name: &EntityName, own: &str| match name {
            EntityName::Default => EntityName::Named(clipped(own).into()),
            _ => name.clone(),
        };
        let sharer = QuotaEntity { user: own(&entity.user, user), client_id: own(&entity.client_id, client_id) };
        Some(Meter { rates: self.clone(), kind, bytes_per_second, entity, sharer })
    }

    /// With each kind's name.
    pub(crate) fn throttles(&self) -> [(&'static str, Throttles); 2] {
        let [produce, fetch] = self.table.lock().throttles;
        [("produce", produce), ("fetch", fetch)]
    }

    pub(super) fn forget_each(&self) {
        self.table.lock().rates.clear();
    }
}

impl Meter {
    /// Counts a Produce request, and gives its throttle.
    pub(crate) fn charge(self, bytes: usize) -> Duration {
        self.count(bytes as u64, false).throttle
    }

    /// The most that one Fetch reply can hold without being over the quota by itself.
    pub(crate) fn burst_bytes(&self) -> usize {
        self.rates.windows.burst_bytes(self.bytes_per_second).try_into().unwrap_or(usize::MAX)
    }

    /// Counts the records of a Fetch reply, unless they would go over the quota. A batch that is too large for even
    /// an unused quota is let through with its throttle, since its consumer could otherwise never pass it.
    pub(crate) fn admit(self, bytes: usize) -> Admission {
        self.count(bytes as u64, true)
    }

    fn count(self, bytes: u64, can_withhold: bool) -> Admission {
        let mut table = self.rates.table.lock();
        let (windows, now) = (self.rates.windows, Instant::now());
        if table.last_sweep.is_none_or(|at| now - at >= windows.size) {
            table.last_sweep = Some(now);
            table.rates.retain(|_, rate| !rate.has_expired(windows, now));
        }
        let own = (self.sharer, self.kind);
        let has_place = table.rates.len() < MAX_RATES || table.rates.contains_key(&own);
        let rate = table.rates.entry(if has_place { own } else { (self.entity, self.kind) }).or_default();
        rate.record(0, windows, now);
        let throttle = rate.throttle(bytes, self.bytes_per_second, windows, now);
        let is_withheld = can_withhold && !throttle.is_zero() && rate.bytes() > 0;
        if !is_withheld {
            rate.record(bytes, windows, now);
        }
        let throttles = &mut table.throttles[self.kind as usize];
        throttles.count += u64::from(!throttle.is_zero());
        throttles.time += throttle;
        Admission { throttle, is_withheld }
    }
}

#[cfg(test)]
mod tests {
    use klamm_protocol::{ClusterId, Uuid};
    use klamm_raft::controller::{AlterQuotas, Command};
    use klamm_raft::metadata::EntityName::{Absent, Default, Named};
    use klamm_raft::metadata::Image;
    use tokio::time::advance;

    use super::*;

    /// One quota of 1,000 bytes a second, under Kafka's default windows.
    struct Scene(Arc<Rates>, Image);

    impl Scene {
        fn new(user: EntityName, client_id: EntityName) -> Self {
            let mut image = Image::new(ClusterId("test".into()), Uuid([0; 16]));
            let rates = [(QuotaKind::Produce, 1000), (QuotaKind::Fetch, 1000)].into();
            AlterQuotas { entity: QuotaEntity { user, client_id }, rates }.apply(&mut image).unwrap();
            let windows = Windows { count: 11, size: Duration::from_secs(1) };
            Self(Arc::new(Rates { windows, table: Mutex::default() }), image)
        }

        fn produce(&self, user: &str, client_id: &str, bytes: usize) -> u128 {
            self.0.meter(self.1.quotas(), QuotaKind::Produce, user, client_id).unwrap().charge(bytes).as_millis()
        }

        fn fetch(&self, bytes: usize) -> (u128, bool) {
            let admission = self.0.meter(self.1.quotas(), QuotaKind::Fetch, "ann", "app").unwrap().admit(bytes);
            (admission.throttle.as_millis(), admission.is_withheld)
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_default_is_each_ones_own_and_what_a_quota_leaves_out_is_shared() {
        let throttles = |user, client_id| {
            let scene = Scene::new(user, client_id);
            [("ann", "a"), ("ann", "b"), ("bob", "a")].map(|(user, id)| scene.produce(user, id, 11_000))
        };
        assert_eq!(throttles(Default, Default), [1000, 1000, 1000]);
        assert_eq!(throttles(Default, Absent), [1000, 12_000, 1000]);
        assert_eq!(throttles(Absent, Default), [1000, 1000, 12_000]);
        assert_eq!(Scene::new(Absent, Default).produce("ann", "", 11_000), 1000);
    }

    #[tokio::test(start_paused = true)]
    async fn clients_that_wait_out_their_throttles_get_their_quota() {
        let scene = Scene::new(Named("ann".into()), Absent);
        let (start, mut sent) = (Instant::now(), 0);
        while start.elapsed() < Duration::from_secs(600) {
            advance(Duration::from_millis(scene.produce("ann", "app", 100) as u64 + 1)).await;
            sent += 100;
        }
        assert!((570_000..650_000).contains(&sent), "{sent}");
    }

    #[tokio::test(start_paused = true)]
    async fn records_that_are_withheld_do_not_count_and_no_batch_is_withheld_for_good() {
        let scene = Scene::new(Default, Absent);
        assert_eq!(
            [6000, 6000, 4000, 50_000].map(|bytes| scene.fetch(bytes)),
            [(0, false), (2000, true), (0, false), (50_000, true)]
        );
        advance(Duration::from_secs(11)).await;
        assert_eq!([scene.fetch(50_000), scene.fetch(0)], [(40_000, false), (40_000, true)]);
        let [(_, produce), (_, fetch)] = scene.0.throttles();
        assert_eq!((produce.count, fetch.count, fetch.time.as_secs()), (0, 4, 132));
    }

    #[tokio::test(start_paused = true)]
    async fn the_table_is_bounded_and_forgets_quiet_clients() {
        let scene = Scene::new(Absent, Default);
        (0..MAX_RATES).for_each(|number| assert_eq!(scene.produce("ann", &number.to_string(), 1), 0));
        assert_eq!(["0", "new", "newer"].map(|id| scene.produce("ann", id, 6000)), [0, 0, 2000]);
        assert_eq!(scene.0.table.lock().rates.len(), MAX_RATES + 1);
        advance(Duration::from_secs(11)).await;
        assert_eq!(scene.produce("ann", "newer", 6000), 0);
        assert_eq!(scene.0.table.lock().rates.len(), 1);
    }
}
