//! What a trace leaves out of a message: records, and the values of sensitive settings. `text` leaves out other bytes.

use klamm_protocol::messages::alter_configs::AlterConfigsRequest;
use klamm_protocol::messages::create_topics::CreateTopicsRequest;
use klamm_protocol::messages::fetch::FetchResponse;
use klamm_protocol::messages::incremental_alter_configs::IncrementalAlterConfigsRequest;
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_protocol::wire::Records;

use super::text::Shown;
use crate::config::is_sensitive;

/// A copy without them, if the message can hold any. Responses never carry a sensitive value.
pub(super) fn concealed(message: &dyn Shown) -> Option<Box<dyn Shown>> {
    let copies = [
        copy(message, |request: &mut ProduceRequest| {
            let partitions = request.topic_data.iter_mut().flat_map(|topic| &mut topic.partition_data);
            partitions.for_each(|partition| measure(&mut partition.records));
        }),
        copy(message, |response: &mut FetchResponse| {
            let partitions = response.responses.iter_mut().flat_map(|topic| &mut topic.partitions);
            partitions.for_each(|partition| measure(&mut partition.records));
        }),
        copy(message, |request: &mut CreateTopicsRequest| {
            request.topics.iter_mut().flat_map(|topic| &mut topic.configs).for_each(|it| hide(&it.name, &mut it.value));
        }),
        copy(message, |request: &mut AlterConfigsRequest| {
            request.resources.iter_mut().flat_map(|it| &mut it.configs).for_each(|it| hide(&it.name, &mut it.value));
        }),
        copy(message, |request: &mut IncrementalAlterConfigsRequest| {
            request.resources.iter_mut().flat_map(|it| &mut it.configs).for_each(|it| hide(&it.name, &mut it.value));
        }),
    ];
    copies.into_iter().flatten().next()
}

fn copy<T: Shown + Clone>(message: &dyn Shown, conceal: fn(&mut T)) -> Option<Box<dyn Shown>> {
    let mut copy = message.downcast::<T>()?.clone();
    conceal(&mut copy);
    Some(Box::new(copy))
}

fn measure(records: &mut Option<Records>) {
    if let Some(Records::Bytes(bytes)) = records {
        *records = Some(Records::Gap(bytes.len()));
    }
}

fn hide(name: &str, value: &mut Option<String>) {
    if value.is_some() && is_sensitive(name) {
        *value = Some("[hidden]".into());
    }
}
