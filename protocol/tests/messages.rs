//! The codec's own rules. The conformance suite holds every version against Kafka's classes.

use klamm_protocol::frame::{RequestHeader, read_request, write_request, write_response};
use klamm_protocol::messages::Message;
use klamm_protocol::messages::fetch::*;
use klamm_protocol::messages::metadata::{MetadataRequest, MetadataResponse};
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_protocol::wire::{DecodeError, Gap, Reader, Records, Writer};
use klamm_protocol::{LeaderEpoch, NodeId};
use proptest::collection::vec;
use proptest::prelude::*;

fn encode(message: &impl Message, version: i16) -> Vec<u8> {
    let mut writer = Writer::new();
    message.write(version, &mut writer);
    writer.into_bytes()
}

fn decode<M: Message>(bytes: &[u8], version: i16) -> Result<M, DecodeError> {
    M::read(version, &mut Reader::new(bytes))
}

fn fetch() -> FetchRequest {
    let partition = FetchPartition { current_leader_epoch: LeaderEpoch(3), ..Default::default() };
    FetchRequest {
        topics: vec![FetchTopic { topic: "t".into(), partitions: vec![partition], ..Default::default() }],
        cluster_id: Some("cluster".into()),
        ..Default::default()
    }
}

#[test]
fn a_field_that_a_version_lacks_reads_as_its_default() {
    let read = |version| decode::<FetchRequest>(&encode(&fetch(), version), version).unwrap();
    assert_eq!(read(12), fetch());
    assert_eq!((read(8).topics[0].partitions[0].current_leader_epoch, read(8).cluster_id), (LeaderEpoch::NONE, None));
    assert_eq!(read(15).replica_id, NodeId::NONE);
}

#[test]
fn a_request_survives_its_frame() {
    let mut writer = Writer::new();
    write_request(12, 77, "me", &fetch(), &mut writer);
    let mut reader = Reader::new(writer.as_bytes());
    assert_eq!(reader.get::<u32>().unwrap() as usize, reader.rest().len());
    let header = RequestHeader::read(&mut reader).unwrap();
    assert_eq!((header.key.0, header.version, header.correlation_id, header.client_id.as_str()), (1, 12, 77, "me"));
    assert_eq!(read_request(12, &mut reader), Ok(fetch()));
}

#[test]
fn unknown_tags_are_skipped() {
    let mut bytes = encode(&MetadataRequest::default(), 12);
    bytes.splice(bytes.len() - 1.., [1, 99, 2, 0xaa, 0xbb]);
    assert_eq!(decode(&bytes, 12), Ok(MetadataRequest::default()));
}

#[test]
fn null_is_refused_before_the_version_that_allows_it() {
    assert_eq!(decode::<MetadataRequest>(&[0xff; 4], 0), Err(DecodeError::UnexpectedNull));
    assert_eq!(decode::<MetadataRequest>(&[0xff; 4], 1).unwrap().topics, None);
}

#[test]
fn claims_beyond_the_bytes_at_hand_are_refused() {
    let refusal = DecodeError::ImpossibleLength { claimed: i32::MAX as usize, room: 0 };
    assert_eq!(decode::<MetadataRequest>(&i32::MAX.to_be_bytes(), 1), Err(refusal));

    let count = 2_000_000u32;
    let bytes = [&count.to_be_bytes()[..], &vec![0; count as usize]].concat();
    assert_eq!(decode::<MetadataRequest>(&bytes, 1), Err(DecodeError::TooManyElements));
}

#[test]
fn strings_count_toward_a_limit_on_memory() {
    let bytes = encode(&FetchRequest { rack_id: "r".repeat(1000), ..Default::default() }, 12);
    let read = |max_bytes| {
        let mut reader = Reader::new(&bytes);
        reader.limit_memory(max_bytes);
        FetchRequest::read(12, &mut reader).map(|_| reader.memory_left_bytes())
    };
    assert_eq!([read(999), read(1200)], [Err(DecodeError::TooManyElements), Ok(200)]);
}

#[test]
fn a_gap_counts_toward_its_frame() {
    let partitions = vec![PartitionData { records: Some(Records::Gap(1000)), ..Default::default() }];
    let responses = vec![FetchableTopicResponse { partitions, ..Default::default() }];
    let mut writer = Writer::new();
    write_response::<FetchRequest>(4, 1, &FetchResponse { responses, ..Default::default() }, &mut writer);
    let len = writer.as_bytes().len();
    assert_eq!(writer.gaps(), [Gap { position: len, len: 1000 }]);
    assert_eq!(Reader::new(writer.as_bytes()).get(), Ok(len as u32 - 4 + 1000));
}

proptest! {
    #[test]
    fn what_decodes_encodes_to_the_same_message(bytes in vec(0..4u8, 0..80), version in 4..=13i16) {
        fn check<M: Message + PartialEq + std::fmt::Debug>(bytes: &[u8], version: i16) {
            if let Ok(message) = decode::<M>(bytes, version) {
                assert_eq!(decode(&encode(&message, version), version), Ok(message));
            }
        }
        check::<FetchRequest>(&bytes, version);
        check::<ProduceRequest>(&bytes, version);
        check::<MetadataResponse>(&bytes, version);
    }
}
