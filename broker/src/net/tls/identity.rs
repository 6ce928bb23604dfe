//! A private key, with the chain of certificates that belongs to it.

use pkcs8::PrivateKeyInfoRef;
use pkcs8::der::{Decode, Encode};
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use x509_parser::certificate::X509Certificate;
use x509_parser::oid_registry::OID_KEY_TYPE_EC_PUBLIC_KEY;
use x509_parser::time::ASN1Time;

use super::der;
use super::signature::has_issued;

pub(super) fn parse(certificate: &[u8]) -> Option<X509Certificate<'_>> {
    x509_parser::parse_x509_certificate(certificate).ok().filter(|(rest, _)| rest.is_empty()).map(|(_, parsed)| parsed)
}

/// There must be at least one.
pub(super) fn parse_all<'a>(certificates: &'a [CertificateDer]) -> Result<Vec<X509Certificate<'a>>, String> {
    if certificates.is_empty() {
        return Err("it holds no certificate".into());
    }
    certificates.iter().map(|der| parse(der).ok_or_else(|| "it holds a certificate that is not X.509".into())).collect()
}

/// Finds the key's certificate among `certificates`, which may be in any order, and puts its issuers after it.
pub(super) fn assemble(key: PrivateKeyDer, certificates: Vec<CertificateDer<'static>>) -> Result<CertifiedKey, String> {
    let parsed = parse_all(&certificates)?;
    let mut is_usable = false;
    let found = parsed.iter().enumerate().find_map(|(index, certificate)| {
        let signer = any_supported_type(completed(&key, certificate).as_ref().unwrap_or(&key)).ok()?;
        is_usable = true;
        (signer.public_key()?.as_ref() == certificate.public_key().raw).then_some((index, signer))
    });
    let Some((leaf, signer)) = found else {
        return Err(if is_usable {
            "the key belongs to none of the certificates".into()
        } else {
            "klamm takes RSA keys of 2048, 3072 or 4096 bits, EC keys on P-256 or P-384, and Ed25519 keys; \
             this is none of them, or not its certificate's"
                .into()
        });
    };
    let (mut chain, mut last) = (vec![leaf], &parsed[leaf]);
    while last.issuer().as_raw() != last.subject().as_raw() {
        let is_issuer = |index: &usize| parsed[*index].subject().as_raw() == last.issuer().as_raw();
        let named = (0..parsed.len()).filter(|index| !chain.contains(index)).filter(is_issuer);
        // A CA keeps its name when it gets a new key.
        let Some(issuer) = named.min_by_key(|&index| !has_issued(&parsed[index], last)) else { break };
        chain.push(issuer);
        last = &parsed[issuer];
    }
    Ok(CertifiedKey::new(chain.into_iter().map(|index| certificates[index].clone()).collect(), signer))
}

/// Java leaves the public half out of an EC key, and ring needs it. This takes it from the certificate.
fn completed(key: &PrivateKeyDer, certificate: &X509Certificate) -> Option<PrivateKeyDer<'static>> {
    if certificate.public_key().algorithm.algorithm != OID_KEY_TYPE_EC_PUBLIC_KEY {
        return None;
    }
    let sec1 = match key {
        PrivateKeyDer::Pkcs8(_) => PrivateKeyInfoRef::from_der(key.secret_der()).ok()?.private_key.as_bytes(),
        _ => key.secret_der(),
    };
    let [version, private, ..] = der::members(sec1)?[..] else { return None };
    let [_algorithm, public] = der::members(certificate.public_key().raw)?[..] else { return None };
    let public = der::explicit(1, &public.to_der().ok()?)?;
    Some(PrivateKeyDer::Sec1(der::sequence(&[&version.to_der().ok()?, &private.to_der().ok()?, &public])?.into()))
}

/// Why a certificate is not valid now, if it is not.
pub(super) fn lapse(certificate: &[u8]) -> Option<String> {
    let (validity, now) = (parse(certificate)?.validity().clone(), ASN1Time::now());
    let expired = (now > validity.not_after).then(|| format!("it expired on {}", validity.not_after));
    expired.or_else(|| (now < validity.not_before).then(|| format!("it is not valid before {}", validity.not_before)))
}
