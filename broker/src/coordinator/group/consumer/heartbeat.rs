//! Answering a heartbeat: who is let in, who is fenced, and who leaves.

use klamm_protocol::messages::consumer_group_heartbeat::{Assignment, ConsumerGroupHeartbeatResponse, TopicPartitions};
use klamm_protocol::{ApiError, ErrorCode};

use super::Consumer;
use super::member::{Current, Epoch, Member, Profile, Progress};
use super::partitions::Partitions;
use super::request::CheckedHeartbeat;
use crate::coordinator::group::MemberId;
use crate::coordinator::machine::Step;

pub(in crate::coordinator::group) type Answer = Result<ConsumerGroupHeartbeatResponse, ApiError>;

impl Consumer {
    pub(in crate::coordinator::group) fn heartbeat(&mut self, beat: &CheckedHeartbeat, step: &mut Step<'_>) -> Answer {
        let id = match beat.epoch() {
            Epoch::LEAVING | Epoch::AWAY => return self.depart(beat, step),
            Epoch::JOINING => self.admit(beat, step)?,
            _ => self.recognize(beat)?,
        };
        let Member { profile: old, current, .. } = &self.members[&id];
        let profile = beat.applied_to(old);
        // A join is stored even if it says nothing but the defaults.
        let is_news = profile != *old || beat.is_join();
        let resubscribed = profile.subscription != old.subscription;
        let has_revoked = !current.revoking.is_empty() && !beat.owned().may_include_any_of(&current.revoking);
        match profile.instance_id {
            None if self.rules.removes_gone_members => self.presence.heard_on(beat.sent.connection, &id),
            _ => self.presence.forget(&id),
        }
        self.renew_session(&id, step);

        if let Err(code) = step.writable {
            // The client says each thing once, so news that cannot be stored must be refused. All else can wait.
            return if is_news || has_revoked { Err(code.into()) } else { Ok(self.reply(&id, beat.is_full())) };
        }
        if resubscribed && !beat.is_join() && !self.rules.memory.has_room(&self.id, false) {
            return Err(ErrorCode::GROUP_MAX_SIZE_REACHED.into());
        }
        if is_news {
            self.set_profile(&id, profile, resubscribed, step);
        }
        self.notice_topics(step);
        self.evict_gone_members(step);
        self.assign(beat.sent.assignment_interval, step);
        let reassigned = self.reconcile(&id, beat.owned(), resubscribed, step);
        Ok(self.reply(&id, reassigned || beat.is_full()))
    }

    /// Finds or makes a place for one who joins. The shard has seen to it that there is memory, and a log to write to.
    fn admit(&mut self, beat: &CheckedHeartbeat, step: &mut Step<'_>) -> Result<MemberId, ApiError> {
        let id: MemberId = match beat.sent.request.member_id.as_str() {
            "" => step.random.uuid().to_string().into(),
            given => given.into(),
        };
        match beat.instance_id().and_then(|instance| self.members.of_instance(instance)) {
            Some((away, member)) if member.current.epoch == Epoch::AWAY => self.take_over(&away.clone(), &id, step),
            Some((holder, _)) => {
                let message = format!("The member {holder} still has this instance id.");
                return Err(ErrorCode::UNRELEASED_INSTANCE_ID.because(message));
            }
            None if self.members.get(&id).is_some() => {}
            None if self.members.len() < self.rules.consumer.max_size => self.insert(&id, Member::default(), step),
            None => {
                let message = format!("The group has its most of {} members.", self.rules.consumer.max_size);
                return Err(ErrorCode::GROUP_MAX_SIZE_REACHED.because(message));
            }
        }
        Ok(id)
    }

    /// Gives a static member that returns all that it left, under its new id, with no rebalance.
    fn take_over(&mut self, away: &MemberId, id: &MemberId, step: &mut Step<'_>) {
        if away != id && self.members.get(id).is_some() {
            self.evict(&[id.clone()].into(), "a static member took its id", step);
        }
        let Some(mut member) = self.take(away) else { return };
        self.erase_member(away, step);
        (member.current.epoch, member.current.previous_epoch) = (Epoch::JOINING, Epoch::JOINING);
        self.insert(id, member, step);
        self.store_target(id, step);
    }

    /// A member that missed the reply that raised its epoch may go on, unless it claims what it has since lost.
    fn recognize(&self, beat: &CheckedHeartbeat) -> Result<MemberId, ApiError> {
        let (id, Member { current, .. }) = self.members.identify(&beat.sent.request.member_id, beat.instance_id())?;
        let is_just_behind = beat.epoch() < current.epoch && beat.epoch() == current.previous_epoch;
        if beat.epoch() == current.epoch || (is_just_behind && beat.owned().is_known_to_be_within(&current.assigned)) {
            return Ok(id.clone());
        }
        let (sent, known) = (beat.epoch().0, current.epoch.0);
        let message = format!("The member's epoch is {known}, not {sent}. It must give up its partitions and rejoin.");
        Err(ErrorCode::FENCED_MEMBER_EPOCH.because(message))
    }

    fn set_profile(&mut self, id: &MemberId, mut profile: Profile, resubscribed: bool, step: &mut Step<'_>) {
        let assignor = self.assignor();
        let old = &self.members[id].profile.subscription;
        if resubscribed {
            self.subscriptions.remove(id, old);
            self.subscriptions.add(id, &mut profile.subscription, step.image);
        } else {
            // This one is shared with the other members.
            profile.subscription = old.clone();
        }
        self.members.set_profile(id, profile);
        if resubscribed {
            self.next_epoch("a member subscribed", step);
        } else if self.assignor() != assignor {
            self.next_epoch("the members prefer another assignor", step);
        }
        self.store_profile(id, step);
    }

    /// A static member that will be back keeps its partitions for the rest of its session.
    fn depart(&mut self, beat: &CheckedHeartbeat, step: &mut Step<'_>) -> Answer {
        let (id, Member { current, .. }) = self.members.identify(&beat.sent.request.member_id, beat.instance_id())?;
        let id = id.clone();
        step.writable?;
        if beat.epoch() == Epoch::AWAY {
            let current = Current {
                epoch: Epoch::AWAY,
                previous_epoch: current.previous_epoch,
                progress: if current.revoking.is_empty() { current.progress } else { Progress::Waiting },
                // Its successor starts over, and will have held them from the first.
                assigned: current.assigned.keys().map(|partition| (partition, Epoch::JOINING)).collect(),
                revoking: Partitions::default(),
            };
            self.set_current(&id, current, step);
        } else {
            self.evict(&[id.clone()].into(), "it left", step);
        }
        let (member_id, member_epoch) = (Some(id.to_string()), beat.epoch().0);
        Ok(ConsumerGroupHeartbeatResponse { member_id, member_epoch, ..Default::default() })
    }

    fn reply(&self, id: &MemberId, with_assignment: bool) -> ConsumerGroupHeartbeatResponse {
        let current = &self.members[id].current;
        let topics = current.assigned.lists().map(|(topic_id, partitions)| TopicPartitions { topic_id, partitions });
        ConsumerGroupHeartbeatResponse {
            member_id: Some(id.to_string()),
            member_epoch: current.epoch.0,
            heartbeat_interval_ms: self.rules.consumer.heartbeat_interval_ms,
            assignment: with_assignment.then(|| Assignment { topic_partitions: topics.collect() }),
            ..Default::default()
        }
    }
}
