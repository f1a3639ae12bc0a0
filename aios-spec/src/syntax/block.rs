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
    /// A line such as `task: name()` under a step's heading, where no task was found.
    UnreadStep(Scalar<'t>),
}

#[derive(Debug, Default)]
pub struct Block<'t> {
    pub heading: Option<StepHeading<'t>>,
    pub header: Vec<Entry<'t>>,
    pub sections: Vec<Section<'t>>,
    /// Lines that follow the task, and are in none of its sections.
    pub strays: Vec<Entry<'t>>,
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
}

/// A step's heading that no task has taken yet.
struct Waiting<'t> {
    level: usize,
    heading: StepHeading<'t>,
    below: Lexer<'t>,
}

pub fn scan<'t>(text: &'t str, span: Span, mut visit: impl FnMut(Found<'t>)) {
    let mut lexer = Lexer::new(text, span);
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
            Token::Entry(entry) => {
                let is_new = open.as_ref().is_none_or(|builder| !builder.still_lacks(&entry));
                if is_new && starts_task(&entry, &lexer, waiting.is_some()) {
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
    }
    let last = open.map(|builder| Found::Task(builder.finish()));
    last.into_iter().chain(waiting.and_then(Waiting::unread_step)).for_each(visit);
}

impl<'t> Waiting<'t> {
    fn unread_step(self) -> Option<Found<'t>> {
        let is_signature = |line: &Scalar| {
            Label::split(*line).is_some_and(|(label, value)| {
                value.raw.ends_with("()") && Key::nearest(label.text.raw, &[Key::Task]).is_some()
            })
        };
        let line = self.below.lines_to_next_heading().find(is_signature);
        line.filter(|_| self.heading.is_numbered()).map(Found::UnreadStep)
    }
}

pub(super) fn identity_key(entry: &Entry) -> Option<Key> {
    entry.key().filter(|key| Key::IDENTITY.contains(key))
}

/// Two identifying keys make a task, so that one with a key missing is reported and not lost.
fn starts_task(first: &Entry, rest: &Lexer, is_under_step_heading: bool) -> bool {
    if identity_key(first).is_none() {
        return false;
    }
    let following = rest.clone().map_while(|token| match token {
        Token::Entry(entry) => Some(entry),
        _ => None,
    });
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
