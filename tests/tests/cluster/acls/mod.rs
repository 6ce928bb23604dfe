//! ACLs on whole nodes. The conformance suite compares the rulings themselves with Kafka's.

mod changes;
mod every_api;
mod nodes;

use anyhow::{Context, Result};
use klamm::{Cluster, Settings};
use klamm_protocol::messages::create_acls::{AclCreation, CreateAclsRequest};
use klamm_protocol::messages::delete_acls::{DeleteAclsFilter, DeleteAclsRequest};
use klamm_protocol::messages::metadata::MetadataRequest;
use klamm_protocol::messages::sasl_authenticate::SaslAuthenticateRequest;
use klamm_protocol::messages::sasl_handshake::SaslHandshakeRequest;
use klamm_protocol::{ErrorCode, TopicId};
use klamm_raft::metadata::acl::{CLUSTER_NAME, Operation, PatternType, Permission, Resource, ResourceType};
use klamm_tests::client::Connection;

const AUTHORIZER: &str = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";
const PASSWORD: &str = "secret";
/// In a filter.
const ANY: i8 = 1;

/// One node with the topics `t` and `u`, the super user `admin`, and `bob`, who has no rights.
fn settings() -> Settings {
    let settings = Settings::default().user("admin", PASSWORD).user("bob", PASSWORD);
    let settings = settings.set("authorizer.class.name", AUTHORIZER).set("super.users", "User:admin");
    ["t", "u"].map(|name| name.parse().unwrap()).into_iter().fold(settings, Settings::topic)
}

/// With a connection of `admin`, and one of `bob`.
async fn start() -> Result<(Cluster, Connection, Connection)> {
    let cluster = Cluster::ephemeral(settings())?;
    let (admin, bob) = (log_in(&cluster.bootstrap(), "admin").await?, log_in(&cluster.bootstrap(), "bob").await?);
    Ok((cluster, admin, bob))
}

async fn log_in(address: &str, user: &str) -> Result<Connection> {
    let mut connection = Connection::open(address).await?;
    connection.call(1, &SaslHandshakeRequest { mechanism: "PLAIN".into() }).await?.error_code.into_result()?;
    let request = SaslAuthenticateRequest { auth_bytes: format!("\0{user}\0{PASSWORD}").into() };
    connection.call(2, &request).await?.error_code.into_result()?;
    Ok(connection)
}

/// For all users, from all hosts.
fn allow(operation: Operation, resource: Resource<'_>) -> AclCreation {
    AclCreation {
        resource_type: resource.resource_type as i8,
        resource_name: resource.name.into(),
        resource_pattern_type: PatternType::Literal as i8,
        principal: "User:*".into(),
        host: "*".into(),
        operation: operation as i8,
        permission_type: Permission::Allow as i8,
    }
}

fn deny(operation: Operation, resource: Resource<'_>) -> AclCreation {
    AclCreation { permission_type: Permission::Deny as i8, ..allow(operation, resource) }
}

fn every(resource_type: ResourceType) -> Resource<'static> {
    Resource { resource_type, name: if resource_type == ResourceType::Cluster { CLUSTER_NAME } else { "*" } }
}

async fn create(admin: &mut Connection, creations: impl Into<Vec<AclCreation>>) -> Result<()> {
    let response = admin.call(3, &CreateAclsRequest { creations: creations.into() }).await?;
    Ok(response.results.iter().try_for_each(|result| result.error_code.into_result())?)
}

/// Leaves no ACLs but these.
async fn replace(admin: &mut Connection, creations: impl Into<Vec<AclCreation>>) -> Result<()> {
    let all = DeleteAclsFilter {
        resource_type_filter: ANY,
        resource_name_filter: None,
        pattern_type_filter: ANY,
        principal_filter: None,
        host_filter: None,
        operation: ANY,
        permission_type: ANY,
    };
    admin.call(3, &DeleteAclsRequest { filters: vec![all] }).await?.filter_results[0].error_code.into_result()?;
    create(admin, creations).await
}

/// Those that the caller is shown, in order of name.
async fn topics(connection: &mut Connection) -> Result<Vec<(String, TopicId)>> {
    let response = connection.call(12, &MetadataRequest { topics: None, ..Default::default() }).await?;
    Ok(response.topics.to_vec().into_iter().map(|topic| (topic.name.unwrap_or_default(), topic.topic_id)).collect())
}

async fn id_of(connection: &mut Connection, topic: &str) -> Result<TopicId> {
    topics(connection).await?.into_iter().find(|(name, _)| name == topic).map(|(_, id)| id).context("no such topic")
}

/// One record for `t`.
async fn write(connection: &mut Connection) -> Result<ErrorCode> {
    Ok(connection.call(12, &crate::rules::write(&[0])).await?.responses[0].partition_responses[0].error_code)
}
