//! `klamm doctor`.

use anyhow::Result;
use klamm_tests::process::Process;
use serde_json::Value;
use tempfile::tempdir;

use crate::groups::{AWKWARD_NAME, join};
use crate::shell::{Outcome, command};

#[tokio::test]
async fn advice_is_printed_as_text_and_sets_the_status() -> Result<()> {
    let directory = tempdir()?;
    let broker = Process::start(command("--port 0 --topic t --data-dir").arg(directory.path()));
    let doctor = |flag| Outcome::of(&mut command(&format!("doctor --http http://{}/ {flag}", broker.http)));
    assert!(doctor("").text().starts_with("No advice"));
    assert_eq!(doctor("--json").text(), "");

    // Two consumers for one partition.
    let _members = [join(&broker.bootstrap, "a").await?, join(&broker.bootstrap, "b").await?];
    let [Outcome(text), Outcome(json)] = ["", "--json"].map(doctor);
    assert_eq!([text.status.code(), json.status.code()], [Some(3); 2]);
    let advice: Value = serde_json::from_slice(&json.stdout)?;
    assert_eq!([&advice["name"], &advice["rule"]], [AWKWARD_NAME, "idle-consumers"]);
    let [finding, evidence, change] = ["finding", "evidence", "change"].map(|key| advice[key].as_str().unwrap());
    let name = r"g\u001b[2J\n\u202e";
    let expected = format!("group {name}: {finding} [idle-consumers]\n  Evidence: {evidence}\n  Change:   {change}\n");
    assert_eq!(String::from_utf8(text.stdout)?, expected);
    Ok(())
}
