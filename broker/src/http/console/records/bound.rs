//! Where a page of records begins or ends.

use anyhow::Result;
use klamm_protocol::Offset;
use serde::Deserialize;

use crate::client::{Isolation, Kafka, Offsets, Position, Topic};

const PREFIX: &str = "offsets_";

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) enum Bound {
    Everywhere(Position),
    /// In order of partition, as `offsets_12_0_7`. A partition that was added later is at its start.
    Each(Vec<Offset>),
}

impl TryFrom<String> for Bound {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let Some(list) = text.strip_prefix(PREFIX) else { return text.parse().map(Self::Everywhere) };
        let offsets: Result<_, _> = list.split('_').map(|offset| offset.parse().map(Offset)).collect();
        offsets.map(Self::Each).map_err(|_| "the list of offsets is malformed")
    }
}

impl Bound {
    pub(super) fn spell(offsets: impl Iterator<Item = Offset>) -> String {
        format!("{PREFIX}{}", Vec::from_iter(offsets.map(|offset| offset.to_string())).join("_"))
    }

    /// An offset in each partition, no further out than its start and its end.
    pub(super) async fn resolve(
        &self,
        kafka: &Kafka,
        topic: &Topic,
        isolation: Isolation,
        starts: &Offsets,
        ends: &Offsets,
    ) -> Result<Offsets> {
        let wanted = match self {
            Self::Each(offsets) => offsets.clone(),
            Self::Everywhere(position) => {
                kafka.offsets(topic, &topic.indexes(), *position, isolation).await?.into_values().collect()
            }
        };
        let within = starts.iter().enumerate().map(|(place, (&index, &start))| {
            (index, wanted.get(place).map_or(start, |&offset| offset.min(ends[&index]).max(start)))
        });
        Ok(within.collect())
    }
}
