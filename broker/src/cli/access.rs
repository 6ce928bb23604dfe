//! The options with which a command reaches a secured broker, or a secured HTTP port.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;

use crate::config::{Mechanism, Protocol, Security, Settings, login_line};
use crate::env::Tcp;
use crate::net::Dialer;

const PROTOCOL: &str = "security.protocol";
const MECHANISM: &str = "sasl.mechanism";

/// Who the caller is, and whom it trusts. The options win over the file.
#[derive(Debug, Args)]
#[command(next_display_order = 200)]
pub(super) struct Credentials {
    /// A properties file with a Java client's security.protocol, ssl.* and sasl.* settings
    #[arg(long, global = true, value_name = "FILE")]
    command_config: Option<PathBuf>,
    /// Log in as this user
    #[arg(long, global = true, value_name = "NAME:PASSWORD")]
    user: Option<String>,
    /// Use TLS, and trust the certificates in this PEM file
    #[arg(long, global = true, value_name = "FILE")]
    ca_file: Option<String>,
}

/// What a broker needs besides.
#[derive(Debug, Args)]
pub(super) struct Access {
    #[command(flatten)]
    credentials: Credentials,
    /// For --user [default: SCRAM-SHA-256]
    #[arg(long, global = true, value_name = "NAME", value_parser = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])]
    sasl_mechanism: Option<String>,
}

impl Credentials {
    fn settings(&self) -> Result<Settings> {
        let mut settings = self.command_config.iter().try_fold(Settings::default(), Settings::file)?;
        let of_file = settings.clone().into_client_security()?;
        if let Some(file) = &self.ca_file {
            settings = settings.flag("--ca-file", "ssl.truststore.location", file);
            settings = settings.flag("--ca-file", "ssl.truststore.type", "PEM");
        }
        if let Some(user) = &self.user {
            // Checked here, since the parser's message would repeat what may be a password.
            let (name, password) = user.split_once(':').context("--user takes NAME:PASSWORD")?;
            let mechanism = of_file.text(MECHANISM).unwrap_or("SCRAM-SHA-256");
            // As for Java's client, either login module serves every mechanism.
            let line = login_line(Mechanism::Plain, name, password);
            settings = settings.flag("--user", MECHANISM, mechanism).flag("--user", "sasl.jaas.config", &line);
        }
        let has_tls = of_file.protocol.has_tls() || self.ca_file.is_some();
        let has_sasl = of_file.protocol.has_sasl() || self.user.is_some();
        Ok(settings.set(PROTOCOL, Protocol::with(has_tls, has_sasl).name()))
    }

    pub(super) fn has_ca_file(&self) -> bool {
        self.ca_file.is_some()
    }

    /// A dialer that does not log in, and the `NAME:PASSWORD` to send with each request in place of that.
    pub(super) fn for_http(&self, has_tls: bool) -> Result<(Dialer, Option<String>)> {
        let settings = self.settings()?;
        let security = settings.clone().into_client_security()?;
        let login = security.protocol.has_sasl().then(|| security.sasl_login()).transpose()?;
        let without_sasl = settings.set(PROTOCOL, Protocol::with(has_tls, false).name()).into_client_security()?;
        Ok((dialer(&without_sasl)?, login.map(|login| format!("{}:{}", login.user, login.password.reveal()))))
    }
}

impl Access {
    pub(super) fn dialer(&self) -> Result<Dialer> {
        let mut settings = self.credentials.settings()?;
        if let Some(mechanism) = &self.sasl_mechanism {
            settings = settings.flag("--sasl-mechanism", MECHANISM, mechanism);
        }
        dialer(&settings.into_client_security()?)
    }

    pub(super) fn is_given(&self) -> bool {
        let Credentials { command_config, user, ca_file } = &self.credentials;
        command_config.is_some() || user.is_some() || ca_file.is_some()
    }
}

fn dialer(security: &Security) -> Result<Dialer> {
    Ok(Dialer::new(Arc::new(Tcp), security)?)
}
