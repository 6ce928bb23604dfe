//! A SCRAM login, which is the only way to see that a stored credential has kept its keys.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use klamm_protocol::messages::sasl_authenticate::SaslAuthenticateRequest;
use klamm_protocol::messages::sasl_handshake::SaslHandshakeRequest;
use klamm_tests::client::Connection;
use ring::{digest, hmac};

/// The users of a fixture, each with the number of its mechanism.
pub(super) const USERS: [(&str, i8); 2] = [("in-snapshot", 1), ("in-log", 2)];

fn hash_of(mechanism: i8) -> (&'static str, hmac::Algorithm) {
    if mechanism == 1 { ("SCRAM-SHA-256", hmac::HMAC_SHA256) } else { ("SCRAM-SHA-512", hmac::HMAC_SHA512) }
}

/// The broker never sees a password, so any bytes of the right length will do.
pub(super) fn salted_password(mechanism: i8) -> Vec<u8> {
    vec![7; hash_of(mechanism).1.digest_algorithm().output_len()]
}

pub(super) async fn log_in(address: &str, (user, mechanism): (&str, i8)) -> Result<()> {
    let ((name, algorithm), mut connection) = (hash_of(mechanism), Connection::open(address).await?);
    connection.call(1, &SaslHandshakeRequest { mechanism: name.into() }).await?.error_code.into_result()?;
    let mut exchange = async |message: String| {
        let response = connection.call(2, &SaslAuthenticateRequest { auth_bytes: message.into() }).await?;
        response.error_code.into_result()?;
        anyhow::Ok(String::from_utf8(response.auth_bytes.into())?)
    };
    let first = format!("n={user},r=nonce");
    let challenge = exchange(format!("n,,{first}")).await?;
    let last = format!("c=biws,{}", challenge.split(',').next().context("no nonce")?);

    let sign = |key: &[u8], text: &str| hmac::sign(&hmac::Key::new(algorithm, key), text.as_bytes()).as_ref().to_vec();
    let [client_key, server_key] = ["Client Key", "Server Key"].map(|text| sign(&salted_password(mechanism), text));
    let transcript = format!("{first},{challenge},{last}");
    let signature = sign(digest::digest(algorithm.digest_algorithm(), &client_key).as_ref(), &transcript);
    let proof: Vec<u8> = client_key.iter().zip(signature).map(|(key, signature)| key ^ signature).collect();
    let verdict = exchange(format!("{last},p={}", BASE64_STANDARD.encode(proof))).await?;
    assert_eq!(verdict, format!("v={}", BASE64_STANDARD.encode(sign(&server_key, &transcript))));
    Ok(())
}
