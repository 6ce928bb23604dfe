//! Kafka's broker settings that mean nothing to klamm. They are accepted, and described as tools expect.
//!
//! A line of `inert.txt` holds a name, a type, a mode and, after `=`, Kafka's default if it has one. The modes are
//! `static`, `dynamic`, and for those that are described only once set, `hidden` (static) and `quota` (dynamic). The
//! text is searched where it lies, so a start that names none of them pays nothing.

use super::{
    setting::{Scope, Setting},
    value::Kind,
};

const LINES: &str = include_str!("inert.txt");

pub(super) fn all() -> impl Iterator<Item = Setting> {
    LINES.lines().map(parse)
}

pub(super) fn find(name: &str) -> Option<Setting> {
    LINES.lines().find(|line| line.split(' ').next() == Some(name)).map(parse)
}

fn parse(line: &'static str) -> Setting {
    let (line, default) = line.split_once(" =").map_or((line, None), |(line, default)| (line, Some(default)));
    let mut words = line.split(' ');
    let mut word = || words.next().expect("a line of inert.txt has three words");
    let (name, kind) = (word(), Kind::named(word()).expect("a type in inert.txt is one of Kafka's"));
    let (scope, hidden) = match word() {
        "static" => (Scope::Static, false),
        "dynamic" => (Scope::Dynamic, false),
        "hidden" => (Scope::Static, true),
        "quota" => (Scope::Dynamic, true),
        mode => panic!("inert.txt has the unknown mode {mode}"),
    };
    Setting { kind, default, hidden, ..Setting::new(name, scope).inert() }
}
