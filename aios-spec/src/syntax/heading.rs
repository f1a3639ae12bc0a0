//! What a heading names: a step, a section, or neither.

use super::scalar::Scalar;

#[derive(Clone, Copy, Debug)]
pub struct StepHeading<'t> {
    pub id: Scalar<'t>,
    pub title: Scalar<'t>,
    /// It has the colon of `Step 7a: Title`, which a sentence about a step has not.
    pub is_formal: bool,
}

impl<'t> StepHeading<'t> {
    pub fn parse(heading: Scalar<'t>) -> Option<StepHeading<'t>> {
        let text = heading.raw.trim_start_matches(|c: char| !c.is_alphanumeric());
        let after =
            text.get(..4).filter(|word| word.eq_ignore_ascii_case("step")).map(|_| &text[4..])?;
        let rest = after.trim_start();
        let length =
            rest.find(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).unwrap_or(rest.len());
        let (id, title) =
            (rest[..length].trim_end_matches(['.', '-']), rest[length..].trim_start_matches('*'));
        let is_formal = title.starts_with(':');
        let is_named = is_formal && !id.is_empty() && rest.len() < after.len();
        let title =
            title.trim_start_matches([':', ')', ' ', '-', '–', '—', '*']).trim_end_matches('*');
        let parsed = StepHeading { id: heading.part(id), title: heading.part(title), is_formal };
        (parsed.is_numbered() || is_named).then_some(parsed)
    }

    pub fn is_numbered(&self) -> bool {
        self.id.raw.starts_with(|c: char| c.is_ascii_digit())
    }
}

/// The words of `3. ✅ Checklist (optional):`.
pub fn bare_title(heading: Scalar) -> Scalar {
    let title = heading.part(
        heading
            .raw
            .trim_start_matches(|c: char| !c.is_alphabetic())
            .trim_end_matches([':', '*', '[', ']']),
    );
    title.split_last_group().map_or(title, |(title, _)| title)
}
