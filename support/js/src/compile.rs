//! Decides whether a text is code, prose or broken code, and prepares code for the engine.

use std::ops::Range;

use oxc_ast::ast::{Expression, Statement};

use crate::near_code::{looks_like_code, opens_as_a_sentence};
use crate::rewrite::Survey;
use crate::syntax::{self, FreeName};

/// What the engine itself supplies.
const GLOBALS: &str = "undefined NaN Infinity globalThis Array ArrayBuffer BigInt Boolean DataView \
    Date Error Float64Array JSON Map Math Number Object Promise Proxy RangeError ReferenceError \
    Reflect RegExp Set String Symbol SyntaxError TypeError Uint8Array WeakMap WeakSet \
    decodeURI decodeURIComponent encodeURI encodeURIComponent isFinite isNaN parseFloat parseInt \
    arguments console require structuredClone expect describe it test beforeAll beforeEach \
    afterAll afterEach";

/// What the text is meant to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Passes unless it throws or one of its bare expressions is falsy. May be prose.
    Check,
    /// One expression, for its value. May be prose.
    Value,
    /// A function body that returns a value. Never prose.
    Body,
}

#[derive(Debug)]
pub enum Reading {
    Code(Compiled),
    Prose,
    Broken(Flaw),
}

#[derive(Clone, Debug)]
pub struct Compiled {
    /// A function body for [`crate::evaluate`].
    pub body: String,
    /// The caller's names that it uses.
    pub names: Vec<String>,
    /// It compares, calls or throws, which a sentence that happens to parse does not.
    pub acts: bool,
    /// It may read files.
    pub reads_files: bool,
}

#[derive(Debug)]
pub struct Flaw {
    pub kind: FlawKind,
    /// Where in the text.
    pub range: Range<usize>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum FlawKind {
    Syntax(String),
    UnknownName(String),
    CannotFail(&'static str),
}

/// Reads `text`, given which names the caller will put in scope.
pub fn compile(text: &str, form: Form, in_scope: &dyn Fn(&str) -> bool) -> Reading {
    let may_be_prose = || form != Form::Body && !looks_like_code(text, form, in_scope);
    if opens_as_a_sentence(text) && may_be_prose() {
        return Reading::Prose;
    }
    let (source, shift) = match form {
        Form::Check => (one_statement_a_line(text), 0),
        Form::Value => (format!("return ({}\n)", text.trim_end_matches([';', '\n'])), 8),
        Form::Body => (text.to_owned(), 0),
    };
    let reading = syntax::parse(&source, |program, free| {
        if program.body.first().is_some_and(Statement::is_module_declaration) {
            let message = "`import` and `export` need a script; here, use `require('fs')`".into();
            return Reading::Broken(Flaw { kind: FlawKind::Syntax(message), range: 0..6 });
        }
        let survey = Survey::of(program, &free, form == Form::Check);
        let builds_a_value = form == Form::Value && returns_a_structure(&program.body);
        classify(&source, form, &survey, builds_a_value, free, in_scope)
    });
    let mut reading = reading.unwrap_or_else(|error| {
        if may_be_prose() {
            return Reading::Prose;
        }
        Reading::Broken(Flaw { kind: FlawKind::Syntax(error.message), range: error.range })
    });
    if let Reading::Broken(Flaw { range, .. }) = &mut reading {
        let place = |offset: usize| text.floor_char_boundary(offset.saturating_sub(shift));
        *range = place(range.start)..place(range.end);
    }
    reading
}

fn classify(
    source: &str,
    form: Form,
    survey: &Survey,
    builds_a_value: bool,
    free: Vec<FreeName>,
    in_scope: &dyn Fn(&str) -> bool,
) -> Reading {
    let reads_files = free.iter().any(|free| free.name == "require");
    let (ours, others): (Vec<_>, Vec<_>) = free.into_iter().partition(|free| in_scope(&free.name));
    let unknown = others.into_iter().find(|free| !GLOBALS.split(' ').any(|name| name == free.name));
    let plainly_code = form == Form::Body || survey.acts || builds_a_value;
    let broken = |kind, range| Reading::Broken(Flaw { kind, range });

    if survey.labelled && form == Form::Check && (ours.is_empty() || !survey.acts) {
        return Reading::Prose;
    }
    if let Some(range) = survey.foreign_module.clone() {
        return broken(
            FlawKind::Syntax(
                "only `fs` and `path` can be required here; use a script or a test file".into(),
            ),
            range,
        );
    }
    if let Some(range) = survey.unknown_matcher.clone() {
        return broken(
            FlawKind::Syntax(format!("`expect` has no matcher `{}`", &source[range.clone()])),
            range,
        );
    }
    if let Some(FreeName { name, range }) = unknown {
        let reaches_into_a_value =
            ours.iter().any(|ours| source[ours.range.end..].starts_with('.'));
        if plainly_code || reaches_into_a_value {
            return broken(FlawKind::UnknownName(name), range);
        }
        return Reading::Prose;
    }
    if form == Form::Check && !plainly_code && ours.is_empty() {
        // `1-100` and `"a sentence"` are truthy, but they test nothing.
        if !matches!(source.trim_end_matches([';', '\n']), "true" | "false") {
            return Reading::Prose;
        }
    }
    if let Some((reason, range)) = survey.slip.clone() {
        return broken(FlawKind::CannotFail(reason), range);
    }
    if form == Form::Check && !survey.can_fail {
        let reason = "it only declares; end it with an expression that must be true";
        return broken(FlawKind::CannotFail(reason), 0..source.len());
    }
    let names = ours.into_iter().map(|free| free.name).collect();
    Reading::Code(Compiled {
        body: survey.rewritten(source),
        names,
        acts: survey.acts,
        reads_files,
    })
}

fn returns_a_structure(body: &[Statement]) -> bool {
    let [Statement::ReturnStatement(statement)] = body else { return false };
    matches!(
        statement.argument.as_ref().map(Expression::without_parentheses),
        Some(Expression::ObjectExpression(_))
    )
}

/// JavaScript joins a line that opens with `(`, `[`, `/` or `-` to the one above. When each is
/// an expression by itself, that is not what was meant. Offsets into the text stay the same.
fn one_statement_a_line(text: &str) -> String {
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
    let is_expression = |line: &str| {
        !line.starts_with("+ ")
            && !line.starts_with("- ")
            && syntax::parse(line, |program, _| {
                matches!(program.body.as_slice(), [Statement::ExpressionStatement(_)])
                    && program.comments.is_empty()
            })
            .unwrap_or(false)
    };
    let at_risk = lines().skip(1).any(|line| line.starts_with(['(', '[', '/', '`', '+', '-']));
    if at_risk && lines().all(is_expression) { text.replace('\n', ";") } else { text.to_owned() }
}
