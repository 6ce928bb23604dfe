//! The rules' tests, and the cluster that they tell their stories on.

mod failover;
mod invariants;
mod placement;
mod quotas;
mod reassignment;
mod scale;
mod topics;

use std::fmt::Debug;

use klamm_protocol::{ErrorCode, LeaderEpoch, NodeId, Offset, PartitionIndex, Uuid};

use super::*;
use crate::metadata::{BrokerEpoch, ConfigResource, Partition};
use crate::stored;
use crate::testing::{cluster, configs, create, id_of, register};

const FIRST: PartitionIndex = PartitionIndex(0);

/// Both the check and the application refuse the command alike, and leave the image alone.
#[track_caller]
fn assert_refused(image: &Image, command: impl Command<Outcome: Debug>, code: ErrorCode, message_part: &str) {
    let mut after = image.clone();
    let error = command.apply(&mut after).unwrap_err();
    assert_eq!(command.check(image).as_ref(), Err(&error));
    assert_eq!(error.code, code, "{error}");
    assert!(error.to_string().contains(message_part), "{error}");
    assert_eq!(&after, image);
}

fn ids(nodes: &[i32]) -> Vec<NodeId> {
    nodes.iter().copied().map(NodeId).collect()
}

fn nodes(assignments: &[&[i32]]) -> Vec<Vec<NodeId>> {
    assignments.iter().map(|nodes| ids(nodes)).collect()
}

fn manual(assignments: &[&[i32]]) -> CreateTopic {
    CreateTopic { layout: Layout::Manual(nodes(assignments)), ..create("t", 0, 0) }
}

fn of_topic<T>(item: T) -> ByTopic<T> {
    vec![(id_of("t"), vec![item])]
}

/// Five brokers and the topic "t", which has one partition.
struct Story {
    image: Image,
}

impl Story {
    fn new(replicas: &[i32], min_isr: u32) -> Self {
        let mut story = Self { image: cluster(5) };
        story.run(SetDefaults { min_insync_replicas: min_isr, unclean_leader_election: false }).unwrap();
        story.run(manual(&[replicas])).unwrap();
        story
    }

    /// Takes the command and its answer through their layouts, as when another node forwards it.
    fn run<C: Listed>(&mut self, command: C) -> Result<C::Outcome, ApiError> {
        let command = command.into_any();
        assert_eq!(stored::decode(&stored::encode(&command)).as_ref(), Ok(&command));
        let outcome = command.apply(&mut self.image)?;
        assert_eq!(stored::decode(&stored::encode(&outcome)).as_ref(), Ok(&outcome));
        Ok(C::outcome(outcome))
    }

    fn partition(&self) -> &Partition {
        self.image.topic("t").unwrap().partitions.get(FIRST).unwrap()
    }

    /// The partition reads as `leader@epoch`, and then each list that is not empty.
    #[track_caller]
    fn expect(&mut self, expected: &str) -> &mut Self {
        let Partition { leader, leader_epoch, replicas, .. } = self.partition();
        let mut words = vec![format!("{}@{leader_epoch}", leader.map_or("none".to_owned(), |id| id.to_string()))];
        for (name, list) in [
            ("isr", replicas.isr()),
            ("elr", replicas.elr()),
            ("last", replicas.last_known_elr()),
            ("adding", replicas.adding()),
            ("removing", replicas.removing()),
        ] {
            let members: String = list.iter().map(NodeId::to_string).collect();
            words.extend((!list.is_empty()).then(|| format!("{name}={members}")));
        }
        assert_eq!(words.join(" "), expected);
        self
    }

    fn epoch(&self, id: i32) -> BrokerEpoch {
        self.image.broker(NodeId(id)).unwrap().epoch
    }

    #[track_caller]
    fn then(&mut self, command: impl Listed) -> &mut Self {
        self.run(command).unwrap();
        self
    }

    fn fence(&mut self, id: i32) -> &mut Self {
        self.then(FenceBroker { id: NodeId(id), epoch: self.epoch(id) })
    }

    fn unfence(&mut self, id: i32) -> &mut Self {
        self.then(UnfenceBroker { id: NodeId(id), epoch: self.epoch(id) })
    }

    fn shut_down(&mut self, id: i32) -> &mut Self {
        self.then(ShutDownBroker { id: NodeId(id), epoch: self.epoch(id) })
    }

    fn next_run(&self, id: i32) -> RegisterBroker {
        RegisterBroker { directory: self.image.broker(NodeId(id)).unwrap().directory, ..register(id) }
    }

    fn restart(&mut self, id: i32) -> &mut Self {
        self.then(RegisterBroker { previous_epoch: Some(self.epoch(id)), ..self.next_run(id) })
    }

    fn restart_uncleanly(&mut self, id: i32) -> &mut Self {
        self.then(self.next_run(id))
    }

    fn restart_wiped(&mut self, id: i32) -> &mut Self {
        self.then(RegisterBroker { directory: Uuid(rand::random()), ..register(id) })
    }

    /// What the leader would ask for now.
    fn isr_request(&self, isr: &[i32]) -> ChangeIsr {
        let Partition { leader, leader_epoch, partition_epoch, .. } = *self.partition();
        let leader = leader.unwrap();
        ChangeIsr {
            leader,
            broker_epoch: self.epoch(leader.0),
            follower_epochs: self.image.brokers().map(|broker| (broker.id, broker.epoch)).collect(),
            topics: of_topic(IsrChange { partition: FIRST, leader_epoch, partition_epoch, isr: ids(isr) }),
        }
    }

    #[track_caller]
    fn set_isr(&mut self, isr: &[i32]) -> &mut Self {
        assert_eq!(self.run(self.isr_request(isr)), Ok(vec![Ok(())]));
        self
    }

    fn leave(&mut self, id: i32) -> &mut Self {
        self.then(LeaveIsr { broker: NodeId(id), broker_epoch: self.epoch(id), topics: of_topic(FIRST) })
    }

    fn log_end(&self, id: i32, last_epoch: i32, end_offset: i64) -> ReportLogEnds {
        let (last_epoch, end_offset) = (LeaderEpoch(last_epoch), Offset(end_offset));
        let end = LogEnd { partition: FIRST, leader_epoch: self.partition().leader_epoch, last_epoch, end_offset };
        ReportLogEnds { broker: NodeId(id), broker_epoch: self.epoch(id), topics: of_topic(end) }
    }

    fn report(&mut self, id: i32, last_epoch: i32, end_offset: i64) -> &mut Self {
        self.then(self.log_end(id, last_epoch, end_offset))
    }

    fn configure(&mut self, resource: ConfigResource, wanted: &[(&str, &str)]) -> &mut Self {
        let seen = self.image.configs(&resource).unwrap().clone();
        self.then(ReplaceConfigs { resource, seen, wanted: configs(wanted) })
    }

    fn configure_topic(&mut self, key: &str, value: &str) -> &mut Self {
        self.configure(ConfigResource::Topic(id_of("t")), &[(key, value)])
    }

    fn elect(&mut self, election: Election) -> Result<(), ErrorCode> {
        self.run(ElectLeaders { election, topics: Some(of_topic(FIRST)) }).unwrap()[0].1[0].1
    }

    fn try_reassign(&mut self, target: Option<&[i32]>, allow_replication_factor_change: bool) -> Result<(), ApiError> {
        let topics = of_topic(Reassignment { partition: FIRST, target: target.map(ids) });
        self.run(ReassignPartitions { allow_replication_factor_change, topics }).unwrap().remove(0)
    }
}
