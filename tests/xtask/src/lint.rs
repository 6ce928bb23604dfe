//! `cargo xtask lint`: each language's formatter and linter, over tests too.

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::project;
use crate::summary::Summary;

const ACTIONLINT: &str = "github.com/rhysd/actionlint/cmd/actionlint@v1.7.12";
const STATICCHECK: &str = "honnef.co/go/tools/cmd/staticcheck@v0.8.2";

pub(crate) fn run() -> Result<()> {
    let mut summary = Summary::default();
    summary.check("rust", &["cargo"], rust);
    summary.check("java", &["java", "mvn"], || project::maven(&["checkstyle:check"]));
    summary.check("python", &["python3"], python);
    summary.check("go", &["go", "gofmt"], || ["tests/clients/go", "tests/bench"].into_iter().try_for_each(go));
    summary.check("node", &["node", "npm"], || node("tests/clients/node"));
    summary.check("console", &["node", "npm"], || node("tests/console"));
    summary.check("shell", &["shellcheck"], shell);
    summary.check("workflows", &["go"], workflows);
    summary.finish()
}

fn rust() -> Result<()> {
    let sh = project::shell("")?;
    cmd!(sh, "cargo fmt --all --check").run()?;
    Ok(project::cargo(&sh, "clippy").args(["--workspace", "--all-targets", "--", "-D", "warnings"]).run()?)
}

fn python() -> Result<()> {
    let (sh, python) = project::python()?;
    let plugin = project::path("tests/pytest");
    cmd!(sh, "{python} -m ruff format --check . {plugin}").run()?;
    cmd!(sh, "{python} -m ruff check . {plugin}").run()?;
    sh.change_dir(plugin);
    Ok(cmd!(sh, "{python} -m mypy").run()?)
}

fn go(module: &str) -> Result<()> {
    let sh = project::shell(module)?;
    let unformatted = cmd!(sh, "gofmt -l .").read()?;
    ensure!(unformatted.is_empty(), "gofmt would change these in {module}:\n{unformatted}");
    cmd!(sh, "go vet ./...").run()?;
    Ok(cmd!(sh, "go run {STATICCHECK} ./...").run()?)
}

fn node(package: &str) -> Result<()> {
    let sh = project::node(package)?;
    Ok(cmd!(sh, "npm run lint").run()?)
}

fn workflows() -> Result<()> {
    let sh = project::shell("")?;
    let files = sh.read_dir(".github/workflows")?;
    Ok(cmd!(sh, "go run {ACTIONLINT} {files...}").run()?)
}

fn shell() -> Result<()> {
    let sh = project::shell("")?;
    let mut tools = sh.read_dir("docker/bin")?;
    tools.extend(["tests/pytest/prebuilt-cargo", "tests/certificates/make.sh"].map(Into::into));
    Ok(cmd!(sh, "shellcheck --external-sources .ci/run docker/run docker/health docker/nc {tools...}").run()?)
}
