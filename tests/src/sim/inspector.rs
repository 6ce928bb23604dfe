//! Looks into all nodes at once, many times a second, and holds what it finds against everything that it saw before.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use klamm::simulation::{Probe, ReplicaState};
use klamm_protocol::records::{Batch, Batches};
use klamm_protocol::{LeaderEpoch, NodeId, Offset, PartitionIndex};
use klamm_raft::metadata::{Image, Partition};
use klamm_storage::{Log, LogId, Read, Wait};
use tracing::debug;

use super::cluster::Cluster;
use super::compacted::{Compacted, is_compacted, table};
use super::machine::Machine;

/// One run of one node.
type Run = (NodeId, u32);

#[derive(Default)]
pub(super) struct Inspector {
    /// By position.
    images: BTreeMap<u64, Arc<Image>>,
    positions: BTreeMap<NodeId, u64>,
    histories: BTreeMap<(Arc<str>, PartitionIndex), History>,
}

/// All that has been seen of one partition.
#[derive(Default)]
struct History {
    leaders: BTreeMap<LeaderEpoch, Run>,
    /// The highest high watermark of any replica while it was in each epoch.
    high_watermarks: BTreeMap<LeaderEpoch, Offset>,
    /// The batches that were below some replica's high watermark, by their last offset.
    committed: BTreeMap<Offset, (NodeId, Batch)>,
    /// Takes the place of `committed` where replicas are compacted, each in its own time.
    compacted: Option<Compacted>,
    /// How far each log has been compared with them.
    compared: BTreeMap<(Run, LogId), Offset>,
}

impl Inspector {
    pub(super) fn inspect(&mut self, cluster: &Cluster) -> Result<()> {
        for machine in &cluster.machines {
            let Some(probe) = machine.probe().filter(|_| !machine.disk().is_halted()) else { continue };
            let image = probe.quorum.image();
            self.check_image(machine.id, &image)?;
            for (topic, index, _) in partitions(&image) {
                let Some(replica) = probe.replica(topic, index) else { continue };
                let history = self.histories.entry((topic.clone(), index)).or_insert_with(|| History {
                    compacted: is_compacted(topic).then(Compacted::default),
                    ..History::default()
                });
                let checked = history.check((machine.id, machine.run()), &replica);
                checked.with_context(|| format!("{topic}-{index} on node {}", machine.id))?;
            }
        }
        Ok(())
    }

    /// Reads every log once more from its start.
    pub(super) fn inspect_afresh(&mut self, cluster: &Cluster) -> Result<()> {
        self.histories.values_mut().for_each(|history| history.compared.clear());
        self.inspect(cluster)
    }

    fn check_image(&mut self, node: NodeId, image: &Arc<Image>) -> Result<()> {
        let position = image.position();
        if self.positions.insert(node, position) == Some(position) {
            return Ok(());
        }
        if !self.images.contains_key(&position) {
            trace_changes(self.images.range(..position).next_back().map(|(_, earlier)| &**earlier), image);
        }
        let first = self.images.entry(position).or_insert_with(|| image.clone());
        ensure!(first == image, "node {node} has other metadata at position {position}: {image:?}, not {first:?}");
        Ok(())
    }

    /// How many leader epochs it saw, and how many committed batches.
    pub(super) fn totals(&self) -> (usize, usize) {
        let sum = |count: fn(&History) -> usize| self.histories.values().map(count).sum();
        (sum(|history| history.leaders.len()), sum(|history| history.committed.len()))
    }
}

impl History {
    fn check(&mut self, run: Run, replica: &ReplicaState) -> Result<()> {
        let (epoch, offsets) = (replica.leader_epoch, replica.log.as_ref().map(Log::offsets).unwrap_or_default());
        let high_watermark = self.high_watermarks.entry(epoch).or_default();
        *high_watermark = offsets.high_watermark.max(*high_watermark);
        if replica.leads {
            let first = *self.leaders.entry(epoch).or_insert(run);
            ensure!(first == run, "epoch {epoch} has two leaders (node, run): {first:?} and {run:?}");
            let committed = self.high_watermarks.range(..=epoch).map(|(_, &offset)| offset).max().unwrap_or_default();
            let end = offsets.end;
            ensure!(end >= committed, "the leader of epoch {epoch} lacks the committed offsets {end} to {committed}");
        }
        replica.log.as_ref().map_or(Ok(()), |log| self.compare(run, log))
    }

    fn compare(&mut self, run: Run, log: &Log) -> Result<()> {
        let (offsets, compared) = (log.offsets(), self.compared.entry((run, log.id())).or_default());
        *compared = offsets.start.max(*compared).min(offsets.high_watermark);
        let (first, mut seen) = (*compared, Vec::new());
        while *compared < offsets.high_watermark {
            let read =
                Read { offset: *compared, limit: offsets.high_watermark, max_bytes: 1 << 20, at_least_one: true };
            let Ok(excerpt) = log.read(read, Wait::Allowed) else {
                // The node may be stopping. A log that stays unreadable keeps the cluster from becoming whole.
                return Ok(());
            };
            ensure!(!excerpt.batches.is_empty(), "no batch holds the committed offset {compared}");
            for batch in Batches(excerpt.batches.into_bytes()?) {
                let batch = batch?;
                let header = batch.header;
                if self.compacted.is_some() {
                    *compared = header.end_offset();
                    seen.push(batch);
                    continue;
                }
                ensure!(header.base_offset <= *compared, "the log has a gap at offset {compared}");
                let last = header.base_offset + i64::from(header.last_offset_delta);
                if let Some((_, (node, known))) = self.committed.range(header.base_offset..).next()
                    && known.header.base_offset <= last
                {
                    let other = known.header;
                    ensure!(*known == batch, "below the high watermark it has {header:?}; node {node} had {other:?}");
                }
                self.committed.entry(last).or_insert((run.0, batch));
                *compared = last + 1;
            }
        }
        self.compacted.as_mut().map_or(Ok(()), |compacted| compacted.compare(first, &seen))
    }
}

/// Fails unless all nodes run and have the same metadata, every ISR is whole, and every replica has caught up,
/// holds no open transaction, and has the same keys as the others.
pub(super) fn check_whole(cluster: &Cluster) -> Result<()> {
    let ready = |machine: &Machine| machine.probe().with_context(|| format!("node {} is not ready", machine.id));
    let probes = cluster.machines.iter().map(|machine| Ok((machine.id, ready(machine)?)));
    let probes = probes.collect::<Result<BTreeMap<NodeId, Probe>>>()?;
    let image = ready(&cluster.machines[0])?.quorum.image();
    for machine in &cluster.machines {
        let (id, quorum) = (machine.id, &probes[&machine.id].quorum);
        ensure!(quorum.image() == image, "node {id} differs in its metadata: {:?}", quorum.status());
        let is_voter = quorum.status().role != klamm_raft::quorum::Role::Observer;
        ensure!(is_voter == machine.is_controller, "node {id} is not in its place in the quorum");
        ensure!(image.broker(id).is_some_and(|it| it.is_active()) == machine.is_broker, "broker {id} is not active");
    }
    for (topic, index, partition) in partitions(&image) {
        let replicas = &partition.replicas;
        ensure!(replicas.isr() == replicas.nodes() && !replicas.is_reassigning(), "{topic}-{index} is {partition:?}");
        let (mut ends, mut tables) = (Vec::new(), Vec::new());
        for node in replicas.nodes() {
            let log = probes[node].replica(topic, index).context("a node lacks its replica")?.log;
            log.iter().try_for_each(Log::check)?;
            let offsets = log.as_ref().map(Log::offsets).unwrap_or_default();
            ends.extend([offsets.last_stable, offsets.high_watermark, offsets.end]);
            tables.extend(log.as_ref().filter(|_| is_compacted(topic)).map(table).transpose()?);
        }
        ensure!(
            ends.iter().all(|&end| end == ends[0]),
            "{topic}-{index} has the stable offsets, high watermarks and ends {ends:?}"
        );
        ensure!(tables.iter().all(|it| *it == tables[0]), "{topic}-{index} has lost or revived a key: {tables:?}");
    }
    Ok(())
}

fn partitions(image: &Image) -> impl Iterator<Item = (&Arc<str>, PartitionIndex, &Partition)> {
    image.topics().flat_map(|topic| topic.partitions.iter().map(|(index, partition)| (&topic.name, index, partition)))
}

fn trace_changes(earlier: Option<&Image>, image: &Image) {
    let position = image.position();
    for broker in image.brokers().filter(|&broker| earlier.and_then(|it| it.broker(broker.id)) != Some(broker)) {
        debug!("at {position}: broker {} is {:?} in {:?}", broker.id, broker.state, broker.epoch);
    }
    for (topic, index, partition) in partitions(image) {
        if earlier.and_then(|earlier| earlier.topic(topic)?.partitions.get(index)) != Some(partition) {
            debug!("at {position}: {topic}-{index} is {partition:?}");
        }
    }
}
