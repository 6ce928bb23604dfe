//! The project's tasks: `cargo xtask --help` lists them.

mod bench;
mod codegen;
mod dist;
mod franz;
mod fuzz;
mod hostile;
mod image;
mod klamm;
mod lint;
mod process;
mod project;
mod simulate;
mod soak;
mod summary;
mod test;

use clap::Parser;

use self::project::root;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Runs the tests: Rust, the Java conformance suite, and other languages' clients
    Test(test::Options),
    /// Runs the Java conformance suite against both klamm and Apache Kafka
    Conformance(test::Subject),
    /// Runs franz-go's own integration tests against both klamm and Apache Kafka
    FranzGo(franz::Options),
    /// Runs many seeds of the cluster simulator, on an optimized build
    Simulate(simulate::Options),
    /// Sets hostile clients on a broker under a memory cap, and times one that behaves
    Hostile(hostile::Options),
    /// Runs the fuzzers of requests, batches, recovery and settings
    Fuzz(fuzz::Options),
    /// Runs three nodes under load and kills, and checks for loss and for leaks
    Soak(soak::Options),
    /// Writes the data directories that later releases must open, for a format that has none yet
    Fixture,
    /// Runs every language's formatter and linter
    Lint,
    /// Measures klamm beside Apache Kafka and kfake
    Bench(bench::Options),
    /// Makes the archive, the wheel and the Maven artifacts, in target/dist
    Dist(dist::Options),
    /// Builds and runs the container image with buildah, without a Docker engine
    Image(image::Options),
    /// Derives protocol/src/messages from the specs in Kafka's jars
    Codegen(codegen::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Test(options) => test::run(&options),
        Task::Conformance(subject) => test::conformance(&subject),
        Task::FranzGo(options) => franz::run(&options),
        Task::Simulate(options) => simulate::run(&options),
        Task::Hostile(options) => hostile::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Soak(options) => soak::run(&options),
        Task::Fixture => test::write_fixture(),
        Task::Lint => lint::run(),
        Task::Bench(options) => bench::run(&options),
        Task::Dist(options) => dist::run(&options),
        Task::Image(options) => image::run(&options),
        Task::Codegen(options) => codegen::run(&options),
    }
}
