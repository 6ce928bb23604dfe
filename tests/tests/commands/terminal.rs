//! What differs on a terminal, which util-linux's `script` provides.

use std::fs;
use std::process::{Command, Stdio};

use tempfile::NamedTempFile;

use crate::shell::{Outcome, Shell};

/// All that the terminal was sent. `redirections` are the shell's.
fn on_terminal(shell: &Shell, args: &str, redirections: &str) -> String {
    let line = format!("\"$KLAMM\" {args} -b {} {redirections}", shell.bootstrap);
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", &line, "/dev/null"]).stdin(Stdio::null());
    script.envs([("SHELL", "/bin/sh"), ("TERM", "xterm")]).env_remove("NO_COLOR");
    Outcome::of(script.env("KLAMM", shell.command("").get_program())).text().replace("\r\n", "\n")
}

#[test]
fn a_record_cannot_drive_the_terminal() {
    let shell = Shell::new("t");
    shell
        .feed("produce t --json", r#"{"timestamp": 1, "key_base64": "G/8=", "value": "ü\u001b[2J\r\n\u009b\u202e"}"#)
        .text();
    let value = r"ü\u001b[2J\r\n\u009b\u202e";
    assert_eq!(on_terminal(&shell, "consume t --until end -K =", ""), format!("\\u001b\\xff={value}\n"));
    assert!(on_terminal(&shell, "consume t --until end --json", "").contains(&format!(r#""value":"{value}""#)));
}

#[test]
fn progress_is_drawn_for_a_file_and_stays_out_of_it() {
    let (shell, file) = (Shell::new("t"), NamedTempFile::new().unwrap());
    let path = file.path().display();
    fs::write(&file, "one\ntwo\n").unwrap();
    let drawn = on_terminal(&shell, "produce t", &format!("< '{path}'"));
    assert!(drawn.contains(" of 8 B") && drawn.ends_with("Wrote 2 records to t.\n"), "{drawn:?}");
    let drawn = on_terminal(&shell, "consume t --until end", &format!("> '{path}'"));
    assert!(drawn.contains(" of 2 offsets"), "{drawn:?}");
    assert_eq!(fs::read_to_string(&file).unwrap(), "one\ntwo\n");
}
