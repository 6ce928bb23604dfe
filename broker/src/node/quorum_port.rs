//! Taking in the connections of the controller listener, and handing those that pass to the quorum.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use klamm_raft::env::{Lane, Stream};
use tokio::sync::{mpsc, oneshot};
use tracing::warn;

use super::vetting::Vetting;
use crate::env::{Env, Listener};
use crate::net::{Gate, Principal};

/// On a socket of the controller listener. The oldest gives way, so that those who stall cannot keep a node out.
const MAX_HANDSHAKES: usize = 256;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

pub(super) async fn pass_on(
    env: &Env,
    listener: Box<dyn Listener>,
    gate: &Arc<Gate>,
    vetting: &Vetting,
    accepted: &mpsc::Sender<Box<dyn Stream>>,
) {
    let mut handshakes = VecDeque::<oneshot::Sender<()>>::new();
    while !accepted.is_closed() {
        match listener.accept().await {
            Ok(socket) if gate.is_open() => {
                if let Some(stream) = vetting.watch(socket, &Principal::anonymous()) {
                    _ = accepted.send(stream).await;
                }
            }
            Ok(socket) => {
                handshakes.retain(|handshake| !handshake.is_closed());
                if handshakes.len() == MAX_HANDSHAKES {
                    handshakes.pop_front();
                }
                let ((keep, given_up), gate, accepted) = (oneshot::channel(), gate.clone(), accepted.clone());
                handshakes.push_back(keep);
                let vetting = vetting.clone();
                let shake_hands = async move {
                    tokio::select! {
                        biased;
                        admitted = gate.pass(socket, None) => {
                            if let Some(stream) = admitted.and_then(|it| vetting.watch(it.socket, &it.principal)) {
                                _ = accepted.send(stream).await;
                            }
                        }
                        _ = given_up => {}
                    }
                };
                env.threads.spawn(Lane::Quorum, shake_hands.boxed());
            }
            Err(cause) => {
                warn!("the controller listener cannot take a connection: {cause}");
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }
}
