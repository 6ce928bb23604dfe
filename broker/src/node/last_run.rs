//! The broker epoch of the last run that stopped cleanly.
//!
//! The controller trusts a log to be whole only if that is the epoch that it last registered. So a directory that was
//! restored from a backup counts as unclean, and the file need not be removed at a start.

use std::io;

use klamm_raft::metadata::BrokerEpoch;
use klamm_storage::DataDir;
use klamm_storage::format::{FileKind, frame, split_framed};

const NAME: &str = "last-run";
const KIND: FileKind = FileKind::LAST_RUN;

/// A file that cannot be read says nothing, which is the safe answer.
pub(super) fn read(dir: &DataDir) -> Option<BrokerEpoch> {
    let bytes = dir.open_file(NAME).ok()??.read_all().ok()?;
    let (record, _) = split_framed(KIND.strip_header(&bytes).ok()?).ok()?;
    Some(BrokerEpoch(i64::from_be_bytes(record.try_into().ok()?)))
}

pub(super) fn write(dir: &DataDir, epoch: BrokerEpoch) -> io::Result<()> {
    let record = epoch.0.to_be_bytes();
    dir.replace(NAME, &[&KIND.header(), &frame(&[&record]), &record]).map(drop)
}
