//! Keeping a cut-out as full in each mipmap as it is at full size. Left alone, leaves and fences thin out with distance.

use super::picture::Picture;

/// Alpha is counted in this many steps, of which a byte's values are every sixteenth.
const STEPS: usize = 255 * 16;

pub struct Coverage {
    /// The first step that is drawn.
    cutoff: usize,
    /// How much of the full picture is drawn.
    fraction: f64,
}

/// For each step, the fraction of the picture whose alpha is at least that.
fn fractions(picture: &Picture) -> Vec<f64> {
    let mut counts = vec![0u64; STEPS + 2];
    let mut row = Vec::new();
    for y in 0..picture.height {
        picture.read_row(y, &mut row);
        for value in &row {
            counts[((value.w * STEPS as f32 + 0.5) as usize).min(STEPS)] += 1;
        }
    }
    for step in (0..=STEPS).rev() {
        counts[step] += counts[step + 1];
    }
    counts.iter().map(|count| *count as f64 / counts[0] as f64).collect()
}

impl Coverage {
    /// `None` if the cutoff draws every pixel, or none, whatever its alpha.
    pub fn of(picture: &Picture, cutoff: f32) -> Option<Self> {
        let byte = (cutoff * 255.0).ceil();
        let cutoff = (1.0..=255.0).contains(&byte).then_some(16 * byte as usize)?;
        Some(Self { cutoff, fraction: fractions(picture)[cutoff] })
    }

    /// What to multiply a smaller level's alpha by.
    pub fn scale_for(&self, level: &Picture) -> f32 {
        let fractions = fractions(level);
        let miss = |step: usize| (fractions[step] - self.fraction).abs();
        let better = |a: &usize, b: &usize| {
            miss(*a).total_cmp(&miss(*b)).then(a.abs_diff(self.cutoff).cmp(&b.abs_diff(self.cutoff)))
        };
        let best = (1..=STEPS).min_by(better).unwrap_or(self.cutoff);
        if best == self.cutoff {
            return 1.0;
        }
        // Rounding to a byte draws all from half a byte below the cutoff, and that is where `best` must start.
        (self.cutoff as f32 - 8.0) / (best as f32 - 0.5)
    }
}
