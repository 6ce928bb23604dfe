//! Security settings that would have no effect.

use super::{check_refused, configs, from_file, settings};
use crate::config::Settings;

fn warnings(given: Settings) -> String {
    given.check_reach(&given.resolve().unwrap()).unwrap().join("\n")
}

fn with_sasl(pair: &str) -> Settings {
    settings(&format!("listeners=SASL_PLAINTEXT://:1 {pair}")).user("ann", "x")
}

#[test]
fn one_that_reaches_no_listener_draws_a_warning() {
    for pair in ["sasl.enabled.mechanisms=PLAIN", "listener.name.sasl_plaintext.plain.connections.max.reauth.ms=1"] {
        assert_eq!(warnings(with_sasl(pair)), "");
        assert!(warnings(settings(pair)).contains("reaches no listener with SASL"), "{pair}");
    }
    for pair in [
        "listener.name.sasl_plaintext.plain.sasl.enabled.mechanisms=PLAIN",
        "listener.name.other.connections.max.reauth.ms=1",
        "listener.name.sasl_ssl.sasl.enabled.mechanisms=PLAIN",
        "ssl.client.auth=requested",
    ] {
        assert!(warnings(with_sasl(pair)).contains("reaches no listener"), "{pair}");
    }
    assert_eq!(warnings(settings("rest.ssl.client.auth=required")), "");
    assert_eq!(warnings(settings("listener.name.plaintext.ssl.client.auth=required").tls(true)), "");
    let options = [("KAFKA_OPTS".into(), "-Djava.security.auth.login.config=jaas.conf".into())];
    assert!(warnings(settings("").variables(options)).contains("the JAAS file"));
}

#[test]
fn one_that_is_a_slip_away_from_a_listener_stops_the_start() {
    for (given, meant) in [
        (with_sasl("listener.name.SASL_PLAINTEXT.sasl.enabled.mechanisms=PLAIN"), "sasl_plaintext.sasl.enabled"),
        (settings("listener.name.ssl.ssl.client.auth=required").tls(true), "plaintext.ssl.client.auth"),
        (settings("listener.name.sasl_ssl.ssl.client.auth=required").tls(true).user("a", "b"), "plaintext.ssl."),
        (settings("listener.name.sasl_plaintext.sasl.enabled.mechanisms=PLAIN").user("a", "b"), "plaintext.sasl."),
    ] {
        check_refused(given, &["[hidden]", &format!("write listener.name.{meant}")]);
    }
}

#[test]
fn a_demand_for_certificates_that_no_client_would_meet_stops_the_start() {
    check_refused(settings("ssl.client.auth=required"), &["no client would be asked"]);
    check_refused(settings("listener.name.other.ssl.client.auth=Required").tls(true), &["no client would be asked"]);
}

#[test]
fn a_slip_that_leaves_nothing_open_draws_only_advice() {
    for (pairs, meant) in [
        ("listener.name.sasl.plaintext.scram.sha.256.sasl.jaas.config=x", "sasl_plaintext.scram-sha-256.sasl.jaas"),
        ("listener.name.sasl.plaintext.sasl.enabled.mechanisms=PLAIN sasl.enabled.mechanisms=PLAIN", "sasl_plaintext."),
    ] {
        assert!(warnings(with_sasl(pairs)).contains(&format!("write listener.name.{meant}")), "{pairs}");
    }
}

#[test]
fn those_for_other_nodes_stop_no_start_and_are_never_turned_on_the_quorum() {
    let controller = "process.roles=controller listeners=C://:1 controller.listener.names=C";
    for pairs in [
        format!("{controller} listener.security.protocol.map=C:PLAINTEXT ssl.client.auth=required"),
        format!("{controller} listener.security.protocol.map=C:SSL listener.name.ssl.ssl.keystore.location=a"),
        "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,OUT:SSL listener.name.out.ssl.client.auth=required".into(),
    ] {
        assert!(warnings(settings(&pairs)).ends_with("reaches no listener with TLS"), "{pairs}");
    }
}

#[test]
fn a_misspelt_one_stops_the_start_unless_it_is_a_clients() {
    for name in ["ssl.clientauth", "authorizer.class", "security.protocol", "listener.name.plaintext.sasl.mechanisms"] {
        check_refused(settings(&format!("{name}=x")).tls(true), &[name, "[hidden]", "no broker has one of that name"]);
        assert!(settings(&format!("{name}=")).resolve().is_ok());
    }
    for line in ["ssl_client_auth=required", "SSL.CLIENT.AUTH=required", "ssl.client.auth\u{a0}=required"] {
        check_refused(from_file(line).unwrap().tls(true), &["line 1", "no broker has one of that name"]);
    }
    assert!(settings("security.protocol=PLAINTEXT sasl.mechanism=PLAIN").resolve().is_ok());
    let from = |variables| Settings::default().variables(configs(variables));
    check_refused(from("KAFKA_SSL_CLIENT_AUTHENTICATION=required"), &["KAFKA_SSL_CLIENT_AUTHENTICATION"]);
    assert!(from("KAFKA_SECURITY_PROTOCOL=SASL_SSL KAFKA_SASL_PASSWORD=x KAFKA_SSL_ENABLED=false").resolve().is_ok());
}
