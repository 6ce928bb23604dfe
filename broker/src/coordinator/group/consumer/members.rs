//! A group's members, by id and by instance, and which partitions any of them holds.

use std::collections::BTreeMap;
use std::mem;

use klamm_protocol::{ErrorCode, TopicId, TopicPartition};

use super::member::{Current, Member, Profile};
use super::partitions::Partitions;
use crate::coordinator::group::MemberId;
use crate::coordinator::memory::{Charge, Memory};

pub(super) struct Members {
    by_id: BTreeMap<MemberId, Member>,
    by_instance: BTreeMap<String, MemberId>,
    held: Held,
    charge: Charge,
}

impl Members {
    pub(super) fn new(memory: &Memory) -> Self {
        let (by_id, by_instance, held) = Default::default();
        Self { by_id, by_instance, held, charge: memory.charge(0) }
    }

    pub(super) fn len(&self) -> usize {
        self.by_id.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub(super) fn get(&self, id: &str) -> Option<&Member> {
        self.by_id.get(id)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&MemberId, &Member)> {
        self.by_id.iter()
    }

    pub(super) fn of_instance(&self, instance_id: &str) -> Option<(&MemberId, &Member)> {
        self.by_id.get_key_value(self.by_instance.get(instance_id)?)
    }

    /// Finds the member that a request claims to come from. A static member that was replaced is fenced.
    pub(super) fn identify(&self, id: &str, instance_id: Option<&str>) -> Result<(&MemberId, &Member), ErrorCode> {
        let found = instance_id.map_or_else(|| self.by_id.get_key_value(id), |instance| self.of_instance(instance));
        let found = found.ok_or(ErrorCode::UNKNOWN_MEMBER_ID)?;
        if **found.0 == *id { Ok(found) } else { Err(ErrorCode::FENCED_INSTANCE_ID) }
    }

    pub(super) fn is_held(&self, partition: TopicPartition) -> bool {
        self.held.contains(partition)
    }

    pub(super) fn insert(&mut self, id: MemberId, member: Member) {
        self.by_instance.extend(member.profile.instance_id.clone().map(|instance| (instance, id.clone())));
        self.held.add(&member.current);
        self.charge.add(member.size_bytes(&id));
        self.by_id.insert(id, member);
    }

    pub(super) fn remove(&mut self, id: &str) -> Option<Member> {
        let member = self.by_id.remove(id)?;
        member.profile.instance_id.as_ref().map(|instance| self.by_instance.remove(instance));
        self.held.remove(&member.current);
        self.charge.subtract(member.size_bytes(id));
        Some(member)
    }

    pub(super) fn set_profile(&mut self, id: &MemberId, profile: Profile) {
        let instance_id = profile.instance_id.clone();
        let old = self.edit(id, |member| mem::replace(&mut member.profile, profile));
        old.instance_id.map(|instance| self.by_instance.remove(&instance));
        self.by_instance.extend(instance_id.map(|instance| (instance, id.clone())));
    }

    pub(super) fn set_current(&mut self, id: &MemberId, current: Current) {
        self.held.remove(&self.by_id[id].current);
        self.held.add(&current);
        self.edit(id, |member| member.current = current);
    }

    pub(super) fn set_target(&mut self, id: &MemberId, target: Partitions) {
        self.edit(id, |member| member.target = target);
    }

    fn edit<T>(&mut self, id: &MemberId, edit: impl FnOnce(&mut Member) -> T) -> T {
        let member = self.by_id.get_mut(id).expect("only a member is changed");
        self.charge.subtract(member.size_bytes(id));
        let outcome = edit(member);
        self.charge.add(member.size_bytes(id));
        outcome
    }
}

/// For an id that is known to be a member's.
impl std::ops::Index<&MemberId> for Members {
    type Output = Member;

    fn index(&self, id: &MemberId) -> &Member {
        &self.by_id[id]
    }
}

/// A flag for each partition of the topics that members hold any of. No partition has two holders.
#[derive(Default)]
struct Held(BTreeMap<TopicId, Flags>);

#[derive(Default)]
struct Flags {
    by_index: Vec<bool>,
    raised: usize,
}

impl Held {
    fn contains(&self, TopicPartition { topic, partition }: TopicPartition) -> bool {
        self.0.get(&topic).and_then(|flags| flags.by_index.get(partition.0 as usize)) == Some(&true)
    }

    fn add(&mut self, current: &Current) {
        for TopicPartition { topic, partition } in current.held() {
            let (flags, index) = (self.0.entry(topic).or_default(), partition.0 as usize);
            if flags.by_index.len() <= index {
                flags.by_index.resize(index + 1, false);
            }
            flags.raised += usize::from(!mem::replace(&mut flags.by_index[index], true));
        }
    }

    fn remove(&mut self, current: &Current) {
        for TopicPartition { topic, partition } in current.held() {
            let Some(flags) = self.0.get_mut(&topic) else { continue };
            flags.raised -= usize::from(flags.by_index.get_mut(partition.0 as usize).is_some_and(mem::take));
            if flags.raised == 0 {
                self.0.remove(&topic);
            }
        }
    }
}
