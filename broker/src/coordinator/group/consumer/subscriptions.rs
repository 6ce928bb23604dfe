//! What a group's members subscribe to. Most subscribe alike, so each list of names and each pattern is kept once.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use klamm_raft::metadata::{Image, Topic};

use crate::access::{Caller, Rights};
use crate::coordinator::group::MemberId;
use crate::coordinator::memory::{Charge, Memory};
use crate::pattern::Pattern;

/// About what a name takes in a set, besides its text.
const NAME_OVERHEAD_BYTES: usize = 64;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Subscription {
    pub names: Arc<BTreeSet<String>>,
    pub selector: Option<Selector>,
}

/// A pattern selects only the topics that its member may describe.
#[derive(Clone)]
pub(super) struct Selector {
    pub pattern: Arc<Pattern>,
    /// `None` sees all.
    pub viewer: Option<Arc<Caller>>,
}

impl Selector {
    fn key(&self) -> (&str, Option<(&str, IpAddr)>) {
        (self.pattern.source(), self.viewer.as_deref().map(Caller::identity))
    }

    fn matcher(&self, rights: &Rights) -> impl FnMut(&str) -> bool {
        let mut is_match = self.pattern.matcher();
        move |name| is_match(name) && rights.may_see_topic(name)
    }

    fn select(&self, rights: &Rights, image: &Image) -> BTreeSet<Arc<str>> {
        let mut is_match = self.matcher(rights);
        image.topics().map(|topic| &topic.name).filter(|name| is_match(name)).cloned().collect()
    }
}

impl Ord for Selector {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl PartialOrd for Selector {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Selector {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Selector {}

impl Subscription {
    /// Empty for none.
    pub(super) fn regex(&self) -> &str {
        self.selector.as_ref().map_or("", |selector| selector.pattern.source())
    }
}

pub(super) struct Subscriptions {
    lists: BTreeMap<Arc<BTreeSet<String>>, BTreeSet<MemberId>>,
    patterns: BTreeMap<Selector, Matches>,
    charge: Charge,
}

struct Matches {
    pattern: Arc<Pattern>,
    /// Those under which the topics were selected.
    rights: Rights,
    members: BTreeSet<MemberId>,
    /// Those that exist. They follow from the image, so the log does not hold them.
    topics: BTreeSet<Arc<str>>,
}

/// Topics that the same members subscribe to.
pub(super) struct Audience<'a> {
    pub topics: Vec<&'a Topic>,
    pub members: BTreeSet<&'a MemberId>,
}

/// A hash of all that an assignment depends on in some topics: which they are, and how many partitions they have.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Fingerprint(pub i64);

impl Fingerprint {
    /// FNV-1a, since the log holds it and so it must not vary between builds. No topics give 0.
    pub(super) fn of<'a>(topics: impl Iterator<Item = &'a Topic>) -> Self {
        const BASIS: u64 = 0xcbf2_9ce4_8422_2325;
        const PRIME: u64 = 0x0100_0000_01b3;
        let bytes = topics.flat_map(|it| it.id.0.0.into_iter().chain((it.partitions.len() as u32).to_be_bytes()));
        Self((bytes.fold(BASIS, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(PRIME)) ^ BASIS) as i64)
    }
}

impl Subscriptions {
    pub(super) fn new(memory: &Memory) -> Self {
        Self { lists: BTreeMap::new(), patterns: BTreeMap::new(), charge: memory.charge(0) }
    }

    /// Has `subscription` share what another member already brought.
    pub(super) fn add(&mut self, id: &MemberId, subscription: &mut Subscription, image: &Image) {
        match self.lists.get_key_value(&subscription.names) {
            Some((shared, _)) => subscription.names = shared.clone(),
            None => self.charge.add(list_bytes(&subscription.names)),
        }
        self.lists.entry(subscription.names.clone()).or_default().insert(id.clone());

        let Some(selector) = &mut subscription.selector else { return };
        let matches = self.patterns.entry(selector.clone()).or_insert_with(|| {
            let rights = Rights::of(selector.viewer.as_ref(), image.acls());
            let topics = selector.select(&rights, image);
            let matches = Matches { pattern: selector.pattern.clone(), rights, members: BTreeSet::new(), topics };
            self.charge.add(matches.size_bytes());
            matches
        });
        selector.pattern = matches.pattern.clone();
        matches.members.insert(id.clone());
    }

    pub(super) fn remove(&mut self, id: &MemberId, Subscription { names, selector }: &Subscription) {
        if self.lists.get_mut(names).is_some_and(|members| members.remove(id) && members.is_empty()) {
            self.lists.remove(names);
            self.charge.subtract(list_bytes(names));
        }
        if let Some(selector) = selector
            && let Some(matches) = self.patterns.get_mut(selector)
            && matches.members.remove(id)
            && matches.members.is_empty()
        {
            self.charge.subtract(matches.size_bytes());
            self.patterns.remove(selector);
        }
    }

    /// Takes note of topics that were created, grown or deleted, and says whether any of them is subscribed to.
    pub(super) fn follow(&mut self, changed: &BTreeSet<&str>, image: &Image) -> bool {
        let mut is_affected = self.lists.keys().any(|names| match names.len() < changed.len() {
            true => names.iter().any(|name| changed.contains(name.as_str())),
            false => changed.iter().any(|&name| names.contains(name)),
        });
        for (selector, matches) in &mut self.patterns {
            self.charge.subtract(matches.size_bytes());
            let mut is_match = selector.matcher(&matches.rights);
            for &name in changed.iter().filter(|name| is_match(name)) {
                is_affected = true;
                match image.topic(name) {
                    Some(topic) => matches.topics.insert(topic.name.clone()),
                    None => matches.topics.remove(name),
                };
            }
            self.charge.add(matches.size_bytes());
        }
        is_affected
    }

    /// Takes note of ACLs that have changed, and says whether a pattern now selects other topics.
    pub(super) fn follow_rights(&mut self, image: &Image) -> bool {
        let mut is_affected = false;
        for (selector, matches) in &mut self.patterns {
            if matches.rights.follow(image.acls()) {
                self.charge.subtract(matches.size_bytes());
                let topics = selector.select(&matches.rights, image);
                is_affected |= std::mem::replace(&mut matches.topics, topics) != matches.topics;
                self.charge.add(matches.size_bytes());
            }
        }
        is_affected
    }

    /// Whether any member subscribes to it.
    pub(super) fn contains(&self, topic: &str) -> bool {
        self.lists.keys().any(|names| names.contains(topic))
            || self.patterns.values().any(|matches| matches.topics.contains(topic))
    }

    /// Whether one member does.
    pub(super) fn covers(&self, Subscription { names, selector }: &Subscription, topic: &str) -> bool {
        let matches = selector.as_ref().and_then(|selector| self.patterns.get(selector));
        names.contains(topic) || matches.is_some_and(|matches| matches.topics.contains(topic))
    }

    /// The subscribed topics that exist, in order of name.
    pub(super) fn topics<'a>(&self, image: &'a Image) -> impl Iterator<Item = &'a Topic> {
        let names: BTreeSet<&str> = self.selections().flat_map(|(names, _)| names).collect();
        names.into_iter().filter_map(|name| image.topic(name)).map(AsRef::as_ref)
    }

    /// Each subscribed topic that exists is in one of these. The work follows the distinct subscriptions, and is not
    /// that of every member with every topic.
    pub(super) fn audiences<'a>(&'a self, image: &'a Image) -> Vec<Audience<'a>> {
        let mut members = Vec::new();
        let mut selections_by_topic = BTreeMap::<&str, Vec<usize>>::new();
        for (selection, (names, subscribers)) in self.selections().enumerate() {
            names.for_each(|name| selections_by_topic.entry(name).or_default().push(selection));
            members.push(subscribers);
        }
        let mut topics_by_selections = BTreeMap::<Vec<usize>, Vec<&Topic>>::new();
        for (name, selections) in selections_by_topic {
            if let Some(topic) = image.topic(name) {
                topics_by_selections.entry(selections).or_default().push(topic);
            }
        }
        let audience = |(selections, topics): (Vec<usize>, _)| Audience {
            topics,
            members: selections.into_iter().flat_map(|selection| members[selection]).collect(),
        };
        topics_by_selections.into_iter().map(audience).collect()
    }

    /// The names that each list and each pattern selects, and the members that have it.
    fn selections(&self) -> impl Iterator<Item = (Names<'_>, &BTreeSet<MemberId>)> {
        let lists = self.lists.iter().map(|(names, members)| (Box::new(names.iter().map(|it| &**it)) as _, members));
        lists.chain(self.patterns.values().map(|it| (Box::new(it.topics.iter().map(|it| &**it)) as _, &it.members)))
    }
}

type Names<'a> = Box<dyn Iterator<Item = &'a str> + 'a>;

impl Matches {
    /// The text of the names is the image's.
    fn size_bytes(&self) -> usize {
        self.pattern.size_bytes() + self.topics.len() * NAME_OVERHEAD_BYTES
    }
}

fn list_bytes(names: &BTreeSet<String>) -> usize {
    names.iter().map(|name| NAME_OVERHEAD_BYTES + name.len()).sum()
}
