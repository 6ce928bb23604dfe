//! Which requests pass the guard.

use klamm_tests::klamm;
use klamm_tests::process::Process;

use crate::port::Port;

const PATH: &str = "GET /nothing";
const PASSED: u16 = 404;
const RECORD: &str = r#"{"value":"v"}"#;

#[test]
fn a_host_must_be_an_address_or_a_name_from_the_settings() {
    let port = Port::open(
        "--advertise kafka.test:9 --set advertised.listeners=PLAINTEXT://broker_1:9 \
         --set klamm.http.allowed.hosts=Console.test,mapped.test:8080",
    );
    let good =
        "127.0.0.1:1 10.1.2.3 [::1]:19404 LOCALHOST:80 localhost. kafka.test broker_1:9404 console.test mapped.test";
    for host in good.split(' ') {
        assert_eq!(port.send(PATH, &[&format!("Host: {host}")], "").status, PASSED, "{host}");
    }
    for host in ["other.test:9404", "localhost.other.test", "127.0.0.1.other.test", "a.kafka.test", "a.localhost", "."]
    {
        port.send(PATH, &[&format!("Host: {host}")], "").check_refused(403, "klamm.http.allowed.hosts");
    }
    for host in ["other.test@localhost", "localhost/", "bücher.test", ""] {
        port.send(PATH, &[&format!("Host: {host}")], "").check_refused(400, "Host header");
    }
}

#[test]
fn a_listed_name_must_be_a_name() {
    let args = ["--port", "0", "--ephemeral", "--set", "klamm.http.allowed.hosts=http://console.test/"];
    let words = Process::spawn(klamm!().args(args)).await_refusal();
    assert!(words.contains("klamm.http.allowed.hosts") && words.contains("neither a host name"), "{words}");
}

#[test]
fn metrics_and_health_answer_under_any_name() {
    let port = Port::open("");
    for line in ["GET /metrics", "GET /healthz", "GET /readyz"] {
        assert_eq!(port.send(line, &["Host: other.test"], "").status, 200, "{line}");
    }
}

#[test]
fn a_page_must_be_of_the_same_origin() {
    let port = Port::open("");
    let send = |headers: &[&str]| port.send(PATH, &[&["Host: localhost:19404"], headers].concat(), "");
    assert_eq!(send(&["Origin: http://localhost:19404"]).status, PASSED);
    assert_eq!(send(&["Origin: https://localhost:19404"]).status, PASSED);
    for origin in ["http://localhost:3000", "http://localhost", "http://127.0.0.1:19404", "http://other.test", "null"] {
        send(&[&format!("Origin: {origin}")]).check_refused(403, "another origin");
    }
    for site in ["Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site"] {
        send(&[site, "Sec-Fetch-Dest: image"]).check_refused(403, "another origin");
        send(&[site, "Sec-Fetch-Dest: iframe"]).check_refused(403, "another origin");
        assert_eq!(send(&[site, "Sec-Fetch-Dest: document"]).status, PASSED);
    }
}

#[test]
fn faults_advice_and_records_are_behind_the_guard() {
    let port = Port::open("--ephemeral --topic t");
    let json = "Content-Type: application/json";
    let reads = ["GET /faults", "GET /api/advice", "GET /api/clients", "GET /api/records?topic=t"];
    for line in reads.into_iter().chain(["POST /faults/heal", "DELETE /faults/rules", "POST /api/records?topic=t"]) {
        let send = |headers: &[&str]| port.send(line, headers, if line.starts_with("POST /api") { RECORD } else { "" });
        send(&[json, "Host: other.test"]).check_refused(403, "host name");
        send(&[json, "Host: localhost", "Origin: http://other.test"]).check_refused(403, "another origin");
        assert_eq!(send(&[json, "Host: localhost", "Origin: http://localhost"]).status, 200, "{line}");
    }
    assert_eq!(port.get("/api/topics")["rows"][0]["offsets"], 1);
}

#[test]
fn a_post_must_be_json() {
    let port = Port::open("");
    let post = |media_type| port.send("POST /nothing", &[&format!("Content-Type: {media_type}")], "{}");
    for media_type in ["text/plain", "application/x-www-form-urlencoded", "text/plain; application/json", ""] {
        post(media_type).check_refused(415, "application/json");
    }
    port.send("POST /nothing", &[], "").check_refused(415, "application/json");
    post("Application/JSON; charset=utf-8").check_refused(404, "there is no /nothing");
    port.send("DELETE /nothing", &[], "").check_refused(404, "there is no /nothing");
}

#[test]
fn replies_forbid_framing_sniffing_and_foreign_code() {
    let port = Port::open("");
    for host in ["Host: localhost", "Host: other.test"] {
        let head = port.send(PATH, &[host], "").head;
        for part in ["default-src 'none'", "frame-ancestors 'none'", "x-content-type-options: nosniff"] {
            assert!(head.contains(part), "{head}");
        }
    }
}
