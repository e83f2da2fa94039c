//! The sweeps as charts, in one page that needs no network.

use anyhow::Result;
use itertools::Itertools;
use plotters::prelude::*;

use super::{Sweep, VariantRuns, name};

const COLOURS: [RGBColor; 4] =
    [RGBColor(31, 99, 214), RGBColor(214, 96, 20), RGBColor(20, 140, 90), RGBColor(150, 60, 170)];

/// One chart as SVG. Rows that differ only in the swept value make one line.
pub fn chart(sweep: Sweep, rows: &[VariantRuns]) -> Result<String> {
    let (title, x_label, y_label) = match sweep {
        Sweep::Clients => ("Commits against clients", "clients", "commits a second"),
        Sweep::Lag => ("Hit rate against the reader's lag", "lag, kB", "bytes read from the ring, %"),
        Sweep::Ring => ("Hit rate against the ring's size", "ring, kB", "bytes read from the ring, %"),
    };
    let point = |row: &VariantRuns| match sweep {
        Sweep::Clients => (row.variant.clients as f64, row.commits().median()),
        Sweep::Lag => ((row.variant.lag as f64 / 1024.0).max(1.0), row.hit_rate()),
        Sweep::Ring => (row.variant.buffers as f64 * 8.0, row.hit_rate()),
    };
    let lines = rows.iter().map(|row| (label(sweep, row), point(row))).into_group_map();
    let (xs, ys): (Vec<f64>, Vec<f64>) = rows.iter().map(point).unzip();
    let (left, right) = xs.into_iter().minmax().into_option().unwrap_or((1.0, 1.0));
    let top = ys.into_iter().fold(100.0, f64::max);

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (900, 460)).into_drawing_area();
    let mut chart = ChartBuilder::on(&area)
        .caption(title, ("sans-serif", 22))
        .margin(15)
        .x_label_area_size(45)
        .y_label_area_size(80)
        .build_cartesian_2d((left / 1.3..right * 1.3).log_scale().base(2.0), 0.0..top * 1.35)?;
    let whole = |value: &f64| format!("{value:.0}");
    let mut mesh = chart.configure_mesh();
    mesh.x_desc(x_label).y_desc(y_label).x_label_formatter(&whole).y_label_formatter(&whole);
    mesh.label_style(("sans-serif", 15)).max_light_lines(0).draw()?;
    for ((label, points), colour) in
        lines.into_iter().sorted_by_key(|(label, _)| label.clone()).zip(COLOURS.into_iter().cycle())
    {
        let line =
            chart.draw_series(LineSeries::new(points, colour.filled().stroke_width(2)).point_size(4))?;
        line.label(label)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour.stroke_width(2)));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperLeft)
        .label_font(("sans-serif", 15))
        .background_style(WHITE)
        .draw()?;
    area.present()?;
    drop((chart, area));
    Ok(svg)
}

fn label(sweep: Sweep, VariantRuns { variant, .. }: &VariantRuns) -> String {
    let io = if variant.direct { "direct" } else { "buffered" };
    let fixed = [
        (Sweep::Clients, format!("{} clients", variant.clients)),
        (Sweep::Ring, format!("{} pages", variant.buffers)),
        (Sweep::Lag, format!("lag {} kB", variant.lag >> 10)),
    ];
    let fixed = fixed.into_iter().filter(|&(setting, _)| setting != sweep).map(|(_, text)| text).join(", ");
    format!(
        "{} from {}, prepare {}, {io}, {fixed}",
        name(variant.kind),
        name(variant.route),
        name(variant.prepare)
    )
}

pub fn page(charts: &[String]) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>walbuf bench readers</title>\n\
         <body style=\"font-family: sans-serif; max-width: 900px; margin: auto\">\n\
         <h1>walbuf bench readers</h1>\n<p>Each point is the median of its runs.</p>\n{}\n</body>\n</html>\n",
        charts.join("\n")
    )
}
