//! Every version of every API that klamm advertises, under rules of each kind that it accepts.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use klamm::{Cluster, Rule};
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::*;
use klamm_protocol::wire::Writer;
use klamm_tests::client::Connection;
use klamm_tests::samples::{Sample, samples};

use super::start;
use crate::requests::metadata;

/// No handler gives it for these requests.
const ERROR: ErrorCode = ErrorCode::SASL_AUTHENTICATION_FAILED;

/// Under one rule for the error and one for a throttle. `None` if the rule is not accepted.
async fn outcome(cluster: &Cluster, sample: &Sample, version: i16, rule: Rule) -> Result<Option<(ErrorCode, bool)>> {
    cluster.clear_rules();
    if cluster.add_rule(rule.api(sample.api)).is_err() {
        return Ok(None);
    }
    cluster.add_rule(Rule::throttle(Duration::from_millis(1)))?;
    let (mut connection, mut writer) = (Connection::open(&cluster.bootstrap()).await?, Writer::new());
    (sample.write)(version, &mut writer);
    connection.send_bytes(writer.as_bytes()).await?;
    let outcome = (sample.read)(version, &connection.receive_frame().await?);
    assert_eq!(super::hits(cluster), [1, 1], "{} {version}", sample.api);
    Ok(Some(outcome))
}

#[tokio::test]
async fn each_api_carries_an_error_and_a_throttle_time_and_matches_what_it_names() -> Result<()> {
    let (cluster, mut connection) = start().await?;
    let samples = samples(metadata(&cluster.bootstrap()).await?.topics.to_vec()[0].topic_id);
    let samples: BTreeMap<_, _> = samples.iter().map(|sample| (sample.key, sample)).collect();
    let error = || Rule::error(ERROR.to_string());
    for api in connection.call(0, &api_versions::ApiVersionsRequest::default()).await?.api_keys {
        let sample = samples.get(&api.api_key).unwrap_or_else(|| panic!("API {} has no sample", api.api_key));
        let versions = match sample.api {
            "SaslHandshake" | "SaslAuthenticate" => {
                assert!(cluster.add_rule(error().api(sample.api)).is_err(), "no login meets a rule");
                continue;
            }
            "Produce" => 3..=api.max_version,
            // Later versions are for nodes.
            "AddPartitionsToTxn" => 0..=3,
            _ => api.min_version..=api.max_version,
        };
        for version in versions.clone() {
            let (code, is_throttled) = outcome(&cluster, sample, version, error()).await?.unwrap();
            assert_eq!(code, ERROR, "{} {version}", sample.api);
            if version == *versions.end() {
                assert_eq!(is_throttled, sample.has_throttle_time, "{}", sample.api);
            }
            for rule in [error().group("g"), error().topic("t"), error().topic("t").partition(0)] {
                let code = outcome(&cluster, sample, version, rule.clone()).await?.map_or(ERROR, |(code, _)| code);
                assert_eq!(code, ERROR, "{} {version} {rule:?}", sample.api);
            }
        }
    }
    Ok(())
}
