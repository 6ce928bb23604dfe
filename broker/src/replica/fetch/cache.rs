//! The fetch sessions that a node keeps, within bounds.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::ErrorCode;
use klamm_raft::env::Random;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::session::Session;
use super::{Fetch, TopicRef};
use crate::config::{BrokerConfig, keys};

/// A session that has not been used for this long gives way to a new one, as in Kafka.
const STALE_AFTER: Duration = Duration::from_secs(120);
/// All sessions together may hold each partition that the cluster can have this many times.
const SESSIONS_PER_PARTITION: usize = 2;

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
    partitions: usize,
    max_sessions: usize,
    max_partitions: usize,
}

struct Cached {
    session: SharedSession,
    next_epoch: i32,
    uses_topic_ids: Option<bool>,
    partitions: usize,
    last_used: Instant,
}

impl Sessions {
    pub(in crate::replica) fn new(config: &BrokerConfig) -> Self {
        Self(Mutex::new(Cache {
            sessions: BTreeMap::new(),
            partitions: 0,
            max_sessions: config.get(keys::MAX_INCREMENTAL_FETCH_SESSION_CACHE_SLOTS) as usize,
            max_partitions: (config.get(keys::MAX_PARTITIONS) as usize).saturating_mul(SESSIONS_PER_PARTITION),
        }))
    }

    /// The session for a fetch. One that is not kept has the id 0.
    pub(super) fn open(&self, fetch: &Fetch, random: &dyn Random) -> Result<(SessionId, SharedSession), ErrorCode> {
        let SessionRef { id, epoch } = fetch.session;
        let uses_topic_ids = fetch.wanted.first().map(|(topic, _)| matches!(topic, TopicRef::Id(_)));
        // Ending a session visits each of its partitions, so these are dropped after the cache is unlocked.
        let mut ended = Vec::new();
        let mut cache = self.0.lock();
        if !matches!(epoch, FIRST_EPOCH | LAST_EPOCH) {
            return cache.resume(fetch.session, uses_topic_ids).map(|session| (id, session));
        }
        ended.extend(cache.remove(id));
        let partitions = fetch.wanted.iter().map(|(_, positions)| positions.len()).sum();
        let session = SharedSession::default();
        if epoch == LAST_EPOCH || !cache.make_room(partitions, &mut ended) {
            return Ok((SessionId::NONE, session));
        }
        let id = cache.unused_id(random);
        let cached = Cached {
            session: session.clone(),
            next_epoch: 1,
            uses_topic_ids,
            partitions: 0,
            last_used: Instant::now(),
        };
        cache.sessions.insert(id, cached);
        Ok((id, session))
    }

    /// Records a session's size. One that has outgrown the cache ends, and its client starts again with a full fetch.
    pub(super) fn account(&self, id: SessionId, partitions: usize) {
        let mut cache = self.0.lock();
        let Some(cached) = cache.sessions.get_mut(&id) else { return };
        let before = std::mem::replace(&mut cached.partitions, partitions);
        cache.partitions = cache.partitions - before + partitions;
        if cache.partitions > cache.max_partitions {
            cache.remove(id);
        }
    }
}

impl Cache {
    fn resume(&mut self, asked: SessionRef, uses_topic_ids: Option<bool>) -> Result<SharedSession, ErrorCode> {
        let cached = self.sessions.get_mut(&asked.id).ok_or(ErrorCode::FETCH_SESSION_ID_NOT_FOUND)?;
        if cached.next_epoch != asked.epoch {
            return Err(ErrorCode::INVALID_FETCH_SESSION_EPOCH);
        }
        if uses_topic_ids.is_some_and(|now| *cached.uses_topic_ids.get_or_insert(now) != now) {
            return Err(ErrorCode::FETCH_SESSION_TOPIC_ID_ERROR);
        }
        cached.next_epoch = cached.next_epoch.checked_add(1).unwrap_or(1);
        cached.last_used = Instant::now();
        Ok(cached.session.clone())
    }

    fn make_room(&mut self, partitions: usize, ended: &mut Vec<Cached>) -> bool {
        let has_room = |cache: &Self| {
            cache.sessions.len() < cache.max_sessions && cache.partitions + partitions <= cache.max_partitions
        };
        if !has_room(self) {
            let stale = self.sessions.iter().filter(|(_, cached)| cached.last_used.elapsed() >= STALE_AFTER);
            for id in stale.map(|(&id, _)| id).collect::<Vec<_>>() {
                ended.extend(self.remove(id));
            }
        }
        has_room(self)
    }

    fn remove(&mut self, id: SessionId) -> Option<Cached> {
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
