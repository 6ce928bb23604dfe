//! Keystores and truststores, from files or from the settings themselves. Their contents say what they are.

use std::fs::File;
use std::io::{self, Read};

use encoding_rs::UTF_8;
use p12_keystore::Pkcs12Archive;
use p12_keystore::error::Error;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::{identity, pem, pkcs12};
use crate::config::{ConfigError, Security, keys};

/// A larger file is something else, named by mistake.
const MAX_STORE_BYTES: u64 = 16 << 20;
/// Where Debian, Alpine and macOS, then Red Hat, then SUSE keep the public CAs.
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/ssl/cert.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
];

type Certificates = Vec<CertificateDer<'static>>;

enum Store {
    Pem(String),
    Pkcs12(Pkcs12Archive),
}

/// This end's key and chain, if the settings give any.
pub(super) fn identity(security: &Security) -> Result<Option<CertifiedKey>, ConfigError> {
    let (location, inline_key) = (keys::SSL_KEYSTORE_LOCATION.name(), keys::SSL_KEYSTORE_KEY.name());
    let inline_chain = keys::SSL_KEYSTORE_CERTIFICATE_CHAIN.name();
    let key_password = given(security, keys::SSL_KEY_PASSWORD.name());
    let refuse = |name, reason: &str| security.refuse(name, reason);
    let (source, key, certificates) = match [location, inline_key, inline_chain].map(|name| given(security, name)) {
        [None, None, None] => return Ok(None),
        [Some(path), None, None] => {
            let read = open(security, path, keys::SSL_KEYSTORE_PASSWORD.name());
            let read = read.and_then(|store| Ok((store.key(key_password)?, store.certificates()?)));
            let (key, certificates) = read.map_err(|reason| refuse(location, &reason))?;
            (location, key, certificates)
        }
        [None, Some(key), Some(chain)] => {
            let key = pem::key(key, key_password).map_err(|reason| refuse(inline_key, &reason))?;
            (inline_key, key, pem::certificates(chain).map_err(|reason| refuse(inline_chain, &reason))?)
        }
        [Some(_), ..] => return Err(refuse(location, "give the key in a file or in ssl.keystore.key, not both")),
        [None, Some(_), None] => return Err(refuse(inline_chain, "ssl.keystore.key needs its certificate here")),
        [None, None, Some(_)] => return Err(refuse(inline_key, "ssl.keystore.certificate.chain needs its key here")),
    };
    let key = key.ok_or_else(|| refuse(source, "it holds no private key"))?;
    identity::assemble(key, certificates).map(Some).map_err(|reason| refuse(source, &reason))
}

/// The certificates that this end trusts, if the settings give any.
pub(super) fn trusted(security: &Security) -> Result<Option<Certificates>, ConfigError> {
    let (location, inline) = (keys::SSL_TRUSTSTORE_LOCATION.name(), keys::SSL_TRUSTSTORE_CERTIFICATES.name());
    let (source, read) = match [location, inline].map(|name| given(security, name)) {
        [None, None] => return Ok(None),
        [Some(path), None] => {
            (location, open(security, path, keys::SSL_TRUSTSTORE_PASSWORD.name()).and_then(|store| store.trusted()))
        }
        [None, Some(text)] => (inline, pem::certificates(text)),
        [Some(_), Some(_)] => (location, Err(format!("give the certificates in a file or in {inline}, not both"))),
    };
    let checked = read.and_then(|certificates| identity::parse_all(&certificates).map(drop).map(|()| certificates));
    checked.map(Some).map_err(|reason| security.refuse(source, reason))
}

/// In place of the JVM's own truststore.
pub(super) fn system_roots() -> Certificates {
    let bundle = SYSTEM_BUNDLES.into_iter().find_map(|path| read(path).ok());
    bundle.and_then(|bundle| pem::certificates(&String::from_utf8_lossy(&bundle)).ok()).unwrap_or_default()
}

fn given<'a>(security: &'a Security, name: &str) -> Option<&'a str> {
    security.text(name).filter(|text| !text.is_empty())
}

fn read(path: &str) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_STORE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_STORE_BYTES { Err(io::Error::other("it is too large for a store")) } else { Ok(bytes) }
}

fn open(security: &Security, path: &str, password_setting: &str) -> Result<Store, String> {
    let bytes = read(path).map_err(|cause| format!("cannot read it: {cause}"))?;
    if let [0xfe, 0xed, 0xfe, 0xed, ..] | [0xce, 0xce, 0xce, 0xce, ..] = bytes[..] {
        return Err(format!(
            "it is in Java's own format, and klamm reads PKCS#12 and PEM; convert it with: \
             keytool -importkeystore -srckeystore {path:?} -destkeystore NEW.p12 -deststoretype PKCS12"
        ));
    }
    let text = UTF_8.decode(&bytes).0;
    if text.contains(pem::BEGIN) {
        return Ok(Store::Pem(text.into()));
    }
    let password = given(security, password_setting);
    pkcs12::open(&bytes, password.unwrap_or_default()).map(Store::Pkcs12).map_err(|cause| match cause {
        Error::MacError(_) if password.is_none() => format!("it has a password, and {password_setting} is not set"),
        Error::MacError(_) => format!("{password_setting} is not its password"),
        Error::DerError(_) => "it is neither PEM nor PKCS#12".into(),
        cause => format!("it cannot be read as PKCS#12: {cause}"),
    })
}

impl Store {
    fn key(&self, password: Option<&str>) -> Result<Option<PrivateKeyDer<'static>>, String> {
        match self {
            Self::Pem(text) => pem::key(text, password),
            Self::Pkcs12(store) => {
                Ok(store.keys.first().map(|it| PrivateKeyDer::Pkcs8(it.key.as_der().to_vec().into())))
            }
        }
    }

    fn certificates(&self) -> Result<Certificates, String> {
        match self {
            Self::Pem(text) => pem::certificates(text),
            Self::Pkcs12(store) => Ok(store.certs.iter().map(|bag| bag.cert.as_der().to_vec().into()).collect()),
        }
    }

    /// As in Java, a keystore that serves as a truststore lends no trust to the issuers of its own key. A store with no
    /// key is trusted whole, since OpenSSL does not mark certificates as keytool does.
    fn trusted(mut self) -> Result<Certificates, String> {
        if let Self::Pkcs12(Pkcs12Archive { keys, certs, .. }) = &mut self {
            certs.retain(|bag| bag.trusted || bag.local_key_id.is_some() || keys.is_empty());
        }
        self.certificates()
    }
}
