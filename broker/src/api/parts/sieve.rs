//! Taking the refused parts out of a request, and putting their errors into the response.

use std::collections::BTreeMap;
use std::mem::take;

use klamm_protocol::wire::Streamed;
use klamm_protocol::{ErrorCode, PartitionIndex, TopicId};
use klamm_raft::metadata::Image;

use super::Part;
use crate::api::Call;

/// Gives [`ErrorCode::NONE`] for a part that may pass.
type Judge<'a> = dyn FnMut(Part<'_>) -> ErrorCode + 'a;

pub(in crate::api) struct Sieve<'a> {
    pub(super) version: i16,
    image: &'a Image,
    judge: &'a mut Judge<'a>,
    pub has_refused: bool,
    pub rest: Rest,
}

/// What is left to do about a request of which something was refused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::api) enum Rest {
    Nothing,
    Handle,
    /// The client expects no reply, so only a close can tell it.
    HandleAndClose,
}

/// A topic with its partitions, in a request or a response. It goes by its name or by its id.
pub(super) trait Topic {
    type Partition;

    fn new(name: String, id: TopicId, partitions: Vec<Self::Partition>) -> Self;

    fn open(&mut self) -> (&str, TopicId, &mut Vec<Self::Partition>);
}

impl<'a> Sieve<'a> {
    pub(in crate::api) fn new(call: &'a Call<'_>, judge: &'a mut Judge<'a>) -> Self {
        Self { version: call.version, image: call.image(), judge, has_refused: false, rest: Rest::Nothing }
    }

    pub(super) fn part(&mut self, part: Part<'_>) -> ErrorCode {
        let code = (self.judge)(part);
        match code {
            ErrorCode::NONE => self.rest = Rest::Handle,
            _ => self.has_refused = true,
        }
        code
    }

    pub(super) fn whole(&mut self) -> ErrorCode {
        self.part(Part::default())
    }

    pub(super) fn group(&mut self, id: &str) -> ErrorCode {
        self.part(Part { group: Some(id), ..Part::default() })
    }

    pub(super) fn topic(&mut self, name: &str, id: TopicId) -> ErrorCode {
        self.part(Part { topic: topic_name(self.image, name, id), ..Part::default() })
    }

    /// For a list whose items are refused one by one.
    pub(super) fn each<T, A>(
        &mut self,
        items: &mut Vec<T>,
        judge: impl Fn(&mut Self, &T) -> ErrorCode,
        refusal: impl Fn(T, ErrorCode) -> A,
    ) -> Vec<A> {
        let mut refusals = Vec::new();
        for item in take(items) {
            match judge(self, &item) {
                ErrorCode::NONE => items.push(item),
                code => refusals.push(refusal(item, code)),
            }
        }
        refusals
    }

    /// A topic goes with the last of its partitions.
    pub(super) fn partitions<T: Topic, A: Topic>(
        &mut self,
        group: Option<&str>,
        topics: &mut Vec<T>,
        index: fn(&T::Partition) -> PartitionIndex,
        refusal: fn(PartitionIndex, ErrorCode) -> A::Partition,
    ) -> Vec<A> {
        let mut refused_topics = Vec::new();
        topics.retain_mut(|topic| {
            let (name, id, partitions) = topic.open();
            let (topic, mut refusals) = (topic_name(self.image, name, id), Vec::new());
            partitions.retain(|partition| {
                let code = self.part(Part { group, topic, partition: Some(index(partition)) });
                code.into_result().map_err(|code| refusals.push(refusal(index(partition), code))).is_ok()
            });
            if refusals.is_empty() {
                return true;
            }
            refused_topics.push(A::new(name.into(), id, refusals));
            !partitions.is_empty()
        });
        refused_topics
    }
}

/// `None` for the id of no topic.
pub(in crate::api) fn topic_name<'a>(image: &'a Image, name: &'a str, id: TopicId) -> Option<&'a str> {
    if id == TopicId::NONE { Some(name) } else { image.topic_by_id(id).map(|topic| &*topic.name) }
}

/// Some clients take a topic that is answered twice for a fault of the broker's.
pub(super) fn merge<T: Topic>(served: &mut Vec<T>, refused: Vec<T>) {
    let mut places = BTreeMap::new();
    for (place, topic) in served.iter_mut().enumerate() {
        let (name, id, _) = topic.open();
        places.extend([((name.to_owned(), TopicId::NONE), place), ((String::new(), id), place)]);
    }
    for mut topic in refused {
        let (name, id, partitions) = topic.open();
        match places.get(&(name.to_owned(), id)) {
            Some(&place) => served[place].open().2.append(partitions),
            None => served.push(topic),
        }
    }
}

pub(super) fn chain<T: 'static>(served: &mut Streamed<T>, refused: Streamed<T>) {
    let (both, mut len) = ([take(served), refused], 0);
    both.iter().for_each(|items| items.for_each(|_| len += 1));
    *served = Streamed::new(len, move |emit| both.iter().for_each(|items| items.for_each(&mut *emit)));
}
