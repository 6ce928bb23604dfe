//! The project's tasks: `cargo xtask --help` lists them.

mod codegen;

use std::path::Path;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Derives protocol/src/messages from the specs in Kafka's jars
    Codegen(codegen::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Codegen(options) => codegen::run(&options),
    }
}

/// The root of the checkout.
fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}
