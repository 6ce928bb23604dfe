//! The command line.

mod args;
mod bench;
mod pair;
mod process;
mod serve;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use self::args::{Cli, Command};

const USAGE_STATUS: u8 = 2;

/// Runs what the process's arguments ask for. A failure is one line on standard error.
pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => return fail(&usage_problem(&error), USAGE_STATUS.into()),
        Err(help) => help.exit(),
    };
    let outcome = match cli.command.unwrap_or(Command::Serve(cli.serve)) {
        Command::Serve(args) => serve::run(args),
        Command::Bench(args) => bench::run(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => fail(&format!("{error:#}"), ExitCode::FAILURE),
    }
}

/// What clap says is wrong, and any tip, without its usage summary.
fn usage_problem(error: &clap::Error) -> String {
    let text = error.to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n").map(str::trim);
    let problem: Vec<_> =
        paragraphs.take_while(|text| !text.starts_with("Usage:") && !text.starts_with("For more")).collect();
    format!("{}; see klamm --help", problem.join("; "))
}

fn fail(message: &str, status: ExitCode) -> ExitCode {
    // With standard error closed, the status is all that can be said.
    let _ = writeln!(io::stderr(), "klamm: {}", message.replace(char::is_control, " "));
    status
}
