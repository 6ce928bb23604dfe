//! What this crate's tests have in common.

use futures_util::future::BoxFuture;
use klamm_protocol::{ClusterId, NodeId, TopicId, Uuid};
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngCore, SeedableRng};

use crate::controller::{Command, CreateTopic, Layout, RegisterBroker};
use crate::env::{Lane, Random, Threads};
use crate::metadata::{Configs, Endpoint, Image};

pub(crate) struct Seeded(Mutex<StdRng>);

impl Seeded {
    pub(crate) fn new(seed: u64) -> Self {
        Self(Mutex::new(StdRng::seed_from_u64(seed)))
    }
}

impl Random for Seeded {
    fn fill(&self, bytes: &mut [u8]) {
        self.0.lock().fill_bytes(bytes);
    }
}

/// Runs everything on the test's own runtime.
pub(crate) struct Inline;

impl Threads for Inline {
    fn spawn(&self, _: Lane, task: BoxFuture<'static, ()>) {
        tokio::spawn(task);
    }

    fn offload(&self, work: Box<dyn FnOnce() + Send>) {
        work();
    }
}

/// An id that follows from a short name.
pub(crate) fn id_of(name: &str) -> TopicId {
    let mut id = [0; 16];
    id.iter_mut().rev().zip(name.bytes().rev()).for_each(|(slot, byte)| *slot = byte);
    TopicId(Uuid(id))
}

/// A new run of a broker after an unclean stop, on the directory that it always had.
pub(crate) fn register(id: i32) -> RegisterBroker {
    RegisterBroker {
        id: NodeId(id),
        incarnation: Uuid(rand::random()),
        directory: Uuid([id as u8; 16]),
        previous_epoch: None,
        rack: Some("east".into()),
        endpoints: vec![Endpoint { listener: "PLAINTEXT".into(), host: format!("broker-{id}"), port: 9092 }],
    }
}

pub(crate) fn create(name: &str, partitions: i32, replication_factor: i16) -> CreateTopic {
    let layout = Layout::Spread { partitions, replication_factor };
    CreateTopic {
        id: id_of(name),
        name: name.into(),
        layout,
        configs: Configs::new(),
        max_cluster_partitions: 2_000_000,
    }
}

pub(crate) fn configs(pairs: &[(&str, &str)]) -> Configs {
    pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect()
}

/// A cluster of the brokers from 1 to `brokers`.
pub(crate) fn cluster(brokers: i32) -> Image {
    let mut image = Image::new(ClusterId("test".into()), Uuid([7; 16]));
    for id in 1..=brokers {
        RegisterBroker { incarnation: Uuid([1; 16]), ..register(id) }.apply(&mut image).unwrap();
    }
    image
}
