//! Gathers figures, and shows their medians as a Markdown table.

use std::collections::BTreeMap;
use std::fmt;

use super::lab::Broker;
use super::workload::Figure;

#[derive(Default)]
pub(super) struct Table {
    rows: Vec<Row>,
}

struct Row {
    label: String,
    samples: BTreeMap<Broker, Vec<f64>>,
}

impl Table {
    pub(super) fn add(&mut self, broker: Broker, Figure { label, value }: Figure) {
        match self.rows.iter_mut().find(|row| row.label == label) {
            Some(row) => row.samples.entry(broker).or_default().push(value),
            None => self.rows.push(Row { label, samples: BTreeMap::from([(broker, vec![value])]) }),
        }
    }
}

impl Row {
    fn median(&self, broker: Broker) -> Option<f64> {
        let mut samples = self.samples.get(&broker)?.clone();
        samples.sort_by(f64::total_cmp);
        Some(f64::midpoint(samples[(samples.len() - 1) / 2], samples[samples.len() / 2]))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Figure | klamm | Kafka | kfake | Kafka ÷ klamm |\n|---|--:|--:|--:|--:|")?;
        for row in &self.rows {
            let [klamm, kafka, kfake] = [Broker::Klamm, Broker::Kafka, Broker::Kfake].map(|broker| row.median(broker));
            let ratio = kafka.zip(klamm).map(|(kafka, klamm)| kafka / klamm).filter(|ratio| ratio.is_finite());
            writeln!(f, "| {} | {} |", row.label, [klamm, kafka, kfake, ratio].map(cell).join(" | "))?;
        }
        Ok(())
    }
}

fn cell(value: Option<f64>) -> String {
    match value {
        None => String::new(),
        Some(value @ ..10.0) => format!("{value:.2}"),
        Some(value @ ..100.0) => format!("{value:.1}"),
        Some(value) => format!("{value:.0}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_shows_each_brokers_median_and_their_ratio() {
        let mut table = Table::default();
        for (broker, samples) in [(Broker::Klamm, &[9.0, 2.0, 4.0][..]), (Broker::Kafka, &[300.0, 100.0])] {
            for &sample in samples {
                table.add(broker, Figure::new("Start", "ms", sample));
            }
        }
        assert_eq!(table.to_string().lines().last(), Some("| Start (ms) | 4.00 | 200 |  | 50.0 |"));
    }
}
