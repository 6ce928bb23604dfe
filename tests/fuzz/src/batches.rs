//! Checking, scanning and thinning a batch. The input is two bytes that choose the rules, and then the batch.

use bytes::Bytes;
use klamm_protocol::records::{
    Accepted, Batch, BatchBuilder, BatchRules, Compression, Record, RecordHeader, TimestampType,
};
use klamm_protocol::{Offset, ProducerEpoch, ProducerId, Timestamp};

use crate::{Target, repair};

/// An lz4 frame may ask for buffers of 8 MiB.
pub const TARGET: Target = Target { run, seeds, max_heap_bytes: |_| 48 << 20 };

const NOW: Timestamp = Timestamp(1_700_000_000_000);
/// A batch that holds more is checked up to here and no further, which keeps executions quick.
const EFFORT_BYTES: usize = 256 << 10;

const KEEPS_CRC: u8 = 1;
const NEEDS_KEYS: u8 = 2;
const APPEND_TIME: u8 = 4;
const RECENT_ONLY: u8 = 8;
const HAS_HORIZON: u8 = 16;
const RECOMPRESSES: u8 = 32;

fn run(input: &[u8]) -> bool {
    let Some((&[flags, choice], bytes)) = input.split_first_chunk() else { return false };
    let (has, mut bytes) = (|flag| flags & flag != 0, bytes.to_vec());
    if !has(KEEPS_CRC) {
        repair::batches(&mut bytes);
    }
    let (bytes, codec) = (Bytes::from(bytes), Compression::ALL[usize::from(choice) % Compression::ALL.len()]);
    let rules = BatchRules {
        max_bytes: 1 << 20,
        max_decompressed_bytes: EFFORT_BYTES,
        allows_zstd: true,
        compression: has(RECOMPRESSES).then_some((codec, None)),
        needs_keys: has(NEEDS_KEYS),
        timestamp_type: if has(APPEND_TIME) { TimestampType::LogAppendTime } else { TimestampType::CreateTime },
        timestamps: if has(RECENT_ONLY) { NOW - 1000..=NOW + 1000 } else { Timestamp(i64::MIN)..=Timestamp(i64::MAX) },
        now: NOW,
    };
    // This comes first and without recompression, since it is the one call that stops at a size.
    let quick = BatchRules { compression: None, ..rules.clone() }.check_within(bytes.clone(), EFFORT_BYTES);
    let Ok(sent) = Batch::split_from(&mut bytes.clone()) else { return false };
    if sent.header.compression() == Ok(Compression::None) {
        // A follower or a recovery takes batches that no leader would.
        sent.marker();
        _ = sent.unpack().and_then(|unpacked| unpacked.retain(None, |record| record.is_tombstone));
    } else if !matches!(quick, Ok(Some(_))) {
        return false;
    }
    let checked = rules.check(bytes);
    if let Some(accepted) = quick.ok().flatten().filter(|_| rules.compression.is_none()) {
        assert_eq!(checked, Ok(accepted));
    }
    let Ok(Accepted { batch, .. }) = checked else { return false };
    let records = sound_records(&batch);
    assert!(records.iter().map(|record| record.offset.0).eq(0..i64::from(batch.header.record_count)));
    assert!(records.iter().map(contents).eq(sent.records().expect("it was accepted").iter().map(contents)));
    thin(&batch, &records, has(HAS_HORIZON).then_some(NOW), choice);
    true
}

fn contents(record: &Record) -> (&Option<Bytes>, &Option<Bytes>, &Bytes) {
    (&record.key, &record.value, &record.headers)
}

/// What klamm stores, every consumer must be able to read.
fn sound_records(batch: &Batch) -> Vec<Record> {
    let stored = Batch::split_from(&mut batch.to_bytes()).expect("a stored batch is whole");
    stored.verify_crc().expect("a stored batch has its CRC");
    let records = stored.records().expect("a stored batch decodes");
    for record in &records {
        let headers = RecordHeader::decode_all(&record.headers).expect("stored headers decode");
        assert_eq!(RecordHeader::decode_all(&RecordHeader::encode_all(&headers)), Ok(headers));
        assert!(record.timestamp <= stored.header.max_timestamp);
    }
    records
}

/// Keeps the records whose bit in `mask` is set.
fn thin(batch: &Batch, records: &[Record], horizon: Option<Timestamp>, mask: u8) {
    let is_kept = |offset: Offset| mask >> (offset.0 % 8) & 1 == 1;
    let thinned = batch.unpack().and_then(|unpacked| unpacked.retain(horizon, |record| is_kept(record.offset)));
    let thinned = thinned.expect("a stored batch can be compacted");
    assert!(sound_records(&thinned).iter().eq(records.iter().filter(|record| is_kept(record.offset))));
    assert_eq!(thinned.header.end_offset(), batch.header.end_offset());
}

fn seeds() -> Vec<Vec<u8>> {
    let headers = RecordHeader::encode_all(&[RecordHeader { key: "trace".into(), value: Some("17".into()) }]);
    let batches = Compression::ALL.map(|codec| {
        let mut builder = BatchBuilder::new().producer(ProducerId(7), ProducerEpoch(1), 0).transactional();
        builder.push(NOW, Some(b"a"), Some(&[b'v'; 100]));
        builder.push_with_headers(NOW - 5, Some(b"b"), None, &headers);
        builder.push(NOW + 5, Some(b""), Some(b"last"));
        builder.build(codec)
    });
    let rules = [[0, 5], [KEEPS_CRC | NEEDS_KEYS | RECENT_ONLY, 2], [APPEND_TIME | HAS_HORIZON | RECOMPRESSES, 3]];
    let all = batches.iter().cloned().chain([in_javas_framing(&batches[Compression::Snappy as usize])]);
    all.flat_map(|batch| rules.map(|rules| [&rules[..], &batch.to_bytes()].concat())).collect()
}

fn in_javas_framing(snappy: &Batch) -> Batch {
    let size = (snappy.body.len() as u32).to_be_bytes();
    let (mut header, body) = (snappy.header, [&b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01"[..], &size, &snappy.body].concat());
    header.seal(&body);
    Batch { header, body: body.into() }
}
