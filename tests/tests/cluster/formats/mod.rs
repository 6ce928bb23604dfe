//! The data directories in `tests/formats`, which every later release must open whole, and those of a newer release,
//! which this one must leave alone.

mod contents;
mod login;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use klamm::{Cluster, Settings};
use klamm_protocol::PartitionIndex;
use klamm_storage::DataDir;
use klamm_storage::format::FileKind;
use klamm_tests::client::{Client, eventually};
use klamm_tests::process::quiet_port;
use klamm_tests::workload::read_committed;
use tempfile::{TempDir, tempdir};
use walkdir::WalkDir;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/formats");
/// Each format has a directory that was left in each of these ways, with the same contents.
const ENDINGS: [&str; 2] = ["killed", "stopped"];

fn fixture(format: u32) -> PathBuf {
    Path::new(FIXTURES).join(format.to_string())
}

fn settings(directory: &Path) -> Settings {
    Settings::default()
        .set("listeners", "PLAINTEXT://127.0.0.1:0")
        .set("klamm.http.port", "0")
        .data_dir(directory)
        .set("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer")
        .set("super.users", "User:ANONYMOUS")
}

/// By their paths within the directory.
fn files(directory: &Path) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
    let entries = WalkDir::new(directory).into_iter().collect::<Result<Vec<_>, _>>()?;
    let files = entries.iter().filter(|entry| entry.file_type().is_file());
    files.map(|file| Ok((file.path().strip_prefix(directory)?.into(), fs::read(file.path())?))).collect()
}

fn save(files: &BTreeMap<PathBuf, Vec<u8>>, directory: &Path) -> Result<()> {
    fs::create_dir_all(directory.join("segments"))?;
    files.iter().try_for_each(|(path, bytes)| Ok(fs::write(directory.join(path), bytes)?))
}

fn copy_of(files: &BTreeMap<PathBuf, Vec<u8>>) -> Result<TempDir> {
    let copy = tempdir()?;
    save(files, copy.path()).map(|()| copy)
}

fn is_of(kind: FileKind, file: &[u8]) -> bool {
    file.starts_with(&kind.header())
}

#[tokio::test]
async fn the_directories_of_every_format_so_far_open_whole() -> Result<()> {
    for (fixture, ending) in (1..=DataDir::FORMAT_VERSION).flat_map(|it| ENDINGS.map(|ending| (fixture(it), ending))) {
        let copy = copy_of(&files(&fixture.join(ending))?)?;
        let secured = format!("127.0.0.1:{}", quiet_port());
        let settings = settings(copy.path())
            .set("listeners", format!("PLAINTEXT://127.0.0.1:0,SASL_PLAINTEXT://{secured}"))
            .set("sasl.enabled.mechanisms", "SCRAM-SHA-256,SCRAM-SHA-512");
        let cluster = Cluster::start(settings)?;
        let mut client = Client::new(&cluster.bootstrap());
        let found = eventually(async || contents::describe(&mut client).await).await?;
        assert_eq!(found, fs::read_to_string(fixture.join("contents.txt"))?, "{fixture:?}, {ending}");
        for user in login::USERS {
            login::log_in(&secured, user).await?;
        }

        eventually(async || contents::commit_open_transaction(&mut client).await).await?;
        eventually(async || {
            let (records, _) = read_committed(&mut client, "own", PartitionIndex(0)).await?;
            anyhow::ensure!(records.iter().any(|it| it.key == Some("open".into())), "the commit does not show");
            Ok(())
        })
        .await?;
        cluster.stop()?;
    }
    Ok(())
}

#[test]
fn the_present_format_has_a_fixture_with_every_kind_of_file_in_its_present_version() -> Result<()> {
    let [killed, stopped] = ENDINGS.map(|ending| files(&fixture(DataDir::FORMAT_VERSION).join(ending)));
    let all: Vec<_> = killed?.into_iter().chain(stopped?).collect();
    for kind in FileKind::ALL {
        let advice = "a new kind or version needs a new DataDir::FORMAT_VERSION, and then `cargo xtask fixture`";
        assert!(all.iter().any(|(_, bytes)| is_of(*kind, bytes)), "no file is a {kind:?}: {advice}");
    }
    let ends: BTreeSet<_> = all.iter().filter_map(|(path, _)| path.to_str()?.rsplit('.').next()).collect();
    assert!(["log", "base", "delta", "clean", "reserve"].iter().all(|end| ends.contains(end)), "{ends:?}");
    Ok(())
}

#[test]
fn a_newer_directory_or_a_newer_file_of_any_kind_is_refused_untouched() -> Result<()> {
    let refuse = |newer: &BTreeMap<PathBuf, Vec<u8>>, version: u32| {
        let copy = copy_of(newer)?;
        let refusal = Cluster::start(settings(copy.path())).err().expect("a refusal").to_string();
        assert!(refusal.contains(&format!("format version {version}")) && refusal.contains("newer klamm"), "{refusal}");
        assert!(files(copy.path())? == *newer, "a refused directory was changed: {refusal}");
        anyhow::Ok(())
    };
    let (present, next) = (DataDir::FORMAT_VERSION, DataDir::FORMAT_VERSION + 1);
    for ending in ENDINGS {
        let mut sound = files(&fixture(present).join(ending))?;
        sound.remove(Path::new("lock"));
        let mut newer = sound.clone();
        newer.remove(Path::new(&format!("klamm-format-{present}")));
        newer.insert(format!("klamm-format-{next}").into(), Vec::new());
        refuse(&newer, next)?;

        for &kind in FileKind::ALL {
            let (mut newer, version) = (sound.clone(), kind.version + 1);
            for file in newer.values_mut().filter(|file| is_of(kind, file)) {
                file[..FileKind::HEADER_BYTES].copy_from_slice(&kind.in_version(version).header());
            }
            refuse(&newer, version.into())?;
        }
    }
    Ok(())
}
