//! Breaks texts into lines, each at the largest size that fits its frame.

use std::collections::BTreeMap;

use aios_plugin::{Failure, Result};
use serde::{Deserialize, Serialize};

/// The widths of the printable ASCII characters in bold Arial or Helvetica, in thousandths of an em.
const WIDTHS: [u16; 95] = [
    278, 333, 474, 556, 556, 889, 722, 238, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556,
    556, 556, 556, 556, 556, 556, 556, 333, 333, 584, 584, 584, 611, 975, 722, 722, 722, 722, 667,
    611, 778, 722, 278, 556, 722, 611, 833, 722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667,
    667, 611, 333, 278, 333, 584, 556, 333, 556, 611, 556, 611, 556, 333, 611, 611, 278, 278, 556,
    278, 889, 611, 611, 611, 611, 389, 556, 333, 611, 556, 778, 556, 556, 500, 389, 280, 389, 584,
];

#[derive(Deserialize)]
struct Inputs {
    frames: BTreeMap<String, Frame>,
}

#[derive(Deserialize)]
struct Frame {
    text: String,
    width: f64,
    lines: usize,
    largest: u32,
    smallest: u32,
}

#[derive(Serialize)]
struct Outputs {
    texts: BTreeMap<String, Text>,
}

#[derive(Serialize)]
struct Text {
    lines: Vec<String>,
    size: u32,
    /// Of its longest line.
    width: f64,
}

fn typeset(Inputs { frames }: Inputs) -> Result<Outputs> {
    let set = |(name, frame): (String, Frame)| {
        let text = (frame.smallest..=frame.largest).rev().find_map(|size| fit(&frame, size));
        let too_long = || {
            Failure::permanent(format!(
                "the {name} does not fit its frame, even at size {}",
                frame.smallest
            ))
        };
        text.ok_or_else(too_long).map(|text| (name, text))
    };
    Ok(Outputs { texts: frames.into_iter().map(set).collect::<Result<_>>()? })
}

fn fit(frame: &Frame, size: u32) -> Option<Text> {
    let room = frame.width / f64::from(size);
    let count = wrap(&frame.text, room).len();
    // The narrowest measure that takes no more lines evens them out.
    let mut measures =
        (50..=100).map(|percent| wrap(&frame.text, room * f64::from(percent) / 100.0));
    let lines = measures.find(|lines| lines.len() <= count)?;
    let widest = lines.iter().map(|line| ems(line)).fold(0.0, f64::max);
    (count <= frame.lines && widest <= room).then(|| Text {
        lines,
        size,
        width: (widest * f64::from(size)).ceil().min(frame.width),
    })
}

fn wrap(text: &str, room: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if ems(line) + ems(" ") + ems(word) <= room => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines
}

/// A character that is not listed is taken to be on the wide side of its kind.
fn ems(text: &str) -> f64 {
    let width = |character: char| match character {
        ' '..='~' => WIDTHS[character as usize - 32],
        'ß'..='ÿ' => 611,
        _ => 1000,
    };
    text.chars().map(|character| f64::from(width(character)) / 1000.0).sum()
}

aios_plugin::function!(typeset);
