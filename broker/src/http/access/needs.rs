//! What each route asks of its caller. One that is not named here asks for the most.

use axum::http::Method;
use klamm_raft::metadata::acl::Operation::{self, Alter, Describe, DescribeConfigs, Read, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    /// The same text for every cluster.
    Page,
    /// The route leaves out what the caller may not describe.
    Listing,
    /// Nothing, unless the settings close them.
    Metrics,
    Cluster(Operation),
    /// On the one that the parameter `topic` names.
    Topic(Operation),
    /// On the one that the parameter `name` names.
    Group(Operation),
}

/// `route` is `None` for a path that leads nowhere.
pub(super) fn need(method: &Method, route: Option<&str>) -> Need {
    let (Some(route), is_read) = (route, matches!(*method, Method::GET | Method::HEAD)) else { return Need::Page };
    match (is_read, route) {
        (true, _) if route == "/" || route.starts_with("/console/") => Need::Page,
        (true, "/metrics") => Need::Metrics,
        (true, "/api/topics" | "/api/heat" | "/api/groups") => Need::Listing,
        // As in Kafka, where that right shows every topic's size and every group's name.
        (true, "/api/cluster" | "/api/advice" | "/api/clients" | "/api/clients/history") => Need::Cluster(Describe),
        (true, "/api/partitions") => Need::Topic(Describe),
        (true, "/api/settings") => Need::Topic(DescribeConfigs),
        (true, "/api/records") => Need::Topic(Read),
        (false, "/api/records") if method == Method::POST => Need::Topic(Write),
        (true, "/api/group") => Need::Group(Describe),
        _ => Need::Cluster(Alter),
    }
}
