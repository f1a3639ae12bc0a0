//! Times, sums, counts and paths, as people read them.

use std::borrow::Cow;
use std::path::Path;

use aios_plugin_api::Tokens;
use aios_run::Cost;
use aios_spec::plan::Estimate;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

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

/// A sum of which a part may be unknown.
pub fn spent(sum: Cost) -> String {
    match sum.usd() {
        None if sum.known_usd > 0.0 => format!("at least {}", cost(Some(sum.known_usd))),
        usd => cost(usd),
    }
}

pub fn tokens(Tokens { input, output }: Tokens) -> String {
    format!("{input} in, {output} out")
}

/// In the local time zone.
pub fn moment(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// `name: value`, with a string as it stands and anything else as JSON.
pub fn value(name: &str, value: &Value) -> String {
    match value {
        Value::String(text) if text.contains('\n') => {
            format!("{name}:\n{}", crate::terminal::indented("  ", text))
        }
        Value::String(text) => format!("{name}: {text}\n"),
        other => format!("{name}: {other:#}\n"),
    }
}

/// What a person should type for a value of type `ty`.
pub fn wanted(ty: &str, is_required: bool) -> String {
    let ty = if ty == "boolean" { "yes or no" } else { ty };
    format!("{ty}{}", if is_required { "" } else { ", optional" })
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
    let name = if id == task { id.to_owned() } else { [id, " ", task].concat() };
    if let Cow::Owned(plain) = crate::terminal::plain(&name) { plain } else { name }
}

/// Relative to the current folder, if it is inside it.
pub fn path(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}
