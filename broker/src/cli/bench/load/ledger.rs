//! Every batch that was acknowledged, and every batch that was read. A batch is known by its offset and its CRC.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use klamm_protocol::Offset;
use klamm_protocol::records::BatchHeader;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::Latencies;
use crate::cli::bench::point::Acks;
use crate::cli::bench::subject::Place;

/// At 32 bytes each, on either side.
const MAX_RECEIPTS: usize = 100_000_000;

pub(in crate::cli::bench) struct Ledger {
    origin: Instant,
    /// With acks=0 a producer never learns them.
    has_offsets: bool,
    acknowledged: Mutex<Vec<Receipt>>,
    read: Mutex<Vec<Receipt>>,
    /// Retries included, so the logs can hold no more.
    pub records_sent: AtomicU64,
    pub records_acknowledged: AtomicU64,
    pub records_read: watch::Sender<u64>,
}

pub(super) struct Receipt {
    place: Place,
    offset: Offset,
    crc: u32,
    records: u32,
    /// When its first record was due, or when it was read.
    micros: u64,
}

#[derive(Default)]
pub(in crate::cli::bench) struct Audit {
    /// Records that were acknowledged, and not read.
    pub lost: u64,
    /// Records that were read, and not acknowledged there: copies that a retry has left.
    pub repeated: u64,
    pub deliveries: Latencies,
}

impl Ledger {
    pub(super) fn new(acks: Acks) -> Self {
        let (acknowledged, read, records_sent, records_acknowledged, records_read) = Default::default();
        let (origin, has_offsets) = (Instant::now(), acks != Acks::None);
        Self { origin, has_offsets, acknowledged, read, records_sent, records_acknowledged, records_read }
    }

    pub(super) fn receipt(&self, place: Place, batch: &BatchHeader, time: Instant) -> Receipt {
        let offset = if self.has_offsets { batch.base_offset } else { Offset::NONE };
        Receipt { place, offset, crc: batch.crc, records: batch.record_count as u32, micros: self.micros(time) }
    }

    /// Gives the number of their records, as does [`Self::note_read`].
    pub(super) fn note_acknowledged(&self, receipts: Vec<Receipt>) -> Result<u64> {
        file(&self.acknowledged, receipts).inspect(|&records| _ = self.records_acknowledged.fetch_add(records, Relaxed))
    }

    pub(super) fn note_read(&self, receipts: Vec<Receipt>) -> Result<u64> {
        file(&self.read, receipts).inspect(|&records| self.records_read.send_modify(|read| *read += records))
    }

    /// Deliveries are those of the batches that were due within `measured`.
    pub(in crate::cli::bench) fn audit(&self, measured: Range<Instant>) -> Audit {
        let [mut acknowledged, mut read] = [&self.acknowledged, &self.read].map(|receipts| {
            let mut receipts = std::mem::take(&mut *receipts.lock());
            receipts.sort_unstable_by_key(Receipt::key);
            receipts.into_iter().peekable()
        });
        let (mut audit, measured) = (Audit::default(), self.micros(measured.start)..self.micros(measured.end));
        let records = |receipt: Option<Receipt>| receipt.map_or(0, |receipt| u64::from(receipt.records));
        while let (Some(written), Some(found)) = (acknowledged.peek(), read.peek()) {
            match written.key().cmp(&found.key()) {
                Ordering::Less => audit.lost += records(acknowledged.next()),
                Ordering::Greater => audit.repeated += records(read.next()),
                Ordering::Equal => {
                    if measured.contains(&written.micros) {
                        audit.deliveries.record(Duration::from_micros(found.micros.saturating_sub(written.micros)), 1);
                    }
                    _ = (acknowledged.next(), read.next());
                }
            }
        }
        audit.lost += acknowledged.map(Some).map(records).sum::<u64>();
        audit.repeated += read.map(Some).map(records).sum::<u64>();
        audit
    }

    fn micros(&self, time: Instant) -> u64 {
        (time - self.origin).as_micros() as u64
    }
}

impl Receipt {
    fn key(&self) -> (Place, Offset, u32) {
        (self.place, self.offset, self.crc)
    }
}

fn file(book: &Mutex<Vec<Receipt>>, mut receipts: Vec<Receipt>) -> Result<u64> {
    let (mut book, records) = (book.lock(), receipts.iter().map(|receipt| u64::from(receipt.records)).sum());
    ensure!(book.len() < MAX_RECEIPTS, "a run can verify {MAX_RECEIPTS} batches; write fewer, or larger ones");
    book.append(&mut receipts);
    Ok(records)
}

#[cfg(test)]
mod tests {
    use klamm_protocol::Timestamp;
    use klamm_protocol::records::{BatchBuilder, Compression};

    use super::*;

    /// Each batch is a place, an offset and its values. Gives the records that are lost and repeated.
    fn audit(acks: Acks, acknowledged: &[(Place, i64, &str)], read: &[(Place, i64, &str)]) -> (u64, u64) {
        let (ledger, now) = (Ledger::new(acks), Instant::now());
        let receipt = |&(place, offset, values): &(Place, i64, &str)| {
            let mut builder = BatchBuilder::new();
            values.bytes().for_each(|value| builder.push(Timestamp(0), None, Some(&[value])));
            let header = &mut builder.build(Compression::None).header;
            header.base_offset = Offset(offset);
            ledger.receipt(place, header, now)
        };
        ledger.note_acknowledged(acknowledged.iter().map(receipt).collect()).unwrap();
        ledger.note_read(read.iter().map(receipt).collect()).unwrap();
        let audit = ledger.audit(now..now);
        (audit.lost, audit.repeated)
    }

    #[test]
    fn a_batch_must_come_back_unchanged_and_from_where_it_was_acknowledged() {
        let written = [(0, 0, "ab"), (0, 2, "c"), (1, 0, "def")];
        assert_eq!(audit(Acks::All, &written, &[(1, 0, "def"), (0, 0, "ab"), (0, 2, "c")]), (0, 0));
        assert_eq!(audit(Acks::All, &written, &[(0, 0, "ab"), (0, 2, "c")]), (3, 0));
        assert_eq!(audit(Acks::All, &written, &[(0, 0, "aX"), (0, 2, "c"), (1, 0, "def")]), (2, 2));
        assert_eq!(audit(Acks::All, &written, &[(0, 0, "c"), (0, 1, "ab"), (1, 0, "def")]), (3, 3));
        assert_eq!(audit(Acks::All, &written[..1], &[(0, 0, "ab"), (0, 2, "ab")]), (0, 2));
    }

    #[test]
    fn two_batches_cannot_both_be_at_one_offset() {
        assert_eq!(audit(Acks::Leader, &[(0, 0, "ab"), (0, 0, "ab")], &[(0, 0, "ab")]), (2, 0));
    }

    #[test]
    fn without_acknowledgements_offsets_do_not_count() {
        assert_eq!(audit(Acks::None, &[(0, 0, "a"), (0, 0, "b"), (0, 0, "c")], &[(0, 0, "a"), (0, 1, "c")]), (1, 0));
    }
}
