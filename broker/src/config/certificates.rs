//! Certificates that klamm makes for itself: the local CA of `--tls`, and the key by which a process knows its nodes.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::net::IpAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, ensure};
use rcgen::ExtendedKeyUsagePurpose::{ClientAuth, ServerAuth};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, KeyUsagePurpose, PublicKeyData};
use tempfile::NamedTempFile;
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::GeneralName;

use super::error::Origin;
use super::listeners::ListenerSettings;
use super::security::prefixed;
use super::{ConfigError, NodeConfig, Settings, address::is_wildcard, keys};

pub(super) const CA: &str = "ca.pem";
const CA_KEY: &str = "ca.key";
/// Each holds a certificate, and then its key.
const SERVER: &str = "server.pem";
pub(super) const CLIENT: &str = "client.pem";

const CA_NAME: &str = "klamm local CA";
const DAY: Duration = Duration::from_secs(86_400);
const CA_DAYS: u32 = 7300;
/// Apple's verifier takes no more than 825.
const LEAF_DAYS: u32 = 800;
/// A start renews a certificate that has fewer left.
const RENEWAL_DAYS: i64 = 400;

/// The files of `--tls`. They stay in memory until the nodes have accepted the data directory.
pub(crate) struct LocalCertificates {
    pub directory: PathBuf,
    unsaved: Vec<(&'static str, String)>,
}

impl Settings {
    /// With `--tls`, finds or makes the certificates, and gives them to the nodes.
    pub(crate) fn certify(&self, nodes: &mut [NodeConfig]) -> Result<Option<LocalCertificates>, ConfigError> {
        if !self.tls {
            return Ok(None);
        }
        let (first, refuse) = (&nodes[0], |reason: String| ConfigError::Tls { reason });
        if !first.quorum.is_controller || first.listeners.is_empty() || first.quorum.controllers.len() > 1 {
            return Err(refuse("each process would have a CA of its own; give these nodes ssl.* settings".into()));
        }
        let is_given = |setting: &str| self.given.keys().find(|name| name.ends_with(setting));
        if let Some(name) =
            [keys::SSL_KEYSTORE_LOCATION.name(), keys::SSL_KEYSTORE_KEY.name()].into_iter().find_map(is_given)
        {
            return Err(self.refuse(name, "--tls makes a key of its own; drop the flag, and name an SSL listener"));
        }
        let directory =
            if nodes.len() == 1 { first.data_dir.join("tls") } else { first.data_dir.with_file_name("tls") };
        let mut local = LocalCertificates { directory, unsaved: Vec::new() };
        let (ca, server) = local.find_or_make(&self.certified_hosts(first)?).map_err(|cause| {
            refuse(format!(
                "the files in {:?} cannot be used: {cause:#}; remove them, and it makes new ones",
                local.directory
            ))
        })?;

        let mut given = vec![
            (keys::SSL_KEYSTORE_KEY.name().into(), server.clone()),
            (keys::SSL_KEYSTORE_CERTIFICATE_CHAIN.name().into(), server.clone()),
        ];
        if !self.has_truststore() {
            given.push((keys::SSL_TRUSTSTORE_CERTIFICATES.name().into(), ca));
        }
        // The controller listener is for the node alone, and not for whoever has been given a client's certificate.
        let for_quorum = [
            (keys::SSL_CLIENT_AUTH.name(), "required".into()),
            (keys::SSL_TRUSTSTORE_LOCATION.name(), String::new()),
            (keys::SSL_TRUSTSTORE_CERTIFICATES.name(), server),
        ];
        given.extend(for_quorum.map(|(name, text)| (prefixed(&first.security.controller_listener, name), text)));
        let give = |settings: Settings, (name, text)| settings.give(name, text, Origin::Flag("--tls"));
        let settings = Arc::new(given.into_iter().fold(Settings::clone(&first.security.settings), give));
        nodes.iter_mut().for_each(|node| node.security.settings = settings.clone());
        Ok(Some(local))
    }

    pub(super) fn has_truststore(&self) -> bool {
        let names = [keys::SSL_TRUSTSTORE_LOCATION.name(), keys::SSL_TRUSTSTORE_CERTIFICATES.name()];
        self.given.keys().any(|given| names.iter().any(|name| given.ends_with(name)))
    }

    /// All by which a client may come, as far as the settings tell.
    fn certified_hosts(&self, node: &NodeConfig) -> Result<BTreeSet<String>, ConfigError> {
        let mut hosts = ListenerSettings::parse(self, &node.broker)?.hosts();
        hosts.extend(["localhost", "127.0.0.1", "::1"].map(String::from).into_iter().chain(self.host.clone()));
        for listener in &node.listeners {
            hosts.extend(listener.advertised.host.clone());
            hosts.extend(listener.addresses.iter().map(|address| match address.ip.is_unspecified() {
                true => rustix::system::uname().nodename().to_string_lossy().into(),
                false => address.ip.to_string(),
            }));
        }
        let bare = hosts.iter().filter_map(|host| host.trim_matches(['[', ']']).split('%').next());
        let usable = bare.filter(|host| !host.is_empty() && host.is_ascii() && !is_wildcard(host));
        Ok(usable.map(|host| host.parse().map_or_else(|_| host.to_lowercase(), |ip: IpAddr| ip.to_string())).collect())
    }
}

impl LocalCertificates {
    /// Gives the CA's certificate and the server's file. The CA outlives the others, so clients keep their trust.
    fn find_or_make(&mut self, hosts: &BTreeSet<String>) -> anyhow::Result<(String, String)> {
        let mut params = params(CA_NAME, CA_DAYS, &BTreeSet::new())?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let found = self.find_ca()?;
        let is_new = found.is_none();
        let (ca, key) = match found {
            Some(found) => found,
            None => new_key().and_then(|key| Ok((params.self_signed(&key)?.pem(), key)))?,
        };
        let issuer = Issuer::new(params, key);
        let mut leaf = |file, name, hosts: &BTreeSet<String>| -> anyhow::Result<String> {
            if let Some(found) = self.read(file)?.filter(|found| !is_new && holds_for(found, |it| will_do(it, hosts))) {
                return Ok(found);
            }
            let (key, mut params) = (new_key()?, self::params(name, LEAF_DAYS, hosts)?);
            params.use_authority_key_identifier_extension = true;
            params.is_ca = IsCa::ExplicitNoCa;
            params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
            params.extended_key_usages = if hosts.is_empty() { vec![ClientAuth] } else { vec![ServerAuth, ClientAuth] };
            let made = params.signed_by(&key, &issuer)?.pem() + &key.serialize_pem();
            self.unsaved.push((file, made.clone()));
            Ok(made)
        };
        let (server, _) = (leaf(SERVER, "klamm", hosts)?, leaf(CLIENT, "client", &BTreeSet::new())?);
        if is_new {
            // Last, so that a start that is cut short leaves no CA beside another's certificates.
            self.unsaved.extend([(CA_KEY, issuer.key().serialize_pem()), (CA, ca.clone())]);
        }
        Ok((ca, server))
    }

    /// `None` if it is to be made anew, which must not cost anyone a CA of their own.
    fn find_ca(&self) -> anyhow::Result<Option<(String, KeyPair)>> {
        let Some(ca) = self.read(CA)? else { return Ok(None) };
        let own = |it: &X509Certificate| it.subject().iter_common_name().any(|name| name.as_str() == Ok(CA_NAME));
        ensure!(holds_for(&ca, own), "klamm did not make that {CA}");
        let Some(key) = self.read(CA_KEY)?.filter(|_| holds_for(&ca, lasts)) else { return Ok(None) };
        let key = KeyPair::from_pem(&key).context(CA_KEY)?;
        ensure!(holds_for(&ca, |it| it.public_key().raw == key.subject_public_key_info()), "{CA_KEY} is not {CA}'s");
        Ok(Some((ca, key)))
    }

    fn read(&self, name: &str) -> io::Result<Option<String>> {
        klamm_storage::disk::unless(ErrorKind::NotFound, fs::read_to_string(self.directory.join(name)))
    }

    /// Writes the certificates that are new, and `more` files beside them.
    pub(crate) fn save(&self, more: &[(&'static str, String)]) -> io::Result<()> {
        fs::create_dir_all(&self.directory)?;
        self.unsaved.iter().chain(more).try_for_each(|(name, text)| replace(&self.directory, name, text))
    }
}

/// Only the CA's certificate is for other users to read.
fn replace(directory: &Path, name: &str, text: &str) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(directory)?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(Permissions::from_mode(if name == CA { 0o644 } else { 0o600 }))?;
    file.as_file().sync_all()?;
    file.persist(directory.join(name)).map(drop).map_err(|failure| failure.error)
}

fn params(name: &str, days: u32, hosts: &BTreeSet<String>) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new(Vec::from_iter(hosts.iter().cloned()))?;
    params.distinguished_name.push(DnType::CommonName, name);
    let now = rcgen::date_time_ymd(1970, 1, 1) + UNIX_EPOCH.elapsed().unwrap_or_default();
    (params.not_before, params.not_after) = (now - DAY, now + DAY * days);
    Ok(params)
}

/// Every client has this curve, and signing with it costs the least.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

/// Whether `pem` starts with a certificate that passes this test.
fn holds_for(pem: &str, test: impl FnOnce(&X509Certificate) -> bool) -> bool {
    x509_parser::pem::parse_x509_pem(pem.as_bytes()).is_ok_and(|(_, pem)| pem.parse_x509().is_ok_and(|it| test(&it)))
}

fn lasts(certificate: &X509Certificate) -> bool {
    certificate.validity().time_to_expiration().is_some_and(|left| left.whole_days() > RENEWAL_DAYS)
}

/// Whether it has long enough to run, and names all of `hosts`.
fn will_do(certificate: &X509Certificate, hosts: &BTreeSet<String>) -> bool {
    let names = certificate.subject_alternative_name().ok().flatten().map_or(&[][..], |it| &it.value.general_names);
    let is_named = |host: &String| {
        names.iter().any(|name| match (name, host.parse()) {
            (GeneralName::IPAddress(octets), Ok(IpAddr::V4(ip))) => *octets == ip.octets(),
            (GeneralName::IPAddress(octets), Ok(IpAddr::V6(ip))) => *octets == ip.octets(),
            (name, _) => *name == GeneralName::DNSName(host),
        })
    };
    lasts(certificate) && hosts.iter().all(is_named)
}

/// The settings of a listener that lets in only those who hold its own key, which is new.
pub(super) fn process_key() -> Result<Arc<Settings>, rcgen::Error> {
    let key = new_key()?;
    let certificate = params("klamm node", CA_DAYS, &BTreeSet::new())?.self_signed(&key)?.pem();
    let settings = Settings::default()
        .set(keys::SSL_KEYSTORE_KEY.name(), key.serialize_pem())
        .set(keys::SSL_KEYSTORE_CERTIFICATE_CHAIN.name(), &certificate)
        .set(keys::SSL_TRUSTSTORE_CERTIFICATES.name(), certificate)
        .set(keys::SSL_CLIENT_AUTH.name(), "required");
    Ok(settings.into())
}
