//! The fetch sessions that a node keeps, within bounds.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::{ErrorCode, NodeId};
use klamm_raft::env::Random;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::session::Session;
use super::{Fetch, Follower};
use crate::config::{BrokerConfig, keys};
use crate::net::Principal;
use crate::replica::watch::{Changes, Horizon};

/// A session that has not been used for this long gives way to a new one, as in Kafka.
const STALE_AFTER: Duration = Duration::from_secs(120);
/// All sessions together may hold each partition that the cluster can have this many times.
const SESSIONS_PER_PARTITION: usize = 2;
/// Far above any sensible `num.replica.fetchers`.
const MAX_SESSIONS_PER_FOLLOWER: usize = 1024;
/// Followers' sessions may hold this many partitions beyond those that exist, which covers a late metadata image.
const SPARE_FOLLOWER_PARTITIONS: usize = 100_000;
/// The node's memory for each partition in consumers' sessions, of which the partition takes about an eighth.
const MEMORY_PER_PARTITION: usize = 1024;

const FIRST_EPOCH: i32 = 0;
const LAST_EPOCH: i32 = -1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SessionId(pub i32);

impl SessionId {
    const NONE: Self = Self(0);
}

/// A request's session, and its number within it. Epoch 0 asks for a new session and -1 for none; both end the old one.
#[derive(Clone, Copy)]
pub(crate) struct SessionRef {
    pub id: SessionId,
    pub epoch: i32,
}

type SharedSession = Arc<tokio::sync::Mutex<Session>>;

pub(in crate::replica) struct Sessions(Mutex<Cache>);

struct Cache {
    sessions: BTreeMap<SessionId, Cached>,
    /// The session of each fetcher, by its client id. It counts toward no limit of the consumers', and gives way only to
    /// another under the same node's name, which any client can claim.
    fetchers: BTreeMap<NodeId, BTreeMap<String, SessionId>>,
    consumers: usize,
    partitions: usize,
    max_sessions: usize,
    max_partitions: usize,
}

struct Cached {
    session: SharedSession,
    changes: Arc<Changes>,
    owner: Principal,
    is_consumers: bool,
    next_epoch: i32,
    uses_topic_ids: bool,
    partitions: usize,
    last_used: Instant,
}

impl Sessions {
    pub(in crate::replica) fn new(config: &BrokerConfig, memory_bytes: usize) -> Self {
        let wanted = (config.get(keys::MAX_PARTITIONS) as usize).saturating_mul(SESSIONS_PER_PARTITION);
        Self(Mutex::new(Cache {
            sessions: BTreeMap::new(),
            fetchers: BTreeMap::new(),
            consumers: 0,
            partitions: 0,
            max_sessions: config.get(keys::MAX_INCREMENTAL_FETCH_SESSION_CACHE_SLOTS) as usize,
            max_partitions: wanted.min(memory_bytes / MEMORY_PER_PARTITION),
        }))
    }

    /// The session for a fetch. One that is not kept has the id 0.
    pub(super) fn open(&self, fetch: &Fetch, random: &dyn Random) -> Result<(SessionId, SharedSession), ErrorCode> {
        let SessionRef { id, epoch } = fetch.session;
        // Ending a session visits each of its partitions, so these are dropped after the cache is unlocked.
        let mut ended = Vec::new();
        let mut cache = self.0.lock();
        if !matches!(epoch, FIRST_EPOCH | LAST_EPOCH) {
            return cache.resume(fetch).map(|session| (id, session));
        }
        let is_consumers = fetch.follower.is_none();
        let has_room = match &fetch.follower {
            None => {
                if cache.sessions.get(&id).is_some_and(|cached| cached.owner == fetch.principal) {
                    ended.extend(cache.remove_consumers(id));
                }
                let partitions = fetch.wanted.iter().map(|(_, positions)| positions.len()).sum();
                epoch == FIRST_EPOCH && cache.make_room(partitions, &mut ended)
            }
            Some(follower) => cache.supersede(follower, epoch == FIRST_EPOCH, &mut ended),
        };
        let changes = Changes::new(if is_consumers { Horizon::HighWatermark } else { Horizon::LogEnd });
        let session = SharedSession::new(Session::new(changes.clone()).into());
        if !has_room {
            return Ok((SessionId::NONE, session));
        }
        let (id, last_used) = (cache.unused_id(random), Instant::now());
        match &fetch.follower {
            Some(it) => drop(cache.fetchers.entry(it.node).or_default().insert(it.client_id.clone(), id)),
            None => cache.consumers += 1,
        }
        let cached = Cached {
            session: session.clone(),
            changes,
            owner: fetch.principal.clone(),
            is_consumers,
            next_epoch: 1,
            uses_topic_ids: fetch.uses_topic_ids,
            partitions: 0,
            last_used,
        };
        cache.sessions.insert(id, cached);
        Ok((id, session))
    }

    /// Records a session's size, and gives the id to go on with. One that is empty, or has outgrown the cache, ends.
    pub(super) fn account(&self, id: SessionId, partitions: usize) -> SessionId {
        let mut cache = self.0.lock();
        let Some(cached) = cache.sessions.get_mut(&id).filter(|cached| cached.is_consumers) else { return id };
        let before = std::mem::replace(&mut cached.partitions, partitions);
        cache.partitions = cache.partitions - before + partitions;
        if partitions > 0 && cache.partitions <= cache.max_partitions {
            return id;
        }
        cache.remove_consumers(id);
        SessionId::NONE
    }

    /// The id to go on with. A client takes no session from a first reply that lacks its partitions, so that one ends.
    pub(super) fn after_empty_reply(&self, asked: SessionRef, id: SessionId) -> SessionId {
        if asked.epoch != FIRST_EPOCH {
            return id;
        }
        self.0.lock().remove_consumers(id);
        SessionId::NONE
    }

    /// The same for a follower's, in a cluster of `existing` partitions. While that node's sessions hold too many
    /// together, the one that was used longest ago ends.
    pub(super) fn account_follower(
        &self,
        id: SessionId,
        partitions: usize,
        node: NodeId,
        existing: usize,
    ) -> SessionId {
        let mut ended = Vec::new();
        let mut cache = self.0.lock();
        let Some(cached) = cache.sessions.get_mut(&id).filter(|cached| !cached.is_consumers) else { return id };
        if std::mem::replace(&mut cached.partitions, partitions) >= partitions {
            return id;
        }
        let held = |cache: &Cache| {
            cache
                .fetchers
                .get(&node)
                .into_iter()
                .flat_map(BTreeMap::values)
                .map(|id| cache.sessions[id].partitions)
                .sum::<usize>()
        };
        while held(&cache) > existing * SESSIONS_PER_PARTITION + SPARE_FOLLOWER_PARTITIONS {
            ended.extend(cache.remove_stalest(node));
        }
        if cache.sessions.contains_key(&id) { id } else { SessionId::NONE }
    }
}

impl Cache {
    fn resume(&mut self, fetch: &Fetch) -> Result<SharedSession, ErrorCode> {
        let asked = fetch.session;
        let cached = self.sessions.get_mut(&asked.id).filter(|cached| cached.is_consumers == fetch.follower.is_none());
        let cached = cached.filter(|it| it.owner == fetch.principal).ok_or(ErrorCode::FETCH_SESSION_ID_NOT_FOUND)?;
        if cached.next_epoch != asked.epoch {
            return Err(ErrorCode::INVALID_FETCH_SESSION_EPOCH);
        }
        if cached.uses_topic_ids != fetch.uses_topic_ids {
            return Err(ErrorCode::FETCH_SESSION_TOPIC_ID_ERROR);
        }
        cached.next_epoch = cached.next_epoch.checked_add(1).unwrap_or(1);
        cached.last_used = Instant::now();
        cached.changes.set_interrupted(false);
        Ok(cached.session.clone())
    }

    /// A fetch outside a fetcher's session ends that session's wait, and a new session ends the session itself.
    /// Gives whether to keep a new one.
    fn supersede(&mut self, follower: &Follower, starts_anew: bool, ended: &mut Vec<Cached>) -> bool {
        let fetchers = self.fetchers.entry(follower.node).or_default();
        let Some(last) = fetchers.get(&follower.client_id) else {
            if starts_anew && fetchers.len() >= MAX_SESSIONS_PER_FOLLOWER {
                ended.extend(self.remove_stalest(follower.node));
            }
            return starts_anew;
        };
        self.sessions[last].changes.set_interrupted(true);
        if starts_anew {
            ended.extend(self.sessions.remove(last));
        }
        starts_anew
    }

    fn remove_stalest(&mut self, node: NodeId) -> Option<Cached> {
        let fetchers = self.fetchers.get_mut(&node)?;
        let stalest = *fetchers.values().min_by_key(|id| self.sessions[id].last_used)?;
        fetchers.retain(|_, id| *id != stalest);
        self.sessions.remove(&stalest)
    }

    fn make_room(&mut self, partitions: usize, ended: &mut Vec<Cached>) -> bool {
        let has_room = |cache: &Self| {
            cache.consumers < cache.max_sessions && cache.partitions + partitions <= cache.max_partitions
        };
        if !has_room(self) {
            let stale = self.sessions.iter().filter(|(_, cached)| cached.last_used.elapsed() >= STALE_AFTER);
            for id in stale.map(|(&id, _)| id).collect::<Vec<_>>() {
                ended.extend(self.remove_consumers(id));
            }
        }
        has_room(self)
    }

    fn remove_consumers(&mut self, id: SessionId) -> Option<Cached> {
        self.sessions.get(&id).filter(|cached| cached.is_consumers)?;
        self.consumers -= 1;
        self.sessions.remove(&id).inspect(|cached| self.partitions -= cached.partitions)
    }

    /// Random, so that a client from before a restart does not land in another's session.
    fn unused_id(&self, random: &dyn Random) -> SessionId {
        loop {
            let mut bytes = [0; 4];
            random.fill(&mut bytes);
            let id = SessionId(i32::from_be_bytes(bytes) & i32::MAX);
            if id != SessionId::NONE && !self.sessions.contains_key(&id) {
                return id;
            }
        }
    }
}
