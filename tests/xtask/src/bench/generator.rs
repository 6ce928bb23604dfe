//! Running `klamm bench`, and taking figures from its JSON.

use std::fs;

use anyhow::{Context, Result};
use serde_json::Value;

use super::lab::{self, Lab, Node};
use super::workload::Figure;
use crate::process::Process;

/// One run's part of the JSON.
pub(super) struct Run(Value);

impl Run {
    /// With brokers that it starts itself. `options` are separated by spaces.
    pub(super) fn alone(lab: &Lab, options: &str) -> Result<Self> {
        let directory = lab.directory()?;
        lab::output_of(lab.klamm().current_dir(&directory).arg("bench").args(options.split_whitespace()))?;
        let mut report: Value = serde_json::from_slice(&fs::read(directory.path().join("klamm-bench.json"))?)?;
        Ok(Self(report["runs"][0].take()))
    }

    pub(super) fn against(lab: &Lab, bootstrap: &str, processes: &[&Process], options: &str) -> Result<Self> {
        let pids: Vec<_> = processes.iter().map(|process| process.id().to_string()).collect();
        Self::alone(lab, &format!("--bootstrap-server {bootstrap} --broker-pid {} {options}", pids.join(",")))
    }

    pub(super) fn on(lab: &Lab, node: &Node, options: &str) -> Result<Self> {
        Self::against(lab, &node.bootstrap(), &[&node.process], options)
    }

    pub(super) fn get(&self, key: &str) -> Result<f64> {
        self.0["figures"][key].as_f64().with_context(|| format!("klamm bench has not measured {key}"))
    }

    pub(super) fn of_each_round(&self, key: &str) -> Vec<f64> {
        self.0["rounds"].as_array().into_iter().flatten().filter_map(|round| round[key].as_f64()).collect()
    }

    /// Each of `wanted` is a name, a unit and a key.
    pub(super) fn figures(&self, title: &str, wanted: &[(&str, &str, &str)]) -> Result<Vec<Figure>> {
        wanted
            .iter()
            .map(|(name, unit, key)| Ok(Figure::new(&format!("{title}: {name}"), unit, self.get(key)?)))
            .collect()
    }
}
