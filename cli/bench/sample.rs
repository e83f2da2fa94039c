//! Repeated measurements of one figure.

use std::fmt;

/// The runs of one measurement. It prints as its median and spread, such as `1250 ±4%`.
#[derive(Clone, Default)]
pub struct Sample {
    sorted: Vec<f64>,
}

impl Sample {
    pub fn median(&self) -> f64 {
        match self.sorted.len() {
            0 => 0.0,
            count => self.sorted[(count - 1) / 2].midpoint(self.sorted[count / 2]),
        }
    }

    /// Half the distance from the least run to the greatest, as a share of the median.
    pub fn spread(&self) -> f64 {
        match self.sorted[..] {
            [least, .., greatest] if least < greatest => (greatest - least) / 2.0 / self.median(),
            _ => 0.0,
        }
    }
}

impl FromIterator<f64> for Sample {
    fn from_iter<I: IntoIterator<Item = f64>>(runs: I) -> Self {
        let mut runs: Vec<f64> = runs.into_iter().collect();
        runs.sort_by(f64::total_cmp);
        Self { sorted: runs }
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{:.*} ±{:.0}%", f.precision().unwrap_or(0), self.median(), self.spread() * 100.0);
        write!(f, "{text:>0$}", f.width().unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use super::Sample;

    #[test]
    fn median_and_spread() {
        let sample: Sample = [110.0, 90.0, 101.0, 99.0].into_iter().collect();
        assert_eq!(format!("{sample:11.1}"), " 100.0 ±10%");
    }
}
