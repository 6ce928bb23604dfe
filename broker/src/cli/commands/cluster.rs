//! `klamm cluster`: the brokers, and the metadata quorum.

use anyhow::Result;
use serde::Serialize;

use super::{Session, cell};
use crate::cli::output::Output;
use crate::client::{ClusterView, Quorum};

#[derive(Serialize)]
struct Description<'a> {
    #[serde(flatten)]
    cluster: &'a ClusterView,
    quorum: Option<&'a Quorum>,
}

pub(super) async fn run(session: &mut Session) -> Result<()> {
    let cluster = session.kafka.cluster().await?;
    // The brokers are worth knowing most of all when the quorum is in trouble.
    let quorum = session.kafka.quorum().await;
    let description = Description { cluster: &cluster, quorum: quorum.as_ref().ok().and_then(Option::as_ref) };
    if session.is_json {
        session.output.json(&description)?;
    } else {
        print(&description, &mut session.output)?;
    }
    quorum.map(drop)
}

fn print(Description { cluster, quorum }: &Description<'_>, output: &mut Output) -> Result<()> {
    output.line(format_args!("Cluster {}", cluster.id.as_deref().unwrap_or("without an id")))?;
    output.line("")?;
    let rows = cluster.brokers.iter().map(|it| [it.id.to_string(), it.address.to_string(), cell(it.rack.as_ref())]);
    output.table(["BROKER", "ADDRESS", "RACK"], rows)?;
    let Some(Quorum { leader, epoch, high_watermark, members }) = quorum else { return Ok(()) };
    output.line("")?;
    output.line(format_args!("Quorum: leader {leader}, epoch {epoch}, high watermark {high_watermark}"))?;
    output.line("")?;
    let rows = members.iter().map(|it| [it.id.to_string(), it.role.into(), cell(it.log_end), cell(it.lag)]);
    output.table(["NODE", "ROLE", "END", "LAG"], rows)
}
