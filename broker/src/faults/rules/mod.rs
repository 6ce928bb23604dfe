//! Rules for requests: which to refuse, hold up or cut off. `api` shows each request to them, and carries out the verdict.

mod check;
mod rule;
#[cfg(test)]
mod tests;
mod trial;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use klamm_protocol::{ErrorCode, PartitionIndex};
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};

pub(crate) use check::{Choices, choose};
pub use rule::Rule;
pub(crate) use trial::{Arrival, Cut, Verdict};

use trial::Trial;

const MAX_RULES: usize = 1000;

/// Something in a request that can be refused by itself. With no name at all, it is the whole request.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Part<'a> {
    pub group: Option<&'a str>,
    pub topic: Option<&'a str>,
    pub partition: Option<PartitionIndex>,
}

/// The names that a [`Part`] can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Name {
    Group,
    Topic,
    Partition,
}

/// A rule that was added, and the number of requests that it has hit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AddedRule {
    pub id: u64,
    #[serde(flatten)]
    pub rule: Rule,
    pub hits: u64,
}

/// The rules of a cluster.
#[derive(Default)]
pub(crate) struct Rules {
    any: AtomicBool,
    list: Mutex<List>,
}

#[derive(Default)]
struct List {
    /// The oldest is first.
    entries: Vec<Arc<Entry>>,
    last_id: u64,
}

struct Entry {
    id: u64,
    rule: Rule,
    effect: Effect,
    tally: Mutex<Tally>,
}

struct Tally {
    hits: u64,
    dice: StdRng,
}

#[derive(Clone, Copy, Debug)]
enum Effect {
    Error(ErrorCode),
    Throttle(Duration),
    Delay(Duration),
    Drop,
    LoseReply,
}

impl Rules {
    /// All that a request pays while there are none.
    pub(crate) fn any(&self) -> bool {
        self.any.load(Ordering::Relaxed)
    }

    pub(crate) fn add(&self, mut rule: Rule, choices: &Choices) -> Result<AddedRule, String> {
        let effect = rule.check(choices)?;
        let tally = Mutex::new(Tally { hits: 0, dice: StdRng::seed_from_u64(rule.seed.unwrap_or(0).cast_unsigned()) });
        self.change(|list| {
            if list.entries.len() >= MAX_RULES {
                return Err(format!("there are {MAX_RULES} rules already, spent ones included; remove some"));
            }
            list.last_id += 1;
            Ok(list.entries.push_mut(Arc::new(Entry { id: list.last_id, rule, effect, tally })).listed())
        })
    }

    pub(crate) fn list(&self) -> Vec<AddedRule> {
        self.list.lock().entries.iter().map(|entry| entry.listed()).collect()
    }

    pub(crate) fn get(&self, id: u64) -> Result<AddedRule, String> {
        let list = self.list.lock();
        Ok(list.entries[list.place(id)?].listed())
    }

    /// Gives the rule with its last count.
    pub(crate) fn remove(&self, id: u64) -> Result<AddedRule, String> {
        self.change(|list| Ok(list.entries.remove(list.place(id)?).listed()))
    }

    /// Gives the rules with their last counts.
    pub(crate) fn clear(&self) -> Vec<AddedRule> {
        self.change(|list| list.entries.drain(..).map(|entry| entry.listed()).collect())
    }

    /// `None` if no rule could hit the request, whatever it names.
    pub(crate) fn trial(&self, arrival: &Arrival<'_>) -> Option<Trial> {
        let list = self.list.lock();
        let entries = list.entries.iter().filter(|entry| arrival.meets(&entry.rule) && !entry.is_spent());
        Trial::of(entries.cloned().collect())
    }

    fn change<T>(&self, change: impl FnOnce(&mut List) -> T) -> T {
        let mut list = self.list.lock();
        let outcome = change(&mut list);
        self.any.store(!list.entries.is_empty(), Ordering::Relaxed);
        outcome
    }
}

impl List {
    fn place(&self, id: u64) -> Result<usize, String> {
        self.entries.binary_search_by_key(&id, |entry| entry.id).map_err(|_| format!("there is no rule {id}"))
    }
}

impl Entry {
    fn listed(&self) -> AddedRule {
        AddedRule { id: self.id, rule: self.rule.clone(), hits: self.tally.lock().hits }
    }

    fn is_spent(&self) -> bool {
        self.rule.count == Some(self.tally.lock().hits)
    }

    /// Decides about a request that matches. The count is exact, however many nodes ask at once.
    fn hits(&self) -> bool {
        let mut tally = self.tally.lock();
        let is_hit =
            self.rule.count != Some(tally.hits) && self.rule.probability.is_none_or(|share| tally.dice.gen_bool(share));
        tally.hits += u64::from(is_hit);
        is_hit
    }
}
