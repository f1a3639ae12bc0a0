//! Guesses at what a misspelt name was meant to be.

/// The candidate nearest to `word`, if it is near enough to be a slip of the fingers.
pub fn closest<C: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = C>) -> Option<C> {
    let word = word.to_lowercase();
    let allowed = match word.chars().count() {
        0..=2 => 0,
        3..=6 => 1,
        _ => 2,
    };
    // Each slip brings in one letter at most. Most candidates differ by more, which is quick to see.
    let own = letters(&word);
    let may_be_near = |candidate: &C| {
        let candidate = candidate.as_ref();
        let differs_little = |theirs: u32| {
            (own & !theirs).count_ones().max((theirs & !own).count_ones()) as usize <= allowed
        };
        let slack = if word.is_ascii() && candidate.is_ascii() { allowed } else { 4 };
        candidate.len().abs_diff(word.len()) <= slack && differs_little(letters(candidate))
    };
    let near = candidates.into_iter().filter(may_be_near);
    near.map(|candidate| {
        (strsim::osa_distance(&word, &candidate.as_ref().to_lowercase()), candidate)
    })
    .filter(|(distance, _)| *distance <= allowed)
    .min_by_key(|(distance, _)| *distance)
    .map(|(_, candidate)| candidate)
}

/// A bit for each of `a` to `z` that it has, in either case.
fn letters(word: &str) -> u32 {
    word.bytes().filter(u8::is_ascii_alphabetic).fold(0, |seen, letter| seen | 1 << (letter % 32))
}
