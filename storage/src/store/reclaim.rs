//! Giving back the room that dead records take in the shared files.

use std::sync::atomic::Ordering::Relaxed;

use super::{Books, Store};
use crate::Error;
use crate::log::Context;

/// Freeing less than this gives no room, and every shared file has a few bytes that no log needs.
const BLOCK_BYTES: u64 = 4096;

impl Store {
    /// Removes some shared files if half of their bytes are dead. Returns whether it did.
    pub(super) fn reclaim(&self, books: &mut Books) -> Result<bool, Error> {
        let Context { agenda, journal, files, config, .. } = &*self.context;
        let is_full = files.dir.is_full();
        let stored_bytes = journal.sealed_bytes() + if is_full { journal.end().byte.into() } else { 0 };
        let live_bytes = agenda.live_shared_bytes.load(Relaxed).max(0) as u64;
        let dead_bytes = stored_bytes.saturating_sub(live_bytes);
        // On a full disk even a little room is worth much copying.
        let tolerated_bytes = if is_full { BLOCK_BYTES.max(live_bytes / 16) } else { live_bytes };
        // Offline logs hold on to their files, and a full disk has no room to restate. Only more dead bytes can help.
        let patience_bytes = if is_full { 0 } else { u64::from(config.shared_file_bytes) };
        if dead_bytes <= tolerated_bytes
            || books.stuck_dead_bytes.is_some_and(|stuck| dead_bytes <= stuck + patience_bytes)
        {
            return Ok(false);
        }
        if is_full {
            journal.seal()?;
        }
        let sealed = journal.sealed_files();
        let mut unneeded = self.unneeded(&sealed);
        if unneeded.is_empty() {
            self.renew_oldest(&sealed, if is_full { self.space()?.free_bytes / 2 } else { u64::MAX })?;
            unneeded = self.unneeded(&sealed);
        }
        books.stuck_dead_bytes = (unneeded.is_empty() && !agenda.is_paced()).then_some(dead_bytes);
        if !unneeded.is_empty() {
            self.checkpoint(books)?;
            unneeded.iter().try_for_each(|&number| journal.remove_sealed(number))?;
        }
        Ok(!unneeded.is_empty())
    }

    /// The files that lie within no log's chain.
    fn unneeded(&self, sealed: &[u32]) -> Vec<u32> {
        // For each file, how far the chains that begin in it reach.
        let mut reach = vec![0; sealed.len()];
        for span in self.table.iter().filter_map(|(_, log)| log.span()) {
            if let Some(reach) = reach.get_mut(sealed.partition_point(|number| number < span.files.start())) {
                *reach = (*reach).max(*span.files.end());
            }
        }
        let mut needed_up_to = 0;
        let unneeded = sealed.iter().zip(reach).filter(|&(&number, reach)| {
            needed_up_to = needed_up_to.max(reach);
            number > needed_up_to
        });
        unneeded.map(|(&number, _)| number).collect()
    }

    /// Restates the logs that begin in the oldest files, unless that takes more than `room_bytes`.
    fn renew_oldest(&self, sealed: &[u32], room_bytes: u64) -> Result<(), Error> {
        let movable = || {
            self.table.iter().filter_map(|(_, log)| {
                let span = log.span()?;
                Some((log, *span.files.start(), span.movable_bytes?))
            })
        };
        let Some(oldest) = movable().map(|(_, file, _)| file).min() else { return Ok(()) };
        // Each round visits every log and takes a checkpoint, so among many files it takes several.
        let candidates = &sealed[sealed.partition_point(|number| *number < oldest)..];
        let taken = if room_bytes == u64::MAX { candidates.len() / 4 } else { 0 };
        let Some(&last_taken) = candidates.get(taken) else { return Ok(()) };
        let logs: Vec<_> = movable().filter(|(_, file, _)| *file <= last_taken).collect();
        if logs.iter().map(|(_, _, bytes)| u64::from(*bytes)).sum::<u64>() > room_bytes {
            return Ok(());
        }
        logs.iter().take_while(|_| !self.context.agenda.is_paced()).try_for_each(|(log, ..)| match log.renew() {
            Err(Error::Offline(_) | Error::Deleted) => Ok(()),
            renewed => renewed,
        })
    }
}
