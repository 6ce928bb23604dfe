//! Whether to believe the other end's certificate.
//!
//! rustls judges chains by the rules of the web. Clusters bring three more things that Java accepts: a certificate that is
//! itself in the truststore, one of X.509 version 1, and a host name in the CN.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, RootCertStore, SignatureScheme};
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::{GeneralName, KeyUsage};
use x509_parser::x509::X509Version;

use super::identity;
use super::policy::provider;
use super::signature::{has_issued, has_signed};

/// A client is told which issuers are trusted, unless they are so many that Java would refuse the message.
const MAX_HINTS: usize = 100;

#[derive(Debug)]
pub(super) struct Trust {
    trusted: Vec<CertificateDer<'static>>,
    /// Those of `trusted` that may vouch for others.
    issuers: Arc<RootCertStore>,
    /// Whoever shows it holds this node's own key.
    own: Option<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    pub(super) fn new(trusted: Vec<CertificateDer<'static>>, own: Option<CertificateDer<'static>>) -> Self {
        let mut issuers = RootCertStore::empty();
        let may_issue = |der: &&CertificateDer| identity::parse(der).is_some_and(|it| may_issue(&it));
        issuers.add_parsable_certificates(trusted.iter().filter(may_issue).cloned());
        let algorithms = provider().signature_verification_algorithms;
        Self { trusted, issuers: issuers.into(), own, algorithms }
    }

    /// `by_the_webs_rules` judges whatever needs none of the exceptions.
    fn check(
        &self,
        leaf: &CertificateDer,
        chain: &[CertificateDer],
        now: UnixTime,
        by_the_webs_rules: &dyn Fn(&[CertificateDer]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.trusted.iter().chain(&self.own).any(|known| known == leaf) {
            return Ok(());
        }
        let parsed = parse(leaf)?;
        if parsed.version() != X509Version::V1 {
            // rustls passes over what a key may be used for.
            if !allows(&parsed, KeyUsage::digital_signature) {
                return Err(CertificateError::InvalidPurpose.into());
            }
            let may_sign = |der: &&CertificateDer| parse(der).is_ok_and(|it| allows(&it, KeyUsage::key_cert_sign));
            return by_the_webs_rules(&Vec::from_iter(chain.iter().filter(may_sign).cloned()));
        }
        let (validity, now) = (parsed.validity(), now.as_secs() as i64);
        if now > validity.not_after.timestamp() {
            return Err(CertificateError::Expired.into());
        }
        if now < validity.not_before.timestamp() {
            return Err(CertificateError::NotValidYet.into());
        }
        // It has no extensions, so its issuer's signature is all that is left to check.
        let is_signed = parsed.extensions().is_empty() && self.is_signed_by_an_issuer(&parsed);
        if is_signed { Ok(()) } else { Err(CertificateError::UnknownIssuer.into()) }
    }

    fn is_signed_by_an_issuer(&self, leaf: &X509Certificate) -> bool {
        let mut trusted = self.trusted.iter().filter_map(|der| identity::parse(der));
        trusted.any(|it| may_issue(&it) && matches!(it.name_constraints(), Ok(None)) && has_issued(&it, leaf))
    }

    /// Whether a CA above `leaf` may vouch only for certain names.
    fn is_constrained(&self, leaf: &CertificateDer, chain: &[CertificateDer]) -> bool {
        let sent: Vec<_> = chain.iter().chain([leaf]).filter_map(|der| identity::parse(der)).collect();
        let is_above = |ca: &X509Certificate| sent.iter().any(|it| it.issuer().as_raw() == ca.subject().as_raw());
        let has_constraints = |ca: &X509Certificate| !matches!(ca.name_constraints(), Ok(None));
        let mut anchors = self.trusted.iter().filter_map(|der| identity::parse(der));
        // A certificate that only rustls can read may have any.
        sent.len() <= chain.len()
            || sent.iter().any(has_constraints)
            || anchors.any(|ca| is_above(&ca) && has_constraints(&ca))
    }

    fn check_tls12(&self, message: &[u8], leaf: &[u8], signed: &DigitallySignedStruct) -> Checked {
        let algorithms = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        match has_signed(&parse(leaf)?, algorithms.map_or(&[], |(_, it)| it), message, signed.signature()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn check_tls13(&self, message: &[u8], leaf: &[u8], signed: &DigitallySignedStruct) -> Checked {
        verify_tls13_signature_with_raw_key(message, &parse(leaf)?.public_key().raw.into(), signed, &self.algorithms)
    }
}

type Checked = Result<HandshakeSignatureValid, Error>;

fn parse(certificate: &[u8]) -> Result<X509Certificate<'_>, Error> {
    identity::parse(certificate).ok_or(CertificateError::BadEncoding.into())
}

/// Otherwise a client whose own certificate is in the truststore could sign itself any other name.
fn may_issue(certificate: &X509Certificate) -> bool {
    let is_root = certificate.subject().as_raw() == certificate.issuer().as_raw();
    certificate.is_ca() || is_root && certificate.version() == X509Version::V1
}

/// One that says nothing of its key's use allows any.
fn allows(certificate: &X509Certificate, usage: fn(&KeyUsage) -> bool) -> bool {
    certificate.key_usage().is_ok_and(|stated| stated.is_none_or(|stated| usage(stated.value)))
}

/// As in Java, the CN stands in for a certificate that lists no DNS name, though never for an address. Nor does it
/// below a CA with name constraints, which rustls does not hold the CN to.
fn check_name(leaf: &CertificateDer, name: &ServerName, is_constrained: impl Fn() -> bool) -> Result<(), Error> {
    let parsed = parse(leaf)?;
    let listed = parsed.subject_alternative_name().map_err(|_| CertificateError::BadEncoding)?;
    let listed = listed.map_or(&[][..], |extension| &extension.value.general_names);
    let is_address = matches!(name, ServerName::IpAddress(_));
    let host = name.to_str();
    let wildcard = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
    let is_host = |named: &str| {
        !is_address && wildcard.as_deref().into_iter().chain([&*host]).any(|it| it.eq_ignore_ascii_case(named))
    };
    if listed.iter().any(|listed| is_address || matches!(listed, GeneralName::DNSName(_))) || is_constrained() {
        let verdict = ParsedCertificate::try_from(leaf).and_then(|leaf| verify_server_name(&leaf, name));
        // rustls takes no wildcard over a single label, such as that of a service in Kubernetes.
        let is_listed = listed.iter().any(|listed| matches!(listed, GeneralName::DNSName(named) if is_host(named)));
        return verdict.or_else(|refusal| if is_listed && !is_constrained() { Ok(()) } else { Err(refusal) });
    }
    let common = parsed.subject().iter_common_name().last().and_then(|it| it.as_str().ok()).unwrap_or_default();
    if is_host(common) {
        return Ok(());
    }
    let presented = vec![format!("CN={}", common.escape_debug())];
    Err(CertificateError::NotValidForNameContext { expected: name.to_owned(), presented }.into())
}

#[derive(Debug)]
pub(super) struct ServerCheck {
    pub trust: Trust,
    pub checks_name: bool,
}

impl ServerCertVerifier for ServerCheck {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Trust { issuers, algorithms, own, .. } = &self.trust;
        self.trust.check(leaf, chain, now, &|chain| {
            verify_server_cert_signed_by_trust_anchor(&leaf.try_into()?, issuers, chain, now, algorithms.all)
        })?;
        if self.checks_name && own.as_ref() != Some(leaf) {
            check_name(leaf, name, || self.trust.is_constrained(leaf, chain))?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(&self, message: &[u8], leaf: &CertificateDer, signed: &DigitallySignedStruct) -> Checked {
        self.trust.check_tls12(message, leaf, signed)
    }

    fn verify_tls13_signature(&self, message: &[u8], leaf: &CertificateDer, signed: &DigitallySignedStruct) -> Checked {
        self.trust.check_tls13(message, leaf, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.trust.algorithms.supported_schemes()
    }
}

#[derive(Debug)]
pub(super) struct ClientCheck {
    trust: Trust,
    is_required: bool,
    /// `None` if the truststore holds no CA.
    chains: Option<Arc<dyn ClientCertVerifier>>,
    hints: Vec<DistinguishedName>,
}

impl ClientCheck {
    pub(super) fn new(trust: Trust, is_required: bool) -> Self {
        let chains = WebPkiClientVerifier::builder_with_provider(trust.issuers.clone(), provider().into());
        let hinted = trust.trusted.iter().filter(|_| trust.trusted.len() <= MAX_HINTS);
        let hints = hinted.filter_map(|der| Some(identity::parse(der)?.subject().as_raw().to_vec().into())).collect();
        Self { trust, is_required, chains: chains.build().ok(), hints }
    }
}

impl ClientCertVerifier for ClientCheck {
    fn client_auth_mandatory(&self) -> bool {
        self.is_required
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &self.hints
    }

    fn verify_client_cert(
        &self,
        leaf: &CertificateDer,
        chain: &[CertificateDer],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.trust.check(leaf, chain, now, &|chain| {
            self.chains.as_ref().ok_or(CertificateError::UnknownIssuer)?.verify_client_cert(leaf, chain, now).map(drop)
        })?;
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(&self, message: &[u8], leaf: &CertificateDer, signed: &DigitallySignedStruct) -> Checked {
        self.trust.check_tls12(message, leaf, signed)
    }

    fn verify_tls13_signature(&self, message: &[u8], leaf: &CertificateDer, signed: &DigitallySignedStruct) -> Checked {
        self.trust.check_tls13(message, leaf, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.trust.algorithms.supported_schemes()
    }
}
