//! The console: its page, and the JSON routes behind it.
//!
//! Nodes and partitions are read from the nodes of this process. Records and groups are asked for as a client asks,
//! so any node's console shows those of the whole cluster.

mod asker;
mod cluster;
mod groups;
mod heat;
mod listing;
mod page;
mod partitions;
mod records;
mod source;
mod topics;

use axum::routing::get;
use axum::{Extension, Router};

use self::asker::Asker;
use super::routes::Observed;

pub(super) fn router() -> Router<Observed> {
    page::router()
        .route("/api/cluster", get(cluster::describe))
        .route("/api/topics", get(topics::list))
        .route("/api/partitions", get(topics::partitions))
        .route("/api/settings", get(topics::settings))
        .route("/api/heat", get(heat::map))
        .route("/api/records", get(records::browse).post(records::produce))
        .route("/api/groups", get(groups::list))
        .route("/api/group", get(groups::describe))
        .layer(Extension(Asker::new()))
}
