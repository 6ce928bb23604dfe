//! Every version of every API that klamm advertises, held to the table of `docs/acls.md`.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use anyhow::Result;
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::api_versions::ApiVersionsRequest;
use klamm_protocol::messages::create_acls::AclCreation;
use klamm_protocol::messages::find_coordinator::FindCoordinatorRequest;
use klamm_protocol::messages::init_producer_id::InitProducerIdRequest;
use klamm_protocol::messages::list_groups::ListGroupsRequest;
use klamm_protocol::messages::list_transactions::ListTransactionsRequest;
use klamm_protocol::messages::offset_commit::*;
use klamm_protocol::wire::Writer;
use klamm_raft::metadata::acl::{Operation, ResourceType};
use klamm_tests::client::{Connection, eventually};
use klamm_tests::samples::{Sample, samples};

use super::{allow, deny, every, id_of, log_in, replace, start, topics};

/// All that Kafka lets everyone do. It is kept apart from the table, so that a row cannot open an API by itself.
const OPEN: [&str; 6] = [
    "ApiVersions",
    "DescribeCluster",
    "GetTelemetrySubscriptions",
    "PushTelemetry",
    "SaslAuthenticate",
    "SaslHandshake",
];
const REFUSAL: &str = "_AUTHORIZATION_FAILED";

/// One of these operations on a resource of this type.
type Need = (Vec<Operation>, ResourceType);

struct Row {
    api: &'static str,
    versions: RangeInclusive<i16>,
    needs: Vec<Need>,
}

/// A line is `| Api, Api 0 to 3 | Read on Group, Alter or Write on Topic | notes |`.
fn table() -> Vec<Row> {
    fn named<T: Copy + std::fmt::Debug>(all: &[T], name: &str) -> T {
        *all.iter().find(|it| format!("{it:?}") == name).unwrap_or_else(|| panic!("the table has {name:?}"))
    }
    let need = |text: &str| {
        let (operations, resource_type) = text.split_once(" on ").unwrap();
        let operations = operations.split(" or ").map(|name| named(Operation::ALL, name));
        (operations.collect(), named(ResourceType::ALL, resource_type))
    };
    let lines = include_str!("../../../../docs/acls.md").lines().skip_while(|line| !line.starts_with("| API |"));
    let mut rows = Vec::new();
    for line in lines.skip(2).take_while(|line| line.starts_with('|')) {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        let needs: Vec<_> = cells[2].split(", ").filter(|&text| text != "Nothing").map(need).collect();
        rows.extend(cells[1].split(", ").map(|name| match name.split(' ').collect::<Vec<_>>()[..] {
            [api, first, "to", last] => {
                Row { api, versions: first.parse().unwrap()..=last.parse().unwrap(), needs: needs.clone() }
            }
            _ => Row { api: name, versions: 0..=i16::MAX, needs: needs.clone() },
        }));
    }
    rows
}

/// What a reply leaves out in place of an error.
fn hidden(api: &str, version: i16) -> Option<&'static str> {
    match (api, version) {
        ("ListGroups", _) => Some(r#"group_id: "g""#),
        ("ListTransactions", _) => Some(r#"transactional_id: "x""#),
        ("DescribeLogDirs", ..3) => Some("log_dir: "),
        _ => None,
    }
}

/// Sets of ACLs, each with the type of resource that it must be refused on.
fn trials(needs: &[Need]) -> Vec<(Vec<AclCreation>, Option<ResourceType>)> {
    let (mut refused, mut served) = (Vec::new(), Vec::new());
    for (place, (operations, resource_type)) in needs.iter().enumerate() {
        let others = needs.iter().enumerate().filter(|&(other, _)| other != place);
        let others: Vec<_> = others.map(|(_, (operations, it))| allow(operations[0], every(*it))).collect();
        let resource = every(*resource_type);
        // No other operation on the resource makes up for it.
        let all_but = operations.iter().map(|&it| deny(it, resource)).chain([allow(Operation::All, resource)]);
        refused.push((others.iter().cloned().chain(all_but).collect(), Some(*resource_type)));
        served.extend(operations.iter().map(|&it| ([&others[..], &[allow(it, resource)]].concat(), None)));
    }
    [vec![(Vec::new(), needs.first().map(|need| need.1))], refused, served].concat()
}

fn code(resource_type: ResourceType) -> ErrorCode {
    match resource_type {
        ResourceType::Topic => ErrorCode::TOPIC_AUTHORIZATION_FAILED,
        ResourceType::Group => ErrorCode::GROUP_AUTHORIZATION_FAILED,
        ResourceType::TransactionalId => ErrorCode::TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
        _ => ErrorCode::CLUSTER_AUTHORIZATION_FAILED,
    }
}

async fn ask(address: &str, sample: &Sample, version: i16) -> Result<String> {
    let (mut bob, mut writer) = (log_in(address, "bob").await?, Writer::new());
    (sample.write)(version, &mut writer);
    bob.send_bytes(writer.as_bytes()).await?;
    Ok((sample.show)(version, &bob.receive_frame().await?))
}

/// Gives the listings the group `g` and the transactional id `x` to hide.
async fn populate(admin: &mut Connection) -> Result<()> {
    let topic =
        OffsetCommitRequestTopic { name: "t".into(), partitions: vec![Default::default()], ..Default::default() };
    let commit = OffsetCommitRequest { group_id: "g".into(), topics: vec![topic], ..Default::default() };
    let init = InitProducerIdRequest {
        transactional_id: Some("x".into()),
        transaction_timeout_ms: 1000,
        ..Default::default()
    };
    eventually(async || {
        for key_type in [0, 1] {
            admin.call(3, &FindCoordinatorRequest { key_type, key: "x".into(), ..Default::default() }).await?;
        }
        admin.call(9, &commit).await?.topics[0].partitions[0].error_code.into_result()?;
        admin.call(4, &init).await?.error_code.into_result()?;
        // Each is an error until all of its coordinator's partitions have loaded.
        admin.call(0, &ListGroupsRequest::default()).await?.error_code.into_result()?;
        Ok(admin.call(0, &ListTransactionsRequest::default()).await?.error_code.into_result()?)
    })
    .await
}

#[tokio::test]
async fn each_api_needs_what_the_docs_say_and_no_more() -> Result<()> {
    let (cluster, mut admin, _) = start().await?;
    populate(&mut admin).await?;
    let (table, samples) = (table(), samples(id_of(&mut admin, "t").await?));
    let open: BTreeSet<_> = table.iter().filter(|row| row.needs.is_empty()).map(|row| row.api).collect();
    assert_eq!(open, OPEN.into());

    let advertised = admin.call(0, &ApiVersionsRequest::default()).await?.api_keys;
    let sample_of = |key| samples.iter().find(|it| it.key == key).unwrap_or_else(|| panic!("API {key} has no sample"));
    let mut apis: Vec<_> = advertised.iter().map(|api| (sample_of(api.api_key), api)).collect();
    assert_eq!(BTreeSet::from_iter(apis.iter().map(|it| it.0.api)), table.iter().map(|row| row.api).collect());
    // Once it is allowed, a request takes effect. So groups are listed before they are deleted, and the topic goes last.
    apis.sort_by_key(|(sample, _)| (sample.api == "DeleteTopics", sample.key));

    for (sample, api) in apis {
        // The first three of Produce are advertised for old clients' sake, and close the connection.
        let first = if sample.api == "Produce" { 3 } else { api.min_version };
        let mut untried: BTreeSet<_> = (first..=api.max_version).collect();
        for row in table.iter().filter(|row| row.api == sample.api) {
            let versions: Vec<_> = untried.extract_if(row.versions.clone(), |_| true).collect();
            for (acls, refused_on) in trials(&row.needs) {
                replace(&mut admin, &acls[..]).await?;
                for &version in &versions {
                    let reply = ask(&cluster.bootstrap(), sample, version).await?;
                    let is_right = match (hidden(row.api, version), refused_on) {
                        (Some(entry), _) => reply.contains(entry) == refused_on.is_none(),
                        (None, Some(resource_type)) => reply.contains(&format!("{:?}", code(resource_type))),
                        (None, None) => !reply.contains(REFUSAL),
                    };
                    assert!(is_right, "{} {version}, refused on {refused_on:?} under {acls:?}: {reply}", row.api);
                }
            }
        }
        assert!(untried.is_empty(), "the table lacks {} {untried:?}", sample.api);
    }
    Ok(())
}

#[tokio::test]
async fn a_search_for_no_coordinator_creates_no_topic() -> Result<()> {
    let (_cluster, mut admin, mut bob) = start().await?;
    let before = topics(&mut admin).await?;
    for key_type in [0, 1] {
        bob.call(6, &FindCoordinatorRequest { key_type, ..Default::default() }).await?;
    }
    assert_eq!(topics(&mut admin).await?, before);
    Ok(())
}
