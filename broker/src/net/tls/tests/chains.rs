//! Chains with one thing out of the ordinary, made on the spot.

use rcgen::KeyUsagePurpose::{CrlSign, DigitalSignature, KeyAgreement, KeyCertSign};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, GeneralSubtree, IsCa, KeyPair};
use rcgen::{NameConstraints, SanType};

use super::*;

/// A root, a CA below it, and a leaf for localhost that serves both ends.
struct Chain {
    root: CertificateParams,
    middle: CertificateParams,
    leaf: CertificateParams,
    /// Whether the keystore also holds the middle CA's certificate from before it had its present key.
    has_old_middle: bool,
}

fn params(name: &str, is_ca: IsCa) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = is_ca;
    params
}

/// An error must hold these words.
async fn check(host: &str, change: impl FnOnce(&mut Chain), expected: Result<(), &str>) {
    let [root, middle] = ["root", "middle"].map(|name| params(name, IsCa::Ca(BasicConstraints::Unconstrained)));
    let mut chain = Chain { root, middle, leaf: params("localhost", IsCa::ExplicitNoCa), has_old_middle: false };
    change(&mut chain);
    let new_key = || KeyPair::generate().unwrap();
    let (root, key) = (CertifiedIssuer::self_signed(chain.root, new_key()).unwrap(), new_key());
    let [old, middle] = [(); 2].map(|()| CertifiedIssuer::signed_by(chain.middle.clone(), new_key(), &root).unwrap());
    let old = if chain.has_old_middle { old.pem() } else { String::new() };
    let sent = chain.leaf.signed_by(&key, &middle).unwrap().pem() + &old + &middle.pem();
    let trusting = |pairs| settings(pairs).set("ssl.truststore.certificates", root.pem());
    let showing = |pairs| {
        trusting(pairs).set("ssl.keystore.key", key.serialize_pem()).set("ssl.keystore.certificate.chain", &sent)
    };
    let as_server = (showing(""), trusting(""));
    let as_client =
        (trusting("id=server client.auth=required"), showing("").set("ssl.truststore.certificates", file("ca.pem")));
    // A client's name is not checked.
    let is_about_names = host != "localhost" || expected == Err(WRONG_NAME);
    for (server, client) in [as_server, as_client].into_iter().take(if is_about_names { 1 } else { 2 }) {
        let [server, client] = [server, client].map(|end| end.into_client_security().unwrap());
        match (meet(&server, &client, host).await.map(drop), expected) {
            (Ok(()), Ok(())) => {}
            (Err(words), Err(part)) if words.contains(part) => {}
            (found, _) => panic!("expected {expected:?}, and found {found:?}"),
        }
    }
}

const WRONG_NAME: &str = "not valid for name";

#[tokio::test]
async fn a_cn_is_no_way_around_the_name_constraints_of_a_ca() {
    let permitted_subtrees = vec![GeneralSubtree::DnsName("example.org".into())];
    let constraints = Some(NameConstraints { permitted_subtrees, excluded_subtrees: Vec::new() });
    check("localhost", |_| {}, Ok(())).await;
    check("localhost", |chain| chain.root.name_constraints = constraints.clone(), Err(WRONG_NAME)).await;
    check("localhost", |chain| chain.middle.name_constraints = constraints.clone(), Err(WRONG_NAME)).await;
}

#[tokio::test]
async fn a_key_serves_only_the_uses_that_its_certificate_states() {
    check("localhost", |chain| chain.middle.key_usages = vec![KeyCertSign], Ok(())).await;
    check("localhost", |chain| chain.middle.key_usages = vec![CrlSign], Err("truststore holds neither")).await;
    check("localhost", |chain| chain.leaf.key_usages = vec![DigitalSignature], Ok(())).await;
    check("localhost", |chain| chain.leaf.key_usages = vec![KeyAgreement], Err("does not allow this use")).await;
}

#[tokio::test]
async fn of_two_cas_with_one_name_the_one_that_signed_is_sent() {
    check("localhost", |chain| chain.has_old_middle = true, Ok(())).await;
}

#[tokio::test]
async fn a_wildcard_stands_for_one_label_of_any_domain() {
    let wildcard =
        |chain: &mut Chain| chain.leaf.subject_alt_names = vec![SanType::DnsName("*.kafka".try_into().unwrap())];
    check("node-0.Kafka", wildcard, Ok(())).await;
    for host in ["kafka", "a.b.kafka", "node-0.other"] {
        check(host, wildcard, Err(WRONG_NAME)).await;
    }
}
