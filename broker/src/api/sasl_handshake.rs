//! SaslHandshake 0 and 1, where it is out of place: on a listener without SASL, or in a session that needs no renewal.
//! Elsewhere `authenticate` takes it before it gets here.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::sasl_handshake::*;
use tracing::warn;

use super::Call;

pub(super) async fn handle(call: &Call<'_>, _: SaslHandshakeRequest) -> SaslHandshakeResponse {
    let (remote, listener) = (call.peer.remote, &call.peer.listener);
    if !listener.protocol.has_sasl() {
        warn!(
            "the client at {remote} uses SASL; the listener {} needs security.protocol={}",
            listener.name, listener.protocol
        );
    }
    SaslHandshakeResponse { error_code: ErrorCode::ILLEGAL_SASL_STATE, mechanisms: Vec::new() }
}
