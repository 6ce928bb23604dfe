//! Every request that a controller serves, and every reply.

use bytes::Bytes;
use klamm_protocol::wire::{DecodeError, Reader, Writer};
use klamm_protocol::{ClusterId, Uuid};

use super::layout::laid_out;
use crate::metadata::BrokerEpoch;
use crate::quorum::types::{Answer, Entry, Leader, LogId, Vote, VoterId};
use crate::quorum::{Address, Description, Member, Progress};
use crate::stored::Stored;

pub(crate) struct Envelope {
    pub(crate) from: VoterId,
    /// Anything but a greeting is refused unless it reaches this voter, in this formation.
    pub(crate) to: VoterId,
    pub(crate) formation: Option<Uuid>,
    pub(crate) request: Request,
}

pub(crate) enum Request {
    /// A leader's ping, a candidate's pre-vote and a newcomer's question, all in one.
    Greet {
        greeting: Greeting,
    },
    Vote {
        vote: Vote,
        last: Option<LogId>,
    },
    Append {
        vote: Vote,
        previous: Option<LogId>,
        committed: Option<LogId>,
        entries: Vec<Entry>,
    },
    Install {
        vote: Vote,
        snapshot: Bytes,
    },
    /// The leader with this vote asks for an election now.
    TakeOver {
        vote: Vote,
    },
    FetchSnapshot,
    /// Waits a little for committed entries past `position`.
    Follow {
        position: u64,
    },
    Submit {
        commands: Vec<Bytes>,
    },
    Heartbeat {
        beat: Beat,
    },
    AwaitBrokers {
        position: u64,
    },
    Describe,
}

pub(crate) enum Reply {
    /// Nothing was done: it reached the wrong node, or one that does not lead or has no room.
    Refused,
    Done,
    Greeting {
        greeting: Greeting,
    },
    Voted {
        vote: Vote,
        granted: bool,
        last: Option<LogId>,
    },
    Conflict,
    Outvoted {
        vote: Vote,
    },
    Snapshot {
        snapshot: Bytes,
    },
    /// The commands of each entry.
    Entries {
        entries: Vec<Vec<Bytes>>,
    },
    /// Only a snapshot has those entries now.
    Behind,
    Committed {
        committed: Committed,
    },
    /// The commands were proposed, and it is not known what became of them.
    Uncertain,
    Description {
        description: Description,
    },
}

/// What a node says about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Greeting {
    pub(crate) id: VoterId,
    /// Tells two processes apart, even if one has a copy of the other's directory.
    pub(crate) run: Uuid,
    /// The one that it holds, or else the one that it is set to.
    pub(crate) cluster_id: Option<ClusterId>,
    pub(crate) formation: Option<Uuid>,
    pub(crate) controllers: Vec<Address>,
    /// Only a node with a log has one.
    pub(crate) standing: Option<Standing>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Standing {
    pub(crate) vote: Vote,
    pub(crate) last: LogId,
    pub(crate) applied: u64,
    pub(crate) voters: Vec<VoterId>,
    pub(crate) leads: bool,
    /// While it has a leader, it backs no election.
    pub(crate) has_leader: bool,
    /// It is neither full nor stopping.
    pub(crate) can_take_over: bool,
}

impl Greeting {
    /// Its leadership, if it claims any.
    pub(crate) fn leader(&self) -> Option<Leader> {
        self.standing.as_ref().filter(|standing| standing.leads).map(|standing| standing.vote.leader_id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Beat {
    pub(crate) epoch: BrokerEpoch,
    pub(crate) applied: u64,
}

pub(crate) struct Committed {
    /// An image at this position shows every one of the commands.
    pub(crate) position: u64,
    pub(crate) answers: Vec<Answer>,
}

laid_out!(Envelope { from, to, formation, request });
laid_out!(Request {
    1 => Greet { greeting },
    2 => Vote { vote, last },
    3 => Append { vote, previous, committed, entries },
    4 => Install { vote, snapshot },
    5 => TakeOver { vote },
    6 => FetchSnapshot {},
    7 => Follow { position },
    8 => Submit { commands },
    9 => Heartbeat { beat },
    10 => AwaitBrokers { position },
    11 => Describe {},
});
laid_out!(Reply {
    1 => Refused {},
    2 => Done {},
    3 => Greeting { greeting },
    4 => Voted { vote, granted, last },
    5 => Conflict {},
    6 => Outvoted { vote },
    7 => Snapshot { snapshot },
    8 => Entries { entries },
    9 => Behind {},
    10 => Committed { committed },
    11 => Uncertain {},
    12 => Description { description },
});
laid_out!(Greeting { id, run, cluster_id, formation, controllers, standing });
laid_out!(Standing { vote, last, applied, voters, leads, has_leader, can_take_over });
laid_out!(Beat { epoch, applied });
laid_out!(Committed { position, answers });
laid_out!(Address { host, port });
laid_out!(Description { leader, epoch, high_watermark, voters, observers });
laid_out!(Member { id, directory, address, progress });
laid_out!(Progress { log_end, heard_ago_ms, caught_up_ago_ms });
