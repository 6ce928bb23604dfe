//! Filling one reply from a session's due partitions.

use std::sync::Arc;

use klamm_protocol::ErrorCode;
use klamm_storage::{Slice, Wait};
use tokio::sync::OwnedMutexGuard;

use super::entry::{Entry, Sight, UNHEARD};
use super::session::Session;
use super::{Content, Served};
use crate::replica::handle::Fetched;
use crate::replica::watch::WatchKey;
use crate::replica::{ReadLimit, TopicRef, View};

/// A reply holds each file that it sends from open, so it takes no more records once it has this many.
const MAX_FILES: usize = 512;
/// A reply counts as full once so many partitions' batches have not fitted it, since each try is a read.
const MAX_MISFITS: usize = 64;

/// A read in progress. It can move to another thread when it meets records that are not in memory.
pub(super) struct Reading {
    session: OwnedMutexGuard<Session>,
    view: Arc<View>,
    unread: usize,
    limit: ReadLimit,
    files: usize,
    misfits: usize,
    /// The partitions that gave records. They queue up again last, so that a small reply starves none.
    fed: Vec<WatchKey>,
    served: Vec<Served>,
}

impl Reading {
    pub(super) fn new(mut session: OwnedMutexGuard<Session>, view: Arc<View>, max_bytes: usize) -> Self {
        session.take_changes();
        let (unread, limit) = (session.due.len(), ReadLimit { max_bytes, at_least_one: true });
        Self { session, view, unread, limit, files: 0, misfits: 0, fed: Vec::new(), served: Vec::new() }
    }

    /// Reads on, and gives whether it got to the end.
    pub(super) fn proceed(&mut self, wait: Wait) -> bool {
        while self.unread > 0 {
            let session = &mut *self.session;
            let key = session.due[0];
            let entry = session.entries[key as usize].as_mut().expect("only partitions of the session are due");
            let permitted = session.permit.check(&entry.topic, &self.view);
            let sight = permitted.and_then(|()| entry.look(&self.view, session.asker, &session.changes, key));
            let (is_urgent, has_more) = sight.as_ref().map_or((true, true), |sight| (sight.is_urgent, sight.has_more));
            let read = sight.and_then(|sight| read(entry, sight, self.limit, wait));
            let Some(result) = read.transpose() else { return false };
            session.due.pop_front();
            self.unread -= 1;

            let heard = result.as_ref().map_or(UNHEARD, |content| (content.log_start_offset, content.high_watermark));
            let mut is_news = std::mem::replace(&mut entry.sent, heard) != heard;
            match &result {
                Ok(content) if !content.records.is_empty() => {
                    self.files += usize::from(matches!(content.records, Slice::File(_)));
                    let left_bytes = self.limit.max_bytes.saturating_sub(content.records.len());
                    let max_bytes = if self.files < MAX_FILES { left_bytes } else { 0 };
                    self.limit = ReadLimit { max_bytes, at_least_one: false };
                    self.fed.push(key);
                    is_news = true;
                }
                Ok(_) if !is_urgent => {
                    // Only the offset that the client asks for shows that it has all: a reply can get lost.
                    entry.is_due = has_more;
                    session.due.extend(has_more.then_some(key));
                    self.misfits += usize::from(has_more && self.limit.max_bytes < entry.position.max_bytes as usize);
                    if self.misfits >= MAX_MISFITS {
                        self.limit.max_bytes = 0;
                    }
                }
                _ => {
                    session.due.push_back(key);
                    is_news = true;
                }
            }
            if is_news {
                self.served.push(Served {
                    topic: TopicRef::clone(&entry.topic),
                    partition: entry.position.partition,
                    result,
                });
            }
        }
        true
    }

    pub(super) fn record_bytes(&self) -> usize {
        self.served.iter().flat_map(|served| &served.result).map(|content| content.records.len()).sum()
    }

    /// Takes back what was read, for a consumer that gets an empty reply. Those that gave records keep their turn.
    pub(super) fn withdraw(mut self) {
        self.fed.into_iter().rev().for_each(|key| self.session.due.push_front(key));
        for Served { topic, partition, result } in self.served {
            self.session.retell(&topic, partition);
            if let Ok(content) = result
                && let Ok(replica) = self.view.resolve(&topic).and_then(|topic| topic.replica(partition))
                && let Some(written) = &mut replica.lock().written
            {
                written.traffic.bytes_out = written.traffic.bytes_out.saturating_sub(content.records.len() as u64);
            }
        }
    }

    pub(super) fn finish(mut self) -> Vec<Served> {
        self.session.due.extend(self.fed);
        self.served
    }
}

/// Gives `None` where the records are not in memory, and `wait` forbids fetching them.
fn read(entry: &Entry, sight: Sight, limit: ReadLimit, wait: Wait) -> Result<Option<Content>, ErrorCode> {
    let (position, diverging) = (entry.position, sight.diverging);
    let content = |Fetched { offsets, records, aborted }| Content {
        log_start_offset: offsets.start,
        last_stable_offset: offsets.last_stable,
        high_watermark: offsets.high_watermark,
        records,
        aborted,
        diverging,
    };
    let limit = ReadLimit { max_bytes: limit.max_bytes.min(position.max_bytes as usize), ..limit };
    if !sight.has_more || limit.max_bytes == 0 && !limit.at_least_one {
        return Ok(Some(content(Fetched { offsets: sight.offsets, records: Slice::default(), aborted: Vec::new() })));
    }
    let fetched = sight.replica.read_as(sight.isolation, position.known_epoch, position.offset, limit, wait)?;
    Ok(fetched.map(content))
}
