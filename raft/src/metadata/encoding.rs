//! The layout of an image in a snapshot. Equal images have equal bytes.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use klamm_protocol::{LeaderEpoch, NodeId};

use super::{Broker, BrokerEpoch, ConfigResource, Endpoint, Image, Partition, Partitions, Replicas, Topic};
use crate::stored::{get_each, map, put_each, stored_struct};

stored_struct!(Broker { id, epoch, rack, endpoints });
stored_struct!(Endpoint { listener, host, port });

impl Wire for Image {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&self.cluster_id);
        writer.put(&self.formation_id);
        writer.put(&self.position);
        writer.put(&self.last_broker_epoch);
        writer.put(&self.next_producer_id);
        map::put(writer, &self.brokers);
        map::put(writer, &self.cluster_configs);
        put_each(writer, self.broker_configs.iter(), |writer, (id, configs)| {
            writer.put(id);
            map::put(writer, configs);
        });
        put_each(writer, self.topics(), |writer, topic| topic.encode(writer));
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let mut image = Self::new(reader.get()?, reader.get()?);
        image.position = reader.get()?;
        image.last_broker_epoch = reader.get()?;
        image.next_producer_id = reader.get()?;
        image.brokers = Arc::new(map::get(reader)?);
        image.cluster_configs = Arc::new(map::get(reader)?);
        image.broker_configs = Arc::new(get_each(reader, |reader| Ok((reader.get()?, map::get(reader)?)))?);
        get_each(reader, |reader| reader.get().map(|topic| image.put_topic(topic))).map(|()| image)
    }
}

impl Wire for Topic {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&self.id);
        writer.put_str(&self.name);
        map::put(writer, &self.configs);
        writer.put(&self.partitions);
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let (id, name) = (reader.get()?, reader.get::<String>()?.into());
        Ok(Self { id, name, configs: map::get(reader)?, partitions: reader.get()? })
    }
}

/// Four varints a partition. The last numbers its replicas, which are spelled out where that number first appears.
impl Wire for Partitions {
    fn encode(&self, writer: &mut Writer) {
        let mut numbers: BTreeMap<&Replicas, u64> = BTreeMap::new();
        put_each(writer, self.iter(), |writer, (_, partition)| {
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

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let mut numbered: Vec<Arc<Replicas>> = Vec::new();
        get_each(reader, |reader| {
            let mut field = || reader.unsigned_varint().map(|field| field as i32);
            let (leader, leader_epoch, partition_epoch) = (NodeId(field()?).known(), LeaderEpoch(field()?), field()?);
            let number = reader.unsigned_varint()? as usize;
            if number == numbered.len() {
                numbered.push(Arc::new(reader.get()?));
            }
            let replicas =
                numbered.get(number).ok_or(DecodeError::Invalid("a partition has unknown replicas"))?.clone();
            Ok(Partition { leader, leader_epoch, partition_epoch, replicas })
        })
    }
}

impl Wire for Replicas {
    fn encode(&self, writer: &mut Writer) {
        put_each(writer, self.nodes.iter().zip(&self.generations), |writer, (node, generation)| {
            writer.put(node);
            writer.put(generation);
        });
        put_each(writer, self.isr.iter(), Writer::put);
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let (nodes, generations) = get_each(reader, |reader| Ok((reader.get::<NodeId>()?, reader.get::<u32>()?)))?;
        Ok(Self { nodes, generations, isr: get_each(reader, |reader| reader.get())? })
    }
}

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
        }
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        match reader.get::<u8>()? {
            0 => Ok(Self::Cluster),
            1 => reader.get().map(Self::Broker),
            2 => reader.get().map(Self::Topic),
            _ => Err(DecodeError::Invalid("settings belong to an unknown kind of resource")),
        }
    }
}
