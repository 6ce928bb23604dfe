//! What the journal's frames hold. The layouts are ours, and owe nothing to openraft's types.

use std::collections::BTreeSet;
use std::sync::Arc;

use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use openraft::{EntryPayload, LeaderId};

use super::types::{Entry, LogId, Membership, Snapshot, StoredMembership, Vote, VoterId};
use crate::stored::{get_each, put_each, stored_struct};

/// The first frame: whose journal it is, and the whole state when the file was written.
pub(super) struct Base {
    pub(super) id: VoterId,
    pub(super) snapshot: Snapshot,
    pub(super) changes: Vec<Change>,
}

/// Every later frame is a list of these.
pub(super) enum Change {
    Vote(Vote),
    Append(Entry),
    /// Drops the entries from this index on.
    Truncate(u64),
}

stored_struct!(Base { id, snapshot, changes });
stored_struct!(VoterId { node, directory });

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

impl Wire for Change {
    fn encode(&self, writer: &mut Writer) {
        match self {
            Self::Vote(vote) => {
                writer.put(&VOTE);
                put_leader(writer, &vote.leader_id);
                writer.put(&vote.committed);
            }
            Self::Truncate(index) => {
                writer.put(&TRUNCATE);
                writer.put(index);
            }
            Self::Append(Entry { log_id, payload }) => {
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
        }
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let payload = match reader.get()? {
            VOTE => return Ok(Self::Vote(Vote { leader_id: get_leader(reader)?, committed: reader.get()? })),
            TRUNCATE => return reader.get().map(Self::Truncate),
            BLANK => EntryPayload::Blank,
            COMMANDS => EntryPayload::Normal(reader.get()?),
            MEMBERSHIP => EntryPayload::Membership(get_membership(reader)?),
            _ => return Err(DecodeError::Invalid("it holds a record that only a newer klamm knows")),
        };
        Ok(Self::Append(Entry { log_id: get_log_id(reader)?, payload }))
    }
}

fn put_leader(writer: &mut Writer, leader: &LeaderId<VoterId>) {
    writer.put(&leader.term);
    writer.put(&leader.node_id);
}

fn get_leader(reader: &mut Reader<'_>) -> Result<LeaderId<VoterId>, DecodeError> {
    Ok(LeaderId::new(reader.get()?, reader.get()?))
}

fn put_log_id(writer: &mut Writer, id: &LogId) {
    put_leader(writer, &id.leader_id);
    writer.put(&id.index);
}

fn get_log_id(reader: &mut Reader<'_>) -> Result<LogId, DecodeError> {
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
