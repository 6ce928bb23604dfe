//! Both sides against the exchange in RFC 7677, and against damaged copies of it.

use std::sync::LazyLock;

use klamm_raft::metadata::ScramMechanism::Sha256;

use super::*;
use crate::net::sasl::Refusal;

const CLIENT_NONCE: &str = "rOprNGfwEbeRWgbNEkqO";
const SERVER_NONCE: &str = "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
const CLAIM: &str = "n,,n=user,r=rOprNGfwEbeRWgbNEkqO";
const CHALLENGE: &str = "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096";
const ANSWER: &str =
    "c=biws,r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=";
const VERDICT: &str = "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=";

static SALTED: LazyLock<SaltedPassword> = LazyLock::new(|| {
    SaltedPassword::derive(Sha256, &"pencil".into(), BASE64.decode("W22ZaJ0SNY7soEsUEjb6gQ==").unwrap().into(), 4096)
});

fn challenge(claim: &str) -> Result<Challenge, Refusal> {
    Claim::parse(claim.as_bytes())?.challenge(Sha256, Some(SALTED.credential().into()), SERVER_NONCE)
}

fn answer(challenge: &str) -> Result<client::Answer, &'static str> {
    Attempt::new("user", CLIENT_NONCE.into()).answer(challenge.as_bytes(), |_, _| SALTED.clone())
}

#[test]
fn both_sides_say_what_the_rfc_says() {
    assert_eq!(Attempt::new("user", CLIENT_NONCE.into()).claim(), CLAIM);
    let (challenge, answer) = (challenge(CLAIM).unwrap(), answer(CHALLENGE).unwrap());
    assert_eq!((&*challenge.message, &*answer.message), (CHALLENGE, ANSWER));
    assert_eq!(challenge.check(ANSWER.as_bytes(), false).unwrap(), VERDICT);
    assert_eq!(answer.check(VERDICT.as_bytes()), Ok(()));
}

#[test]
fn no_changed_or_shortened_proof_passes() {
    let damaged = |text: &'static str| {
        let changed =
            move |at: usize| [&text.as_bytes()[..at], &[text.as_bytes()[at] ^ 1], &text.as_bytes()[at + 1..]].concat();
        (0..text.len()).flat_map(move |at| [changed(at), text.as_bytes()[..at].to_vec()])
    };
    let (challenge, answer) = (challenge(CLAIM).unwrap(), answer(CHALLENGE).unwrap());
    assert!(damaged(ANSWER).all(|message| challenge.check(&message, true).is_err()));
    assert!(damaged(VERDICT).all(|message| answer.check(&message).is_err()));
}

#[test]
fn names_are_escaped() {
    let claim = Attempt::new("a,b=2C", "x".into()).claim();
    assert_eq!(claim, "n,,n=a=2Cb=3D2C,r=x");
    assert_eq!(Claim::parse(claim.as_bytes()).unwrap().user, "a,b=2C");
}

#[test]
fn claims_that_kafka_refuses() {
    for claim in ["", "y,,n=u,r=x", "p=tls-unique,,n=u,r=x", "n,,n=,r=x", "n,,n=a=b,r=x", "n,,n=u,r=", "n,,m=1,n=u,r=x"]
    {
        assert_eq!(challenge(claim).err(), Some(Refusal::Untold("its SCRAM message is malformed")), "{claim}");
    }
    assert!(matches!(challenge("n,a=root,n=u,r=x"), Err(Refusal::Told(_))));
    assert!(challenge("n,,n=u,r=x,tokenauth=true").is_err());
    assert!(challenge("n,a=u,n=u,r=x,other=1").is_ok());
}

#[test]
fn a_repeated_nonce_passes_only_where_it_is_forgiven() {
    let unproved = format!("c=biws,r={CLIENT_NONCE}{CLIENT_NONCE}{SERVER_NONCE}");
    let signature =
        keys::sign(Sha256, &SALTED.credential().stored_key, &format!("{},{CHALLENGE},{unproved}", &CLAIM[3..]));
    let answer = format!("{unproved},p={}", BASE64.encode(keys::xor(&SALTED.client_key(), &signature)));
    let challenge = challenge(CLAIM).unwrap();
    assert_eq!([true, false].map(|forgives| challenge.check(answer.as_bytes(), forgives).is_ok()), [true, false]);
}

#[test]
fn a_client_refuses_a_weak_or_foreign_challenge() {
    for (old, new) in [("i=4096", "i=1"), ("i=4096", "i=99999"), ("r=rOpr", "r=xOpr"), (SERVER_NONCE, "")] {
        assert!(answer(&CHALLENGE.replace(old, new)).is_err(), "{new}");
    }
}
