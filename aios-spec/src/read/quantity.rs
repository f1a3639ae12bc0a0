//! Durations and costs, exact or estimated.

use std::time::Duration;

/// `30s`, `1.5 min`, `1m 30s`. A unit is required: a bare `30` could mean two things.
pub fn exact_duration(text: &str) -> Option<Duration> {
    let mut rest = text.trim();
    let mut total = None;
    while !rest.is_empty() {
        let (amount, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let (unit, after) = leading_word(after);
        total = Some(total.unwrap_or(0.0) + amount.parse::<f64>().ok()? * seconds_in(unit)?);
        rest = after.trim_start();
    }
    Duration::try_from_secs_f64(total?).ok()
}

/// Also `~2s`, `<50ms` and `5-15 minutos`. A range is its upper end, and a bare number is ms.
pub fn estimated_duration(text: &str) -> Option<Duration> {
    exact_duration(text).or_else(|| {
        let (amount, rest) = upper_amount(text)?;
        let unit = if rest.is_empty() { 0.001 } else { seconds_in(leading_word(rest).0)? };
        Duration::try_from_secs_f64(amount * unit).ok()
    })
}

/// `$0.002`, `$0.003-0.015`, `0`. `~3000 tokens` is no cost.
pub fn estimated_cost(text: &str) -> Option<f64> {
    let (amount, rest) = upper_amount(text)?;
    (text.contains('$') || rest.is_empty() || leading_word(rest).0 == "USD").then_some(amount)
}

pub(crate) fn is_free(cost: &str) -> bool {
    cost.eq_ignore_ascii_case("free") || estimated_cost(cost) == Some(0.0)
}

fn upper_amount(text: &str) -> Option<(f64, &str)> {
    let (lower, rest) = leading_amount(text)?;
    let upper = rest.trim_start().strip_prefix(['-', '–']).and_then(leading_amount);
    Some(upper.unwrap_or((lower, rest)))
}

fn leading_amount(text: &str) -> Option<(f64, &str)> {
    let text = text.trim_start_matches(['~', '<', '>', '=', '≈', '$', ' ']);
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.' && c != ',');
    let (digits, rest) = text.split_at(end.unwrap_or(text.len()));
    let groups_thousands = !digits.starts_with('0')
        && digits
            .split(',')
            .skip(1)
            .all(|group| group.split('.').next().is_some_and(|it| it.len() == 3));
    let amount = digits.replace(',', if groups_thousands { "" } else { "." }).parse().ok()?;
    Some((amount, rest))
}

fn leading_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c: char| !c.is_alphabetic()).unwrap_or(text.len()))
}

fn seconds_in(unit: &str) -> Option<f64> {
    let unit = unit.to_lowercase();
    Some(match unit.strip_suffix('s').filter(|_| unit.len() > 2).unwrap_or(&unit) {
        "ms" | "millisecond" | "milissegundo" => 0.001,
        "s" | "sec" | "second" | "seg" | "segundo" => 1.0,
        "m" | "min" | "minute" | "minuto" => 60.0,
        "h" | "hr" | "hour" | "hora" => 3600.0,
        "d" | "day" | "dia" => 86_400.0,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_durations_as_people_write_them() {
        for (text, millis) in [
            ("4000ms (Agente), 10ms (Worker)", 4000),
            ("1m 30s", 90_000),
            ("5-15 minutos", 900_000),
            ("<50ms", 50),
            ("1,500 ms", 1500),
            ("1,5 s", 1500),
            ("250", 250),
        ] {
            assert_eq!(estimated_duration(text), Some(Duration::from_millis(millis)), "{text}");
        }
        assert_eq!(estimated_duration("a while"), None);
        assert_eq!(["30", "5-15s", "30 parsecs"].map(exact_duration), [None; 3]);
    }

    #[test]
    fn reads_costs_and_nothing_else() {
        let costs = ["$0", "$0.003-0.015", "$0,002", "~3000 tokens", "varies"].map(estimated_cost);
        assert_eq!(costs, [Some(0.0), Some(0.015), Some(0.002), None, None]);
    }
}
