//! The series in Prometheus's text format, written a chunk at a time as the scraper reads.

use std::fmt::{self, Write};
use std::iter;

use super::series::{OF_NODES, OF_PARTITIONS, Read, Series};
use crate::cluster::{NodeFigures, Observer, PartitionFigures};

pub(super) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// A chunk ends with the lines that take it past this size.
const CHUNK_BYTES: usize = 32 << 10;

/// The series of one topic, or all series.
pub(super) fn scrape(observer: Observer, topic: Option<String>) -> impl Iterator<Item = String> {
    let of_nodes = topic.is_none().then(|| {
        let nodes = observer.nodes();
        chunks(&OF_NODES, move || nodes.clone().into_iter())
    });
    of_nodes.into_iter().flatten().chain(chunks(&OF_PARTITIONS, move || observer.partitions(topic.as_deref())))
}

/// The format wants all lines of a series together, so `subjects` is walked once for each.
fn chunks<F: Subject, I>(table: &'static [Series<F>], subjects: impl Fn() -> I) -> impl Iterator<Item = String>
where
    I: Iterator<Item = F>,
{
    let mut parts = table.iter().flat_map(move |series| {
        iter::once(Part::Head(series)).chain(subjects().map(move |figures| Part::Samples(series, figures)))
    });
    iter::from_fn(move || {
        let mut chunk = String::new();
        while chunk.len() < CHUNK_BYTES
            && let Some(part) = parts.next()
        {
            write!(chunk, "{part}").expect("a string takes any text");
        }
        (!chunk.is_empty()).then_some(chunk)
    })
}

enum Part<F: 'static> {
    Head(&'static Series<F>),
    Samples(&'static Series<F>, F),
}

impl<F: Subject> fmt::Display for Part<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Head(series @ Series { name, help, .. }) => {
                writeln!(f, "# HELP {name} {help}\n# TYPE {name} {}", series.kind())
            }
            Self::Samples(Series { name, read: Read::One(read), .. }, figures) => {
                writeln!(f, "{name}{{{}}} {}", figures.labels(), read(figures))
            }
            Self::Samples(Series { name, read: Read::ByLabel(label, read), .. }, figures) => {
                read(figures).iter().try_for_each(|(text, value)| {
                    writeln!(f, r#"{name}{{{},{label}="{}"}} {value}"#, figures.labels(), Label(text))
                })
            }
        }
    }
}

/// What a sample is about.
trait Subject {
    fn labels(&self) -> impl fmt::Display;
}

impl Subject for NodeFigures {
    fn labels(&self) -> impl fmt::Display {
        fmt::from_fn(|f| write!(f, r#"node="{}""#, self.node))
    }
}

impl Subject for PartitionFigures {
    fn labels(&self) -> impl fmt::Display {
        let Self { node, topic, partition, .. } = self;
        fmt::from_fn(move |f| write!(f, r#"node="{node}",topic="{}",partition="{partition}""#, Label(topic)))
    }
}

/// Text as the value of a label.
struct Label<'a>(&'a str);

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '\\' | '"' => write!(f, "\\{character}"),
            '\n' => f.write_str("\\n"),
            _ => f.write_char(character),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_stays_one_quoted_value() {
        assert_eq!(Label("a\"b\\c\nd").to_string(), r#"a\"b\\c\nd"#);
    }
}
