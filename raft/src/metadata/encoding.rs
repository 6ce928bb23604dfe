//! The layout of an image in a snapshot. Equal images have equal bytes.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use klamm_protocol::{ClusterId, LeaderEpoch, NodeId, Uuid};

use super::{
    Broker, BrokerEpoch, BrokerState, ConfigResource, Endpoint, Image, Partition, Policy, ReplicaPool, Replicas,
    ReportedEnd, Topic,
};
use crate::stored::{get_each, map, put_each, require, stored_as_wire, stored_struct};

stored_struct!(Broker { id, epoch, incarnation, directory, state, rack, endpoints });
stored_struct!(Policy { min_insync_replicas, unclean_leader_election });
stored_struct!(ReportedEnd { node, last_epoch, end_offset });
stored_struct!(Endpoint { listener, host, port });

/// What most clusters lack comes first, in sections that are left out when empty. Each opens with this byte, with
/// which no cluster id does, and a tag.
const SECTION_MARK: u8 = 0;
const ACLS: u8 = 1;
const SCRAM_CREDENTIALS: u8 = 2;
const QUOTAS: u8 = 3;

impl Wire for Image {
    fn encode(&self, writer: &mut Writer) {
        if !self.acls.is_empty() {
            put_section(writer, ACLS, &self.acls);
        }
        if !self.scram_credentials.is_empty() {
            put_section(writer, SCRAM_CREDENTIALS, &self.scram_credentials);
        }
        if !self.quotas.is_empty() {
            put_section(writer, QUOTAS, &self.quotas);
        }
        writer.put(&self.cluster_id);
        writer.put(&self.formation_id);
        writer.put(&self.position);
        writer.put(&self.last_broker_epoch);
        writer.put(&self.next_producer_id);
        writer.put(&self.defaults);
        map::put(writer, &self.brokers);
        map::put(writer, &self.cluster_configs);
        put_owned_configs(writer, self);
        let mut numbers = BTreeMap::new();
        put_each(writer, self.topics(), |writer, topic| put_topic(writer, topic, &mut numbers));
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let mut image = Self::new(ClusterId(String::new()), Uuid([0; 16]));
        while reader.rest().first() == Some(&SECTION_MARK) {
            match reader.array()? {
                [_, ACLS] => image.acls = reader.get()?,
                [_, SCRAM_CREDENTIALS] => image.scram_credentials = reader.get()?,
                [_, QUOTAS] => image.quotas = reader.get()?,
                _ => return Err(DecodeError::Invalid("it holds metadata that only a newer klamm knows")),
            }
        }
        (image.cluster_id, image.formation_id) = (reader.get()?, reader.get()?);
        image.position = reader.get()?;
        image.last_broker_epoch = reader.get()?;
        image.next_producer_id = reader.get()?;
        image.defaults = reader.get()?;
        image.brokers = Arc::new(map::get(reader)?);
        image.cluster_configs = Arc::new(map::get(reader)?);
        get_owned_configs(reader, &mut image)?;
        let mut numbered = Vec::new();
        get_each::<_, ()>(reader, |reader| {
            let topic = get_topic(reader, &mut numbered, &mut image.pool)?;
            let is_new = image.topic(&topic.name).is_none() && image.topic_by_id(topic.id).is_none();
            require(is_new && !topic.partitions.is_empty(), "a topic is there twice, or has no partition")?;
            image.put_topic(topic);
            Ok(())
        })?;
        let can_rise = [image.last_broker_epoch.0, image.next_producer_id.0].iter().all(|it| (0..1 << 62).contains(it));
        require(can_rise, "a broker epoch or a producer id is out of range")?;
        require(image.brokers.iter().all(|(id, broker)| *id == broker.id), "a broker has two ids")?;
        Ok(image)
    }
}

fn put_section(writer: &mut Writer, tag: u8, content: &impl Wire) {
    writer.put_slice(&[SECTION_MARK, tag]);
    writer.put(content);
}

/// One list: a broker's settings behind its id, and a subscription's behind no id and its name.
fn put_owned_configs(writer: &mut Writer, image: &Image) {
    let of_brokers = image.broker_configs.iter().map(|(id, configs)| (*id, None, configs));
    let of_subscriptions = image.client_metrics.iter().map(|(name, configs)| (NodeId::NONE, Some(name), configs));
    put_each(writer, Vec::from_iter(of_brokers.chain(of_subscriptions)).into_iter(), |writer, (id, name, configs)| {
        writer.put(&id);
        name.into_iter().for_each(|name| writer.put(name));
        map::put(writer, configs);
    });
}

fn get_owned_configs(reader: &mut Reader<'_>, image: &mut Image) -> Result<(), DecodeError> {
    get_each(reader, |reader| {
        match reader.get::<NodeId>()?.known() {
            Some(id) => Arc::make_mut(&mut image.broker_configs).insert(id, map::get(reader)?),
            None => Arc::make_mut(&mut image.client_metrics).insert(reader.get()?, map::get(reader)?),
        };
        Ok(())
    })
}

/// Four varints a partition. The last numbers its replicas, which are spelled out where that number first appears.
fn put_topic<'a>(writer: &mut Writer, topic: &'a Topic, numbers: &mut BTreeMap<&'a Replicas, u64>) {
    writer.put(&topic.id);
    writer.put_str(&topic.name);
    map::put(writer, &topic.configs);
    put_each(writer, topic.partitions.iter(), |writer, (_, partition)| {
        let leader = partition.leader.unwrap_or(NodeId::NONE);
        for field in [leader.0, partition.leader_epoch.0, partition.partition_epoch] {
            writer.put_unsigned_varint(field.cast_unsigned().into());
        }
        let next = numbers.len() as u64;
        let number = *numbers.entry(&partition.replicas).or_insert(next);
        writer.put_unsigned_varint(number);
        if number == next {
            partition.replicas.encode(writer);
        }
    });
}

fn get_topic(
    reader: &mut Reader<'_>,
    numbered: &mut Vec<Arc<Replicas>>,
    pool: &mut ReplicaPool,
) -> Result<Topic, DecodeError> {
    let (id, name, configs) = (reader.get()?, reader.get::<String>()?.into(), map::get(reader)?);
    let partitions = get_each(reader, |reader| {
        let mut field = || reader.unsigned_varint().map(|field| field as i32);
        let (leader, leader_epoch, partition_epoch) = (NodeId(field()?).known(), LeaderEpoch(field()?), field()?);
        let number = reader.unsigned_varint()? as usize;
        if number == numbered.len() {
            numbered.push(pool.share(reader.get()?));
        }
        let replicas = numbered.get(number).ok_or(DecodeError::Invalid("a partition has unknown replicas"))?.clone();
        Ok(Partition { leader, leader_epoch, partition_epoch, replicas })
    })?;
    Ok(Topic { id, name, configs: Arc::new(configs), partitions })
}

impl Wire for Replicas {
    fn encode(&self, writer: &mut Writer) {
        put_each(writer, self.nodes.iter().zip(&self.generations), |writer, (node, generation)| {
            writer.put(node);
            writer.put(generation);
        });
        for subset in self.subsets() {
            put_each(writer, subset.iter(), Writer::put);
        }
        writer.put(&self.log_ends);
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let (nodes, generations) = get_each(reader, |reader| Ok((reader.get::<NodeId>()?, reader.get::<u32>()?)))?;
        let mut replicas = Self { nodes, generations, ..Self::default() };
        for subset in replicas.subsets_mut() {
            *subset = get_each(reader, |reader| reader.get())?;
        }
        let Self { nodes, adding, removing, .. } = &replicas;
        let is_set =
            |list: &[NodeId]| (0..list.len()).all(|at| nodes.contains(&list[at]) && !list[..at].contains(&list[at]));
        let are_sets = is_set(nodes) && replicas.subsets().iter().all(|subset| is_set(subset));
        require(are_sets && adding.len().max(removing.len()) < nodes.len(), "a partition has impossible replicas")?;
        Ok(Self { log_ends: reader.get()?, ..replicas })
    }
}

impl Wire for BrokerState {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&self.is_fenced());
        writer.put(&self.is_shutting_down());
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(match (reader.get()?, reader.get()?) {
            (false, false) => Self::Active,
            (true, false) => Self::Fenced,
            (false, true) => Self::ShuttingDown,
            (true, true) => Self::Stopped,
        })
    }
}

stored_as_wire!(BrokerEpoch);

impl Wire for BrokerEpoch {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&self.0);
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        reader.get().map(Self)
    }
}

impl Wire for ConfigResource {
    fn encode(&self, writer: &mut Writer) {
        match self {
            Self::Cluster => writer.put(&0u8),
            Self::Broker(id) => {
                writer.put(&1u8);
                writer.put(id);
            }
            Self::Topic(id) => {
                writer.put(&2u8);
                writer.put(id);
            }
            Self::ClientMetrics(name) => {
                writer.put(&3u8);
                writer.put(name);
            }
        }
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        match reader.get::<u8>()? {
            0 => Ok(Self::Cluster),
            1 => reader.get().map(Self::Broker),
            2 => reader.get().map(Self::Topic),
            3 => reader.get().map(Self::ClientMetrics),
            _ => Err(DecodeError::Invalid("settings belong to an unknown kind of resource")),
        }
    }
}
