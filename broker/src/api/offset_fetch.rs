//! OffsetFetch 1 to 10: gives committed offsets, or -1 where there is none. From version 2, null topics stand for all.
//! From version 8 a request has many groups, from 9 it may name a member, and version 10 names topics by id.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::join_all;
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::offset_fetch::*;

use super::{Call, Reply};
use crate::coordinator::group::{Naming, no_offset};

pub(super) async fn handle(call: &Call<'_>, request: OffsetFetchRequest) -> Reply<OffsetFetchResponse> {
    let require_stable = request.require_stable;
    if call.version < 8 {
        return Reply::later(fetch(call, only_group(request), require_stable).map(single_response));
    }
    let groups = join_all(merged(request.groups).into_iter().map(|group| fetch(call, group, require_stable)));
    Reply::later(groups.map(|groups| OffsetFetchResponse { groups, ..Default::default() }))
}

/// A few bytes ask for all of a group's offsets, so a group that is named again gets one answer, to all that was asked.
fn merged(asked: Vec<OffsetFetchRequestGroup>) -> Vec<OffsetFetchRequestGroup> {
    let (mut groups, mut places) = (Vec::<OffsetFetchRequestGroup>::new(), BTreeMap::new());
    for group in asked {
        let place = *places.entry(group.group_id.clone()).or_insert(groups.len());
        match (groups.get_mut(place).map(|first| &mut first.topics), group.topics) {
            (None, topics) => groups.push(OffsetFetchRequestGroup { topics, ..group }),
            (Some(Some(first)), Some(more)) => first.extend(more),
            (Some(first), _) => *first = None,
        }
    }
    groups
}

/// Four bytes ask for kilobytes of metadata, so a partition is answered once.
fn drop_repeats(topics: &mut [OffsetFetchRequestTopics]) {
    let mut named = BTreeMap::<_, HashSet<_>>::new();
    for OffsetFetchRequestTopics { name, topic_id, partition_indexes } in topics {
        let named = named.entry((&*name, *topic_id)).or_default();
        partition_indexes.retain(|&index| named.insert(index));
    }
}

fn fetch(
    call: &Call<'_>,
    mut asked: OffsetFetchRequestGroup,
    require_stable: bool,
) -> impl Future<Output = OffsetFetchResponseGroup> + use<> {
    drop_repeats(asked.topics.as_deref_mut().unwrap_or_default());
    let (version, asked) = (call.version, Arc::new(asked));
    let naming = if version >= 10 { Naming::ById } else { Naming::ByName };
    call.broker.groups.fetch(asked.clone(), naming, require_stable).map(move |fetched| {
        let (topics, error_code) = match fetched {
            Ok(topics) => (topics, ErrorCode::NONE),
            // Version 1 has no code for the whole group, and an empty success would read as "no offsets".
            Err(code) if version == 1 => {
                (asked.topics.iter().flatten().map(|topic| failed(topic, code)).collect(), code)
            }
            Err(code) => (Vec::new(), code),
        };
        OffsetFetchResponseGroup { group_id: asked.group_id.clone(), topics, error_code }
    })
}

fn failed(asked: &OffsetFetchRequestTopics, code: ErrorCode) -> OffsetFetchResponseTopics {
    let partitions = asked.partition_indexes.iter().map(|&index| no_offset(index, code)).collect();
    OffsetFetchResponseTopics { name: asked.name.clone(), topic_id: asked.topic_id, partitions }
}

fn only_group(request: OffsetFetchRequest) -> OffsetFetchRequestGroup {
    let topic = |OffsetFetchRequestTopic { name, partition_indexes }| OffsetFetchRequestTopics {
        name,
        partition_indexes,
        ..Default::default()
    };
    let topics = request.topics.map(|topics| topics.into_iter().map(topic).collect());
    OffsetFetchRequestGroup { group_id: request.group_id, topics, ..Default::default() }
}

fn single_response(group: OffsetFetchResponseGroup) -> OffsetFetchResponse {
    let partition = |fetched: OffsetFetchResponsePartitions| OffsetFetchResponsePartition {
        partition_index: fetched.partition_index,
        committed_offset: fetched.committed_offset,
        committed_leader_epoch: fetched.committed_leader_epoch,
        metadata: fetched.metadata,
        error_code: fetched.error_code,
    };
    let topics = group.topics.into_iter().map(|topic| OffsetFetchResponseTopic {
        name: topic.name,
        partitions: topic.partitions.into_iter().map(partition).collect(),
    });
    OffsetFetchResponse { topics: topics.collect(), error_code: group.error_code, ..Default::default() }
}
