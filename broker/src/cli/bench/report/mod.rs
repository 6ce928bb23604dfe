//! The results of a sweep: as tables, as JSON, and as a plot.

pub(super) mod figures;
mod plot;

use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use self::figures::{Figures, Section, rounded};
use super::point::Point;

pub(super) struct Report {
    /// The axes whose values differ between points.
    swept: Vec<&'static str>,
    runs: Vec<Run>,
}

pub(super) struct Run {
    pub broker: String,
    pub point: Point,
    pub measured: Measured,
}

#[derive(Default)]
pub(super) struct Measured {
    pub figures: Figures,
    /// Those of each round of writing.
    pub rounds: Vec<Figures>,
}

impl Report {
    pub(super) fn new(points: &[Point]) -> Self {
        let values: Vec<_> = points.iter().map(Point::values).collect();
        let swept = values[0].iter().filter(|first| values.iter().any(|others| !others.contains(first)));
        Self { swept: swept.map(|(axis, _)| *axis).collect(), runs: Vec::new() }
    }

    pub(super) fn add(&mut self, run: Run) {
        self.runs.push(run);
    }

    /// What sets a run apart from the others.
    pub(super) fn title(&self, broker: &str, point: &Point) -> String {
        title(broker, self.swept_values(point))
    }

    fn swept_values(&self, point: &Point) -> impl Iterator<Item = (&'static str, String)> {
        point.values().into_iter().filter(|(axis, _)| self.swept.contains(axis))
    }

    pub(super) fn save(&self, stem: &Path) -> Result<()> {
        for (extension, contents) in [("json", format!("{:#}\n", self.to_json())), ("svg", plot::draw(self)?)] {
            let path = stem.with_added_extension(extension);
            fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    fn to_json(&self) -> Value {
        let figures = |measured: &Figures| -> Map<_, _> {
            figures::ALL.iter().filter_map(|&figure| Some((figure.key.into(), measured.get(figure)?.into()))).collect()
        };
        let runs = self.runs.iter().map(|Run { broker, point, measured }| {
            // Numbers and booleans read as JSON, and the rest is text.
            let typed = |(axis, value): (&str, String)| (axis.into(), value.parse().unwrap_or(Value::String(value)));
            let axes: Map<_, _> = point.values().into_iter().map(typed).collect();
            let rounds: Vec<_> = measured.rounds.iter().map(figures).collect();
            json!({ "broker": broker, "axes": axes, "figures": figures(&measured.figures), "rounds": rounds })
        });
        json!({ "runs": runs.collect::<Vec<_>>() })
    }

    fn table(&self, section: Section) -> Vec<Vec<String>> {
        let is_measured = |figure| self.runs.iter().any(|run| run.measured.figures.get(figure).is_some());
        let columns: Vec<_> = figures::ALL.iter().filter(|&&it| it.section == section && is_measured(it)).collect();
        let headings = ["broker"].iter().chain(&self.swept).chain(columns.iter().map(|figure| &figure.heading));
        let rows = self.runs.iter().map(|run| {
            let axes = self.swept_values(&run.point).map(|(_, value)| value);
            let figures = columns.iter().map(|&&it| run.measured.figures.get(it).map(rounded).unwrap_or_default());
            [run.broker.replace('|', "\\|")].into_iter().chain(axes).chain(figures).collect()
        });
        [headings.map(ToString::to_string).collect()].into_iter().chain(rows).collect()
    }
}

fn title(broker: &str, values: impl Iterator<Item = (&'static str, String)>) -> String {
    values.fold(broker.into(), |title, (axis, value)| format!("{title} {axis}={value}"))
}

/// Markdown tables that also line up as they are.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for section in [Section::Write, Section::Read, Section::Brokers].into_iter().filter(|_| !self.runs.is_empty()) {
            let mut rows = self.table(section);
            let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
            let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
            rows.insert(1, widths.iter().map(|&width| format!("{:->width$}", ':')).collect());
            for row in rows {
                row.iter().zip(&widths).try_for_each(|(cell, width)| write!(f, "| {cell:>width$} "))?;
                writeln!(f, "|")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
