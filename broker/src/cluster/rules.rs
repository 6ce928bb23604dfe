//! Rules for requests, as the library and the HTTP port handle them.

use tracing::info;

use super::{Cluster, Control};
use crate::api::rule_apis;
use crate::faults::rules::Choices;
use crate::faults::{AddedRule, FaultError, Rule};

impl Control {
    /// Blocking, since a node may be in the middle of a stop.
    pub(crate) fn add_rule(&self, rule: Rule) -> Result<AddedRule, FaultError> {
        self.faults().check_enabled()?;
        let choices = Choices { apis: rule_apis(), nodes: self.members().iter().map(|member| member.id()).collect() };
        let added = self.faults().rules.add(rule, &choices).map_err(FaultError::Refused)?;
        info!("adding the fault rule {}", serde_json::to_string(&added).unwrap_or_default());
        Ok(added)
    }
}

impl Cluster {
    /// Adds a rule, which every request meets from now on, and gives its id.
    pub fn add_rule(&self, rule: Rule) -> Result<u64, FaultError> {
        self.control.add_rule(rule).map(|added| added.id)
    }

    /// The rules with their hits, the oldest first. Those that have used up their count are among them.
    pub fn rules(&self) -> Vec<AddedRule> {
        self.control.faults().rules.list()
    }

    /// Removes a rule, and gives it with its hits.
    pub fn remove_rule(&self, id: u64) -> Result<AddedRule, FaultError> {
        self.control.faults().rules.remove(id).map_err(FaultError::Refused)
    }

    /// Removes all rules. A delay or a throttle that has begun runs its course.
    pub fn clear_rules(&self) {
        self.control.faults().rules.clear();
    }
}
