//! Guesses at what a misspelt name was meant to be.

/// The candidate nearest to `word`, if it is near enough to be a slip of the fingers.
pub fn closest<C: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = C>) -> Option<C> {
    let word = word.to_lowercase();
    let allowed = match word.chars().count() {
        0..=2 => 0,
        3..=6 => 1,
        _ => 2,
    };
    let near = candidates.into_iter().filter(|it| it.as_ref().len().abs_diff(word.len()) <= 4);
    near.map(|candidate| {
        (strsim::osa_distance(&word, &candidate.as_ref().to_lowercase()), candidate)
    })
    .filter(|(distance, _)| *distance <= allowed)
    .min_by_key(|(distance, _)| *distance)
    .map(|(_, candidate)| candidate)
}
