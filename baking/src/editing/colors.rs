//! Colour swatches. Editors show sRGB, and a colour that is written as numbers is linear.

use std::ops::Range;

use super::placing::spell_number;
use crate::forms::Form;
use crate::path::SourcePath;
use crate::project::Workspace;
use crate::report::Error;
use crate::values::{linear_of_srgb, srgb_of_linear};

#[derive(Debug, PartialEq)]
pub struct Swatch {
    pub span: Range<usize>,
    /// Red, green, blue and alpha, from 0 to 1.
    pub srgb: [f64; 4],
}

impl Workspace {
    pub fn swatches(&mut self, file: &SourcePath) -> Result<Vec<Swatch>, Error> {
        self.analyse(|analysis| {
            let mut swatches = Vec::new();
            for visit in analysis.walk_for(file).within(file).filter(|visit| matches!(visit.form, Form::Color { .. })) {
                if let Ok([red, green, blue, alpha]) = visit.value.color() {
                    let srgb = [srgb_of_linear(red), srgb_of_linear(green), srgb_of_linear(blue), alpha];
                    swatches.push(Swatch {
                        span: visit.value.syntax.node().span(),
                        srgb: srgb.map(|lane| lane.clamp(0.0, 1.0)),
                    });
                }
            }
            swatches.sort_by_key(|swatch| swatch.span.start);
            swatches.dedup();
            swatches
        })
    }
}

/// The ways to write a colour, starting with the way of the text that it replaces.
pub fn spell_color(srgb: [f64; 4], replaced: &str) -> [String; 2] {
    let srgb = srgb.map(|lane| lane.clamp(0.0, 1.0));
    let count = if srgb[3] < 1.0 { 4 } else { 3 };
    let digits: String = srgb[..count].iter().map(|lane| format!("{:02x}", (lane * 255.0).round() as u8)).collect();
    let linear = [linear_of_srgb(srgb[0]), linear_of_srgb(srgb[1]), linear_of_srgb(srgb[2]), srgb[3]];
    let numbers = linear.map(spell_number)[..count].join(", ");
    let mut spellings = [format!("\"#{digits}\""), format!("({numbers})")];
    if !replaced.starts_with('"') {
        spellings.reverse();
    }
    spellings
}
