//! `--user`: users with no other setting, and the password with which the nodes then know each other.

use base64::prelude::{BASE64_STANDARD, Engine};
use klamm_raft::env::Random;
use ring::digest::{Context, SHA256};

use super::{NODE_USER, login_line};
use crate::config::{ConfigError, NodeConfig, Password, Security, Settings};
use crate::env::System;

/// Stands for the password in the settings that are printed.
const BLANK: &str = "PASSWORD";

#[derive(Clone, Debug)]
pub(in crate::config) struct OwnUser {
    pub name: String,
    pub password: Password,
}

impl Settings {
    /// Adds a user, for PLAIN and both kinds of SCRAM. Unless a listener for clients has SASL already, all then do.
    pub fn user(mut self, name: impl Into<String>, password: impl Into<String>) -> Self {
        let user = OwnUser { name: name.into(), password: Password(password.into()) };
        // A later password wins, and the first user stays the first.
        match self.users.iter_mut().find(|known| known.name == user.name) {
            Some(known) => *known = user,
            None => self.users.push(user),
        }
        self
    }

    /// What the first user's clients need, but for the password: Java's settings, and librdkafka's.
    pub(in crate::config) fn sample_login(&self, listener: &Security) -> Option<[Vec<(&'static str, String)>; 2]> {
        let user = &self.users.first().filter(|_| listener.protocol.has_sasl())?.name;
        let mechanism = *listener.mechanisms().ok()?.first()?;
        let line = login_line(mechanism, user, BLANK);
        let chosen = ("sasl.mechanism", mechanism.to_string());
        let pair = [("sasl.username", user.clone()), ("sasl.password", BLANK.into())];
        Some([vec![chosen.clone(), ("sasl.jaas.config", line)], [chosen].into_iter().chain(pair).collect()])
    }

    pub(in crate::config) fn check_sasl(&self) -> Result<(), ConfigError> {
        for (index, OwnUser { name, password }) in self.users.iter().enumerate() {
            let reason = match (&**name, password.reveal()) {
                ("", _) | (_, "") => "it needs a name and a password, as NAME:PASSWORD",
                (NODE_USER, _) => "klamm keeps that name for its own nodes",
                (name, password) if name.contains(char::is_control) || password.contains(char::is_control) => {
                    "it holds a control character, such as the end of a line"
                }
                _ => continue,
            };
            return Err(ConfigError::User { number: index + 1, reason: reason.into() });
        }
        Ok(())
    }

    /// What nodes log in to each other with, where no JAAS line says. Separate processes share nothing secret but their
    /// users, so it follows from all of those together. A node that runs alone, and dials only itself, draws one.
    pub(in crate::config) fn node_password(&self, node: &NodeConfig) -> Option<Password> {
        let mut used = node.listeners.iter().map(|it| &it.name).chain([&node.security.controller_listener]);
        if !used.any(|listener| node.security.of(listener).protocol.has_sasl()) {
            return None;
        }
        let mut bytes = [0; 32];
        if !self.users.is_empty() && !node.quorum.is_alone() {
            let mut users: Vec<_> =
                self.users.iter().map(|it| format!("{}\0{}\0", it.name, it.password.reveal())).collect();
            users.sort();
            let mut hash = Context::new(&SHA256);
            users.iter().for_each(|user| hash.update(user.as_bytes()));
            bytes.copy_from_slice(hash.finish().as_ref());
        } else if node.is_single() {
            System.fill(&mut bytes);
        } else {
            return None;
        }
        Some(Password(BASE64_STANDARD.encode(bytes)))
    }
}
