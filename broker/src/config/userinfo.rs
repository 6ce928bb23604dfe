//! Refuses `NAME:PASSWORD@` in an address, before any parser or resolver can repeat it.

use super::{ConfigError, Settings, keys};

impl Settings {
    pub(super) fn refuse_userinfo(&self) -> Result<(), ConfigError> {
        let voters = keys::CONTROLLER_QUORUM_VOTERS.name();
        for name in [
            keys::LISTENERS.name(),
            keys::ADVERTISED_LISTENERS.name(),
            keys::CONTROLLER_QUORUM_BOOTSTRAP_SERVERS.name(),
            keys::HTTP_HOST.name(),
            keys::HTTP_ALLOWED_HOSTS.name(),
            voters,
        ] {
            let items = self.given.get(name).into_iter().flat_map(|given| given.text.split(','));
            let mut before_hosts = items.filter_map(|item| Some(item.rsplit_once('@')?.0));
            // A voter has its id there.
            if before_hosts.any(|before| name != voters || before.contains(':')) {
                return Err(self.refuse_unseen(name, "an address has no place for a user or a password"));
            }
        }
        Ok(())
    }
}
