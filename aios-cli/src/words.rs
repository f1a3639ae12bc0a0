//! Times, sums, counts and paths, as people read them.

use std::path::Path;

use aios_spec::plan::Estimate;

pub fn duration(millis: u64) -> String {
    let seconds = millis / 1000;
    match millis {
        0..1000 => format!("{millis} ms"),
        1000..60_000 => format!("{:.1} s", millis as f64 / 1000.0),
        60_000..3_600_000 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn cost(usd: Option<f64>) -> String {
    match usd {
        None => "unknown".into(),
        Some(0.0) => "$0".into(),
        Some(usd) if usd >= 1.0 => format!("${usd:.2}"),
        Some(usd) if usd < 0.000_001 => "under $0.000001".into(),
        Some(usd) => format!("${:0<4}", format!("{usd:.6}").trim_end_matches('0')),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `estimated 1.5 s and $0.02`, as far as it is known.
pub fn estimate(estimate: &Estimate) -> String {
    let parts = [estimate.duration_ms.map(duration), estimate.cost_usd.map(|usd| cost(Some(usd)))];
    match parts.into_iter().flatten().collect::<Vec<_>>() {
        known if known.is_empty() => "no estimates".into(),
        known => format!("estimated {}", known.join(" and ")),
    }
}

/// `7a designButton`, or only the name where that is the id too.
pub fn step(id: &str, task: &str) -> String {
    let name = if id == task { id.to_owned() } else { format!("{id} {task}") };
    crate::terminal::plain(&name).into_owned()
}

/// Relative to the current folder, if it is inside it.
pub fn path(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}
