//! Guesses at what a misspelt name was meant to be.

/// The candidate nearest to `word`, if it is near enough to be a slip of the fingers.
pub fn closest<C: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = C>) -> Option<C> {
    let word = word.to_lowercase();
    let allowed = match word.chars().count() {
        0..=2 => 0,
        3..=6 => 1,
        _ => 2,
    };
    // Each slip brings in one letter and takes out one, at most. Most candidates differ by more,
    // which is quick to see.
    let (own, is_ascii) = (letters(&word), word.is_ascii());
    let may_be_near = |candidate: &C| {
        let candidate = candidate.as_ref();
        let gap = candidate.len().abs_diff(word.len());
        let unshared = || {
            own.iter()
                .zip(letters(candidate))
                .map(|(own, theirs)| usize::from(own.abs_diff(theirs)))
        };
        (gap <= allowed || (gap <= 4 && !(is_ascii && candidate.is_ascii())))
            && unshared().sum::<usize>() <= 2 * allowed
    };
    let near = candidates.into_iter().filter(may_be_near);
    near.map(|candidate| {
        (strsim::osa_distance(&word, &candidate.as_ref().to_lowercase()), candidate)
    })
    .filter(|(distance, _)| *distance <= allowed)
    .min_by_key(|(distance, _)| *distance)
    .map(|(_, candidate)| candidate)
}

/// How often it has each of `a` to `z`, in either case.
fn letters(word: &str) -> [u8; 32] {
    let mut counts = [0_u8; 32];
    for byte in word.bytes() {
        let count = &mut counts[usize::from(byte % 32)];
        *count = count.saturating_add(byte.is_ascii_alphabetic().into());
    }
    counts
}
