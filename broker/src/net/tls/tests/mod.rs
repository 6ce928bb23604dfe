//! Handshakes between the two ends, with the files that people bring.

mod chains;

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pkcs8::der::Encode;
use pkcs8::pkcs5::pbes2::{EncryptionScheme, Kdf, Parameters, Salt, ScryptParams};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;
use crate::config::Settings;
use crate::env::{Network, Tcp};

const FILES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/certificates/");
const SERVER: &str = "id=server";
const TRUSTING: &str = "truststore.location=ca.pem";
const MUTUAL: &str = "id=server truststore.location=ca.pem client.auth=required";
const ALICE: &str =
    "1.2.840.113549.1.9.1=#160d61406578616d706c652e6f7267,CN=alice,OU=ops+UID=a\\=1,O=Müller\\, Inc.,C=DE";

fn file(name: &str) -> String {
    fs::read_to_string(format!("{FILES}{name}")).unwrap()
}

/// From `ssl.` settings with spaces between them. `id=NAME` stands for that key and chain, inline.
fn settings(pairs: &str) -> Settings {
    let pairs = pairs.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    pairs.fold(Settings::default().set("security.protocol", "SSL"), |settings, (key, value)| match key {
        "id" => settings
            .set("ssl.keystore.key", file(&format!("{value}.key")))
            .set("ssl.keystore.certificate.chain", file(&format!("{value}.pem"))),
        "keystore.key" => settings.set("ssl.keystore.key", file(value)),
        _ if key.ends_with("location") => settings.set(format!("ssl.{key}"), format!("{FILES}{value}")),
        _ => settings.set(format!("ssl.{key}"), value),
    })
}

fn security(pairs: &str) -> Security {
    settings(pairs).into_client_security().unwrap()
}

/// The user that the server finds, with the client's socket and its own. An error has the words of both ends.
async fn meet(server: &Security, client: &Security, host: &str) -> Result<(Admitted, Box<dyn Socket>), String> {
    let (acceptor, connector) = (Acceptor::new(server).unwrap(), Connector::new(client).unwrap());
    let listener = Tcp.listen(([127, 0, 0, 1], 0).into()).await.unwrap();
    let socket = Tcp.connect("127.0.0.1", listener.local_address().unwrap().port()).await.unwrap();
    match tokio::join!(acceptor.accept(listener.accept().await.unwrap()), connector.connect(host, socket)) {
        (Ok(admitted), Ok(socket)) => Ok((admitted, socket)),
        (server, client) => Err(format!("{:?} {:?}", server.err(), client.err())),
    }
}

/// Under both versions of TLS, whose signatures are checked by different code.
async fn check_at(host: &str, server: &str, client: &str, expected: Result<&str, &str>) {
    for version in ["TLSv1.2", "TLSv1.3"] {
        let met = meet(&security(server), &security(&format!("protocol={version} {client}")), host).await;
        match (met.map(|(admitted, _)| admitted.principal), expected) {
            (Ok(principal), Ok(name)) => assert_eq!(principal.name(), name),
            (Err(words), Err(part)) if words.contains(part) => {}
            (found, _) => panic!("{server} and {client} give {found:?} under {version}"),
        }
    }
}

async fn check(server: &str, client: &str, expected: Result<&str, &str>) {
    check_at("localhost", server, client, expected).await;
}

#[tokio::test]
async fn keys_come_in_every_common_form() {
    for server in [
        "id=node",
        "id=server keystore.key=server-pkcs1.key",
        "id=server keystore.key=server-aes.key key.password=changeit",
        "id=server keystore.key=server-3des.key key.password=changeit",
        "keystore.location=server.p12 keystore.password=changeit",
        "keystore.location=server-legacy.p12 keystore.password=changeit keystore.type=JKS",
    ] {
        check(server, TRUSTING, Ok("ANONYMOUS")).await;
    }
    check(SERVER, "truststore.location=ca.p12 truststore.password=changeit", Ok("ANONYMOUS")).await;
}

#[tokio::test]
async fn pem_is_read_however_it_was_pasted() {
    let whole = file("ca.pem") + &file("node.key") + &file("node.pem");
    let directory = tempfile::tempdir().unwrap();
    let utf16 = format!("\u{feff}{whole}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts =
        [" ", "\r\n", "\\n", " \\\n  "].map(|end| format!("\u{feff}Bag Attributes\n{whole}").replace('\n', end));
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let path = directory.path().join("keystore");
        fs::write(&path, bytes).unwrap();
        let server = settings("").set("ssl.keystore.location", path.to_str().unwrap());
        meet(&server.into_client_security().unwrap(), &security(TRUSTING), "localhost").await.unwrap();
    }
}

#[test]
fn a_store_that_cannot_be_used_is_refused_with_the_way_out() {
    for (pairs, expected) in [
        ("", "needs a key"),
        ("keystore.location=absent.p12", "No such file"),
        ("keystore.location=real.jks", "keytool -importkeystore"),
        ("keystore.location=make.sh", "neither PEM nor PKCS#12"),
        ("keystore.location=server.p12", "ssl.keystore.password is not set"),
        ("keystore.location=server.p12 keystore.password=hunter2", "ssl.keystore.password is not its password"),
        ("keystore.location=server.pem", "no private key"),
        ("keystore.location=server.key", "no certificate"),
        ("id=server keystore.location=server.p12", "not both"),
        ("id=server keystore.key=version1.key", "belongs to none"),
        ("id=server keystore.key=server-aes.key", "ssl.key.password is not set"),
        ("id=server keystore.key=server-3des.key key.password=hunter2", "does not decrypt"),
        ("id=server keystore.key=server-old.key key.password=changeit", "openssl pkcs8 -topk8"),
        ("id=weak", "2048"),
        ("id=node client.auth=required", "no truststore"),
        ("id=node client.auth=yes", "none, requested and required"),
        ("id=node enabled.protocols=TLSv1,TLSv1.1", "TLSv1.2 and TLSv1.3"),
        ("id=node protocol=TLSv1.1", "ssl.protocol=\"TLSv1.1\""),
        ("id=node cipher.suites=TLS_RSA_WITH_AES_128_CBC_SHA", "TLS_AES_256_GCM_SHA384"),
        ("id=node cipher.suites=TLS_AES_128_GCM_SHA256 enabled.protocols=TLSv1.2", "TLS_ECDHE_RSA"),
        ("id=node principal.mapping.rules=RULE:x", "RULE:pattern/replacement/"),
    ] {
        let error = Acceptor::new(&security(pairs)).err().expect(pairs).to_string();
        assert!(error.contains(expected), "{error}");
        assert!(!["hunter2", "changeit", "BEGIN", "\n"].iter().any(|part| error.contains(part)), "{error}");
    }
}

#[test]
fn a_key_under_scrypt_is_refused_before_its_cost_is_believed() {
    let kdf = Kdf::Scrypt(ScryptParams {
        salt: Salt::new([1; 8]).unwrap(),
        cost_parameter: 0,
        block_size: 8,
        parallelization: 1,
        key_length: None,
    });
    let scheme = Parameters { kdf, encryption: EncryptionScheme::Aes256Cbc { iv: [0; 16] } };
    let scheme = pkcs8::pkcs5::EncryptionScheme::from(scheme).to_der().unwrap();
    let key = STANDARD.encode(der::sequence(&[&scheme, &der::octets(&[0; 32]).unwrap()]).unwrap());
    let text = format!("-----BEGIN ENCRYPTED PRIVATE KEY-----{key}-----END ENCRYPTED PRIVATE KEY-----");
    assert!(pem::key(&text, Some("changeit")).unwrap_err().contains("openssl pkcs8 -topk8"));
}

#[tokio::test]
async fn a_client_is_its_certificates_subject() {
    let as_ = |id| format!("{TRUSTING} id={id}");
    check(MUTUAL, &as_("alice"), Ok(ALICE)).await;
    check(MUTUAL, &as_("version1"), Ok("CN=localhost")).await;
    check(MUTUAL, TRUSTING, Err("no certificate")).await;
    check(&format!("{MUTUAL} client.auth=requested"), TRUSTING, Ok("ANONYMOUS")).await;
    check(&format!("{MUTUAL} client.auth=requested"), &as_("stranger"), Err("truststore holds neither")).await;
    check(&format!("{MUTUAL} client.auth=none"), &as_("alice"), Ok("ANONYMOUS")).await;
    let mapped = format!("{MUTUAL} principal.mapping.rules=RULE:.*CN=(a.*?),.*/$1/U");
    check(&mapped, &as_("alice"), Ok("ALICE")).await;
    check(&mapped, &as_("node"), Err("ssl.principal.mapping.rules")).await;
}

#[tokio::test]
async fn only_a_trusted_ca_vouches_for_others() {
    let as_ = |id| format!("{TRUSTING} id={id}");
    for id in ["stranger", "forged1", "usurper", "usurper1"] {
        check(MUTUAL, &as_(id), Err("truststore holds neither")).await;
    }
    for id in ["expired", "expired1"] {
        check(MUTUAL, &as_(id), Err("has expired")).await;
    }
    let trusting_a_leaf = format!("{MUTUAL} truststore.location=node.pem");
    check(&trusting_a_leaf, &as_("node"), Ok("CN=node")).await;
    for id in ["usurper", "usurper1"] {
        check(&trusting_a_leaf, &as_(id), Err("truststore holds neither")).await;
    }
    let trusting_a_keystore = format!("{MUTUAL} truststore.location=server.p12 truststore.password=changeit");
    check(&trusting_a_keystore, &as_("node"), Err("truststore holds neither")).await;
    check("id=stranger", TRUSTING, Err("neither the server's")).await;
}

#[tokio::test]
async fn a_certificate_is_no_use_without_its_key() {
    for version in [&rustls::version::TLS12, &rustls::version::TLS13] {
        let mut stolen = stores::identity(&security("id=stranger")).unwrap().unwrap();
        stolen.cert = pem::certificates(&file("node.pem")).unwrap();
        let builder = ServerConfig::builder_with_provider(policy::provider().into()).with_protocol_versions(&[version]);
        let builder = builder.unwrap().with_no_client_auth();
        let thief = TlsAcceptor::from(Arc::new(builder.with_cert_resolver(Arc::new(SingleCertAndKey::from(stolen)))));
        let listener = Tcp.listen(([127, 0, 0, 1], 0).into()).await.unwrap();
        let socket = Tcp.connect("127.0.0.1", listener.local_address().unwrap().port()).await.unwrap();
        let (connector, accepted) = (Connector::new(&security(TRUSTING)).unwrap(), listener.accept().await.unwrap());
        let (_, dialled) = tokio::join!(thief.accept(ReadAhead::new(accepted)), connector.connect("localhost", socket));
        assert!(dialled.err().unwrap().to_string().contains("BadSignature"));
    }
}

#[tokio::test]
async fn a_self_signed_keytool_certificate_serves_both_ends() {
    let both = security(
        "keystore.location=keytool.jks keystore.password=changeit client.auth=required
         truststore.location=truststore.jks truststore.password=changeit",
    );
    assert_eq!(meet(&both, &both, "localhost").await.unwrap().0.principal.name(), "CN=localhost");
}

#[tokio::test]
async fn host_names_are_checked_as_java_does() {
    let refused = Err("ssl.endpoint.identification.algorithm");
    check_at("127.0.0.1", SERVER, TRUSTING, Ok("ANONYMOUS")).await;
    check_at("broker", SERVER, TRUSTING, refused).await;
    check_at("broker", SERVER, &format!("{TRUSTING} endpoint.identification.algorithm="), Ok("ANONYMOUS")).await;
    check_at("LocalHost", "id=version1", TRUSTING, Ok("ANONYMOUS")).await;
    check_at("elsewhere", "id=version1", TRUSTING, refused).await;
    check_at("127.0.0.1", "id=version1", TRUSTING, refused).await;
}

#[tokio::test]
async fn versions_and_suites_are_held_to() {
    let suites = "id=server cipher.suites=TLS_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,OLD_ONE";
    check(suites, TRUSTING, Ok("ANONYMOUS")).await;
    let others = format!("{TRUSTING} cipher.suites=TLS_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384");
    check(suites, &others, Err("suits both ends")).await;
    let older = format!("{TRUSTING} enabled.protocols=TLSv1.1,TLSv1.2");
    check("id=server enabled.protocols=TLSv1.3", &older, Err("suits both ends")).await;
}

/// With a client that is rustls and nothing more.
async fn meet_bare() -> (Admitted, tokio_rustls::client::TlsStream<Box<dyn Socket>>) {
    let (acceptor, connector) = (Acceptor::new(&security(SERVER)).unwrap(), Connector::new(&security(TRUSTING)));
    let listener = Tcp.listen(([127, 0, 0, 1], 0).into()).await.unwrap();
    let socket = Tcp.connect("127.0.0.1", listener.local_address().unwrap().port()).await.unwrap();
    let dialling = connector.unwrap().tls.connect("localhost".try_into().unwrap(), socket);
    tokio::try_join!(acceptor.accept(listener.accept().await.unwrap()), dialling).unwrap()
}

#[tokio::test]
async fn a_socket_says_farewell_when_it_is_dropped_and_can_reset() {
    let (admitted, mut client) = meet_bare().await;
    drop(admitted);
    assert_eq!(client.read(&mut [0]).await.unwrap(), 0);

    let (admitted, client) = meet_bare().await;
    admitted.socket.reset_when_closed();
    drop(admitted);
    let (mut beneath, _) = client.into_inner();
    assert_eq!(beneath.read_to_end(&mut Vec::new()).await.unwrap_err().kind(), io::ErrorKind::ConnectionReset);
}

#[tokio::test]
async fn bytes_go_on_after_the_client_has_changed_its_keys() {
    let (mut admitted, mut client) = meet_bare().await;
    for byte in 0..3 {
        client.get_mut().1.refresh_traffic_keys().unwrap();
        client.write_u8(byte).await.and(client.flush().await).unwrap();
        let received = admitted.socket.read_u8().await.unwrap();
        admitted.socket.write_u8(received).await.and(admitted.socket.flush().await).unwrap();
        assert_eq!(client.read_u8().await.unwrap(), byte);
    }
}

#[tokio::test]
async fn bytes_arrive_whole_and_an_abrupt_end_is_an_end() {
    let (mut admitted, mut client) = meet_bare().await;
    let (sent, mut received): (Vec<_>, _) = ((0..3_000_000).map(|index| (index % 251) as u8).collect(), Vec::new());
    let send = async {
        client.write_all(&sent).await.unwrap();
        client.flush().await.unwrap();
        client.get_mut().0.shutdown().await.unwrap();
    };
    tokio::join!(send, admitted.socket.read_to_end(&mut received)).1.unwrap();
    assert!(received == sent);
}

#[test]
fn mapping_rules_follow_kafkas() {
    const RULES: &str = r"RULE:^CN=(.*?),OU=ServiceUsers.*$/$1/,
        RULE:^CN=(.*?),OU=(.*?),O=x$/$1@$2$3\/$12/L, RULE:^O=a\/b,(.*)$/\$$1/U ,DEFAULT";
    let rules = Rules::parse(RULES).unwrap();
    for (subject, name) in [
        ("CN=Duke,OU=ServiceUsers,O=x", "Duke"),
        ("CN=Duke,OU=Java,O=x", "duke@java$3/duke2"),
        ("O=a/b,C=de", "$C=DE"),
        ("CN=other", "CN=other"),
    ] {
        assert_eq!(rules.apply(subject).as_deref(), Some(name));
    }
    assert_eq!(Rules::parse("RULE:CN=a/b/").unwrap().apply("CN=ab"), None);
}
