//! Holds the tables of `docs/configuration.md` against the table of settings.

use crate::config::{
    keys::TABLE,
    setting::{Check, Scope, Setting},
};

const PAGE: &str = include_str!("../../../../docs/configuration.md");

fn code(text: Option<&str>) -> String {
    match text {
        None => String::new(),
        Some("") => "empty".into(),
        Some("9223372036854775807" | "2147483647") => "no limit".into(),
        Some(text) => format!("`{text}`"),
    }
}

fn default(row: &Setting) -> String {
    match (row.friendly, row.fallback) {
        (Some(friendly), _) => format!("`{friendly}` (strict: {})", code(row.default)),
        (None, Some((fallback, _))) => format!("from `{}`", fallback.name),
        (None, None) => code(row.default),
    }
}

fn values(row: &Setting) -> String {
    let kind = row.kind.name();
    match row.check {
        Check::Any => kind.into(),
        Check::Range(min, i64::MAX) => format!("{kind}, {min} or more"),
        Check::Range(min, max) => format!("{kind}, {min} to {max}"),
        Check::OneOf(choices) => format!("{kind}: {}", choices.join(", ")),
        Check::GzipLevel => format!("{kind}, 1 to 9 or -1"),
        Check::ConnectionCounts => "list of `ADDRESS:COUNT`".into(),
        Check::ThrottledReplicas => format!("{kind} of `PARTITION:BROKER`, or `*`"),
    }
}

#[track_caller]
fn check_table(header: &str, rows: impl Iterator<Item = String>) {
    let rule = "|---".repeat(header.matches('|').count() - 1);
    let table = format!("{header}\n{rule}|\n{}\n", rows.map(|row| row + "\n").collect::<String>());
    assert!(format!("{PAGE}\n").contains(&table), "docs/configuration.md should hold this table:\n\n{table}");
}

#[test]
fn the_docs_list_every_broker_setting() {
    let rows = TABLE.iter().filter(|row| row.topic_name.is_none()).map(|row| {
        let dynamic = if row.scope == Scope::Dynamic { " Dynamic." } else { "" };
        format!("| `{}` | {} | {} | {}{dynamic} |", row.name, default(row), values(row), row.help)
    });
    check_table("| Setting | Default | Values | Meaning |", rows);
}

#[test]
fn the_docs_list_every_topic_setting() {
    let rows = TABLE.iter().filter(|row| row.topic_name.is_some()).map(|row| {
        let on_broker = code((row.scope != Scope::Topic).then_some(row.name));
        let inert = if row.inert { " No effect." } else { "" };
        format!("| {} | {on_broker} | {} | {} | {}{inert} |", code(row.topic_name), default(row), values(row), row.help)
    });
    check_table("| On a topic | On a broker | Default | Values | Meaning |", rows);
}
