//! Hosts and ports: how they are written, which addresses a host binds, and what may be advertised.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    str::FromStr,
};

/// An address to listen on. An IPv6 one is bound for IPv6 only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BindAddress {
    pub ip: IpAddr,
    /// Whether to go on without it on a machine that does not have it.
    pub optional: bool,
}

impl BindAddress {
    /// Where a client on this machine reaches a socket that is bound here.
    pub(crate) fn reachable(self, port: u16) -> SocketAddr {
        SocketAddr::new(if self.ip.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { self.ip }, port)
    }
}

/// The addresses to bind for a host, of which the first is never optional.
///
/// Loopback and the wildcard cover both families, since many clients try `::1` first for `localhost`.
pub(super) fn bind_addresses(host: &str) -> Result<Vec<BindAddress>, String> {
    let host = unbracketed(host);
    let mut ips: Vec<IpAddr> = if host.eq_ignore_ascii_case("localhost") {
        vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
    } else if host.is_empty() || is_wildcard(host) {
        vec![Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::UNSPECIFIED.into()]
    } else {
        let found = (host, 0).to_socket_addrs().map_err(|error| format!("cannot resolve {host:?}: {error}"))?;
        found.map(|address| address.ip()).collect()
    };
    ips.sort();
    ips.dedup();
    Ok(ips.into_iter().enumerate().map(|(index, ip)| BindAddress { ip, optional: index > 0 }).collect())
}

pub(super) fn is_wildcard(host: &str) -> bool {
    host.parse().is_ok_and(|ip: IpAddr| ip.is_unspecified())
}

fn unbracketed(host: &str) -> &str {
    host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host)
}

/// Splits `HOST:PORT`, where the host may be empty, or an IPv6 address in brackets.
pub(crate) fn split_host_port(text: &str) -> Result<(&str, u16), String> {
    if text.contains('@') {
        return Err("an address has no place for a user or a password".into());
    }
    let (host, port) = text.rsplit_once(':').ok_or_else(|| format!("{text:?} has no port"))?;
    let port = port.parse().map_err(|_| format!("the port must be a number up to 65535, not {port:?}"))?;
    Ok((checked_host(host)?, port))
}

/// The host of `HOST[:PORT]`.
pub(super) fn host_of(text: &str) -> Result<&str, String> {
    checked_host(text).or_else(|reason| split_host_port(text).map(|(host, _)| host).map_err(|_| reason))
}

fn checked_host(host: &str) -> Result<&str, String> {
    const MAX_HOST_BYTES: usize = 255;
    let host = unbracketed(host);
    let is_name = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    let is_ipv6 = host.split('%').next().is_some_and(|address| address.parse::<Ipv6Addr>().is_ok());
    if host.len() <= MAX_HOST_BYTES && (is_name || is_ipv6) {
        Ok(host)
    } else {
        Err(format!("{host:?} is neither a host name nor an address"))
    }
}

/// What clients are told to connect to. It parses from `HOST[:PORT]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Advertised {
    /// Without one, the address that the client's connection arrived on.
    pub(crate) host: Option<String>,
    /// Without one, the port that the listener is bound to.
    pub(crate) port: Option<u16>,
}

impl Advertised {
    pub(super) fn new(host: &str, port: u16) -> Result<Self, String> {
        if is_wildcard(host) {
            return Err(format!(
                "clients cannot connect to {host}; advertise a name or an address that they can reach"
            ));
        }
        Ok(Self { host: (!host.is_empty()).then(|| host.to_owned()), port: (port != 0).then_some(port) })
    }
}

impl FromStr for Advertised {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (host, port) = checked_host(text).map(|host| (host, 0)).or_else(|_| split_host_port(text))?;
        Self::new(host, port)
    }
}
