//! A broker, and requests to its HTTP port with any headers.

use std::io::{Read, Write};
use std::net::TcpStream;

use klamm_tests::klamm;
use klamm_tests::process::Process;
use serde_json::Value;
use tempfile::{TempDir, tempdir};

pub(crate) struct Port {
    pub broker: Process,
    _directory: TempDir,
}

pub(crate) struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Port {
    pub(crate) fn open(args: &str) -> Self {
        let directory = tempdir().unwrap();
        let broker =
            Process::start(klamm!().current_dir(&directory).args(["--port", "0"]).args(args.split_whitespace()));
        Self { broker, _directory: directory }
    }

    /// `line` is a method and a path. A read that a stalled broker was too late for is repeated, as a page does.
    pub(crate) fn send(&self, line: &str, headers: &[&str], body: &str) -> Reply {
        let is_late =
            |reply: &Reply| line.starts_with("GET") && reply.status == 503 && reply.body.contains("no reply in");
        (0..5).map(|_| self.send_once(line, headers, body)).find(|reply| !is_late(reply)).expect("no broker answers")
    }

    fn send_once(&self, line: &str, headers: &[&str], body: &str) -> Reply {
        let headers: String = headers.iter().flat_map(|header| [header, "\r\n"]).collect();
        let request = format!("{line} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        let (mut stream, mut reply) = (TcpStream::connect(&self.broker.http).unwrap(), Vec::new());
        // A refusal does not wait for the whole body, so the connection may be reset behind it.
        _ = stream.write_all(request.as_bytes());
        _ = stream.read_to_end(&mut reply);
        let reply = String::from_utf8(reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        Reply { status: head.split(' ').nth(1).unwrap().parse().unwrap(), head: head.into(), body: body.into() }
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        self.send(&format!("GET {path}"), &[], "").accepted()
    }

    pub(crate) fn post(&self, path: &str, body: &str) -> Reply {
        self.send(&format!("POST {path}"), &["Content-Type: application/json"], body)
    }

    #[track_caller]
    pub(crate) fn produce(&self, topic: &str, record: Value) -> Value {
        self.post(&format!("/api/records?topic={topic}"), &record.to_string()).accepted()
    }
}

/// The quorum's leader in what `ask` gets from `/api/cluster`, which leaves out a quorum that is slow to answer.
pub(crate) fn quorum_leader(ask: impl Fn() -> Value) -> Option<i64> {
    (0..5).find_map(|_| ask()["quorum"]["leader"].as_i64())
}

impl Reply {
    fn json(&self) -> Value {
        assert!(self.head.contains("content-type: application/json"), "{}\n\n{}", self.head, self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub(crate) fn accepted(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        self.json()
    }

    #[track_caller]
    pub(crate) fn check_refused(&self, status: u16, words: &str) {
        assert_eq!(self.status, status, "{}", self.body);
        assert!(self.json()["error"].as_str().unwrap().contains(words), "{}", self.body);
    }
}
