//! PEM as it arrives in files, in properties whose lines were joined, and in variables with `\n` spelled out.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pkcs8::ObjectIdentifier;
use pkcs8::der::Encode;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::{der, pkcs12};

pub(super) const BEGIN: &str = "-----BEGIN ";
const DASHES: &str = "-----";
const CONVERT: &str = "convert it with: openssl pkcs8 -topk8 -in OLD.pem -out NEW.pem";

/// Each block's label, and the text between its first and last lines.
fn blocks(text: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let labelled = text.split(BEGIN).skip(1).filter_map(|block| block.split_once(DASHES));
    labelled.map(|(label, rest)| (label, rest.split_once("-----END ").map(|(body, _)| body)))
}

fn decode(label: &str, body: Option<&str>) -> Result<Vec<u8>, String> {
    let body = body.ok_or_else(|| format!("its {label:.40} has no END line"))?;
    let mut digits = body.replace("\\r", "").replace("\\n", "");
    digits.retain(|digit| !digit.is_whitespace() && digit != '\\');
    STANDARD.decode(digits).map_err(|_| format!("its {label:.40} is not in Base64"))
}

pub(super) fn certificates(text: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let blocks = blocks(text).filter(|(label, _)| *label == "CERTIFICATE");
    blocks.map(|(label, body)| decode(label, body).map(CertificateDer::from)).collect()
}

/// The first one.
pub(super) fn key(text: &str, password: Option<&str>) -> Result<Option<PrivateKeyDer<'static>>, String> {
    let Some((label, body)) = blocks(text).find(|(label, _)| label.ends_with("PRIVATE KEY")) else { return Ok(None) };
    if body.is_some_and(|body| body.contains("Proc-Type")) {
        return Err(format!("its key is encrypted in OpenSSL's old format; {CONVERT}"));
    }
    let der = decode(label, body)?;
    Ok(Some(match label {
        "PRIVATE KEY" => PrivateKeyDer::Pkcs8(der.into()),
        "RSA PRIVATE KEY" => PrivateKeyDer::Pkcs1(der.into()),
        "EC PRIVATE KEY" => PrivateKeyDer::Sec1(der.into()),
        "ENCRYPTED PRIVATE KEY" => {
            let password = password.ok_or("its key is encrypted, and ssl.key.password is not set")?;
            PrivateKeyDer::Pkcs8(decrypt(&der, password)?.into())
        }
        _ => return Err(format!("it holds a {label:.40}, and klamm takes RSA, EC and Ed25519 keys")),
    }))
}

/// Keys for Java are often encrypted by PKCS#12's own scheme, which only that library knows. It knows the others too.
fn decrypt(encrypted: &[u8], password: &str) -> Result<Vec<u8>, String> {
    let store = as_store(encrypted).ok_or("its key is too large")?;
    match pkcs12::open(&store, password).map(|mut archive| archive.keys.pop()) {
        Ok(Some(bag)) => Ok(bag.key.as_der().into()),
        Err(p12_keystore::error::Error::UnsupportedEncryptionScheme) => {
            Err(format!("its key is encrypted with a cipher that klamm lacks; {CONVERT}"))
        }
        _ => Err(format!("ssl.key.password does not decrypt its key; if that password is right, {CONVERT}")),
    }
}

/// The smallest store of RFC 7292 that holds this key.
fn as_store(encrypted: &[u8]) -> Option<Vec<u8>> {
    const VERSION: &[u8] = &[2, 1, 3];
    const DATA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.7.1");
    const SHROUDED_KEY_BAG: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.12.10.1.2");
    let typed =
        |kind: ObjectIdentifier, value: &[u8]| der::sequence(&[&kind.to_der().ok()?, &der::explicit(0, value)?]);
    let list_of_one = |item: &[u8]| typed(DATA, &der::octets(&der::sequence(&[item])?)?);
    der::sequence(&[VERSION, &list_of_one(&list_of_one(&typed(SHROUDED_KEY_BAG, encrypted)?)?)?])
}
