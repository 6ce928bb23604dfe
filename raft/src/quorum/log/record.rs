//! What the journal's frames hold. The layouts are ours, and owe nothing to openraft's types.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use openraft::{EntryPayload, LeaderId};

use crate::quorum::types::{Cluster, Entry, LogId, Membership, Snapshot, StoredMembership, Vote, VoterId};
use crate::stored::{get_each, put_each, stored_struct};

/// The first frame: whose journal it is, and the whole state when the file was written.
pub(super) struct Base {
    pub(super) id: VoterId,
    pub(super) state: State,
}

pub(super) enum State {
    /// A controller that is yet to form a cluster or join one.
    Empty,
    /// A broker keeps no log, and only remembers whose data it holds.
    Observer {
        cluster: Cluster,
    },
    Voter {
        snapshot: Snapshot,
        changes: Vec<Change>,
    },
}

/// Every later frame is a list of these.
pub(super) enum Change {
    Vote(Vote),
    Append(Entry),
    /// Drops the entries from this index on.
    Truncate(u64),
    /// Replaces all up to its last entry, when the disk has no room for a second journal.
    Install(Snapshot),
}

stored_struct!(Base { id, state });
stored_struct!(Cluster { id, formation });
stored_struct!(VoterId { node, directory });

const NEWER: DecodeError = DecodeError::Invalid("it holds a record that only a newer klamm knows");

const EMPTY: u8 = 1;
const OBSERVER: u8 = 2;
const VOTER: u8 = 3;

impl Wire for State {
    fn encode(&self, writer: &mut Writer) {
        match self {
            Self::Empty => writer.put(&EMPTY),
            Self::Observer { cluster } => {
                writer.put(&OBSERVER);
                writer.put(cluster);
            }
            Self::Voter { snapshot, changes } => {
                writer.put(&VOTER);
                writer.put(snapshot);
                writer.put(changes);
            }
        }
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        match reader.get()? {
            EMPTY => Ok(Self::Empty),
            OBSERVER => Ok(Self::Observer { cluster: reader.get()? }),
            VOTER => Ok(Self::Voter { snapshot: reader.get()?, changes: reader.get()? }),
            _ => Err(NEWER),
        }
    }
}

impl Wire for Snapshot {
    fn encode(&self, writer: &mut Writer) {
        put_log_id(writer, &self.last);
        put_each(writer, self.membership.log_id().iter(), put_log_id);
        put_membership(writer, self.membership.membership());
        self.image.encode(writer);
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let last = get_log_id(reader)?;
        let since = get_each::<_, Vec<_>>(reader, get_log_id)?.pop();
        let membership = StoredMembership::new(since, get_membership(reader)?);
        Ok(Self { last, membership, image: Arc::new(reader.get()?) })
    }
}

const VOTE: u8 = 1;
const TRUNCATE: u8 = 2;
const BLANK: u8 = 3;
const COMMANDS: u8 = 4;
const MEMBERSHIP: u8 = 5;
const INSTALL: u8 = 6;

impl Wire for Change {
    fn encode(&self, writer: &mut Writer) {
        match self {
            Self::Vote(vote) => {
                writer.put(&VOTE);
                put_vote(writer, vote);
            }
            Self::Truncate(index) => {
                writer.put(&TRUNCATE);
                writer.put(index);
            }
            Self::Install(snapshot) => {
                writer.put(&INSTALL);
                writer.put(snapshot);
            }
            Self::Append(entry) => put_entry(writer, entry),
        }
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        match reader.get()? {
            VOTE => get_vote(reader).map(Self::Vote),
            TRUNCATE => reader.get().map(Self::Truncate),
            INSTALL => reader.get().map(Self::Install),
            tag => get_tagged_entry(reader, tag).map(Self::Append),
        }
    }
}

pub(crate) fn put_entry(writer: &mut Writer, Entry { log_id, payload }: &Entry) {
    match payload {
        EntryPayload::Blank => writer.put(&BLANK),
        EntryPayload::Normal(commands) => {
            writer.put(&COMMANDS);
            writer.put(commands);
        }
        EntryPayload::Membership(membership) => {
            writer.put(&MEMBERSHIP);
            put_membership(writer, membership);
        }
    }
    put_log_id(writer, log_id);
}

pub(crate) fn get_entry(reader: &mut Reader<'_>) -> Result<Entry, DecodeError> {
    let tag = reader.get()?;
    get_tagged_entry(reader, tag)
}

fn get_tagged_entry(reader: &mut Reader<'_>, tag: u8) -> Result<Entry, DecodeError> {
    let payload = match tag {
        BLANK => EntryPayload::Blank,
        COMMANDS => EntryPayload::Normal(reader.get()?),
        MEMBERSHIP => EntryPayload::Membership(get_membership(reader)?),
        _ => return Err(NEWER),
    };
    Ok(Entry { log_id: get_log_id(reader)?, payload })
}

/// At least what an entry takes in the journal.
pub(crate) fn entry_bytes(entry: &Entry) -> usize {
    const ENTRY_OVERHEAD_BYTES: usize = 64;
    match &entry.payload {
        EntryPayload::Blank => ENTRY_OVERHEAD_BYTES,
        EntryPayload::Normal(commands) => ENTRY_OVERHEAD_BYTES + commands.iter().map(command_bytes).sum::<usize>(),
        EntryPayload::Membership(membership) => ENTRY_OVERHEAD_BYTES * (1 + membership.nodes().count()),
    }
}

pub(crate) fn command_bytes(command: &Bytes) -> usize {
    const LENGTH_BYTES: usize = 5;
    LENGTH_BYTES + command.len()
}

pub(crate) fn put_vote(writer: &mut Writer, vote: &Vote) {
    put_leader(writer, &vote.leader_id);
    writer.put(&vote.committed);
}

pub(crate) fn get_vote(reader: &mut Reader<'_>) -> Result<Vote, DecodeError> {
    Ok(Vote { leader_id: get_leader(reader)?, committed: reader.get()? })
}

fn put_leader(writer: &mut Writer, leader: &LeaderId<VoterId>) {
    writer.put(&leader.term);
    writer.put(&leader.node_id);
}

fn get_leader(reader: &mut Reader<'_>) -> Result<LeaderId<VoterId>, DecodeError> {
    Ok(LeaderId::new(reader.get()?, reader.get()?))
}

pub(crate) fn put_log_id(writer: &mut Writer, id: &LogId) {
    put_leader(writer, &id.leader_id);
    writer.put(&id.index);
}

pub(crate) fn get_log_id(reader: &mut Reader<'_>) -> Result<LogId, DecodeError> {
    Ok(LogId::new(get_leader(reader)?, reader.get()?))
}

/// The sets of voters, of which there are two during a change, and then all members.
fn put_membership(writer: &mut Writer, membership: &Membership) {
    put_each(writer, membership.get_joint_config().iter(), |writer, voters| {
        put_each(writer, voters.iter(), Writer::put)
    });
    writer.put(&membership.nodes().map(|(id, _)| *id).collect::<Vec<_>>());
}

fn get_membership(reader: &mut Reader<'_>) -> Result<Membership, DecodeError> {
    let voters = get_each(reader, |reader| get_each(reader, |reader| reader.get()))?;
    Ok(Membership::new(voters, BTreeSet::from_iter(reader.get::<Vec<VoterId>>()?)))
}
