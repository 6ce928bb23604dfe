//! The election's rules, as voter 2 of three meets them.

use std::collections::BTreeSet;

use klamm_protocol::{NodeId, Uuid};

use super::*;

const SESSION: Duration = Duration::from_secs(9);

fn voter(node: i32) -> VoterId {
    VoterId { node: NodeId(node), directory: Uuid([1; 16]) }
}

fn log_id(index: u64) -> LogId {
    LogId::new(Leader::new(1, voter(1)), index)
}

struct Scene {
    election: Election,
    now: Instant,
    vote: Vote,
    writing_since: Option<Instant>,
    /// What voter 3 answers at every step, if it answers.
    third: Option<Standing>,
}

impl Scene {
    fn under(leader: i32) -> Self {
        Self::with_timeout(leader, 300)
    }

    fn with_timeout(leader: i32, timeout_ms: u64) -> Self {
        let (now, vote) = (Instant::now(), Vote::new_committed(1, voter(leader)));
        let third = Standing {
            vote,
            last: log_id(5),
            applied: 5,
            voters: Vec::new(),
            leads: false,
            has_leader: false,
            can_take_over: true,
        };
        let election = Election::new(voter(2), Duration::from_millis(timeout_ms), SESSION, now);
        let mut scene = Self { election, now, vote, writing_since: None, third: Some(third) };
        if leader != 2 {
            scene.election.hear(voter(leader), Some(vote.leader_id), Some(vote), now);
        }
        assert_eq!(scene.step(0), None);
        scene
    }

    fn step(&mut self, after_ms: u64) -> Option<Action> {
        self.now += Duration::from_millis(after_ms);
        let membership = Membership::new(vec![BTreeSet::from([1, 2, 3].map(voter))], ());
        let peers: Vec<_> = self.third.iter().map(|third| (voter(3), third, self.now)).collect();
        let Self { vote, writing_since, .. } = *self;
        let (last, membership, peers) = (log_id(5), &membership, &peers);
        let facts = Facts { vote, last, membership, writing_since, is_stopping: false, peers, chance: 0.5 };
        self.election.step(Some(&facts), self.now)
    }

    /// The first action of the next minute, and after how many milliseconds it comes.
    fn next_action(&mut self) -> Option<(u64, Action)> {
        (1..=6000).find_map(|steps| Some((10 * steps, self.step(10)?)))
    }
}

#[test]
fn a_voter_stands_once_its_leader_is_silent_and_ever_less_often_if_that_fails() {
    let mut scene = Scene::under(1);
    let waits: Vec<_> = (0..7).map(|_| scene.next_action().unwrap()).collect();
    assert_eq!(waits, [450, 450, 450, 900, 1800, 3600, 3600].map(|ms| (ms, Action::Stand)));
}

#[test]
fn the_time_out_sets_a_voters_patience_and_within_half_a_session_a_leaders() {
    for (timeout_ms, stands_ms, gives_way_ms) in [(0, 450, 1500), (2000, 2150, 3000), (20_000, 20_150, 4500)] {
        assert_eq!(Scene::with_timeout(1, timeout_ms).next_action(), Some((stands_ms, Action::Stand)));
        let mut alone = Scene { third: None, ..Scene::with_timeout(2, timeout_ms) };
        assert_eq!(alone.next_action(), Some((gives_way_ms, Action::GiveWay(alone.vote.leader_id))));
    }
}

#[test]
fn pauses_do_not_start_a_long_time_out_anew() {
    let mut scene = Scene::with_timeout(1, 5000);
    assert_eq!([(); 6].map(|()| scene.step(1000)), [None; 6]);
    assert_eq!(scene.next_action(), Some((450, Action::Stand)));
}

#[test]
fn a_voter_stands_only_with_a_majority_that_has_no_leader_and_no_newer_log() {
    let third = Scene::under(1).third.unwrap();
    for third in
        [None, Some(Standing { has_leader: true, ..third.clone() }), Some(Standing { last: log_id(6), ..third })]
    {
        assert_eq!(Scene { third, ..Scene::under(1) }.next_action(), None);
    }
}

#[test]
fn a_voter_that_was_paused_gives_its_leader_time_to_be_heard() {
    for timeout_ms in [300, 5000] {
        let mut scene = Scene::with_timeout(1, timeout_ms);
        assert_eq!(scene.step(5000), None);
        assert_eq!(scene.election.leader(), Some(scene.vote.leader_id));
    }
}

#[test]
fn a_leader_gives_way_without_a_majority_to_a_higher_vote_or_on_a_stalled_disk() {
    assert_eq!(Scene::under(2).next_action(), None);
    let scene = Scene::under(2);
    let give_way = Action::GiveWay(scene.vote.leader_id);
    let outvoting = Standing { vote: Vote::new(2, voter(3)), ..scene.third.clone().unwrap() };
    assert_eq!(Scene { third: None, ..scene }.next_action(), Some((1500, give_way)));
    assert_eq!(Scene { third: Some(outvoting), ..Scene::under(2) }.next_action(), Some((10, give_way)));

    let mut scene = Scene::under(2);
    scene.writing_since = Some(scene.now);
    assert_eq!(scene.next_action(), Some((10_000, give_way)));
    assert_eq!((scene.next_action(), scene.election.leader()), (None, None));
}

#[test]
fn the_claim_of_an_older_term_is_ignored() {
    let mut scene = Scene::under(1);
    let (old, new) = (Leader::new(1, voter(1)), Leader::new(2, voter(3)));
    scene.election.hear(voter(3), Some(new), Some(scene.vote), scene.now);
    scene.election.hear(voter(1), Some(old), Some(scene.vote), scene.now);
    assert_eq!(scene.election.leader(), Some(new));
}
