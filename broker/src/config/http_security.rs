//! What the listeners' security means for the HTTP port.

use super::{ConfigError, NodeConfig, Security, keys};

impl NodeConfig {
    /// Whether a listener lets no one in without a password or a certificate.
    pub(crate) fn needs_authentication(&self) -> Result<bool, ConfigError> {
        for security in self.public_listeners() {
            let protocol = security.protocol;
            if protocol.has_sasl() || protocol.has_tls() && security.asks_for_certificates()? == Some(true) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The port, and the listener whose TLS it has: the first that knows its clients by certificate, or else the first.
    pub(crate) fn https(&self) -> Result<Option<(u16, Security)>, ConfigError> {
        let Some(port) = self.broker.get(keys::HTTPS_PORT) else { return Ok(None) };
        let is_mutual = |it: &Security| !it.protocol.has_sasl() && matches!(it.asks_for_certificates(), Ok(Some(_)));
        // A broker's controller listener trusts nodes, which are not the console's users.
        let candidates = self.public_listeners().take(self.listeners.iter().filter(|it| !it.is_private).count().max(1));
        let listener = candidates.filter(|it| it.protocol.has_tls()).min_by_key(|it| !is_mutual(it));
        let reason = "it takes its certificate from a listener with TLS, and there is none; --tls makes one";
        let listener = listener.ok_or_else(|| self.security.settings.refuse(keys::HTTPS_PORT.name(), reason))?;
        Ok(Some((port as u16, listener)))
    }

    /// Those for clients come first.
    fn public_listeners(&self) -> impl Iterator<Item = Security> {
        let listeners = self.listeners.iter().chain(&self.quorum.listener).filter(|listener| !listener.is_private);
        listeners.map(|listener| self.security.of(&listener.name))
    }
}
