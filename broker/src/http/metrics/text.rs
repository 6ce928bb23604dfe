//! Series in Prometheus's text format, written a chunk at a time as the scraper reads.

use std::fmt::{Display, Write};
use std::hash::BuildHasher;
use std::iter;
use std::sync::Arc;

use foldhash::fast::FixedState;
use klamm_protocol::NodeId;

use super::series::{Read, Series};
use crate::stats::MAX_NAME_BYTES;

pub(super) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// A chunk ends with the lines that take it past this size.
const CHUNK_BYTES: usize = 32 << 10;

pub(super) type Chunks = Box<dyn Iterator<Item = String> + Send>;

/// What a sample is about.
pub(super) trait Subject: Send + 'static {
    fn label(&self, labels: &mut Labels<'_>);
}

/// Of subjects that were gathered beforehand.
pub(super) fn listed<S: Subject + Clone + Sync>(table: &'static [Series<S>], subjects: Vec<S>) -> Chunks {
    let subjects: Arc<[S]> = subjects.into();
    walked(table, move || {
        let subjects = subjects.clone();
        (0..subjects.len()).map(move |index| subjects[index].clone())
    })
}

/// The format wants all lines of a series together, so `subjects` is walked once for each.
pub(super) fn walked<S: Subject, I>(table: &'static [Series<S>], subjects: impl Fn() -> I + Send + 'static) -> Chunks
where
    I: Iterator<Item = S> + Send + 'static,
{
    // `None` stands for the head of a series.
    let mut parts =
        table.iter().flat_map(move |series| iter::repeat(series).zip(iter::once(None).chain(subjects().map(Some))));
    Box::new(iter::from_fn(move || {
        let mut chunk = String::new();
        while chunk.len() < CHUNK_BYTES
            && let Some((series, subject)) = parts.next()
        {
            match subject {
                Some(subject) => samples(&mut chunk, series, &subject),
                None => put(
                    &mut chunk,
                    format_args!("# HELP {0} {1}\n# TYPE {0} {2}\n", series.name, series.help(), series.kind()),
                ),
            }
        }
        (!chunk.is_empty()).then_some(chunk)
    }))
}

fn samples<S: Subject>(out: &mut String, Series { name, read, .. }: &Series<S>, subject: &S) {
    let mut line = |suffix, extra, value| sample(out, [name, suffix], subject, extra, value);
    match read {
        Read::One(read) => line("", None, read(subject)),
        Read::ByLabel(label, read) => {
            read(subject).into_iter().for_each(|(text, it)| line("", Some((label, text)), it))
        }
        Read::Histogram(read) => {
            let (histogram, count) = (read(subject), Some(read(subject).count() as f64));
            for (bound, within) in histogram.buckets() {
                line("_bucket", Some(("le", bound.as_secs_f64().to_string())), Some(within as f64));
            }
            line("_bucket", Some(("le", "+Inf".into())), count);
            line("_sum", None, Some(histogram.sum.as_secs_f64()));
            line("_count", None, count);
        }
    }
}

fn sample(out: &mut String, name: [&str; 2], subject: &dyn Subject, extra: Option<(&str, String)>, value: Option<f64>) {
    let Some(value) = value else { return };
    out.extend(name);
    let mut labels = Labels { out, separator: '{' };
    subject.label(&mut labels);
    if let Some((label, text)) = extra {
        labels.text(label, &text);
    }
    let end = if labels.separator == '{' { " " } else { "} " };
    // Most values are whole, and those are written several times as fast.
    match value as i64 {
        whole if whole as f64 == value => put(out, format_args!("{end}{whole}\n")),
        _ => put(out, format_args!("{end}{value:?}\n")),
    }
}

fn put(out: &mut String, text: impl Display) {
    write!(out, "{text}").expect("a string takes any text");
}

pub(super) struct Labels<'a> {
    out: &'a mut String,
    separator: char,
}

impl Labels<'_> {
    pub(super) fn node(&mut self, node: NodeId) -> &mut Self {
        self.plain("node", node)
    }

    /// For a value of our own, which needs no escaping.
    pub(super) fn plain(&mut self, name: &str, value: impl Display) -> &mut Self {
        self.quoted(name, |out| put(out, value))
    }

    /// A text that is too long, or that a terminal would act on, is mended. A hash then keeps it apart from others.
    pub(super) fn text(&mut self, name: &str, text: &str) -> &mut Self {
        self.quoted(name, |out| {
            let kept = &text[..text.floor_char_boundary(MAX_NAME_BYTES)];
            let mut is_mended = kept.len() < text.len();
            for character in kept.chars() {
                match character {
                    '\\' | '"' => out.extend(['\\', character]),
                    '\n' => out.push_str("\\n"),
                    _ if character.is_control() => {
                        is_mended = true;
                        out.push(char::REPLACEMENT_CHARACTER);
                    }
                    _ => out.push(character),
                }
            }
            if is_mended {
                put(out, format_args!("#{:016x}", FixedState::default().hash_one(text)));
            }
        })
    }

    fn quoted(&mut self, name: &str, value: impl FnOnce(&mut String)) -> &mut Self {
        self.out.push(std::mem::replace(&mut self.separator, ','));
        self.out.extend([name, "=\""]);
        value(self.out);
        self.out.push('"');
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn label(text: &str) -> String {
        let mut out = String::new();
        Labels { out: &mut out, separator: '{' }.text("id", text);
        out
    }

    #[test]
    fn a_label_stays_one_quoted_value() {
        assert_eq!(label("a\"b\\c\nd é"), r#"{id="a\"b\\c\nd é""#);
    }

    #[test]
    fn mended_labels_are_short_harmless_and_distinct() {
        let long = "é".repeat(10_000);
        let labels = [&format!("{long}a"), &format!("{long}b"), "\x1b[2J", "\r[2J"].map(label);
        assert!(labels.iter().all(|label| label.len() < 300 && !label.contains(char::is_control)), "{labels:?}");
        assert!(labels[0] != labels[1] && labels[2] != labels[3], "{labels:?}");
    }
}
