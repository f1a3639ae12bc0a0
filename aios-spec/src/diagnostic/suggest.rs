//! Guesses at what a misspelt name was meant to be.

/// The candidate nearest to `word`, if it is near enough to be a slip of the fingers.
pub fn closest<C: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = C>) -> Option<C> {
    let word = word.to_lowercase();
    let own = Letters::of(&word);
    let (allowed, is_ascii) = (own.slips_allowed(), word.is_ascii());
    let may_be_near = |candidate: &C| {
        let candidate = candidate.as_ref();
        let gap = candidate.len().abs_diff(word.len());
        (gap <= allowed || (gap <= 4 && !(is_ascii && candidate.is_ascii())))
            && own.may_be_meant_as(&Letters::of(candidate))
    };
    let near = candidates.into_iter().filter(may_be_near);
    near.map(|candidate| {
        (strsim::osa_distance(&word, &candidate.as_ref().to_lowercase()), candidate)
    })
    .filter(|(distance, _)| *distance <= allowed)
    .min_by_key(|(distance, _)| *distance)
    .map(|(_, candidate)| candidate)
}

/// A candidate that many words are held against.
pub(crate) struct Spelling {
    text: String,
    letters: Letters,
}

impl Spelling {
    pub fn new(text: String) -> Spelling {
        Spelling { letters: Letters::of(&text), text }
    }

    /// As [`closest`].
    pub fn closest<'s>(word: &str, all: impl IntoIterator<Item = &'s Spelling>) -> Option<&'s str> {
        let own = Letters::of(word);
        let mut near = all.into_iter().filter(|it| own.may_be_meant_as(&it.letters)).peekable();
        near.peek()?;
        closest(word, near.map(|it| it.text.as_str()))
    }
}

/// A word's letters in no order, which is enough to see that most words are far apart.
struct Letters {
    length: usize,
    /// How often it has each of `a` to `z`, in either case.
    counts: [u8; 32],
}

impl Letters {
    fn of(word: &str) -> Letters {
        let mut counts = [0_u8; 32];
        for byte in word.bytes().filter(u8::is_ascii_alphabetic) {
            let count = &mut counts[usize::from(byte % 32)];
            *count = count.saturating_add(1);
        }
        Letters { length: if word.is_ascii() { word.len() } else { word.chars().count() }, counts }
    }

    /// Each slip brings in one letter and takes out one, at most.
    #[inline]
    fn may_be_meant_as(&self, other: &Letters) -> bool {
        let gaps = (0..32).map(|at| u32::from(self.counts[at].abs_diff(other.counts[at])));
        self.length.abs_diff(other.length) <= self.slips_allowed()
            && gaps.sum::<u32>() as usize <= 2 * self.slips_allowed()
    }

    fn slips_allowed(&self) -> usize {
        match self.length {
            0..=2 => 0,
            3..=6 => 1,
            _ => 2,
        }
    }
}
