//! Finds the tasks in a file. A task is found by its keys; a heading only names it.

use super::builder::Builder;
use super::entry::{Entry, Label};
use super::heading::StepHeading;
use super::key::Key;
use super::lexer::{Lexer, Token};
use super::scalar::Scalar;
use crate::source::Span;

/// How many entries may stand between a task's identifying keys.
const HEADER_REACH: usize = 200;

pub enum Found<'t> {
    Task(Block<'t>),
    Unclosed(Scalar<'t>),
    /// The first line of a task that stands in a comment. The task follows.
    Commented(Scalar<'t>),
    /// A line such as `task: name()` under a step's heading, where no task was found.
    UnreadStep(Scalar<'t>),
}

#[derive(Debug, Default)]
pub struct Block<'t> {
    pub heading: Option<StepHeading<'t>>,
    pub header: Vec<Entry<'t>>,
    pub sections: Vec<Section<'t>>,
    /// Keys that follow the task, and are in none of its sections.
    pub strays: Vec<Label<'t>>,
}

#[derive(Debug)]
pub struct Section<'t> {
    /// `None` for a section that the format does not have.
    pub key: Option<Key>,
    pub title: Scalar<'t>,
    /// What follows the title on its line.
    pub inline: Scalar<'t>,
    pub entries: Vec<Entry<'t>>,
    /// It stands under a Markdown heading other than the step's, so prose is at home in it.
    pub is_chapter: bool,
    pub is_bold: bool,
}

/// A step's heading that no task has taken yet.
struct Waiting<'t> {
    level: usize,
    heading: StepHeading<'t>,
    below: Lexer<'t>,
}

/// A file in which no task is found plainly may have one that is spread out, or hidden from rendering.
pub fn scan<'t>(text: &'t str, span: Span, mut visit: impl FnMut(Found<'t>)) {
    let mut has_found = false;
    scan_from(Lexer::new(text, span), false, |found| {
        has_found = true;
        visit(found)
    });
    if has_found || !text.contains("_type") {
        return;
    }
    let keys = Lexer::new(text, span).filter_map(|token| match token {
        Token::Entry(entry)
            if !entry.is_bullet
                && !entry.is_paragraph()
                && entry.value.raw.matches('|').count() < 3 =>
        {
            identity_key(&entry)
        }
        _ => None,
    });
    if keys.filter(|key| matches!(key, Key::Task | Key::Executor)).eq([Key::Task, Key::Executor]) {
        return scan_from(Lexer::new(text, span), true, visit);
    }
    let mut hidden = Vec::new();
    scan_from(Lexer::new(text, span).into_comments(), false, |found| hidden.push(found));
    // A step that is commented out, or a file that is so as a whole, is switched off.
    let has_a_body = text.rsplit_once("-->").is_some_and(|(_, body)| !body.trim().is_empty());
    if let [Found::Task(Block { heading: None, header, .. })] = hidden.as_slice()
        && has_a_body
    {
        header.first().into_iter().for_each(|first| visit(Found::Commented(first.line)));
        hidden.into_iter().for_each(visit);
    }
}

/// With `is_spread_out`, the first `task:` starts a task, wherever its other keys are.
fn scan_from<'t>(mut lexer: Lexer<'t>, is_spread_out: bool, mut visit: impl FnMut(Found<'t>)) {
    let mut open: Option<Builder> = None;
    let mut waiting: Option<Waiting> = None;
    // Keys just above a task's first identifying key.
    let mut preamble = Vec::new();

    while let Some(token) = lexer.next() {
        match token {
            Token::Unclosed(opening) => visit(Found::Unclosed(opening)),
            Token::Heading { level, text } => {
                preamble.clear();
                let step = StepHeading::parse(text);
                let passed = waiting.take_if(|waiting| step.is_some() || level <= waiting.level);
                passed.and_then(Waiting::unread_step).into_iter().for_each(&mut visit);
                waiting = step
                    .map(|heading| Waiting { level, heading, below: lexer.clone() })
                    .or(waiting);
                // In a file of one task, "Step 1" heads a part of its instructions.
                match open.take_if(|builder| step.is_some() && builder.is_step()) {
                    Some(ended) => visit(Found::Task(ended.finish())),
                    None => open.iter_mut().for_each(|builder| builder.heading(text)),
                }
            }
            Token::Rule | Token::FenceEnd => {
                preamble.clear();
                open.iter_mut().for_each(|builder| builder.pause(matches!(token, Token::Rule)));
            }
            Token::Entry(mut entry) => {
                if let Some(line) = unwrapped(&entry, &lexer) {
                    entry = line;
                }
                let is_new = open.as_ref().is_none_or(|builder| !builder.still_lacks(&entry));
                let is_the_one = is_spread_out
                    && open.is_none()
                    && entry.key() == Some(Key::Task)
                    && !entry.is_bullet
                    && !entry.is_paragraph();
                if is_the_one
                    || (is_new && !is_spread_out && starts_task(&entry, &lexer, waiting.is_some()))
                {
                    let mut builder =
                        Builder::new(waiting.take().map(|it| it.heading), entry.indent);
                    preamble.drain(..).for_each(|earlier| builder.add(earlier));
                    open.replace(builder)
                        .into_iter()
                        .for_each(|ended| visit(Found::Task(ended.finish())));
                }
                match &mut open {
                    Some(builder) => builder.add(entry),
                    None if entry.key().is_some() || !preamble.is_empty() => preamble.push(entry),
                    None => {}
                }
            }
        }
        if open.as_ref().map_or(preamble.is_empty(), |builder| !builder.is_inside()) {
            lexer.pass_over_prose();
        }
    }
    let last = open.map(|builder| Found::Task(builder.finish()));
    last.into_iter().chain(waiting.and_then(Waiting::unread_step)).for_each(visit);
}

impl<'t> Waiting<'t> {
    fn unread_step(self) -> Option<Found<'t>> {
        let is_signature = |line: &Scalar| {
            line.raw.ends_with("()")
                && Label::split(*line)
                    .is_some_and(|(label, _)| Key::nearest(label.text.raw, &[Key::Task]).is_some())
        };
        let line = self.below.lines_to_next_heading().find(is_signature);
        line.filter(|_| self.heading.is_numbered()).map(Found::UnreadStep)
    }
}

pub(super) fn identity_key(entry: &Entry) -> Option<Key> {
    entry.key().filter(|key| Key::IDENTITY.contains(key))
}

/// For `task:` as a map, the line `task: NAME` that it stands for, level with the task's other keys.
fn unwrapped<'t>(wrapper: &Entry<'t>, rest: &Lexer<'t>) -> Option<Entry<'t>> {
    if wrapper.key() != Some(Key::Task) || !wrapper.value.is_empty() || wrapper.is_bullet {
        return None;
    }
    let following: Vec<_> = entries(rest).take(HEADER_REACH).collect();
    let depth = following.first()?.indent;
    let members = following
        .iter()
        .take_while(|it| it.indent > wrapper.indent)
        .filter(|it| it.indent == depth);
    let named = |name: &str| {
        members.clone().find(|it| it.label.is_some_and(|label| label.text.raw == name))
    };
    let value = ["task_id", "id", "name", "nome"].into_iter().find_map(named)?.value;
    let indent = following.iter().find(|it| it.key() == Some(Key::Executor))?.indent;
    Some(Entry { value, indent, ..wrapper.clone() })
}

/// Up to the next heading, rule or end of a fence.
fn entries<'t>(rest: &Lexer<'t>) -> impl Iterator<Item = Entry<'t>> + use<'t> {
    rest.clone().map_while(|token| match token {
        Token::Entry(entry) => Some(entry),
        _ => None,
    })
}

/// Two identifying keys make a task, so that one with a key missing is reported and not lost.
fn starts_task<'t>(first: &Entry<'t>, rest: &Lexer<'t>, is_under_step_heading: bool) -> bool {
    if identity_key(first).is_none() {
        return false;
    }
    let following = entries(rest);
    let mut seen = Vec::new();
    let mut is_signed = false;
    for entry in [first.clone()].into_iter().chain(following).take(HEADER_REACH) {
        if is_signed && matches!(entry.key(), Some(Key::Inputs | Key::Outputs | Key::Logic)) {
            return true;
        }
        let Some(key) = identity_key(&entry) else { continue };
        if seen.contains(&key) {
            break;
        }
        if entry.indent != first.indent {
            continue;
        }
        // A form to be filled in lists every executor.
        if key == Key::Executor && entry.value.raw.matches('|').count() >= 3 {
            return false;
        }
        is_signed |= key == Key::Task && entry.value.raw.ends_with("()");
        seen.push(key);
        if seen.contains(&Key::Task) && seen.contains(&Key::Executor) {
            return true;
        }
    }
    let is_named = seen.contains(&Key::Executor) || is_signed;
    !first.is_bullet && is_named && (seen.len() > 1 || is_under_step_heading)
}
