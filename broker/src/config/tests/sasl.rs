//! From JAAS lines, JAAS files and `--user` to whom each listener lets in.

use std::fs;

use super::settings;
use crate::config::{Login, Mechanism, NodeConfig, Protocol, SaslConfig, Settings};

const PLAIN: &str = "org.apache.kafka.common.security.plain.PlainLoginModule required";
const SCRAM: &str = "org.apache.kafka.common.security.scram.ScramLoginModule required";
const SHA_256: Mechanism = Mechanism::ALL[0];
const LINE: &str = "listener.name.inner.plain.sasl.jaas.config";

/// One of two nodes, with SASL on three listeners.
fn secured(pairs: &str) -> Settings {
    settings(&format!(
        "listeners=OUTER://:1,INNER://:2,QUORUM://:3 inter.broker.listener.name=INNER controller.listener.names=QUORUM \
         listener.security.protocol.map=OUTER:SASL_PLAINTEXT,INNER:SASL_PLAINTEXT,QUORUM:SASL_PLAINTEXT \
         controller.quorum.voters=1@localhost:3,2@localhost:4 {pairs}"
    ))
}

fn server(node: &NodeConfig, listener: &str) -> SaslConfig {
    node.security.of(listener).sasl_server().unwrap()
}

fn login(node: &NodeConfig, listener: &str) -> Login {
    node.security.of(listener).sasl_login().unwrap()
}

fn password(server: &SaslConfig, mechanism: Mechanism, user: &str) -> Option<String> {
    server.password(mechanism, user).map(|password| password.reveal().into())
}

#[track_caller]
fn check_refused(settings: Settings, words: &str) {
    let error = settings.resolve().and_then(|node| node.security.of("INNER").sasl_server()).unwrap_err().to_string();
    assert!(error.contains(words) && !error.contains("hunter2") && error.lines().count() == 1, "{error}");
}

#[test]
fn a_line_comes_before_a_listeners_section_which_comes_before_the_common_one() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = format!(
        "\u{feff}KafkaServer {{\r\n {PLAIN} username=\"admin\" password=\"${{pw}}!\" user_ann=\"1\";\r\n}};\r\n\
         outer.KafkaServer {{ {PLAIN} user_bob=\"2\"; {SCRAM} username=root password=\"3\" user_eve=\"4\"; }};"
    );
    fs::write(&file, text).unwrap();
    let options = format!("-Xmx1g -Djava.security.auth.login.config={} -Dpw=0", file.path().display());
    let given = secured("sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256 sasl.mechanism.controller.protocol=PLAIN")
        .set(LINE, format!("{PLAIN} username=\"b\" password=\"5\" user_b=\"5\";"))
        .set("sasl.mechanism.inter.broker.protocol", "PLAIN")
        .set("sasl.jaas.config", format!("{PLAIN} user_eve=\"6\";"));
    let node = given.variables([("KAFKA_OPTS".into(), options)]).resolve().unwrap();

    let admitted = |listener, mechanism| {
        let server = server(&node, listener);
        let users = ["admin", "ann", "b", "bob", "eve", "root", "klamm-node"].into_iter();
        users.filter_map(|user| Some(format!("{user}:{}", password(&server, mechanism, user)?))).collect::<Vec<_>>()
    };
    assert_eq!(["QUORUM", "OUTER", "INNER"].map(|it| admitted(it, Mechanism::Plain)), [["ann:1"], ["bob:2"], ["b:5"]]);
    assert_eq!(admitted("OUTER", SHA_256), ["root:3"]);
    assert_eq!((login(&node, "QUORUM").password.reveal(), login(&node, "INNER").password.reveal()), ("0!", "5"));
}

#[test]
fn what_cannot_be_honoured_stops_the_start_and_shows_no_secret() {
    let good = || secured("sasl.enabled.mechanisms=PLAIN").set(LINE, format!("{PLAIN} username=a password=hunter2;"));
    assert!(good().resolve().unwrap().security.of("INNER").sasl_server().is_ok());
    for (name, value, words) in [
        ("sasl.enabled.mechanisms", "PLAIN,GSSAPI", "no \"GSSAPI\""),
        ("listener.name.inner.sasl.enabled.mechanisms", "OAUTHBEARER", "no \"OAUTHBEARER\""),
        ("sasl.enabled.mechanisms", "", "needs a mechanism"),
        ("sasl.mechanism.inter.broker.protocol", "GSSAPI", "no \"GSSAPI\""),
        ("sasl.mechanism.inter.broker.protocol", "SCRAM-SHA-512", "lacks it"),
        ("listener.name.inner.plain.sasl.server.callback.handler.class", "a.Ldap", "Java classes"),
        ("sasl.login.class", "a.Login", "Java classes"),
        ("delegation.token.secret.key", "hunter2", "no delegation tokens"),
        ("delegation.token.master.key", "hunter2", "no delegation tokens"),
        (LINE, "", "PLAIN has no users"),
        (LINE, "hunter2", "expected the word 'required'"),
        (LINE, "a.LdapLoginModule required password=hunter2;", "is neither"),
        (LINE, &format!("{PLAIN} user_a=\"hunter2\""), "the ';'"),
        (LINE, &format!("{PLAIN} user_a=\"hunter2\";"), "to log in to each other"),
    ] {
        check_refused(good().set(name, value), words);
    }
    check_refused(secured(""), "no \"GSSAPI\"");
    let provided = good().set("config.providers", "env").set(LINE, format!("{PLAIN} user_a=\"${{env:hunter2}}\";"));
    check_refused(provided, "config.providers");
    for (name, password) in [("", "hunter2"), ("hunter2", ""), ("a", "hunter2\r"), ("klamm-node", "hunter2")] {
        check_refused(good().user("first", "x").user(name, password), "from --user, number 2");
    }
}

#[test]
fn a_user_puts_sasl_on_every_listener_unless_one_for_clients_has_it() {
    let protocols = |pairs| {
        let node = settings(pairs).user("ann", "x").resolve().unwrap();
        node.listeners.iter().chain(&node.quorum.listener).map(|it| it.protocol).collect::<Vec<_>>()
    };
    assert_eq!(protocols("security.inter.broker.protocol=PLAINTEXT"), [Protocol::SaslPlaintext]);
    assert_eq!(protocols("listeners=PLAINTEXT://:1,C://:2 controller.listener.names=C"), [Protocol::SaslPlaintext; 2]);
    assert_eq!(
        protocols("listeners=PLAINTEXT://:1,SASL_PLAINTEXT://:2"),
        [Protocol::Plaintext, Protocol::SaslPlaintext]
    );
}

#[test]
fn nodes_with_the_same_users_know_each_other_and_no_user_reaches_the_quorum() {
    let node = secured("").user("ann", "1").user("bob", "0").user("bob", "2").resolve().unwrap();
    let same = secured("node.id=2").user("bob", "2").user("ann", "1").resolve().unwrap();
    let other = secured("node.id=2").user("ann", "1").resolve().unwrap();
    let own = login(&same, "QUORUM");
    assert_ne!(own, login(&other, "QUORUM"));
    let known = |listener, user| password(&server(&node, listener), own.mechanism, user);
    let own_password = Some(own.password.reveal().to_owned());
    assert_eq!(["QUORUM", "INNER", "OUTER"].map(|it| known(it, &own.user)), [own_password.clone(), own_password, None]);
    assert_eq!(["QUORUM", "OUTER"].map(|listener| known(listener, "bob")), [None, Some("2".into())]);
}

#[test]
fn a_client_logs_in_by_javas_names_or_librdkafkas() {
    let login = |given: Settings| given.set("security.protocol", "SASL_PLAINTEXT").into_client_security()?.sasl_login();
    let java =
        settings("sasl.mechanism=SCRAM-SHA-256").set("sasl.jaas.config", format!("{SCRAM} username=a password='b';"));
    let expected = Login { mechanism: SHA_256, user: "a".into(), password: "b".into() };
    assert_eq!(login(java).unwrap(), expected);
    assert_eq!(login(settings("sasl.mechanisms=SCRAM-SHA-256 sasl.username=a sasl.password=b")).unwrap(), expected);
    assert!(login(settings("sasl.mechanism=PLAIN sasl.username=a")).is_err());
}

#[test]
fn a_command_does_not_pass_over_librdkafkas_stores() {
    let error = settings("security.protocol=SSL ssl.ca.location=ca.pem").into_client_security().unwrap_err();
    assert!(error.to_string().contains("use ssl.truststore.location"), "{error}");
}
