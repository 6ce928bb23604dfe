//! The nodes of a process, which stop, crash, pause and start again on the same ports.

use std::sync::Arc;

use futures_util::future::try_join_all;
use klamm_protocol::NodeId;
use klamm_raft::quorum::{Address, Controller};
use serde::Serialize;
use tokio::sync::oneshot;

use super::life::{Common, Life, Stop};
use crate::api::Broker;
use crate::config::{NodeConfig, TopicSpec};
use crate::env::Host;
use crate::faults::{FaultError, Link};
use crate::node::NodeError;

pub(super) struct Members {
    all: Vec<Member>,
    common: Arc<Common>,
}

pub(super) struct Member {
    /// With the ports that the first start got.
    pub config: NodeConfig,
    life: Option<Life>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum State {
    Stopped,
    /// Its ports are open, and it recovers or waits for a quorum.
    Starting,
    Running,
    Paused,
}

impl Members {
    pub(super) async fn launch(configs: &[NodeConfig], common: Arc<Common>) -> Result<Self, NodeError> {
        let lives = configs.iter().map(|config| Life::begin(config.clone(), common.clone()));
        let lives = lives.collect::<Result<Vec<_>, _>>()?;
        let mut configs = try_join_all(lives.iter().map(|life| life.stages.opened())).await?;
        if configs.len() > 1 {
            let controllers: Vec<_> = configs.iter().filter_map(as_controller).collect();
            configs.iter_mut().for_each(|config| config.quorum.controllers = controllers.clone());
        }
        lives.iter().zip(&configs).for_each(|(life, config)| life.introduce(config.quorum.controllers.clone()));
        try_join_all(lives.iter().map(|life| life.stages.ready())).await?;
        let all = configs.into_iter().zip(lives).map(|(config, life)| Member { config, life: Some(life) });
        Ok(Self { all: all.collect(), common })
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Member> {
        self.all.iter()
    }

    pub(super) fn ids(&self) -> Vec<NodeId> {
        self.iter().map(Member::id).collect()
    }

    /// Those that run, and are not paused.
    pub(super) fn brokers(&self) -> Vec<Arc<Broker>> {
        let running = self.iter().filter(|member| member.state() == State::Running);
        running.filter_map(|member| member.life.as_ref()?.stages.broker()).collect()
    }

    pub(super) fn start_up_topics(&self) -> Vec<TopicSpec> {
        self.all.first().map(|member| member.config.topics.clone()).unwrap_or_default()
    }

    pub(super) fn get(&mut self, node: i32) -> Result<&mut Member, FaultError> {
        let ids = self.ids().into_iter().map(|id| id.0);
        let member = self.all.iter_mut().find(|member| member.id().0 == node);
        member.ok_or_else(|| FaultError::choose_from(format!("this process has no node {node}"), ids))
    }

    /// Starts nodes again, after a clean stop of those that run. The future ends once all that are starting are ready,
    /// or, if the nodes cannot agree on anything, once their ports are open.
    pub(super) fn restart(
        &mut self,
        nodes: &[i32],
    ) -> Result<impl Future<Output = Result<(), FaultError>> + use<>, FaultError> {
        nodes.iter().try_for_each(|&node| self.get(node).map(drop))?;
        nodes.iter().try_for_each(|&node| self.stop(node))?;
        for member in self.all.iter_mut().filter(|member| nodes.contains(&member.id().0)) {
            let mut config = NodeConfig { topics: Vec::new(), ..member.config.clone() };
            config.quorum.companions = 1;
            member.life = Some(Life::begin(config, self.common.clone())?);
        }
        let mut starting = Vec::new();
        for Member { config, life } in &self.all {
            if let Some(life) = life.as_ref().filter(|life| nodes.contains(&config.node_id.0) || is_starting(life)) {
                life.introduce(config.quorum.controllers.clone());
                starting.push(life.stages.clone());
            }
        }
        let can_be_ready = self.can_agree();
        Ok(async move {
            let ready = starting.iter().filter(|_| can_be_ready).map(|stages| stages.ready());
            try_join_all(starting.iter().map(|stages| stages.opened())).await?;
            Ok(try_join_all(ready).await.map(drop)?)
        })
    }

    /// Whether all nodes that run can learn what the quorum decides.
    pub(super) fn can_agree(&self) -> bool {
        let mut awake = self.iter().filter(|member| member.is_awake());
        self.common.faults.links.all_work() && awake.any(|member| self.reaches_quorum(member.id()))
    }

    /// A node that is alone in its process cannot tell, and hopes so.
    pub(super) fn reaches_quorum(&self, from: NodeId) -> bool {
        let voters = || self.iter().filter(|member| member.config.quorum.is_controller);
        let is_linked = |to| self.common.faults.links.works_both_ways(Link { from, to });
        let reached = voters().filter(|voter| voter.id() == from || voter.is_awake() && is_linked(voter.id()));
        self.all.len() == 1 || reached.count() > voters().count() / 2
    }

    pub(super) fn stop(&mut self, node: i32) -> Result<(), FaultError> {
        let stop = if self.reaches_quorum(NodeId(node)) { Stop::HandOver } else { Stop::InPlace };
        // Whoever started a node that never got ready has been told why.
        let Some(mut life) = self.get(node)?.life.take().filter(|life| life.stages.is_ready()) else { return Ok(()) };
        life.order(stop);
        Ok(life.finish()?)
    }

    /// Stops all nodes cleanly and for good, or says why one had failed.
    pub(super) fn stop_all(&mut self) -> Result<(), NodeError> {
        let stop = if self.all.len() == 1 { Stop::HandOver } else { Stop::InPlace };
        let mut lives: Vec<_> = self.all.drain(..).filter_map(|member| member.life).collect();
        lives.iter_mut().for_each(|life| life.order(stop));
        lives.into_iter().try_for_each(Life::finish)
    }

    pub(super) fn crash_all(&mut self) {
        self.all.clear();
    }
}

impl Member {
    pub(super) fn id(&self) -> NodeId {
        self.config.node_id
    }

    pub(super) fn state(&self) -> State {
        match &self.life {
            Some(life) if is_starting(life) => State::Starting,
            Some(life) if life.stages.has_ended() => State::Stopped,
            Some(life) if life.is_paused => State::Paused,
            Some(_) => State::Running,
            None => State::Stopped,
        }
    }

    fn is_awake(&self) -> bool {
        matches!(self.state(), State::Starting | State::Running)
    }

    pub(super) fn crash(&mut self) {
        self.life = None;
    }

    /// The answer comes once it is so.
    pub(super) fn set_paused(&mut self, paused: bool) -> Result<oneshot::Receiver<()>, FaultError> {
        let (id, state) = (self.id(), self.state());
        let Some(life) = self.life.as_mut().filter(|_| matches!(state, State::Running | State::Paused)) else {
            return Err(FaultError::Refused(format!("node {id} is not running; restart it first")));
        };
        life.is_paused = paused;
        Ok(life.visit(if paused { Host::pause } else { Host::resume }))
    }
}

fn is_starting(life: &Life) -> bool {
    !life.stages.is_ready() && !life.stages.has_ended()
}

fn as_controller(config: &NodeConfig) -> Option<Controller> {
    let address = config.quorum.listener.as_ref()?.local_address();
    Some(Controller {
        id: Some(config.node_id),
        address: Address { host: address.ip().to_string(), port: address.port() },
    })
}

impl From<NodeError> for FaultError {
    fn from(cause: NodeError) -> Self {
        Self::Failed(cause.to_string())
    }
}
