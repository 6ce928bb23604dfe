//! SaslAuthenticate 0 to 2, where no handshake has opened an exchange. In one, `authenticate` takes it.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::sasl_authenticate::*;

use super::Call;

pub(super) async fn handle(_: &Call<'_>, _: SaslAuthenticateRequest) -> SaslAuthenticateResponse {
    SaslAuthenticateResponse {
        error_code: ErrorCode::ILLEGAL_SASL_STATE,
        error_message: Some("SaslAuthenticate request received after successful authentication".into()),
        ..Default::default()
    }
}
