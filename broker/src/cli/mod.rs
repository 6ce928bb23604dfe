//! The command line.

mod access;
mod args;
mod bench;
mod codec;
mod commands;
mod doctor;
mod fault;
mod fault_rule;
mod http;
mod output;
mod pair;
mod process;
mod repeats;
mod serve;
mod spilt;
mod status;

use std::env;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser};
use clap_complete::Shell;

use self::args::{Cli, Command};
use self::output::{ClosedPipe, Escaped, Output};
use self::status::Status;
use crate::config::ConfigError;

/// Runs what the process's arguments ask for. A failure is one line on standard error.
pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => return fail(&without_secrets(usage_problem(&error)), Status::Usage),
        Err(help) => help.exit(),
    };
    let outcome = match cli.command.unwrap_or(Command::Serve(cli.serve)) {
        Command::Serve(args) => serve::run(args),
        Command::Bench(args) => bench::run(&args),
        Command::Client(command) => commands::run(command),
        Command::Fault(args) => fault::run(args),
        Command::Completions { shell } => print_completions(shell),
        Command::Doctor(args) => return doctor::run(&args).map_or_else(report, ExitCode::from),
    };
    outcome.map_or_else(report, |()| Status::Success.into())
}

fn print_completions(shell: Shell) -> anyhow::Result<()> {
    // Through memory, since the generator panics if a write fails.
    let (mut script, mut output) = (Vec::new(), Output::new());
    clap_complete::generate(shell, &mut Cli::command(), "klamm", &mut script);
    output.raw(&script)?;
    output.flush()
}

fn report(failure: anyhow::Error) -> ExitCode {
    let message = format!("{failure:#}");
    match failure.downcast_ref() {
        _ if failure.is::<ClosedPipe>() => Status::Success.into(),
        // A stray word is taken for the properties file.
        Some(ConfigError::File { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => {
            fail(&without_secrets(message), Status::of(&failure))
        }
        _ => fail(&message, Status::of(&failure)),
    }
}

fn without_secrets(message: String) -> String {
    spilt::withhold(message, &arguments())
}

fn arguments() -> Vec<String> {
    env::args_os().skip(1).map(|word| word.display().to_string()).collect()
}

/// What clap says is wrong, and any tip, without its usage summary.
fn usage_problem(error: &clap::Error) -> String {
    if let Some(ContextValue::String(option)) = error.get(ContextKind::InvalidArg)
        && error.kind() == ErrorKind::UnknownArgument
        && env::args_os().nth(1).is_some_and(|first| first.to_string_lossy().split('=').next() == Some(option))
        && ["-b", "--bootstrap-server", "--json", "--timeout", "--http", "--command-config", "--ca-file"]
            .contains(&option.as_str())
    {
        return format!("{option} goes after the command that takes it; see klamm --help");
    }
    if error.kind() == ErrorKind::UnknownArgument && spilt::looks_like_option(&arguments()) {
        return "a password must be in one word with its name: --user NAME:PASSWORD, or --set KEY=PASSWORD".into();
    }
    // clap takes a mistyped command for the properties file, and then blames whatever follows it.
    if let Some(first) = env::args_os().nth(1)
        && !first.as_encoded_bytes().starts_with(b"-")
        && first != "help"
        && Cli::command().find_subcommand(&first).is_none()
        && !Path::new(&first).exists()
    {
        return format!("{first:?} is neither a command nor a file{}", choices(&Cli::command()));
    }
    let text = error.to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n").map(str::trim);
    let problem: Vec<_> =
        paragraphs.take_while(|text| !text.starts_with("Usage:") && !text.starts_with("For more")).collect();
    let offer = if error.kind() == ErrorKind::InvalidSubcommand { subcommands() } else { String::new() };
    format!("{}{offer}; see klamm --help", problem.join("; "))
}

/// Those of the innermost command that the arguments name, which clap's message leaves out.
fn subcommands() -> String {
    let root = Cli::command();
    choices(env::args_os().skip(1).fold(&root, |command, word| command.find_subcommand(word).unwrap_or(command)))
}

fn choices(command: &clap::Command) -> String {
    format!("; choose from {}", command.get_subcommands().map(clap::Command::get_name).collect::<Vec<_>>().join(", "))
}

fn fail(message: &str, status: Status) -> ExitCode {
    // With standard error closed, the status is all that can be said.
    let _ = writeln!(io::stderr(), "klamm: {}", Escaped(&message.replace(char::is_control, " ")));
    status.into()
}
