//! Runs named checks to the end, and sums up which passed, failed or lacked their tools.

use std::env;
use std::fmt;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};

enum Outcome {
    Passed { seconds: u64 },
    Failed(anyhow::Error),
    Skipped { missing: &'static str },
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passed { seconds } => write!(f, "passed in {seconds} s"),
            Self::Failed(error) => write!(f, "FAILED: {error:#}"),
            Self::Skipped { missing } => write!(f, "skipped: {missing} is not installed"),
        }
    }
}

#[derive(Default)]
pub(crate) struct Summary {
    outcomes: Vec<(String, Outcome)>,
}

impl Summary {
    /// Runs a check that needs `tools` on the PATH. Without them it is skipped, except under `CI=true`.
    pub(crate) fn check(&mut self, name: &str, tools: &[&'static str], check: impl FnOnce() -> Result<()>) {
        println!("\n=== {name}");
        let in_ci = env::var_os("CI").is_some_and(|value| value == "true");
        let started = Instant::now();
        let outcome = match tools.iter().find(|tool| which::which(tool).is_err()) {
            Some(missing) if in_ci => Outcome::Failed(anyhow!("{missing} is not installed")),
            Some(missing) => Outcome::Skipped { missing },
            None => check().map_or_else(Outcome::Failed, |()| Outcome::Passed { seconds: started.elapsed().as_secs() }),
        };
        self.outcomes.push((name.to_owned(), outcome));
    }

    /// Prints every outcome. It is an error if any check failed.
    pub(crate) fn finish(self) -> Result<()> {
        println!("\n=== summary");
        let (mut passed, mut failed, mut skipped) = (0, 0, 0);
        for (name, outcome) in &self.outcomes {
            println!("{name:<14} {outcome}");
            match outcome {
                Outcome::Passed { .. } => passed += 1,
                Outcome::Failed(_) => failed += 1,
                Outcome::Skipped { .. } => skipped += 1,
            }
        }
        println!("{passed} passed, {failed} failed, {skipped} skipped");
        ensure!(failed == 0, "not every check passed");
        Ok(())
    }
}
