//! A record cut down to its share of a page.

use bytes::Bytes;
use klamm_protocol::records::RecordHeader;
use serde::Serialize;

use crate::client::Record;

/// What a header costs beside its bytes, so that empty ones are bounded too.
const HEADER_OVERHEAD_BYTES: usize = 32;

#[derive(Serialize)]
pub(super) struct Shown {
    #[serde(flatten)]
    record: Record,
    /// Before the cut.
    key_bytes: usize,
    value_bytes: usize,
    cut: bool,
}

struct Room(usize);

impl Shown {
    /// The key comes first, then the headers, and the value gets what is left.
    pub(super) fn of(whole: Record, max_bytes: usize) -> Self {
        let mut room = Room(max_bytes);
        let key = whole.key.as_ref().map(|key| room.take(key));
        let headers = whole.headers.iter().map_while(|RecordHeader { key, value }| {
            room.0 = room.0.checked_sub(HEADER_OVERHEAD_BYTES)?;
            Some(RecordHeader { key: room.take(key), value: value.as_ref().map(|value| room.take(value)) })
        });
        let headers = headers.collect();
        let record = Record { key, headers, value: whole.value.as_ref().map(|value| room.take(value)), ..whole };
        let size = |field: &Option<Bytes>| field.as_ref().map_or(0, Bytes::len);
        Self { key_bytes: size(&whole.key), value_bytes: size(&whole.value), cut: record != whole, record }
    }
}

impl Room {
    /// A copy, since a slice would keep a whole fetch in memory. Text is cut between characters, and so stays text.
    fn take(&mut self, field: &[u8]) -> Bytes {
        let end = str::from_utf8(field).map_or(field.len().min(self.0), |text| text.floor_char_boundary(self.0));
        self.0 -= end;
        Bytes::copy_from_slice(&field[..end])
    }
}
