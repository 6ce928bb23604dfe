//! What samples are about, and the labels that say so.

use std::sync::Arc;

use klamm_protocol::{NodeId, Uuid};

use super::text::{Labels, Subject};
use crate::cluster::{BrokerFigures, NodeFigures, PartitionFigures, Sums, TopicFigures};
use crate::stats::telemetry::{InstanceFigures, Point, Reported};
use crate::stats::{ApiFigures, Commit, GroupFigures, ProducerFigures, Seen};

/// Figures of one node.
#[derive(Clone)]
pub(super) struct On<T> {
    pub node: NodeId,
    pub it: T,
}

/// With its averages, unless it has been quiet.
pub(super) type Producer = On<(ProducerFigures, Option<Seen>)>;
/// With its lag.
pub(super) type Group = On<(GroupFigures, Option<i64>)>;

#[derive(Clone, Default)]
pub(super) struct Omitted {
    pub partitions: usize,
    pub topics: usize,
    pub groups: usize,
    pub offsets: usize,
}

#[derive(Clone)]
pub(super) struct Committed {
    pub node: NodeId,
    pub group: Arc<str>,
    pub topic: Arc<str>,
    pub commit: Commit,
}

/// A client that pushes telemetry.
pub(super) struct Instance {
    node: NodeId,
    id: Uuid,
    client_id: String,
    pub reported: Reported,
    others: Arc<[Point]>,
}

/// One of an instance's other points.
pub(super) struct ClientMetric(Arc<Instance>, usize);

impl Instance {
    pub(super) fn new(
        node: NodeId,
        id: Uuid,
        InstanceFigures { client_id, history, others, .. }: InstanceFigures,
    ) -> Self {
        Self { node, id, client_id, reported: history.back().map(|(_, last)| *last).unwrap_or_default(), others }
    }

    pub(super) fn points(self: Arc<Self>) -> impl Iterator<Item = ClientMetric> {
        (0..self.others.len()).map(move |index| ClientMetric(self.clone(), index))
    }
}

impl ClientMetric {
    pub(super) fn point(&self) -> &Point {
        &self.0.others[self.1]
    }
}

macro_rules! labels {
    ($($subject:ty => |$it:ident, $labels:ident| $body:expr;)*) => {$(
        impl Subject for $subject {
            fn label(&self, $labels: &mut Labels<'_>) {
                let $it = self;
                $body;
            }
        }
    )*};
}

impl Subject for Omitted {
    fn label(&self, _: &mut Labels<'_>) {}
}

labels! {
    NodeFigures => |it, labels| labels.node(it.node);
    On<BrokerFigures> => |on, labels| labels.node(on.node);
    On<Sums> => |on, labels| labels.node(on.node);
    On<ApiFigures> => |on, labels| labels.node(on.node).text("api", on.it.name);
    TopicFigures => |it, labels| labels.node(it.node).text("topic", &it.topic);
    PartitionFigures => |it, labels| labels.node(it.node).text("topic", &it.topic).plain("partition", it.partition);
    Group => |on, labels| labels.node(on.node).text("group", &on.it.0.id);
    Committed => |it, labels| {
        labels.node(it.node).text("group", &it.group).text("topic", &it.topic).plain("partition", it.commit.partition)
    };
    Producer => |on, labels| labels.node(on.node).text("client_id", &on.it.0.client_id);
    Arc<Instance> => |it, labels| labels.node(it.node).text("client_id", &it.client_id).plain("client_instance_id", it.id);
    ClientMetric => |it, labels| {
        it.0.label(labels);
        labels.text("name", &it.point().name).text("attributes", &it.point().attributes)
    };
}
