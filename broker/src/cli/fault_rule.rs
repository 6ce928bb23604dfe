//! `klamm fault rule`: adds, lists and removes rules for requests.

use std::time::Duration;

use anyhow::Result;
use clap::{ArgGroup, Args, Subcommand};
use serde::Deserialize;

use super::http::Http;
use super::output::Output;
use crate::faults::{AddedRule, Rule};

const PATH: &str = "/faults/rules";

#[derive(Debug, Subcommand)]
pub(super) enum RuleCommand {
    /// Add a rule, and print it with its id
    Add(Box<AddArgs>),
    /// Print the rules with their hits, as JSON Lines
    List,
    /// Remove a rule, and print it with its hits
    Remove { id: u64 },
    /// Remove all rules, and print them with their hits
    Clear,
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("action").required(true).args(["error", "throttle", "delay", "drop", "lose_reply"]))]
#[command(
    after_help = "Example: klamm fault rule add --api Produce --topic orders --error REQUEST_TIMED_OUT --count 3"
)]
pub(super) struct AddArgs {
    /// Answer with this error, such as NOT_COORDINATOR, and do not do the work
    #[arg(long, value_name = "NAME")]
    error: Option<String>,
    /// Put this throttle time in the reply, and take no request from the connection for so long
    #[arg(long, value_name = "MS")]
    throttle: Option<u64>,
    /// Do the work, and reply this much later
    #[arg(long, value_name = "MS")]
    delay: Option<u64>,
    /// Close the connection, and do not do the work
    #[arg(long)]
    drop: bool,
    /// Do the work, and close the connection in place of the reply
    #[arg(long)]
    lose_reply: bool,
    /// Only requests of this API, such as Produce
    #[arg(long, value_name = "NAME")]
    api: Option<String>,
    /// Only requests that name this topic
    #[arg(long, value_name = "NAME")]
    topic: Option<String>,
    /// Only requests that name this partition
    #[arg(long, value_name = "N")]
    partition: Option<i32>,
    /// Only requests that name this group
    #[arg(long, value_name = "ID")]
    group: Option<String>,
    /// Only requests of this client
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// Only requests to this node
    #[arg(long, value_name = "ID")]
    node: Option<i32>,
    /// Stop after so many hits [default: never]
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Hit only this share of the requests that match, such as 0.1
    #[arg(long, value_name = "SHARE", value_parser = share)]
    probability: Option<f64>,
    /// Decides which requests the probability hits
    #[arg(long, value_name = "N", default_value_t = 0, requires = "probability", allow_negative_numbers = true)]
    seed: i64,
}

#[derive(Deserialize)]
struct Listed {
    rules: Vec<AddedRule>,
}

pub(super) fn run(command: RuleCommand, http: &Http, output: &mut Output) -> Result<()> {
    let rules = match command {
        RuleCommand::Add(args) => vec![http.post(PATH, &args.into_rule())?],
        RuleCommand::List => http.get::<Listed>(PATH)?.rules,
        RuleCommand::Remove { id } => vec![http.delete(&format!("{PATH}/{id}"))?],
        RuleCommand::Clear => http.delete::<Listed>(PATH)?.rules,
    };
    rules.iter().try_for_each(|rule| output.json(rule))
}

/// JSON would carry NaN as null, which stands for every request.
fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share: &f64| share.is_finite()).ok_or("expected a number above 0 and at most 1")
}

impl AddArgs {
    fn into_rule(self) -> Rule {
        let mut rule = match (self.error, self.throttle, self.delay) {
            (Some(name), ..) => Rule::error(name),
            (_, Some(ms), _) => Rule::throttle(Duration::from_millis(ms)),
            (.., Some(ms)) => Rule::delay(Duration::from_millis(ms)),
            _ if self.drop => Rule::drop_connection(),
            _ => Rule::lose_reply(),
        };
        rule = self.api.into_iter().fold(rule, Rule::api);
        rule = self.topic.into_iter().fold(rule, Rule::topic);
        rule = self.partition.into_iter().fold(rule, Rule::partition);
        rule = self.group.into_iter().fold(rule, Rule::group);
        rule = self.client_id.into_iter().fold(rule, Rule::client_id);
        rule = self.node.into_iter().fold(rule, Rule::node);
        rule = self.count.into_iter().fold(rule, Rule::count);
        self.probability.into_iter().fold(rule, |rule, share| rule.probability(share, self.seed))
    }
}
