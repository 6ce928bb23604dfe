//! The limits that follow from a node's memory, and those on connections from one address.

use std::net::IpAddr;

use super::setting::Setting;
use super::value::{Value, split_list};
use super::{BrokerConfig, keys};

/// Settings whose default must not be more than the node's memory divided by so much.
const SHARES: [(&Setting, usize); 6] = [
    (&keys::SOCKET_REQUEST_MAX_BYTES.setting, 4),
    (&keys::MAX_GROUP_BYTES.setting, 8),
    (&keys::MAX_TRANSACTION_BYTES.setting, 16),
    (&keys::MAX_DECOMPRESSED_BATCH_BYTES.setting, 16),
    (&keys::LOG_CLEANER_DEDUPE_BUFFER_SIZE.setting, 16),
    (&keys::MAX_PARTITIONS.setting, 512),
];

impl BrokerConfig {
    /// Lowers the defaults that a node with this much memory could not live up to.
    pub(crate) fn fitted_to(self, memory_bytes: usize) -> Self {
        let lowered =
            SHARES.into_iter().filter(|(setting, _)| !self.is_set(setting.name)).filter_map(|(setting, divisor)| {
                let share = (memory_bytes / divisor) as i64;
                let is_lower = matches!(self.default_of(setting), Value::Integer(default) if share < default);
                is_lower.then_some((setting.name, Value::Integer(share)))
            });
        let lowered: Vec<_> = lowered.collect();
        if lowered.is_empty() { self } else { self.with_static(lowered) }
    }

    pub(crate) fn max_connections_from(&self, address: IpAddr) -> usize {
        let is_meant = |host: &str| match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(listed) => listed.to_canonical() == address,
            Err(_) => host == "localhost" && address.is_loopback(),
        };
        let overrides = connection_counts(&self.get(keys::MAX_CONNECTIONS_PER_IP_OVERRIDES)).unwrap_or_default();
        let own = overrides.into_iter().rev().find(|(host, _)| is_meant(host));
        own.map_or(self.get(keys::MAX_CONNECTIONS_PER_IP), |(_, count)| count).max(0) as usize
    }
}

/// Reads a list of `HOST:COUNT`.
pub(super) fn connection_counts(text: &str) -> Option<Vec<(String, i32)>> {
    let pair = |item: &str| {
        let (host, count) = item.rsplit_once(':')?;
        Some((host.trim().to_owned(), count.trim().parse().ok()?))
    };
    split_list(text).iter().filter(|item| !item.is_empty()).map(|item| pair(item)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;

    #[test]
    fn little_memory_lowers_defaults_but_not_what_was_set() {
        let config = BrokerConfig::from_settings(&Settings::default().set("klamm.max.transaction.bytes", "999999999"));
        let config = config.unwrap();
        assert_eq!(config.clone().fitted_to(64 << 30), config);
        let config = config.fitted_to(512 << 20);
        assert_eq!(
            [keys::MAX_GROUP_BYTES, keys::MAX_TRANSACTION_BYTES].map(|key| config.get(key)),
            [64 << 20, 999_999_999]
        );
        assert_eq!(
            [keys::SOCKET_REQUEST_MAX_BYTES, keys::MAX_PARTITIONS].map(|key| config.get(key)),
            [100 << 20, 1 << 20]
        );
    }

    #[test]
    fn an_override_names_an_address_of_either_family() {
        let with = |overrides: &str| {
            let settings = Settings::default().set("max.connections.per.ip", "1");
            BrokerConfig::from_settings(&settings.set("max.connections.per.ip.overrides", overrides))
        };
        let config = with("192.0.2.1:2, [2001:db8::1] : 3,2001:db8::2:4,localhost:5,").unwrap();
        let addresses = ["192.0.2.9", "192.0.2.1", "2001:db8::1", "2001:db8::2", "::1"];
        assert_eq!(addresses.map(|address| config.max_connections_from(address.parse().unwrap())), [1, 2, 3, 4, 5]);
        assert!(with("192.0.2.1").is_err());
    }
}
