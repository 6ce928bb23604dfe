//! `klamm fault`: asks a running klamm to fail.

use std::collections::BTreeMap;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Deserialize;
use serde_json::Value;

use super::fault_rule::{self, RuleCommand};
use super::http::Http;
use super::output::Output;
use crate::faults::Fault;

#[derive(Debug, Args)]
#[command(
    arg_required_else_help = false,
    after_help = "Each returns once its effect holds. Example: klamm fault crash 2 --http localhost:9404"
)]
pub(super) struct FaultArgs {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    http: Http,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Print the faults that are in force, as JSON
    List,
    /// Add, list or remove rules that make chosen requests fail
    #[command(subcommand, arg_required_else_help = false)]
    Rule(RuleCommand),
    #[command(flatten)]
    Inject(Fault),
}

#[derive(Deserialize)]
struct Outcome {
    leader: Option<i32>,
}

pub(super) fn run(FaultArgs { action, http }: FaultArgs) -> Result<()> {
    let mut output = Output::new();
    match action {
        Action::List => output.json(&http.get::<Value>("/faults")?)?,
        Action::Rule(command) => fault_rule::run(command, &http, &mut output)?,
        Action::Inject(fault) => inject(&http, &fault, &mut output)?,
    }
    output.flush()
}

fn inject(http: &Http, fault: &Fault, output: &mut Output) -> Result<()> {
    let by_verb: BTreeMap<String, Value> = serde_json::from_value(serde_json::to_value(fault)?)?;
    for (verb, fields) in by_verb {
        if let Outcome { leader: Some(leader) } = http.post(&format!("/faults/{verb}"), &fields)? {
            output.line(format_args!("moved to node {leader}"))?;
        }
    }
    Ok(())
}
