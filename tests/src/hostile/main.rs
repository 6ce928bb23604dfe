//! Starts a klamm with default settings under a memory cap, and sets the hostile clients on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use klamm_tests::hostile::probe::{Probe, Service};
use klamm_tests::hostile::{bombs, mutations, stalls};
use klamm_tests::process::Process;
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};

const CAP_BYTES: u64 = 512 << 20;
const MAX_LATENCY: Duration = Duration::from_secs(1);
const MUTATIONS: usize = 100_000;
const STALLED_CONNECTIONS: usize = 5_000;
const STALL: Duration = Duration::from_secs(15);
const BOMBS_PER_CODEC: usize = 32;
/// The most that snappy fits into one request.
const LARGEST_BOMB_MIB: usize = 2_000;

#[derive(Parser)]
struct Args {
    binary: PathBuf,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long)]
    cgroup: Option<PathBuf>,
}

/// A cgroup that lasts as long as this does.
struct Cgroup(PathBuf);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Args { binary, seed, cgroup } = Args::parse();
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;
    let (directory, cgroup) = (tempfile::tempdir()?, cgroup.as_deref().map(Cgroup::create).transpose()?);
    let mut broker = Process::start(capped(&binary.canonicalize()?, cgroup.as_ref()).current_dir(&directory));
    let outcome = attack(&broker, seed).await;
    let (status, log) = (broker.exit_status(), broker.log());
    let last_words: Vec<_> = log.lines().rev().take(10).map(|line| &line[..line.floor_char_boundary(300)]).collect();
    ensure!(
        status.is_none(),
        "the broker has ended with {status:?}. Its log, from the end:\n{}",
        last_words.join("\n")
    );
    let (worst, peak_bytes) = (outcome?, broker.memory_bytes("VmHWM")?);
    println!(
        "peak resident memory {} MiB, worst latency {worst:.0?}, {} lines logged",
        peak_bytes >> 20,
        log.lines().count()
    );
    ensure!(peak_bytes <= CAP_BYTES, "the broker took more memory than its cap");
    ensure!(worst <= MAX_LATENCY, "the well-behaved client waited for more than {MAX_LATENCY:?}");
    ensure!(broker.end(Signal::TERM).success(), "the broker did not stop cleanly");
    Ok(())
}

/// Gives the worst latency.
async fn attack(broker: &Process, seed: u64) -> Result<Duration> {
    let (address, mut stalled) = (&broker.bootstrap, None);
    Probe::prepare(address).await?;
    let bombs = async || {
        let total_mib = bombs::run(address, BOMBS_PER_CODEC, LARGEST_BOMB_MIB).await?;
        Ok(format!("batches that decompress to {} GiB", total_mib >> 10))
    };
    let mut worst = watch(broker, bombs).await?;
    let stalls = async || {
        stalled = Some(stalls::open(address, STALLED_CONNECTIONS).await?);
        tokio::time::sleep(STALL).await;
        ensure!(broker.log().contains("others need the memory"), "the stalled connections did not use up the budget");
        ensure!(!broker.log().contains("has room for"), "the broker refused some: raise the hard limit on open files");
        Ok(format!("{STALLED_CONNECTIONS} stalled connections"))
    };
    worst = worst.max(watch(broker, stalls).await?);
    // The stalled connections stay meanwhile.
    let mutations =
        async || Ok(format!("{MUTATIONS} mutations, {:?}", mutations::run(address, MUTATIONS, seed).await?));
    Ok(worst.max(watch(broker, mutations).await?))
}

async fn watch(broker: &Process, scenario: impl AsyncFnOnce() -> Result<String>) -> Result<Duration> {
    let (began, probe) = (Instant::now(), Probe::start(&broker.bootstrap));
    let done = scenario().await;
    let (Service { exchanges, worst }, done, peak_mib) = (probe.finish()?, done?, broker.memory_bytes("VmHWM")? >> 20);
    println!(
        "{done}: {:.0?}, the worst of {exchanges} exchanges {worst:.0?}, peak so far {peak_mib} MiB",
        began.elapsed()
    );
    Ok(worst)
}

fn capped(binary: &Path, cgroup: Option<&Cgroup>) -> Command {
    let mut command = Command::new("/bin/sh");
    command.env_clear().arg("-c");
    match cgroup {
        Some(Cgroup(path)) => {
            println!("the cap is {} MiB, by the cgroup {}", CAP_BYTES >> 20, path.display());
            command.arg(r#"echo $$ > "$1/cgroup.procs" && exec "$0" --port 0"#).args([binary, path])
        }
        None => {
            println!(
                "the cap is {} MiB, by ulimit -d: it counts untouched memory too, but not the kernel's",
                CAP_BYTES >> 20
            );
            command.arg(format!(r#"ulimit -d {} && exec "$0" --port 0"#, CAP_BYTES >> 10)).arg(binary)
        }
    };
    command
}

impl Cgroup {
    fn create(parent: &Path) -> Result<Self> {
        let path = parent.join(format!("klamm-hostile-{}", std::process::id()));
        fs::create_dir(&path).with_context(|| format!("cannot create {}", path.display()))?;
        let cgroup = Self(path);
        // The names of versions 2 and 1.
        let limit =
            ["memory.max", "memory.limit_in_bytes"].map(|name| cgroup.0.join(name)).into_iter().find(|it| it.exists());
        fs::write(limit.context("that cgroup gives its children no memory controller")?, CAP_BYTES.to_string())?;
        Ok(cgroup)
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        _ = fs::remove_dir(&self.0);
    }
}
