//! `klamm doctor`: prints the advice of a running klamm.

use anyhow::Result;
use clap::Args;
use serde::{Deserialize, Serialize};

use super::http::Http;
use super::output::{ClosedPipe, Output};
use super::status::Status;

#[derive(Debug, Args)]
pub(super) struct DoctorArgs {
    #[command(flatten)]
    http: Http,
    /// Print JSON, one piece of advice a line
    #[arg(long)]
    json: bool,
}

#[derive(Deserialize)]
struct Reply {
    advice: Vec<Advice>,
}

#[derive(Deserialize, Serialize)]
struct Advice {
    rule: String,
    about: String,
    name: String,
    finding: String,
    evidence: String,
    change: String,
}

pub(super) fn run(args: &DoctorArgs) -> Result<Status> {
    let Reply { advice } = args.http.get("/api/advice")?;
    match print(&advice, args.json) {
        Err(failure) if !failure.is::<ClosedPipe>() => Err(failure),
        _ => Ok(if advice.is_empty() { Status::Success } else { Status::Advice }),
    }
}

fn print(advice: &[Advice], as_json: bool) -> Result<()> {
    let mut output = Output::new();
    if as_json {
        advice.iter().try_for_each(|advice| output.json(advice))?;
        return output.flush();
    }
    for Advice { rule, about, name, finding, evidence, change } in advice {
        output.line(format_args!("{about} {name}: {finding} [{rule}]"))?;
        output.line(format_args!("  Evidence: {evidence}"))?;
        output.line(format_args!("  Change:   {change}"))?;
    }
    if advice.is_empty() {
        output.line("No advice: nothing looks wrong in the recent traffic.")?;
    }
    output.flush()
}
