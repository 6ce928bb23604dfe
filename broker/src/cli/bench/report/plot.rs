//! An SVG with a panel for each of the main figures. The first swept axis runs along each, and the others make lines.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::figures::{self, Figure, Figures, rounded};
use super::{Report, title};

const PLOTTED: [Figure; 12] = [
    figures::RECORD_RATE,
    figures::P99,
    figures::WRITE_CPU,
    figures::BATCH_SIZE,
    figures::READ_RECORD_RATE,
    figures::DELIVERY_P99,
    figures::MEMORY,
    figures::CREATE,
    figures::FAILOVER,
    figures::LOST,
    figures::RECOVERY,
    figures::RESTART,
];
const PANEL: (u32, u32) = (480, 280);
const COLUMNS: usize = 2;
const LEGEND_LINE: u32 = 20;
const FONT: &str = "sans-serif";
/// Okabe and Ito's, which the colour-blind can tell apart.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];

#[derive(Default)]
struct Plot<'a> {
    axis: &'a str,
    /// The axis's values. They are evenly spaced, which suits sweeps by powers of ten.
    ticks: Vec<String>,
    /// Each has a name, and figures at some of the ticks.
    lines: Vec<(String, Vec<(usize, &'a Figures)>)>,
}

pub(super) fn draw(report: &Report) -> Result<String> {
    let plot = Plot::of(report);
    // A figure that is always 0, as the count of lost records should be, has nothing to show.
    let panels: Vec<_> = PLOTTED.into_iter().filter(|&figure| plot.highest(figure) > 0.0).collect();
    let (rows, legend_height) = (panels.len().div_ceil(COLUMNS).max(1), (plot.lines.len() as u32 + 1) * LEGEND_LINE);
    let mut svg = String::new();
    let size = (COLUMNS as u32 * PANEL.0, legend_height + rows as u32 * PANEL.1);
    let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
    page.fill(&WHITE)?;
    for (line, (name, _)) in plot.lines.iter().enumerate() {
        let y = (line as i32 + 1) * LEGEND_LINE as i32;
        page.draw(&PathElement::new([(20, y), (44, y)], colour(line).stroke_width(3)))?;
        page.draw(&Text::new(name.clone(), (52, y - 6), (FONT, 17)))?;
    }
    for (&figure, area) in panels.iter().zip(page.margin(legend_height, 0, 0, 0).split_evenly((rows, COLUMNS))) {
        plot.draw_panel(figure, &area)?;
    }
    page.present()?;
    drop(page);
    Ok(svg)
}

fn colour(line: usize) -> RGBColor {
    COLOURS[line % COLOURS.len()]
}

impl<'a> Plot<'a> {
    /// With nothing swept, the rounds are the axis.
    fn of(report: &'a Report) -> Self {
        let mut plot = Self { axis: report.swept.first().unwrap_or(&"round"), ..Self::default() };
        for run in &report.runs {
            let mut values = report.swept_values(&run.point);
            match values.next() {
                Some((_, tick)) => plot.add(title(&run.broker, values), tick, &run.measured.figures),
                None if run.measured.rounds.len() == 1 => {
                    plot.add(run.broker.clone(), "1".into(), &run.measured.figures)
                }
                None => (1..).zip(&run.measured.rounds).for_each(|(round, figures)| {
                    plot.add(run.broker.clone(), format!("{round}"), figures);
                }),
            }
        }
        plot
    }

    fn add(&mut self, name: String, tick: String, figures: &'a Figures) {
        let at = self.ticks.iter().position(|known| *known == tick).unwrap_or(self.ticks.len());
        self.ticks.extend((at == self.ticks.len()).then_some(tick));
        match self.lines.iter_mut().find(|(known, _)| *known == name) {
            Some((_, points)) => points.push((at, figures)),
            None => self.lines.push((name, vec![(at, figures)])),
        }
    }

    fn highest(&self, figure: Figure) -> f64 {
        let points = self.lines.iter().flat_map(|(_, points)| points);
        points.filter_map(|(_, figures)| figures.get(figure)).fold(0.0, f64::max)
    }

    fn draw_panel(&self, figure: Figure, area: &DrawingArea<SVGBackend<'_>, Shift>) -> Result<()> {
        let mut chart = ChartBuilder::on(area)
            .caption(figure.heading, (FONT, 19))
            .margin(12)
            .x_label_area_size(42)
            .y_label_area_size(76)
            .build_cartesian_2d(-0.3..self.ticks.len() as f64 - 0.7, 0.0..self.highest(figure) * 1.08)?;
        let tick = |x: &f64| {
            let tick = self.ticks.get(x.round() as usize).filter(|_| (x - x.round()).abs() < 0.01);
            tick.map(|tick| tick.parse().map_or_else(|_| tick.clone(), rounded)).unwrap_or_default()
        };
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .label_style((FONT, 15))
            .x_desc(self.axis)
            .x_labels(self.ticks.len().min(10) + 1)
            .x_label_formatter(&tick)
            .y_labels(6)
            .y_label_formatter(&|&value| rounded(value))
            .draw()?;
        for (line, (_, points)) in self.lines.iter().enumerate() {
            let points = points.iter().filter_map(|(at, figures)| Some((*at as f64, figures.get(figure)?)));
            chart.draw_series(LineSeries::new(points, colour(line).filled().stroke_width(2)).point_size(3))?;
        }
        Ok(())
    }
}
