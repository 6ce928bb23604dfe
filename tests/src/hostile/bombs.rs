//! Batches that decompress to very much, in every codec and many at once.

use anyhow::{Result, ensure};
use futures_util::future::join_all;
use klamm_protocol::messages::produce::{PartitionProduceResponse, ProduceRequest};
use klamm_protocol::records::{Batch, Compression};
use klamm_protocol::{ErrorCode, PartitionIndex};

use super::{create, zeros};
use crate::client::Connection;
use crate::workload::produce_request;

const TOPIC: &str = "bombs";
const RECORD_BYTES: usize = 1 << 20;
/// Within the default `max.message.bytes`.
const USUAL_BATCH_BYTES: usize = 1_000_000;
const SNAPPY_JAVA_HEADER: &[u8] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";
const LZ4_HEADER_LEN: usize = 7;
const LZ4_END_LEN: usize = 4;
const ZSTD_WINDOW_POSITION: usize = 5;
const ZSTD_WINDOW_OF_128_MIB: u8 = 17 << 3;

/// For each codec, `crowd` connections send what fits a usual batch, while one sends `largest_mib`. Gives the MiB that
/// all of them decompress to.
pub async fn run(address: &str, crowd: usize, largest_mib: usize) -> Result<usize> {
    // Snappy shrinks nothing by more than 22 times, so only a large batch of it holds gigabytes.
    create(address, TOPIC, 1, &[("max.message.bytes", "100000000")]).await?;
    let (mut requests, mut largest, mut total_mib) = (Vec::new(), Vec::new(), 0);
    for &codec in &Compression::ALL[1..] {
        let one = zeros(RECORD_BYTES, codec);
        let usual_mib = (USUAL_BATCH_BYTES / one.body.len()).min(largest_mib);
        requests.extend(vec![repeated(&one, usual_mib); crowd]);
        largest.push((codec, repeated(&one, largest_mib)));
        // A thousand batches in one request, which need no thread but their connection's.
        let mut many = repeated(&zeros(RECORD_BYTES / 32, codec), 1);
        let batches = &mut many.topic_data[0].partition_data;
        *batches = vec![batches[0].clone(); 32 * crowd];
        requests.push(many);
        total_mib += crowd * usual_mib + 2 * largest_mib + crowd;
    }
    // In a crowd, a batch may also be told to try again, or lose its connection.
    let all = requests.iter().chain(largest.iter().map(|(_, request)| request));
    join_all(all.map(|request| send(address, request))).await;
    for (codec, request) in &largest {
        let PartitionProduceResponse { error_code, error_message, .. } = send(address, request).await?;
        let names_limit =
            error_message.as_ref().is_some_and(|text| text.contains("klamm.max.decompressed.batch.bytes"));
        ensure!(
            error_code == ErrorCode::INVALID_RECORD && names_limit,
            "{codec:?} got {error_code}: {error_message:?}"
        );
    }
    Ok(total_mib)
}

async fn send(address: &str, request: &ProduceRequest) -> Result<PartitionProduceResponse> {
    Ok(Connection::open(address).await?.call(12, request).await?.responses.remove(0).partition_responses.remove(0))
}

/// Repeats the compressed bytes of a batch of one record, which is far quicker than compressing gigabytes.
fn repeated(Batch { header, body }: &Batch, count: usize) -> ProduceRequest {
    let body = match header.compression() {
        Ok(Compression::Snappy) => {
            [SNAPPY_JAVA_HEADER, &[&(body.len() as u32).to_be_bytes()[..], body].concat().repeat(count)].concat()
        }
        Ok(Compression::Lz4) => {
            let (start, rest) = body.split_at(LZ4_HEADER_LEN);
            let (blocks, end) = rest.split_at(rest.len() - LZ4_END_LEN);
            [start, &blocks.repeat(count), end].concat()
        }
        Ok(Compression::Zstd) if count > 1 => {
            let mut frames = body.repeat(count);
            frames[body.len() + ZSTD_WINDOW_POSITION] = ZSTD_WINDOW_OF_128_MIB;
            frames
        }
        _ => body.repeat(count),
    };
    let mut header = *header;
    (header.record_count, header.last_offset_delta) = (count as i32, count as i32 - 1);
    header.seal(&body);
    produce_request(TOPIC, PartitionIndex(0), &Batch { header, body: body.into() })
}
