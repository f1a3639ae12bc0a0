//! Rules for a finished layout: every block can be read, and nothing covers it.

use aios_plugin::{Finding, Result, Rule};
use serde::Deserialize;

const CONTRAST: Rule = Rule {
    name: "contrast",
    severity: "critical",
    description: "Text has a contrast of at least 4.5 to 1 with what is behind it, as WCAG 2 asks at level AA.",
};

const SAFE_ZONES: Rule = Rule {
    name: "safe-zones",
    severity: "critical",
    description: "No block reaches into the margins that the platform's own controls cover.",
};

const NO_OVERLAP: Rule =
    Rule { name: "no-overlap", severity: "critical", description: "No block covers another." };

const LEAST_CONTRAST: f64 = 4.5;

#[derive(Deserialize)]
struct Inputs {
    canvas: Canvas,
    blocks: Vec<Block>,
}

#[derive(Deserialize)]
struct Canvas {
    width: f64,
    height: f64,
    safe: Margins,
}

#[derive(Deserialize)]
struct Margins {
    top: f64,
    bottom: f64,
    sides: f64,
}

#[derive(Deserialize)]
struct Block {
    name: String,
    x: f64,
    y: f64,
    width: f64,
    height: f64,
    /// Only a block of text has these.
    color: Option<String>,
    background: Option<String>,
}

fn rules(Inputs { canvas, blocks }: Inputs) -> Result<Vec<Finding>> {
    let pairs = blocks
        .iter()
        .enumerate()
        .flat_map(|(at, one)| blocks[..at].iter().map(move |other| (one, other)));
    let overlapping = pairs.filter(|(one, other)| one.overlaps(other));
    let outside = blocks.iter().filter(|block| !block.is_within(&canvas));
    Ok(vec![
        contrast(&blocks),
        SAFE_ZONES.unless(outside.map(|block| format!("{} leaves the safe zone", block.name))),
        NO_OVERLAP
            .unless(overlapping.map(|(one, other)| format!("{} covers {}", one.name, other.name))),
    ])
}

fn contrast(blocks: &[Block]) -> Finding {
    let (mut faults, mut unknown) = (Vec::new(), None);
    for Block { name, color, background, .. } in blocks.iter().filter(|block| block.color.is_some())
    {
        match [color, background].map(|it| luminance(it.as_deref()?)) {
            [Some(one), Some(other)] => {
                let ratio = (one.max(other) + 0.05) / (one.min(other) + 0.05);
                faults.extend(
                    (ratio < LEAST_CONTRAST)
                        .then(|| format!("{name} has a contrast of {ratio:.2} to 1")),
                );
            }
            _ => unknown = Some(format!("the colours of {name} are not both written as #rrggbb")),
        }
    }
    unknown
        .filter(|_| faults.is_empty())
        .map_or_else(|| CONTRAST.unless(faults), |why| CONTRAST.inconclusive(why))
}

/// The relative luminance of an sRGB colour.
fn luminance(colour: &str) -> Option<f64> {
    let digits = colour.strip_prefix('#').filter(|digits| digits.len() == 6)?;
    let [_, red, green, blue] =
        u32::from_str_radix(digits, 16).ok()?.to_be_bytes().map(|channel| {
            match f64::from(channel) / 255.0 {
                dark @ ..=0.04045 => dark / 12.92,
                light => ((light + 0.055) / 1.055).powf(2.4),
            }
        });
    Some(0.2126 * red + 0.7152 * green + 0.0722 * blue)
}

impl Block {
    fn is_within(&self, Canvas { width, height, safe }: &Canvas) -> bool {
        self.x >= safe.sides
            && self.y >= safe.top
            && self.x + self.width <= width - safe.sides
            && self.y + self.height <= height - safe.bottom
    }

    fn overlaps(&self, other: &Block) -> bool {
        self.x < other.x + other.width
            && other.x < self.x + self.width
            && self.y < other.y + other.height
            && other.y < self.y + self.height
    }
}

aios_plugin::rules!(rules);
