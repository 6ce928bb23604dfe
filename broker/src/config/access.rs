//! The settings that decide who may do what.

use std::sync::Arc;

use tracing::warn;

use super::{BrokerConfig, ConfigError, Settings, keys};
use crate::access::Authorizer;

const STANDARD_AUTHORIZER: &str = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";

impl Settings {
    pub(super) fn resolve_authorizer(&self, broker: &BrokerConfig) -> Result<Option<Arc<Authorizer>>, ConfigError> {
        let class = keys::AUTHORIZER_CLASS_NAME.name();
        match broker.get(keys::AUTHORIZER_CLASS_NAME).as_deref() {
            Some(STANDARD_AUTHORIZER) => {}
            Some(_) => return Err(self.refuse(class, format!("klamm's only authorizer is {STANDARD_AUTHORIZER}"))),
            None => {
                for name in [keys::SUPER_USERS.name(), keys::ALLOW_EVERYONE_IF_NO_ACL_FOUND.name()] {
                    if self.has_text(name) {
                        warn!("{name} is set, but every client may do everything until {class} is set too");
                    }
                }
                return Ok(None);
            }
        }
        let listed = broker.get(keys::SUPER_USERS).unwrap_or_default();
        let super_users = listed.split(';').map(str::trim).filter(|principal| !principal.is_empty());
        if let Some(bad) = super_users.clone().find(|principal| !principal.contains(':')) {
            let reason = format!("{bad:?} lacks a type; write a list such as User:alice;User:bob");
            return Err(self.refuse(keys::SUPER_USERS.name(), reason));
        }
        let allows_if_no_acl = broker.get(keys::ALLOW_EVERYONE_IF_NO_ACL_FOUND);
        Ok(Some(Arc::new(Authorizer::new(super_users.map(Into::into).collect(), allows_if_no_acl))))
    }
}
