//! Three processes under a mixed load, while two of them are killed and stopped in turn. `cargo xtask soak` runs it.

mod footprint;
mod groups;
mod users;

use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Result, ensure};
use klamm_protocol::messages::elect_leaders::ElectLeadersRequest;
use klamm_tests::client::{Client, eventually};
use tokio::sync::watch;
use tokio::time::sleep;

use self::footprint::{Footprint, cpu_with_children, judge};
use crate::nodes::{BOTH, Nodes};
use crate::requests::metadata;

/// A restart would hide a leak, so this node lives throughout.
const SURVIVOR: i32 = 1;
const SAMPLES_PER_CYCLE: usize = 12;
const SAMPLE_PAUSE: Duration = Duration::from_secs(1);
const DOWNTIME: Duration = Duration::from_secs(2);

#[tokio::test]
#[ignore = "it takes minutes"]
async fn nothing_is_lost_and_nothing_grows() -> Result<()> {
    let length = Duration::from_secs_f64(60.0 * env::var("KLAMM_SOAK_MINUTES")?.parse::<f64>()?);
    let mut nodes = Nodes::new(&[BOTH; 3], users::ARGS);
    nodes.binary = Some(env::var("KLAMM_BINARY")?.into());
    nodes.start_all();
    let (bootstrap, began) = (nodes.bootstrap(), Instant::now());
    println!("three nodes serve on {bootstrap}");
    let (stop, stopping) = watch::channel(false);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let load = thread::spawn(move || runtime.block_on(users::work(&bootstrap, stopping)));

    let (mut samples, mut cycles) = (Vec::new(), 0);
    while began.elapsed() < length && !load.is_finished() {
        for _ in 0..SAMPLES_PER_CYCLE {
            sleep(SAMPLE_PAUSE).await;
            samples.push(Footprint::of(nodes.process(SURVIVOR).pid())?);
        }
        let (victim, is_clean) = (2 + cycles % 2, cycles % 3 == 2);
        let action = if is_clean { "stopping" } else { "killing" };
        let (seconds, last) = (began.elapsed().as_secs(), samples[samples.len() - 1]);
        println!("{seconds:>5} s: node {SURVIVOR} has {last}; {action} node {victim}");
        restart(&mut nodes, victim, is_clean).await?;
        cycles += 1;
    }
    stop.send_replace(true);
    let mut verdicts = load.join().expect("a client saw what must not happen");
    verdicts.extend(judge(&samples));
    (1..=3).for_each(|id| nodes.stop(id));

    let (seconds, cpu_seconds) = (began.elapsed().as_secs(), cpu_with_children()?.as_secs());
    println!(
        "{seconds} s, {} kills, {} clean restarts, {cpu_seconds} s of CPU in all",
        cycles - cycles / 3,
        cycles / 3
    );
    for verdict in &verdicts {
        match verdict {
            Ok(figures) => println!("ok: {figures}"),
            Err(cause) => println!("FAILED: {cause:#}"),
        }
    }
    ensure!(verdicts.iter().all(Result::is_ok), "the soak has missed a demand");
    // Their logs are of interest only after a failure.
    (1..=3).for_each(|id| nodes.kill(id));
    Ok(())
}

/// Returns once the node is in every ISR, and has been asked to lead again.
async fn restart(nodes: &mut Nodes, id: i32, is_clean: bool) -> Result<()> {
    let process = nodes.process(id);
    ensure!(process.exit_status().is_none(), "node {id} has ended by itself");
    if is_clean {
        nodes.stop(id);
    }
    nodes.kill(id);
    sleep(DOWNTIME).await;
    nodes.start(&[id]);
    let address = nodes.address(id);
    eventually(async || {
        let topics = metadata(&address).await?.topics.to_vec();
        let mut partitions = topics.iter().flat_map(|topic| topic.partitions.to_vec());
        ensure!(partitions.all(|it| it.isr_nodes.len() == it.replica_nodes.len()), "node {id} does not catch up");
        let request = ElectLeadersRequest { topic_partitions: None, ..Default::default() };
        Ok(Client::new(&address).call_any(2, &request).await?.error_code.into_result()?)
    })
    .await
}
