//! DeleteTopics 1 to 6: by name or, in version 6, by id. The reply gives both for each topic that it found.

use std::collections::BTreeSet;

use klamm_protocol::messages::delete_topics::*;
use klamm_protocol::{ApiError, ErrorCode, TopicId};
use klamm_raft::controller::DeleteTopic;
use klamm_raft::metadata::Image;

use super::Call;
use super::topic_changes::{by_name, carry_out, distinct, duplicate_name, unknown_name};
use crate::config::keys;

const FIRST_VERSION_WITH_DISABLED_CODE: i16 = 3;

pub(super) async fn handle(call: &Call<'_>, request: DeleteTopicsRequest) -> DeleteTopicsResponse {
    let named =
        request.topic_names.into_iter().map(|name| DeleteTopicState { name: Some(name), topic_id: TopicId::NONE });
    let mut asked = distinct(named.chain(request.topics).collect(), |topic| (topic.name.clone(), topic.topic_id));

    // A topic that is given both ways is answered once, under its name.
    let image = call.image();
    let ids: BTreeSet<_> =
        asked.iter().filter(|(topic, _)| topic.name.is_none()).map(|(topic, _)| topic.topic_id).collect();
    let twice: BTreeSet<_> =
        asked.iter().filter_map(|(topic, _)| id_by_name(image, topic)).filter(|id| ids.contains(id)).collect();
    asked.retain(|(topic, _)| topic.name.is_some() || !twice.contains(&topic.topic_id));

    let plans: Vec<_> = asked.iter().map(|(topic, repeated)| plan(call, topic, *repeated, &twice)).collect();
    let outcomes = carry_out(call, &plans, false, request.timeout_ms).await;
    let responses = asked.into_iter().zip(outcomes).map(|((topic, _), outcome)| answer(image, topic, outcome));
    DeleteTopicsResponse { responses: responses.collect(), ..Default::default() }
}

fn id_by_name(image: &Image, asked: &DeleteTopicState) -> Option<TopicId> {
    let name = asked.name.as_ref().filter(|_| asked.topic_id == TopicId::NONE)?;
    image.topic(name).map(|topic| topic.id)
}

fn plan(
    call: &Call<'_>,
    asked: &DeleteTopicState,
    repeated: bool,
    twice: &BTreeSet<TopicId>,
) -> Result<DeleteTopic, ApiError> {
    let invalid = |message| Err(ErrorCode::INVALID_REQUEST.because(message));
    if !call.config().get(keys::DELETE_TOPIC_ENABLE) {
        let known = call.version >= FIRST_VERSION_WITH_DISABLED_CODE;
        let code = if known { ErrorCode::TOPIC_DELETION_DISABLED } else { ErrorCode::INVALID_REQUEST };
        return Err(code.because("Topic deletion is disabled, since delete.topic.enable is false."));
    }
    match (&asked.name, asked.topic_id) {
        (None, TopicId::NONE) => invalid("Neither topic name nor id were specified."),
        (None, _) if repeated => invalid("Duplicate topic id."),
        (None, id) => Ok(DeleteTopic { id }),
        (Some(_), TopicId::NONE) if repeated => Err(duplicate_name()),
        (Some(_), TopicId::NONE) => match id_by_name(call.image(), asked).ok_or_else(unknown_name)? {
            id if twice.contains(&id) => invalid("The provided topic name maps to an ID that was already supplied."),
            id => Ok(DeleteTopic { id }),
        },
        (Some(_), _) => invalid("You may not specify both topic name and topic id."),
    }
}

fn answer(image: &Image, asked: DeleteTopicState, outcome: Result<(), ApiError>) -> DeletableTopicResult {
    let topic_id = id_by_name(image, &asked).unwrap_or(asked.topic_id);
    let (name, error) = match (asked.name, outcome) {
        (None, Ok(())) => (image.topic_by_id(topic_id).map(|topic| topic.name.to_string()), ErrorCode::NONE.into()),
        (None, Err(error)) => (None, error),
        (name, outcome) => (name, outcome.map_or_else(by_name, |()| ErrorCode::NONE.into())),
    };
    DeletableTopicResult { name, topic_id, error_code: error.code, error_message: error.message }
}
