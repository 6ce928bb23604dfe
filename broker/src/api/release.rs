//! `--kafka-version`: what older releases of Kafka advertise. The facts are from the message specs in their jars.

use klamm_protocol::messages::ApiKey;

use crate::config::{BrokerConfig, keys};

/// The release does not offer the API.
const X: i16 = -1;

pub(super) struct Release {
    name: &'static str,
    /// The newest stable version of each API, by key, twenty to a row.
    versions: &'static [i16],
    /// The features that are on in a new cluster.
    features: &'static [(&'static str, i16)],
}

#[rustfmt::skip]
const RELEASES: [Release; 2] = [
    // A broker of 2.8.2 with ZooKeeper, since KRaft was a preview.
    Release {
        name: "2.8",
        versions: &[
             9, 12,  6, 11,  5,  3,  7,  3,  8,  7,  3,  7,  4,  4,  5,  5,  4,  1,  3,  7,
             6,  2,  4,  4,  3,  3,  3,  1,  3,  2,  2,  2,  4,  2,  2,  2,  2,  3,  2,  2,
             2,  2,  2,  2,  1,  0,  0,  0,  1,  1,  0,  0,  X,  X,  X,  X,  0,  0,  X,  X,
             0,  0,
        ],
        features: &[],
    },
    // A broker of 3.9.1 with KRaft. It calls level 21 3.9-IV0.
    Release {
        name: "3.9",
        versions: &[
            11, 17,  9, 12,  X,  X,  X,  X,  9,  9,  6,  9,  4,  5,  5,  5,  5,  1,  4,  7,
             6,  2,  5,  4,  5,  4,  4,  1,  4,  3,  3,  3,  4,  2,  2,  4,  2,  3,  3,  2,
             2,  3,  2,  2,  1,  0,  0,  0,  1,  1,  0,  0,  X,  X,  X,  2,  X,  1,  X,  X,
             1,  0,  X,  X,  0,  0,  1,  X,  0,  0,  X,  0,  0,  X,  0,  0,  X,  X,  X,  X,
             0,  0,
        ],
        features: &[("metadata.version", 21)],
    },
];

impl Release {
    /// `None` for klamm's own.
    pub(super) fn of(config: &BrokerConfig) -> Option<&'static Self> {
        let name = config.get(keys::KAFKA_VERSION);
        RELEASES.iter().find(|release| release.name == name)
    }

    pub(super) fn newest_version(&self, key: ApiKey) -> Option<i16> {
        self.versions.get(key.0 as usize).copied().filter(|&version| version != X)
    }

    pub(super) fn level(&self, feature: &str) -> Option<i16> {
        self.features.iter().find(|(name, _)| *name == feature).map(|&(_, level)| level)
    }
}
