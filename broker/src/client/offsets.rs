//! Places in partitions, and asking their leaders for the offsets of those places.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::str::FromStr;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Zoned, civil};
use klamm_protocol::messages::list_offsets::{ListOffsetsPartition, ListOffsetsRequest, ListOffsetsTopic};
use klamm_protocol::{NodeId, Offset, PartitionIndex, Timestamp};

use super::{Address, Kafka, Setback, Topic, judge};

/// Keeps requests and replies small.
pub(super) const PARTITIONS_PER_REQUEST: usize = 20_000;
const EARLIEST: Timestamp = Timestamp(-2);
const LATEST: Timestamp = Timestamp(-1);
/// Ten digits: the years from 2001 in seconds, as `date` writes them, but in milliseconds only early 1970.
const LIKELY_SECONDS: Range<i64> = 1_000_000_000..10_000_000_000;

pub(crate) type Offsets = BTreeMap<PartitionIndex, Offset>;

/// It parses from `start`, `end`, a number, `@MILLISECONDS`, an age such as `15m`, or a date and time as in ISO 8601.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Position {
    Start,
    End,
    /// Or the nearest that the partition has.
    Offset(Offset),
    /// The first record that is stamped so or later, or else the end.
    Time(Timestamp),
}

/// The numbers are Kafka's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isolation {
    Uncommitted = 0,
    /// A partition ends before its first open transaction, and aborted records are left out.
    Committed = 1,
}

impl FromStr for Position {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let position = match text.trim() {
            "start" | "earliest" | "beginning" => Some(Self::Start),
            "end" | "latest" => Some(Self::End),
            // It means a step forward, and would be read as an offset or an age.
            text if text.starts_with('+') => None,
            text => match (text.parse(), text.strip_prefix('@').map(str::parse)) {
                (Ok(offset), _) => Offset(offset).known().map(Self::Offset),
                (_, Some(Ok(time))) if LIKELY_SECONDS.contains(&time) => {
                    return Err("@ takes milliseconds, and these look like seconds; add 000");
                }
                (_, Some(time)) => time.ok().map(Self::at),
                (_, None) => instant(text).map(|time| Self::at(time.as_millisecond())),
            },
        };
        position
            .ok_or("expected start, end, an offset, or a time such as 2025-03-01T14:30Z, 15m (ago) or @1740839400000")
    }
}

impl Position {
    /// To a broker, a negative time would be the start or the end.
    fn at(milliseconds: i64) -> Self {
        Self::Time(Timestamp(milliseconds.max(0)))
    }
}

/// A time with neither a zone nor an offset from UTC is local.
fn instant(text: &str) -> Option<jiff::Timestamp> {
    let zoned = || match text.contains('[') {
        true => text.parse::<Zoned>().ok(),
        false => text.parse::<civil::DateTime>().ok()?.to_zoned(TimeZone::system()).ok(),
    };
    let ago = || {
        // A span may be spelled 14:30:00, by which people mean a time of day.
        let span = text.parse::<Span>().ok().filter(|_| !text.contains(':'))?;
        let age: SignedDuration = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        jiff::Timestamp::now().checked_sub(age.abs()).ok()
    };
    text.parse().ok().or_else(|| Some(zoned()?.timestamp())).or_else(ago)
}

impl Kafka {
    /// Has an entry for each of `partitions`.
    pub(crate) async fn offsets(
        &self,
        topic: &Topic,
        partitions: &[PartitionIndex],
        position: Position,
        isolation: Isolation,
    ) -> Result<Offsets> {
        let ask = |timestamp| self.list_offsets(topic, partitions, timestamp, isolation, |_, _| true);
        match position {
            Position::Start => ask(EARLIEST).await,
            Position::End => ask(LATEST).await,
            Position::Offset(wanted) => {
                let (starts, ends) = (ask(EARLIEST).await?, ask(LATEST).await?.into_values());
                Ok(starts
                    .into_iter()
                    .zip(ends)
                    .map(|((index, start), end)| (index, wanted.min(end).max(start)))
                    .collect())
            }
            Position::Time(timestamp) => {
                // The ends come first, so that a record that arrives in between is not passed over.
                let (ends, found) = (ask(LATEST).await?, ask(timestamp).await?.into_values());
                Ok(ends
                    .into_iter()
                    .zip(found)
                    .map(|((index, end), found)| (index, found.known().unwrap_or(end)))
                    .collect())
            }
        }
    }

    /// Of those that have a leader: a report does not wait for the others.
    pub(crate) async fn start_offsets(&self, topic: &Topic, partitions: &[PartitionIndex]) -> Result<Offsets> {
        self.list_offsets(topic, partitions, EARLIEST, Isolation::Uncommitted, is_led).await
    }

    /// The high watermarks of those that have a leader.
    pub(crate) async fn end_offsets(&self, topic: &Topic, partitions: &[PartitionIndex]) -> Result<Offsets> {
        self.list_offsets(topic, partitions, LATEST, Isolation::Uncommitted, is_led).await
    }

    async fn list_offsets(
        &self,
        topic: &Topic,
        partitions: &[PartitionIndex],
        timestamp: Timestamp,
        isolation: Isolation,
        is_wanted: fn(&Topic, PartitionIndex) -> bool,
    ) -> Result<Offsets> {
        let (retries, mut topic, mut is_stale) = (self.retries(), Cow::Borrowed(topic), false);
        loop {
            let attempt = async {
                if is_stale {
                    topic = Cow::Owned(self.refresh(&topic).await?);
                }
                let wanted: Vec<_> = partitions.iter().copied().filter(|&index| is_wanted(&topic, index)).collect();
                let mut asking = Vec::new();
                for (leader, led) in topic.by_leader(wanted)? {
                    asking.push(self.ask_leader(leader, &topic.name, led, timestamp, isolation));
                }
                Ok(try_join_all(asking).await?.into_iter().flatten().collect())
            };
            if let Some(offsets) = retries.settle(attempt.await).await? {
                return Ok(offsets);
            }
            is_stale = true;
        }
    }

    async fn ask_leader(
        &self,
        leader: &Address,
        name: &str,
        led: Vec<PartitionIndex>,
        timestamp: Timestamp,
        isolation: Isolation,
    ) -> Result<Offsets> {
        let mut offsets = Offsets::new();
        for chunk in led.chunks(PARTITIONS_PER_REQUEST) {
            let ask = |&partition_index| ListOffsetsPartition { partition_index, timestamp, ..Default::default() };
            let request = ListOffsetsRequest {
                replica_id: NodeId::NONE,
                isolation_level: isolation as i8,
                topics: vec![ListOffsetsTopic { name: name.into(), partitions: chunk.iter().map(ask).collect() }],
                timeout_ms: self.timeout_ms(),
            };
            for topic in self.call(leader, &request).await?.topics {
                for answer in topic.partitions {
                    judge(answer.error_code, None)?;
                    let is_answered = timestamp.known().is_some() || answer.offset.known().is_some();
                    ensure!(is_answered, Setback(format!("a partition of {name} has no end yet")));
                    offsets.insert(answer.partition_index, answer.offset);
                }
            }
        }
        ensure!(
            offsets.len() == led.len() && led.iter().all(|index| offsets.contains_key(index)),
            "the broker at {leader} answers for other partitions than were asked"
        );
        Ok(offsets)
    }
}

fn is_led(topic: &Topic, index: PartitionIndex) -> bool {
    topic.leader(index).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_is_a_word_an_offset_or_a_time() {
        let time = |ms| Ok(Position::Time(Timestamp(ms)));
        assert_eq!("start".parse(), Ok(Position::Start));
        assert_eq!("1740839400000".parse(), Ok(Position::Offset(Offset(1_740_839_400_000))));
        assert_eq!("@1740839400000".parse(), time(1_740_839_400_000));
        assert_eq!("2025-03-01T14:30Z".parse(), time(1_740_839_400_000));
        assert_eq!("2025-03-01 15:30:00.5+01:00".parse(), time(1_740_839_400_500));
        assert_eq!("@-1".parse(), time(0));
        for wrong in ["", "-1", "yesterday", "2025-02-30", "03/01/2025", "14:30", "99999999999999999999"] {
            assert!(wrong.parse::<Position>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn an_age_counts_back_from_now() {
        for (text, minutes) in [("15m", 15), ("2h 30m ago", 150), ("1d", 1440)] {
            let Ok(Position::Time(time)) = text.parse() else { panic!("{text}") };
            assert_eq!((jiff::Timestamp::now().as_millisecond() - time.0) / 60_000, minutes);
        }
    }
}
