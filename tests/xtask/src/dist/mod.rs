//! `cargo xtask dist`: one binary, packed for people who have no Rust.

mod check;

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use xshell::cmd;

use crate::project;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Pack this klamm binary instead of a fresh release build
    #[arg(long, conflicts_with = "install")]
    binary: Option<PathBuf>,
    /// Make the release build with `cargo install --git`, from the last commit
    #[arg(long)]
    install: bool,
    /// Then write and read a record with each package, outside the checkout and with no Rust on the PATH
    #[arg(long)]
    check: bool,
}

/// All are below `target/dist`.
struct Packages {
    archive: PathBuf,
    wheel: PathBuf,
    maven_repository: PathBuf,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let (sh, dist) = (project::shell("")?, project::path("target/dist"));
    let installed = tempfile::tempdir()?;
    let binary = match &options.binary {
        Some(binary) => std::path::absolute(binary)?,
        None if options.install => install(installed.path())?,
        None => project::build_klamm(&["--release", "--package", "klamm"])?,
    };
    // The binary may be the one that the last run left here.
    let (scratch, platform) = (tempfile::tempdir()?, format!("{OS}-{ARCH}"));
    let copy = scratch.path().join("klamm");
    sh.copy_file(&binary, &copy)?;
    sh.remove_path(&dist)?;
    sh.copy_file(&copy, sh.create_dir(dist.join("binaries").join(&platform))?)?;

    let packages = Packages {
        archive: archive(&copy, &format!("klamm-{VERSION}-{platform}"), &dist)?,
        wheel: wheel(&copy, &dist)?,
        maven_repository: maven_repository(&dist)?,
    };
    println!("the packages are in {}", dist.display());
    if options.check { check::run(&binary, &packages) } else { Ok(()) }
}

/// As a user would, away from the checkout and its `.cargo/config.toml`.
fn install(root: &Path) -> Result<PathBuf> {
    let (sh, url) = (project::shell("")?, format!("file://{}", project::root().display()));
    sh.change_dir(root);
    cmd!(sh, "cargo install --locked --git {url} --root {root} klamm").run()?;
    Ok(root.join("bin/klamm"))
}

fn archive(binary: &Path, name: &str, dist: &Path) -> Result<PathBuf> {
    let (sh, stage) = (project::shell("")?, tempfile::tempdir()?);
    let (stage, archive) = (stage.path(), dist.join(format!("{name}.tar.gz")));
    let directory = sh.create_dir(stage.join(name))?;
    sh.copy_file(binary, directory.join("klamm"))?;
    cmd!(sh, "cp -R LICENSE README.md docs {directory}").run()?;
    cmd!(sh, "tar -czf {archive} -C {stage} {name}").run()?;
    Ok(archive)
}

/// Has maturin pack a binary that it has not built.
pub(crate) fn wheel(binary: &Path, directory: &Path) -> Result<PathBuf> {
    let ((sh, python), stage) = (project::python()?, tempfile::tempdir()?);
    sh.change_dir(project::path("tests/pytest"));
    // maturin names the program after its file, and moves that about.
    let program = stage.path().join("klamm");
    sh.copy_file(binary, &program)?;
    let artifact = json!({
        "reason": "compiler-artifact",
        "package_id": cmd!(sh, "cargo pkgid klamm").read()?,
        "target": { "name": "klamm", "kind": ["bin"], "crate_types": ["bin"], "src_path": "" },
        "profile": { "opt_level": "3", "debug_assertions": false, "overflow_checks": false, "test": false },
        "features": [],
        "filenames": [program],
        "executable": program,
        "fresh": true,
    });
    let maturin = python.with_file_name("maturin");
    cmd!(sh, "{maturin} build --out {directory}")
        .env("CARGO", project::path("tests/pytest/prebuilt-cargo"))
        .env("KLAMM_ARTIFACT", artifact.to_string())
        .run()?;
    let mut files = sh.read_dir(directory)?.into_iter();
    files.find(|file| file.extension().is_some_and(|it| it == "whl")).context("maturin made no wheel")
}

/// The jar takes what is in `target/dist/binaries`.
fn maven_repository(dist: &Path) -> Result<PathBuf> {
    let repository = dist.join("maven");
    let destination = format!("-DaltDeploymentRepository=dist::file://{}", repository.display());
    let skips = ["-Dmaven.test.skip", "-Dmaven.install.skip"];
    project::maven_in("tests/junit", &[&["deploy", "-pl", "spring", "-am", &destination], &skips[..]].concat())?;
    ensure!(
        repository.join("klamm/klamm-junit").join(VERSION).exists(),
        "the version in tests/junit's pom.xml files is not {VERSION}"
    );
    Ok(repository)
}
