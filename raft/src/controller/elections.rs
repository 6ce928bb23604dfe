//! Elections that someone has to ask for, or supply the facts for.

use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use klamm_protocol::{ApiError, ErrorCode, LeaderEpoch, NodeId, Offset, PartitionIndex};

use super::brokers::current_run;
use super::draft::Draft;
use super::edit::edit_each;
use super::{ByTopic, Command};
use crate::metadata::{BrokerEpoch, Image, Partition, ReportedEnd, Topic};
use crate::stored::stored_struct;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Election {
    /// Of the first replica, if it is in the ISR.
    Preferred,
    /// Of any active replica where there is no leader, though committed records may be lost.
    Unclean,
}

impl Election {
    fn is_needed(self, partition: &Partition) -> bool {
        match self {
            Self::Preferred => partition.leader.as_ref() != partition.replicas.nodes().first(),
            Self::Unclean => partition.leader.is_none(),
        }
    }

    fn hold(self, old: &Partition, draft: &mut Draft<'_>) -> Result<(), ErrorCode> {
        match self {
            _ if !self.is_needed(old) => Err(ErrorCode::ELECTION_NOT_NEEDED),
            Self::Preferred => {
                preferred_in_isr(old).map(|node| draft.elect(node)).ok_or(ErrorCode::PREFERRED_LEADER_NOT_AVAILABLE)
            }
            Self::Unclean => {
                draft.elect_uncleanly();
                draft.leader.map(drop).ok_or(ErrorCode::ELIGIBLE_LEADERS_NOT_AVAILABLE)
            }
        }
    }
}

/// Every follower in an ISR is active, so it can lead.
fn preferred_in_isr(partition: &Partition) -> Option<NodeId> {
    partition.replicas.nodes().first().copied().filter(|node| partition.replicas.isr().contains(node))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ElectLeaders {
    pub election: Election,
    /// `None` for every partition that needs the election.
    pub topics: Option<ByTopic<PartitionIndex>>,
}

stored_struct!(ElectLeaders { election, topics: nested });

impl ElectLeaders {
    /// The command that gives leadership back to the preferred replicas, if any of them could take it now.
    pub fn balance(image: &Image) -> Option<Self> {
        let election = Election::Preferred;
        let mut partitions = image.topics().flat_map(|topic| topic.partitions.iter());
        partitions
            .any(|(_, partition)| election.is_needed(partition) && preferred_in_isr(partition).is_some())
            .then_some(Self { election, topics: None })
    }

    fn in_need(&self, topic: &Topic) -> Vec<PartitionIndex> {
        topic.partitions.iter().filter(|(_, partition)| self.election.is_needed(partition)).map(|(at, _)| at).collect()
    }
}

impl Command for ElectLeaders {
    /// In the order asked, or else of topic name.
    type Outcome = ByTopic<(PartitionIndex, Result<(), ErrorCode>)>;

    fn apply(&self, image: &mut Image) -> Result<Self::Outcome, ApiError> {
        let all = || image.topics().map(|topic| (topic.id, self.in_need(topic))).collect();
        let topics = self.topics.clone().unwrap_or_else(all);
        let results = edit_each(image, &topics, Clone::clone, |_, _, old, draft| self.election.hold(old, draft));
        let mut results = results.into_iter();
        Ok(topics.into_iter().map(|(id, indexes)| (id, indexes.into_iter().zip(&mut results).collect())).collect())
    }
}

/// Where a broker's logs end, for partitions that [await](Partition::awaits_log_end_of) that. Others are passed over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReportLogEnds {
    pub broker: NodeId,
    pub broker_epoch: BrokerEpoch,
    pub topics: ByTopic<LogEnd>,
}

stored_struct!(ReportLogEnds { broker, broker_epoch, topics: nested });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogEnd {
    pub partition: PartitionIndex,
    /// The partition's, in the image that awaited the report.
    pub leader_epoch: LeaderEpoch,
    /// That of the log's last batch: [`LeaderEpoch::NONE`] if it never had one, or cannot be read.
    pub last_epoch: LeaderEpoch,
    pub end_offset: Offset,
}

stored_struct!(LogEnd { partition, leader_epoch, last_epoch, end_offset });

impl Command for ReportLogEnds {
    type Outcome = ();

    fn check(&self, image: &Image) -> Result<(), ApiError> {
        current_run(image, self.broker, self.broker_epoch).map(drop)
    }

    fn apply(&self, image: &mut Image) -> Result<(), ApiError> {
        self.check(image)?;
        let (node, index_of) = (self.broker, |end: &LogEnd| end.partition);
        edit_each::<_, ErrorCode>(image, &self.topics, index_of, |end, _, old, draft| {
            if end.leader_epoch == old.leader_epoch && old.awaits_log_end_of(node) {
                let LogEnd { last_epoch, end_offset, .. } = *end;
                draft.replicas.log_ends.push(ReportedEnd { node, last_epoch, end_offset });
            }
            Ok(())
        });
        Ok(())
    }
}

impl Wire for Election {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&(*self == Self::Unclean));
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(if reader.get()? { Self::Unclean } else { Self::Preferred })
    }
}
