//! What is bound, and what is advertised.

use super::{check_refused, settings};
use crate::config::{Advertised, Listener, Settings};

/// The listener settings of Kafka's own `server.properties`.
const STOCK: &str = "process.roles=broker,controller node.id=1 controller.quorum.bootstrap.servers=localhost:9093
    listeners=PLAINTEXT://:9092,CONTROLLER://:9093 inter.broker.listener.name=PLAINTEXT
    advertised.listeners=PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093 controller.listener.names=CONTROLLER
    listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL";

/// Each listener as `NAME ADDRESSES PORT -> what a client that arrives on 10.0.0.1 is told`.
#[track_caller]
fn check(settings: Settings, expected: &[&str]) {
    let show = |listener: &Listener| {
        let ips: Vec<_> = listener.addresses.iter().map(|address| address.ip.to_string()).collect();
        let (host, port) = listener.advertised_to(([10, 0, 0, 1], listener.port).into());
        format!("{} {} {} -> {host}:{port}", listener.name, ips.join(","), listener.port)
    };
    assert_eq!(settings.resolve().unwrap().listeners.iter().map(show).collect::<Vec<_>>(), expected);
}

#[test]
fn the_default_is_both_loopbacks_with_ipv6_optional() {
    check(settings(""), &["PLAINTEXT 127.0.0.1,::1 9092 -> 10.0.0.1:9092"]);
    let addresses = &settings("").resolve().unwrap().listeners[0].addresses;
    assert_eq!((addresses[0].optional, addresses[1].optional), (false, true));
}

#[test]
fn flags_move_the_listeners_of_kafkas_stock_file() {
    check(settings(STOCK), &["PLAINTEXT 0.0.0.0,:: 9092 -> localhost:9092"]);
    check(settings(STOCK).host("::1").port(7), &["PLAINTEXT ::1 7 -> localhost:7"]);
    check(settings(STOCK).advertise("out:5".parse().unwrap()), &["PLAINTEXT 0.0.0.0,:: 9092 -> out:5"]);
    check(settings(STOCK).advertise("out".parse().unwrap()), &["PLAINTEXT 0.0.0.0,:: 9092 -> out:9092"]);
}

#[test]
fn listeners_have_any_names_in_any_order() {
    let several = settings(
        "listeners=c://0.0.0.0:3,out://127.0.0.1:1,in://[::1]:2 controller.listener.names=C
         advertised.listeners=IN://inside:2,OUT://outside:31,C://0.0.0.0:3
         listener.security.protocol.map=in:PLAINTEXT,OUT:plaintext,C:PLAINTEXT",
    );
    check(several.clone(), &["OUT 127.0.0.1 1 -> outside:31", "IN ::1 2 -> inside:2"]);
    check(several.clone().port(9), &["OUT 127.0.0.1 9 -> outside:31", "IN ::1 2 -> inside:2"]);
    check(several.port(0), &["OUT 127.0.0.1 0 -> outside:31", "IN ::1 0 -> inside:0"]);
}

#[test]
fn listeners_are_derived_from_the_advertised_ones() {
    check(settings("advertised.listeners=PLAINTEXT://kafka:29092"), &["PLAINTEXT 0.0.0.0,:: 29092 -> kafka:29092"]);
}

#[test]
fn a_controller_may_share_the_brokers_name_for_their_own_listener() {
    let pairs =
        "process.roles=controller listeners=C://:1 controller.listener.names=C inter.broker.listener.name=PLAINTEXT";
    check(settings(pairs), &[]);
}

#[test]
fn listeners_that_cannot_work_are_refused() {
    for (pairs, expected) in [
        ("listeners=A://:1 listener.security.protocol.map=A:TLS", "SASL_SSL, not \"TLS\""),
        ("listeners=SSL://:1,C://:2 controller.listener.names=C", "add C:PLAINTEXT"),
        ("security.inter.broker.protocol=SSL", "no listener \"SSL\" that uses SSL"),
        ("listeners=A://:1", "add A:PLAINTEXT"),
        ("listener.security.protocol.map=A", "NAME:PROTOCOL"),
        ("listeners=localhost:9092", "NAME://HOST:PORT"),
        ("listeners=PLAINTEXT://localhost", "no port"),
        ("listeners=PLAINTEXT://:70000", "65535"),
        ("listeners=PLAINTEXT://:1,plaintext://:2", "two listeners"),
        ("listeners=PLAINTEXT://:1,C://:1 controller.listener.names=C", "both on port 1"),
        ("listeners=C://:1 controller.listener.names=C", "no listener for clients"),
        ("listeners=PLAINTEXT://:1 advertised.listeners=OTHER://a:1", "no client listener \"OTHER\""),
        ("inter.broker.listener.name=OTHER", "no client listener \"OTHER\""),
        ("advertised.listeners=PLAINTEXT://0.0.0.0:1", "cannot connect to 0.0.0.0"),
    ] {
        check_refused(settings(pairs), &[expected]);
    }
}

#[test]
fn an_advertised_address_takes_every_form_of_host() {
    let parsed = |text: &str| text.parse::<Advertised>().ok().map(|address| (address.host.unwrap(), address.port));
    assert_eq!(parsed("::1"), Some(("::1".into(), None)));
    assert_eq!(parsed("[::1]:5"), Some(("::1".into(), Some(5))));
    assert_eq!(parsed("my_host:5"), Some(("my_host".into(), Some(5))));
    for bad in ["0.0.0.0", "[::]:5", "a:b", "PLAINTEXT://a:5", "a b"] {
        assert_eq!(parsed(bad), None, "{bad}");
    }
}

#[test]
fn only_host_and_its_own_setting_move_http() {
    let http = |settings: Settings| {
        let http = settings.resolve_http().unwrap();
        (http.addresses[0].ip.to_string(), http.port, http.port_chosen)
    };
    assert_eq!(http(settings(STOCK)), ("127.0.0.1".into(), 9404, false));
    assert_eq!(http(settings("").host("0.0.0.0").port(0)), ("0.0.0.0".into(), 0, false));
    assert_eq!(http(settings("klamm.http.host=::1").port(0).http_port(5)), ("::1".into(), 5, true));
}
