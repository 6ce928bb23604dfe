//! The liveness rules, for one broker.

use super::*;
use crate::controller::{Command, FenceBroker, ShutDownBroker};
use crate::testing::cluster;

const ID: NodeId = NodeId(1);
const EPOCH: BrokerEpoch = BrokerEpoch(1);

struct Scene {
    liveness: Liveness,
    image: Image,
    now: Instant,
}

impl Scene {
    fn unheard() -> Self {
        let (image, now) = (cluster(1), Instant::now());
        Self { liveness: Liveness::new(&image, Duration::from_secs(3), now), image, now }
    }

    fn heard() -> Self {
        let mut scene = Self::unheard();
        scene.beat();
        scene
    }

    fn beat(&mut self) {
        self.liveness.beat(ID, Beat { epoch: EPOCH, applied: self.image.position() });
    }

    fn step(&mut self, after: Duration) -> Option<Action> {
        self.now += after;
        self.liveness.step(&self.image, self.now).pop().map(|(_, action)| action)
    }

    fn commit(&mut self, command: impl Command) {
        assert!(command.apply(&mut self.image).is_ok());
        self.image.position += 1;
        self.liveness.see(&self.image);
        self.liveness.decided(ID, EPOCH);
    }
}

#[test]
fn silence_counts_only_while_the_controller_runs() {
    let mut scene = Scene::heard();
    assert_eq!(scene.step(Duration::from_secs(60)), None);
    let actions: Vec<_> = (1..60).filter_map(|tick| Some((tick, scene.step(TICK)?))).collect();
    assert_eq!(actions, [(28, Action::Fence)]);
}

#[test]
fn a_broker_that_hung_up_is_dialled_until_it_is_found_gone() {
    let mut scene = Scene::heard();
    scene.liveness.hung_up(ID);
    assert_eq!(scene.step(Duration::ZERO), Some(Action::Dial { tries: 0 }));
    scene.liveness.dialled(ID, EPOCH, false);
    assert_eq!(scene.step(Duration::ZERO), Some(Action::Dial { tries: 1 }));
    scene.liveness.dialled(ID, EPOCH, true);
    assert_eq!(scene.step(Duration::ZERO), Some(Action::Fence));
}

#[test]
fn a_new_controller_dials_and_a_heartbeat_outweighs_the_dial() {
    let mut scene = Scene::unheard();
    assert_eq!(scene.step(Duration::ZERO), Some(Action::Dial { tries: 0 }));
    scene.beat();
    scene.liveness.dialled(ID, EPOCH, true);
    assert_eq!(scene.step(TICK), None);
}

#[test]
fn a_broker_is_unfenced_once_it_has_seen_its_fencing_unless_it_was_shutting_down() {
    for (is_shutting_down, verdict) in [(false, Some(Action::Unfence)), (true, None)] {
        let mut scene = Scene::heard();
        if is_shutting_down {
            scene.commit(ShutDownBroker { id: ID, epoch: EPOCH });
        }
        scene.commit(FenceBroker { id: ID, epoch: EPOCH });
        assert_eq!(scene.step(TICK), None);
        scene.beat();
        assert_eq!(scene.step(TICK), verdict);
    }
}
