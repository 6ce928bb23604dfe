//! Batches survive every codec, and bad ones get Kafka's codes.

use bytes::Bytes;
use klamm_protocol::records::{
    Accepted, Batch, BatchBuilder, BatchHeader, BatchRules, Batches, Compression, RecordHeader, Sent, TimestampType,
};
use klamm_protocol::{ErrorCode, Offset, ProducerEpoch, ProducerId, Timestamp};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;

const NOW: Timestamp = Timestamp(1_000_000);

fn rules() -> BatchRules {
    BatchRules {
        max_bytes: 1 << 20,
        max_decompressed_bytes: usize::MAX,
        allows_zstd: true,
        compression: None,
        needs_keys: false,
        timestamp_type: TimestampType::CreateTime,
        timestamps: Timestamp(0)..=NOW,
        now: NOW,
    }
}

fn batch(compression: Compression, timestamps: &[i64], value: &[u8]) -> Batch {
    let mut builder = BatchBuilder::new();
    timestamps.iter().for_each(|&timestamp| builder.push(Timestamp(timestamp), None, Some(value)));
    builder.build(compression)
}

/// Changes a batch's bytes, and makes its length and CRC true again.
fn edited(batch: &Batch, edit: impl FnOnce(&mut Vec<u8>)) -> Bytes {
    let mut bytes = batch.to_bytes().to_vec();
    edit(&mut bytes);
    let (length, crc) = (bytes.len() as u32 - 12, crc32c::crc32c(&bytes[21..]));
    bytes[8..12].copy_from_slice(&length.to_be_bytes());
    bytes[17..21].copy_from_slice(&crc.to_be_bytes());
    bytes.into()
}

fn code(rules: &BatchRules, bytes: Bytes) -> ErrorCode {
    rules.check(bytes).map_or_else(|rejection| rejection.error.code, |_| ErrorCode::NONE)
}

proptest! {
    #[test]
    fn records_survive_every_codec(
        codec in 0..5usize,
        records in vec((0..=NOW.0, option::of(vec(any::<u8>(), 0..200)), option::of(vec(any::<u8>(), 0..200))), 1..20),
    ) {
        let mut builder = BatchBuilder::new();
        records.iter().for_each(|(time, key, value)| builder.push(Timestamp(*time), key.as_deref(), value.as_deref()));
        let record_bytes = builder.size_bytes() - BatchHeader::LEN;
        let built = builder.build(Compression::ALL[codec]);
        let Accepted { batch: checked, sent } = rules().check(built.to_bytes()).unwrap();
        let compression = Compression::ALL[codec];
        prop_assert_eq!(sent, Sent { records: records.len(), bytes: built.size_bytes(), compression, record_bytes });
        prop_assert_eq!(&checked, &built);
        let read = checked.records().unwrap().into_iter();
        let read: Vec<_> = read.map(|it| (it.timestamp.0, it.key.map(Vec::from), it.value.map(Vec::from))).collect();
        prop_assert_eq!(read, records);
    }

    #[test]
    fn whatever_passes_the_check_can_be_read(codec in 0..5usize, edits in vec((21..400usize, any::<u8>()), 1..4)) {
        let bytes = edited(&batch(Compression::ALL[codec], &[1, 2, 3], b"value"), |bytes| {
            let len = bytes.len();
            edits.iter().for_each(|&(position, byte)| bytes[21 + position % (len - 21)] = byte);
        });
        if let Ok(Accepted { batch: stored, .. }) = rules().check(bytes) {
            prop_assert_eq!(stored.verify_crc(), Ok(()));
            let offsets = stored.records().unwrap().into_iter().map(|record| record.offset.0);
            prop_assert!(offsets.eq(0..stored.header.end_offset().0));
        }
    }
}

#[test]
fn malformed_batches_get_kafkas_codes() {
    let good = batch(Compression::None, &[1, 2], b"value");
    let raw = |edit: fn(&mut Vec<u8>)| {
        let mut bytes = good.to_bytes().to_vec();
        edit(&mut bytes);
        Bytes::from(bytes)
    };
    let cases = [
        ("no batch", Bytes::new(), ErrorCode::INVALID_RECORD),
        ("half a batch", raw(|bytes| bytes.truncate(70)), ErrorCode::INVALID_RECORD),
        ("two batches", raw(|bytes| bytes.extend_from_within(..)), ErrorCode::INVALID_RECORD),
        ("a bad CRC", raw(|bytes| bytes[70] ^= 1), ErrorCode::CORRUPT_MESSAGE),
        ("an old magic", raw(|bytes| bytes[16] = 1), ErrorCode::INVALID_RECORD),
        ("a base offset", raw(|bytes| bytes[7] = 5), ErrorCode::INVALID_RECORD),
        ("a wrong count", edited(&good, |bytes| bytes[60] = 3), ErrorCode::INVALID_RECORD),
        ("the control flag", edited(&good, |bytes| bytes[22] |= 0x20), ErrorCode::INVALID_RECORD),
        ("bytes after the records", edited(&good, |bytes| bytes.push(0)), ErrorCode::INVALID_RECORD),
        ("plain bytes called gzip", edited(&good, |bytes| bytes[22] = 1), ErrorCode::UNKNOWN_SERVER_ERROR),
    ];
    for (fault, bytes, expected) in cases {
        assert_eq!(code(&rules(), bytes), expected, "{fault}");
    }
}

#[test]
fn a_topics_rules_are_enforced() {
    let bytes = batch(Compression::Zstd, &[5], &[0; 1000]).to_bytes();
    let cases = [
        (BatchRules { allows_zstd: false, ..rules() }, ErrorCode::UNSUPPORTED_COMPRESSION_TYPE),
        (BatchRules { max_bytes: bytes.len() - 1, ..rules() }, ErrorCode::MESSAGE_TOO_LARGE),
        (BatchRules { max_bytes: bytes.len(), ..rules() }, ErrorCode::NONE),
        (BatchRules { max_decompressed_bytes: 1000, ..rules() }, ErrorCode::INVALID_RECORD),
        (BatchRules { needs_keys: true, ..rules() }, ErrorCode::INVALID_RECORD),
        (BatchRules { timestamps: Timestamp(6)..=NOW, ..rules() }, ErrorCode::INVALID_TIMESTAMP),
    ];
    for (rules, expected) in cases {
        assert_eq!(code(&rules, bytes.clone()), expected, "{rules:?}");
    }
}

#[test]
fn the_records_to_blame_are_named() {
    let rejection = rules().check(batch(Compression::Lz4, &[1, NOW.0 + 1, 2, NOW.0 + 2], b"").to_bytes()).unwrap_err();
    assert_eq!(rejection.records.iter().map(|record| record.index).collect::<Vec<_>>(), [1, 3]);
}

#[test]
fn the_largest_timestamp_comes_from_the_records_or_the_clock() {
    let unset = edited(&batch(Compression::Gzip, &[7, 9, 8], b""), |bytes| bytes[35..43].fill(0xff));
    for (timestamp_type, expected) in
        [(TimestampType::CreateTime, [7, 9, 8]), (TimestampType::LogAppendTime, [NOW.0; 3])]
    {
        let stored = BatchRules { timestamp_type, ..rules() }.check(unset.clone()).unwrap().batch;
        assert_eq!(stored.verify_crc(), Ok(()));
        assert_eq!(stored.header.max_timestamp, Timestamp(expected[1]));
        assert!(stored.records().unwrap().iter().map(|record| record.timestamp.0).eq(expected));
    }
}

#[test]
fn a_claim_of_log_append_time_hides_no_timestamp() {
    let claiming = |timestamps| {
        edited(&batch(Compression::None, timestamps, b""), |bytes| {
            bytes[22] |= 0x08;
            bytes[35..43].copy_from_slice(&5_i64.to_be_bytes());
        })
    };
    assert_eq!(rules().check(claiming(&[7, 9, 8])).unwrap().batch, batch(Compression::None, &[7, 9, 8], b""));
    assert_eq!(rules().check(claiming(&[7, NOW.0 + 1])).unwrap_err().error.code, ErrorCode::INVALID_TIMESTAMP);
}

#[test]
fn misnumbered_records_are_numbered_again() {
    let good = batch(Compression::None, &[1], b"value");
    assert_eq!(rules().check(edited(&good, |bytes| bytes[BatchHeader::LEN + 3] = 8)).unwrap().batch, good);
}

#[test]
fn snappy_is_read_in_javas_framing_too() {
    let plain = batch(Compression::None, &[1, 2], &[7; 100]);
    let framed = edited(&plain, |bytes| {
        bytes[22] = Compression::Snappy as u8;
        bytes.truncate(BatchHeader::LEN);
        bytes.extend(b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01");
        for chunk in plain.body.chunks(64) {
            let block = snap::raw::Encoder::new().compress_vec(chunk).unwrap();
            bytes.extend((block.len() as u32).to_be_bytes().into_iter().chain(block));
        }
    });
    assert_eq!(rules().check(framed).unwrap().batch.records(), plain.records());
}

#[test]
fn a_check_can_give_up_on_a_batch_that_decompresses_to_much() {
    let bytes = batch(Compression::Zstd, &[1; 10], &[0; 1000]).to_bytes();
    assert_eq!(rules().check_within(bytes.clone(), 5_000), Ok(None));
    assert!(rules().check_within(bytes, 20_000).unwrap().is_some());
}

#[test]
fn a_last_batch_that_was_cut_short_is_left_out() {
    let whole = batch(Compression::None, &[1], b"value");
    let bytes = [&whole.to_bytes()[..], &whole.to_bytes()[..65]].concat();
    assert_eq!(Batches(bytes.into()).collect::<Vec<_>>(), [Ok(whole)]);
}

#[test]
fn sequences_wrap_to_zero() {
    let mut builder = BatchBuilder::new().producer(ProducerId(1), ProducerEpoch(0), i32::MAX);
    (0..3).for_each(|_| builder.push(NOW, None, None));
    let header = builder.build(Compression::None).header;
    assert_eq!((header.last_sequence(), header.end_offset()), (1, Offset(3)));
}

#[test]
fn headers_keep_their_order_repeats_and_nulls() {
    let header =
        |key, value: Option<&'static str>| RecordHeader { key: Bytes::from(key), value: value.map(Bytes::from) };
    let headers = [header("a", Some("1")), header("", None), header("a", Some(""))];
    let mut builder = BatchBuilder::new();
    builder.push_with_headers(NOW, None, None, &RecordHeader::encode_all(&headers));
    let stored = rules().check(builder.build(Compression::None).to_bytes()).unwrap().batch;
    assert_eq!(RecordHeader::decode_all(&stored.records().unwrap()[0].headers).unwrap(), headers);
}
