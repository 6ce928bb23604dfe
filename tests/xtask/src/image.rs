//! `cargo xtask image`: builds and runs the Dockerfile's last stage with buildah, and so needs no engine or base image.

use std::net::TcpListener;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Args;
use xshell::{Shell, cmd};

use crate::project;

/// Debian's packages `bash-static` and `busybox-static` have them.
const SHELLS: [&str; 2] = ["/bin/bash-static", "/bin/busybox"];

/// Runs in the image. It starts the broker through both shells as Testcontainers does, asks it as health checks do, and
/// ends it as Docker does.
const TRIAL: &str = r#"
set -eu
[ "$(id -u)" != 0 ]
if /etc/kafka/docker/health 2> /dev/null; then echo "healthy before the start"; exit 1; fi
if nc -z localhost "$KAFKA_KLAMM_HTTP_PORT" 2> /dev/null; then echo "a port is open before the start"; exit 1; fi
printf '#!/usr/bin/env bash\nexec /etc/kafka/docker/run --host 127.0.0.1 --port 0 --brokers 3\n' > /tmp/start.sh
chmod +x /tmp/start.sh
KAFKA_CREATE_TOPICS=t:1:3 /tmp/start.sh > /tmp/ready &
trap 'kill $!' EXIT
timeout 30 sh -c 'until /etc/kafka/docker/health 2> /dev/null && [ -s /tmp/ready ]; do sleep 0.1; done'
server=$(sed 's/.*bootstrap=\([^,]*\).*/\1/' /tmp/ready)
nc -z localhost "${server#*:}"
nc -vz -w 1 127.0.0.1 "${server#*:}"
/opt/kafka/bin/kafka-topics.sh --bootstrap-server "$server" --create --topic u
[ "$(kafka-topics --bootstrap-server "$server" --list --exclude-internal | xargs)" = "t u" ]
[ "$(kafka-broker-api-versions.sh --bootstrap-server "$server" | grep -c 'id: [123] rack: null')" = 3 ]
kafka-cluster cluster-id --bootstrap-server "$server" | grep '^Cluster ID: '
trap - EXIT
kill $!
wait $!
[ -d /var/lib/kafka/data/node-3 ]
"#;

#[derive(Args)]
pub(crate) struct Options {
    /// The Cargo profile of the binary
    #[arg(long, default_value = "release")]
    profile: String,
}

pub(crate) fn run(Options { profile }: &Options) -> Result<()> {
    let (sh, scratch) = (project::shell("")?, tempfile::tempdir()?);
    let [stage, root, run_root] = ["stage", "root", "run"].map(|name| scratch.path().join(name));
    stage_programs(&sh, profile, &stage.join("programs"))?;

    let buildah = || cmd!(sh, "buildah --storage-driver vfs --root {root} --runroot {run_root}");
    let flags = "build --isolation chroot --format docker --pull-never --ignorefile docker/Dockerfile.dockerignore";
    let first_stage = format!("--build-context=programs={}", stage.display());
    buildah().args(flags.split(' ')).args([&first_stage, "-f", "docker/Dockerfile", "-t", "klamm", "."]).run()?;

    let container = buildah().args(["from", "--pull-never", "klamm"]).read()?;
    // A chroot shares this machine's ports.
    let http_port = format!("KAFKA_KLAMM_HTTP_PORT={}", TcpListener::bind("127.0.0.1:0")?.local_addr()?.port());
    let trial = ["run", "--isolation", "chroot", "--env", &http_port, &container, "--", "sh", "-c", TRIAL];
    buildah().args(trial).quiet().run().context("the image does not work")?;
    println!("the image works");
    Ok(())
}

/// Does on this machine what the Dockerfile's first stage does.
fn stage_programs(sh: &Shell, profile: &str, directory: &Path) -> Result<()> {
    ensure!(SHELLS.iter().all(|shell| Path::new(shell).exists()), "install buildah, bash-static and busybox-static");
    let arguments = ["--profile", profile, "-p", "klamm", "--bin", "klamm", "--", "-C", "target-feature=+crt-static"];
    let klamm = project::build_with("rustc", "klamm", &arguments)?;
    sh.create_dir(directory)?;
    Ok(SHELLS.map(Path::new).into_iter().chain([&*klamm]).try_for_each(|program| sh.copy_file(program, directory))?)
}
