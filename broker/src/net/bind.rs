//! Listening on one port at several addresses.

use std::io;
use std::net::SocketAddr;

use tracing::debug;

use crate::config::BindAddress;
use crate::env::{Listener, Network};

/// A port that is free at the first address may be taken at the second, so a search takes a few tries.
const FREE_PORT_TRIES: usize = 16;

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}: {cause}")]
pub(crate) struct BindError {
    address: SocketAddr,
    pub(crate) cause: io::Error,
}

impl BindError {
    pub(crate) fn is_port_taken(&self) -> bool {
        self.cause.kind() == io::ErrorKind::AddrInUse
    }
}

/// The sockets of one port.
pub(crate) struct Bound {
    /// That of the first socket.
    pub address: SocketAddr,
    pub listeners: Vec<Box<dyn Listener>>,
}

/// Port 0 asks for one that is free at all the addresses.
pub(crate) async fn bind(network: &dyn Network, addresses: &[BindAddress], port: u16) -> Result<Bound, BindError> {
    let mut tries = 1;
    loop {
        match bind_once(network, addresses, port).await {
            Err(error) if port == 0 && error.is_port_taken() && tries < FREE_PORT_TRIES => tries += 1,
            result => return result,
        }
    }
}

async fn bind_once(network: &dyn Network, addresses: &[BindAddress], port: u16) -> Result<Bound, BindError> {
    let mut bound = Bound { address: SocketAddr::new(addresses[0].ip, port), listeners: Vec::new() };
    for wanted in addresses {
        let address = SocketAddr::new(wanted.ip, bound.address.port());
        match network.listen(address).await.and_then(|socket| Ok((socket.local_address()?, socket))) {
            Ok((actual, socket)) => {
                bound.address.set_port(actual.port());
                bound.listeners.push(socket);
            }
            // Another program on the port is never passed over: clients that prefer its address would reach it.
            Err(cause) if wanted.optional && cause.kind() != io::ErrorKind::AddrInUse => {
                debug!("going on without {address}: {cause}");
            }
            Err(cause) => return Err(BindError { address, cause }),
        }
    }
    Ok(bound)
}
