//! Whatever happens in whichever order, no two clients use one partition, and in the end each partition has one.

use std::collections::BTreeSet;

use klamm_protocol::TopicId;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;

const CLIENTS: [&str; 4] = ["a", "b", "c", "d"];

fn any_event() -> impl Strategy<Value = String> {
    let requests = &[
        "enter",
        "enter topics=t,v",
        "enter regex=u|v assignor=range",
        "beat",
        "beat",
        "ack",
        "ack",
        "beat topics=u",
        "beat regex=.",
        "exit",
    ];
    let request = (select(&CLIENTS), select(requests)).prop_map(|(name, request)| format!("{name} {request}"));
    prop_oneof![8 => request, 1 => select(&["restart", "compact", "create v partitions=5"]).prop_map(Into::into)]
}

struct Group {
    world: World,
    /// A client uses a partition from when it is told to, until it says that it has stopped.
    in_use: BTreeMap<String, BTreeSet<(TopicId, PartitionIndex)>>,
}

impl Group {
    fn play(&mut self, text: &str) {
        let event = Event::parse(text);
        let [name, verb] = event.words[..] else { return self.world.play(&event) };
        if !CLIENTS.contains(&name) {
            return self.world.play(&event);
        }
        if verb != "enter" && !self.in_use.contains_key(name) {
            return;
        }
        let mut in_use = self.in_use.remove(name).unwrap_or_default();
        match verb {
            "ack" => in_use = self.told(name),
            "enter" => in_use.clear(),
            _ => {}
        }
        self.world.play(&event);
        assert!(self.world.replies()[0].contains("epoch"), "`{text}` was refused");
        if verb != "exit" {
            in_use.extend(self.told(name));
            assert!(self.in_use.values().all(|others| others.is_disjoint(&in_use)), "after `{text}`");
            self.in_use.insert(name.into(), in_use);
        }
    }

    fn told(&self, name: &str) -> BTreeSet<(TopicId, PartitionIndex)> {
        let told = &self.world.clients.by_name[name].told;
        told.iter().flat_map(|topic| topic.partitions.iter().map(|&index| (topic.topic_id, index))).collect()
    }
}

proptest! {
    #[test]
    fn each_partition_has_at_most_one_user_and_comes_to_have_one(events in vec(any_event(), 1..60)) {
        let mut group = Group { world: World::new(friendly()), in_use: BTreeMap::new() };
        events.iter().for_each(|event| group.play(event));

        group.play("a enter regex=.");
        for name in CLIENTS.repeat(4) {
            group.play(&format!("{name} ack"));
        }
        let settled = group.world.inspect();
        prop_assert!(settled.starts_with("Stable"), "{}", settled);
        let in_use: usize = group.in_use.values().map(BTreeSet::len).sum();
        prop_assert_eq!(in_use, group.world.image.partition_count());

        group.play("compact");
        group.play("restart");
        prop_assert_eq!(group.world.inspect(), settled);
    }
}
