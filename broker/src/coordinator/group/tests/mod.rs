//! Transcripts of a shard at work. Each line is something that happens, then `=>` and all the replies that follow.
//!
//! Clients are letters, each with a connection of its own. They remember their member id and generation, as real ones
//! do, and `key=value` overrides what they would send. A member id shows as the letter that it was given to.

mod consumer;
mod gone;
mod limits;
mod offsets;
mod rebalances;
mod requests;
mod static_members;
mod transactions;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::consumer_group_heartbeat::TopicPartitions;
use klamm_protocol::records::{Batch, BatchBuilder, BatchHeader, Compression, Record};
use klamm_raft::metadata::Image;
use tokio::sync::oneshot::{self, error::TryRecvError};
use tokio::time::Instant;

use super::consumer::Assignor;
use super::rules::{ConsumerRules, Rules};
use super::shard::Shard;
use crate::coordinator::driver::replay_batch;
use crate::coordinator::fakes::{Counting, START, empty_image, topic};
use crate::coordinator::machine::{Machine, Output, Step, Waiter};
use crate::coordinator::memory::Memory;

const MAX_WRITE_BYTES: usize = 16 << 20;

fn friendly() -> Rules {
    Rules {
        session_timeout_ms: 6_000..=1_800_000,
        initial_rebalance_delay: Duration::ZERO,
        max_size: usize::MAX,
        consumer: ConsumerRules {
            heartbeat_interval_ms: 250,
            session_timeout: Duration::from_secs(45),
            max_size: usize::MAX,
            assignors: vec![Assignor::Uniform, Assignor::Range],
        },
        memory: Memory::new(usize::MAX, "the bound"),
        removes_gone_members: true,
        max_metadata_len: 4096,
        offsets_retention_ms: 3_600_000,
        offsets_retention_check_interval: Duration::from_secs(600),
    }
}

/// Makes `a` and `b` a stable group of generation 2, led by `a`.
const PAIR: &str = "
    a join => a: generation 1 by range, leads a
    b join
    a join => b: generation 2 by range, follows a | a: generation 2 by range, leads a b
    b sync
    a sync a=0 b=1 => b: has 1 | a: has 0
";

/// Plays the parts in turn, against a cluster with the topics `t` and `u`, of two partitions each.
#[track_caller]
fn check(rules: Rules, parts: &[&str]) {
    let mut world = World::new(rules);
    for line in parts.iter().flat_map(|part| part.lines()).map(str::trim).filter(|line| !line.is_empty()) {
        let (event, expected) = line.split_once(" => ").unwrap_or((line, ""));
        world.play(&Event::parse(event));
        assert_eq!(world.replies().join(" | "), expected, "after `{event}`");
    }
}

/// A batch of the same kind and producer, with only this record.
fn alone(header: &BatchHeader, record: &Record) -> Batch {
    let mut builder = BatchBuilder::new();
    builder.push_with_headers(record.timestamp, record.key.as_deref(), record.value.as_deref(), &record.headers);
    let (mut header, body) = (*header, builder.build(Compression::None).body);
    (header.record_count, header.last_offset_delta) = (1, 0);
    header.seal(&body);
    Batch { header, body }
}

struct Event<'a> {
    words: Vec<&'a str>,
    options: BTreeMap<&'a str, &'a str>,
}

impl<'a> Event<'a> {
    fn parse(text: &'a str) -> Self {
        let words = text.split_whitespace().filter(|word| !word.contains('=')).collect();
        Self { words, options: text.split_whitespace().filter_map(|word| word.split_once('=')).collect() }
    }

    fn text(&self, key: &str, default: &str) -> String {
        self.options.get(key).copied().unwrap_or(default).to_owned()
    }

    fn option(&self, key: &str) -> Option<String> {
        self.options.get(key).map(|&text| text.to_owned())
    }

    fn number(&self, key: &str, default: i32) -> i32 {
        self.options.get(key).map_or(default, |text| text.parse().unwrap())
    }
}

#[derive(Clone, Default)]
struct Client {
    member_id: String,
    generation: i32,
    instance_id: Option<String>,
    /// The last assignment that it was given under the consumer protocol.
    told: Vec<TopicPartitions>,
}

#[derive(Default)]
struct Clients {
    by_name: BTreeMap<String, Client>,
    names_by_member_id: BTreeMap<String, String>,
}

/// Gives the reply in words, once it has come.
type Awaited = Box<dyn FnMut(&mut Clients) -> Option<String>>;

struct World {
    shard: Shard,
    image: Image,
    /// Each record with the header of its batch.
    log: Vec<(BatchHeader, Record)>,
    writable: Result<(), ErrorCode>,
    random: Counting,
    start: Instant,
    now: Instant,
    clients: Clients,
    awaited: Vec<Awaited>,
}

impl World {
    fn new(rules: Rules) -> Self {
        let mut image = empty_image();
        image.put_topic(topic("t", 1, 2));
        image.put_topic(topic("u", 2, 2));
        let (shard, now) = (Shard::new(Arc::new(rules)), Instant::now());
        let (log, random, clients, awaited) = Default::default();
        Self { shard, image, log, writable: Ok(()), random, start: now, now, clients, awaited }
    }

    fn play(&mut self, event: &Event<'_>) {
        match event.words[..] {
            ["wait", time] => self.wait(time),
            ["replicas", "fail"] => self.writable = Err(ErrorCode::COORDINATOR_NOT_AVAILABLE),
            ["replicas", "return"] => self.writable = Ok(()),
            ["restart"] => self.restart(event),
            ["compact"] => self.compact(),
            ["lose", count, "records"] => self.log.truncate(self.log.len() - count.parse::<usize>().unwrap()),
            ["create", name] => {
                self.image.put_topic(topic(name, event.number("id", 9) as u8, event.number("partitions", 2) as usize));
                self.shard.on_topics(&[name].into(), &self.image);
            }
            ["remove", name] | ["remove", name, "unseen"] => {
                self.image.remove_topic(self.image.topic(name).unwrap().id);
                if event.words.len() == 2 {
                    self.shard.on_topics(&[name].into(), &self.image);
                    self.step(|shard, step| shard.drop_offsets_of_lost_topics(|topic| topic == name, step));
                }
            }
            _ => self.request(event),
        }
    }

    fn wait(&mut self, time: &str) {
        let (number, unit) = time.split_at(time.find(char::is_alphabetic).unwrap());
        let unit_ms = [("ms", 1), ("s", 1000), ("min", 60_000)].iter().find(|(name, _)| *name == unit).unwrap().1;
        let until = self.now + Duration::from_millis(number.parse::<u64>().unwrap() * unit_ms);
        while let Some(at) = self.shard.next_deadline().filter(|&at| at <= until) {
            self.now = at;
            self.step(Shard::expire);
        }
        self.now = until;
    }

    /// Keeps the last record of each key.
    fn compact(&mut self) {
        let last: BTreeMap<_, _> = self.log.drain(..).zip(0..).map(|(it, at)| (it.1.key.clone(), (at, it))).collect();
        let in_order: BTreeMap<usize, _> = last.into_values().collect();
        self.log.extend(in_order.into_values());
    }

    fn restart(&mut self, event: &Event<'_>) {
        let max_size = event.number("max_size", i32::MAX) as usize;
        self.shard = Shard::new(Arc::new(Rules { max_size, ..Rules::clone(&self.shard.rules) }));
        for (header, record) in &self.log {
            replay_batch(&mut self.shard, &alone(header, record)).unwrap();
        }
        self.step(Shard::loaded);
    }

    fn step<T>(&mut self, turn: impl FnOnce(&mut Shard, &mut Step<'_>) -> T) -> T {
        let mut step = Step {
            now: self.now,
            wall: START + (self.now - self.start).as_millis() as i64,
            image: &self.image,
            random: &self.random,
            max_write_bytes: MAX_WRITE_BYTES,
            writable: self.writable,
            output: Output::default(),
        };
        let outcome = turn(&mut self.shard, &mut step);
        let (batches, replies) = step.output.finish();
        assert!(self.writable.is_ok() || batches.is_empty(), "a write that must fail would cost a reload");
        for batch in batches {
            self.log.extend(batch.records().unwrap().into_iter().map(|record| (batch.header, record)));
        }
        replies.into_iter().for_each(|reply| reply(Ok(())));
        outcome
    }

    fn say(&mut self, reply: String) {
        self.awaited.push(Box::new(move |_| Some(reply.clone())));
    }

    fn waiter<T: 'static>(&mut self, name: &str, show: fn(T, &str, &mut Clients) -> String) -> Waiter<T> {
        let (waiter, mut answer) = oneshot::channel();
        let name = name.to_owned();
        self.awaited.push(Box::new(move |clients| {
            let reply = match answer.try_recv() {
                Err(TryRecvError::Empty) => return None,
                answer => answer.unwrap_or(Err(ErrorCode::NOT_COORDINATOR)),
            };
            Some(format!("{name}: {}", reply.map_or_else(|code| code.to_string(), |reply| show(reply, &name, clients))))
        }));
        waiter
    }

    /// In the order of their requests.
    fn replies(&mut self) -> Vec<String> {
        let mut replies = Vec::new();
        self.awaited.retain_mut(|awaited| awaited(&mut self.clients).map(|reply| replies.push(reply)).is_none());
        replies
    }
}
