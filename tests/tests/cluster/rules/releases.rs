//! `--kafka-version`.

use anyhow::Result;
use klamm::{Cluster, Settings};
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::api_versions::{ApiVersionsRequest, ApiVersionsResponse};
use klamm_tests::client::Connection;
use klamm_tests::klamm;
use klamm_tests::process::Process;

use crate::requests::produce_error;

/// Produce, Fetch, Metadata, EndTxn, DescribeTransactions, ConsumerGroupHeartbeat and DescribeTopicPartitions.
const KEYS: [i16; 7] = [0, 1, 3, 26, 65, 68, 75];

async fn offered(address: &str) -> Result<ApiVersionsResponse> {
    let (client_software_name, client_software_version) = ("test".into(), "1".into());
    let request = ApiVersionsRequest { client_software_name, client_software_version, ..Default::default() };
    Connection::open(address).await?.call(3, &request).await
}

#[tokio::test]
async fn a_release_caps_what_is_advertised_and_not_what_is_served() -> Result<()> {
    let releases = [
        ("2.8", [Some(9), Some(12), Some(11), Some(3), None, None, None], &[][..]),
        ("3.9", [11, 17, 12, 4, 0, 0, 0].map(Some), &[("metadata.version", 21)]),
    ];
    for (release, newest, features) in releases {
        let arguments = ["--ephemeral", "--port", "0", "--topic", "t", "--kafka-version", release];
        let process = Process::start(klamm!().args(arguments));
        let offered = offered(&process.bootstrap).await?;
        let find = |key| offered.api_keys.iter().find(|api| api.api_key == key).map(|api| api.max_version);
        assert_eq!(KEYS.map(find), newest);
        assert!(offered.api_keys.iter().all(|api| api.min_version <= api.max_version));
        let finalized: Vec<_> = offered.finalized_features.iter().map(|it| (&*it.name, it.max_version_level)).collect();
        let supported: Vec<_> = offered.supported_features.iter().map(|it| (&*it.name, it.max_version)).collect();
        assert_eq!((&*finalized, &*supported), (features, features));
        assert_eq!(produce_error(&process.bootstrap, 1).await?, ErrorCode::NONE);
    }
    Ok(())
}

#[test]
fn an_unknown_release_is_refused_with_the_choices() {
    let refusal = Cluster::ephemeral(Settings::default().set("klamm.kafka.version", "3.0")).err().unwrap().to_string();
    assert!(refusal.contains("2.8, 3.9, 4.4"), "{refusal}");
}
