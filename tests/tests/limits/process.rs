//! The binary under the limits of its process.

#![cfg(target_os = "linux")]

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use klamm_protocol::messages::alter_configs::{AlterConfigsRequest, AlterConfigsResource, AlterableConfig};
use klamm_protocol::messages::describe_configs::{DescribeConfigsRequest, DescribeConfigsResource};
use klamm_tests::client::{Client, Connection, eventually};
use klamm_tests::klamm;
use klamm_tests::process::Process;
use rustix::process::{Resource, Rlimit, getrlimit, prlimit};
use tempfile::tempdir;

#[test]
fn a_low_descriptor_limit_is_raised_to_the_hard_one() -> Result<()> {
    let directory = tempdir()?;
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().current_dir(&directory).args(["-c", r#"ulimit -S -n 100 && exec "$0" --port 0"#]);
    let broker = Process::start(shell.arg(klamm!().get_program()));
    let limits = fs::read_to_string(format!("/proc/{}/limits", broker.pid().as_raw_nonzero()))?;
    let soft = limits.lines().find_map(|line| line.strip_prefix("Max open files")?.split_whitespace().next());
    assert_eq!(soft.context("no such limit")?.parse().ok(), getrlimit(Resource::Nofile).maximum);
    Ok(())
}

#[tokio::test]
async fn a_node_that_fails_ends_the_process_with_its_cause() -> Result<()> {
    const MAX_FILE_BYTES: u64 = 4096;
    let directory = tempdir()?;
    let mut broker = Process::start(klamm!().current_dir(&directory).args(["--port", "0"]));
    prlimit(
        Some(broker.pid()),
        Resource::Fsize,
        Rlimit { current: Some(MAX_FILE_BYTES), maximum: Some(MAX_FILE_BYTES) },
    )?;

    // The metadata log cannot take this, and the controller cannot go on after a failed write.
    let configs =
        vec![AlterableConfig { name: "plugin.option".into(), value: Some("x".repeat(MAX_FILE_BYTES as usize)) }];
    let resources = vec![AlterConfigsResource { resource_type: 4, resource_name: "1".into(), configs }];
    let reply =
        Client::new(&broker.bootstrap).call_any(2, &AlterConfigsRequest { resources, validate_only: false }).await;
    assert!(!reply.is_ok_and(|reply| reply.responses[0].error_code.into_result().is_ok()));

    let status = eventually(async || broker.exit_status().context("it still runs")).await?;
    let log = broker.log();
    assert_eq!(status.code(), Some(1), "{log}");
    assert!(log.lines().last().is_some_and(|line| line.starts_with("klamm: ") && line.contains("too large")), "{log}");
    Ok(())
}

#[tokio::test]
async fn connections_leave_descriptors_for_the_logs_and_refusals_do_not_flood_the_log() -> Result<()> {
    let directory = tempdir()?;
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().current_dir(&directory).args(["-c", r#"ulimit -n 200 && exec "$0" --port 0"#]);
    let broker = Process::start(shell.arg(klamm!().get_program()));
    let mut open = Vec::new();
    for _ in 0..1200 {
        open.extend(super::connections::greeted(&broker.bootstrap).await);
    }
    assert_eq!(open.len(), 122);
    let refusals = broker.log().matches("(ulimit -n) has room for 122 connections").count();
    assert!((200..1000).contains(&refusals), "{refusals}");
    Ok(())
}

#[tokio::test]
async fn a_cap_on_the_memory_of_the_process_lowers_its_limits() -> Result<()> {
    let directory = tempdir()?;
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().current_dir(&directory).args(["-c", r#"ulimit -d 1000000 && exec "$0" --port 0"#]);
    let broker = Process::start(shell.arg(klamm!().get_program()));
    let configuration_keys = Some(vec!["klamm.max.group.bytes".into()]);
    let resources = vec![DescribeConfigsResource { resource_type: 4, resource_name: "1".into(), configuration_keys }];
    let request = DescribeConfigsRequest { resources, ..Default::default() };
    let results = Client::new(&broker.bootstrap).call_any(4, &request).await?.results.to_vec();
    assert_eq!(results[0].configs[0].value.as_deref(), Some("128000000"));
    Ok(())
}

#[tokio::test]
async fn a_process_with_little_memory_gives_large_buffers_back() -> Result<()> {
    const FRAME_BYTES: usize = 30 << 20;
    let directory = tempdir()?;
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().current_dir(&directory).args(["-c", r#"ulimit -d 1000000 && exec "$0" --port 0"#]);
    let broker = Process::start(shell.arg(klamm!().get_program()));
    let before = broker.memory_bytes("VmData")?;
    for _ in 0..3 {
        // It is a Produce request of version 0, which closes the connection once it has been read.
        let mut connection = Connection::open(&broker.bootstrap).await?;
        connection.send_bytes(&[&(FRAME_BYTES as u32).to_be_bytes()[..], &vec![0; FRAME_BYTES]].concat()).await?;
        assert!(connection.is_closed().await);
    }
    eventually(async || {
        let grown = broker.memory_bytes("VmData")?.saturating_sub(before);
        ensure!(grown < FRAME_BYTES as u64, "it keeps {grown} bytes");
        Ok(())
    })
    .await
}
