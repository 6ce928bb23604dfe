//! Failed handshakes, in words that say what to change.

use std::io;

use rustls::{AlertDescription, CertificateError, Error};

/// `peer` is "client" or "server". A failure of TLS itself has the kind `InvalidData`.
pub(super) fn explain(cause: io::Error, peer: &str) -> io::Error {
    use AlertDescription::{BadCertificate, CertificateRequired, CertificateUnknown, UnknownCA};
    use CertificateError::*;
    let Some(error) = cause.get_ref().and_then(|inner| inner.downcast_ref::<Error>()) else { return cause };
    let reason = match error {
        Error::NoCertificatesPresented => "the client has shown no certificate, and ssl.client.auth is required".into(),
        Error::InvalidCertificate(UnknownIssuer) => {
            format!("the truststore holds neither the {peer}'s certificate nor the CA that issued it")
        }
        Error::InvalidCertificate(Expired | ExpiredContext { .. }) => format!("the {peer}'s certificate has expired"),
        Error::InvalidCertificate(NotValidYet | NotValidYetContext { .. }) => {
            format!("the {peer}'s certificate is not valid yet")
        }
        Error::InvalidCertificate(name @ NotValidForNameContext { .. }) => {
            format!("{name}; an empty ssl.endpoint.identification.algorithm turns this check off")
        }
        Error::InvalidCertificate(
            UnsupportedSignatureAlgorithmContext { .. } | UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
        ) => format!("the {peer}'s chain has a kind of signature that klamm lacks; sign with SHA-256 or SHA-384"),
        Error::InvalidCertificate(InvalidPurpose) => {
            format!("the {peer}'s certificate does not allow this use of its key")
        }
        Error::InvalidCertificate(other) => format!("the {peer}'s certificate is refused: {other}"),
        Error::AlertReceived(CertificateRequired) => "the server requires a certificate; give a keystore".into(),
        Error::AlertReceived(alert @ (BadCertificate | CertificateUnknown | UnknownCA)) => {
            format!("the {peer} refuses our certificate ({alert:?}); it must trust the issuer, and accept the name")
        }
        Error::PeerIncompatible(what) => format!("no version, cipher suite or kind of key suits both ends ({what:?})"),
        other => other.to_string(),
    };
    // The other end chooses some of these words.
    io::Error::new(io::ErrorKind::InvalidData, format!("TLS has failed: {}", reason.replace(char::is_control, " ")))
}
