//! Collecting the figures of several rounds, and printing them.

use crate::sample::Sample;

/// Every run of every figure, by heading and then by name, in the order first seen.
#[derive(Default)]
pub struct Figures(Vec<Figure>);

struct Figure {
    heading: String,
    name: String,
    runs: Vec<f64>,
}

impl Figures {
    /// Adds one run of a figure, unless `value` is `None`.
    pub fn add(&mut self, heading: &str, name: &str, value: impl Into<Option<f64>>) {
        let Some(value) = value.into() else { return };
        if let Some(figure) =
            self.0.iter_mut().find(|figure| figure.heading == heading && figure.name == name)
        {
            figure.runs.push(value);
            return;
        }
        let place = match self.0.iter().rposition(|figure| figure.heading == heading) {
            Some(last) => last + 1,
            None => self.0.len(),
        };
        self.0.insert(place, Figure { heading: heading.into(), name: name.into(), runs: vec![value] });
    }

    pub fn add_all<const N: usize>(&mut self, heading: &str, names: [&str; N], values: [f64; N]) {
        for (name, value) in names.into_iter().zip(values) {
            self.add(heading, name, value);
        }
    }

    pub fn print(&self) {
        for group in self.0.chunk_by(|first, second| first.heading == second.heading) {
            println!("{}", group[0].heading);
            for Figure { name, runs, .. } in group {
                println!("  {name:28} {:14}", Sample::from_iter(runs.iter().copied()));
            }
        }
    }
}
