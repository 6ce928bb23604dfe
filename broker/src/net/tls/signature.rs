//! Checking signatures where rustls does not.

use rustls::pki_types::SignatureVerificationAlgorithm;
use x509_parser::certificate::X509Certificate;

use super::der;
use super::policy::provider;

pub(super) fn has_signed(
    signer: &X509Certificate,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = signer.public_key();
    let Some(&[kind, _]) = der::members(key.raw).as_deref() else { return false };
    let mut fitting = algorithms.iter().filter(|it| *it.public_key_alg_id() == *kind.value());
    fitting.any(|it| it.verify_signature(&key.subject_public_key.data, message, signature).is_ok())
}

pub(super) fn has_issued(issuer: &X509Certificate, issued: &X509Certificate) -> bool {
    let Some(&[_, algorithm, _]) = der::members(issued.as_raw()).as_deref() else { return false };
    let all = provider().signature_verification_algorithms.all.iter().copied();
    let algorithms: Vec<_> = all.filter(|it| *it.signature_alg_id() == *algorithm.value()).collect();
    issuer.subject().as_raw() == issued.issuer().as_raw()
        && has_signed(issuer, &algorithms, issued.tbs_certificate.as_ref(), &issued.signature_value.data)
}
