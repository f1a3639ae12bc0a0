//! Parsing, and the names that a piece of code expects to find around it.

use std::ops::Range;

use oxc_allocator::Allocator;
use oxc_ast::ast::{IdentifierReference, Program, Statement};
use oxc_ast_visit::Visit;
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::{Scoping, SemanticBuilder};
use oxc_span::{SourceType, Span};
use oxc_syntax::identifier::is_identifier_name;
use oxc_syntax::keyword::is_reserved_keyword;

use crate::rewrite::Survey;

pub(crate) const MAX_CODE_BYTES: usize = 256 * 1024;

/// The parser recurses, at worst once a byte, so its stack grows with the text.
const STACK_PER_BYTE: usize = 4096;

pub(crate) struct SyntaxError {
    pub message: String,
    pub range: Range<usize>,
}

/// A name that the code uses and does not declare, at its first use.
pub(crate) struct FreeName {
    pub name: String,
    pub range: Range<usize>,
}

/// Parses `text` as the body of an async function and hands the tree to `inspect`.
pub(crate) fn parse<T>(
    text: &str,
    inspect: impl FnOnce(&Program, Vec<FreeName>) -> T,
) -> Result<T, SyntaxError> {
    if text.len() > MAX_CODE_BYTES {
        let message = "it is longer than 256 KiB; move it to a script".to_owned();
        return Err(SyntaxError { message, range: 0..0 });
    }
    let stack = 64 * 1024 + text.len() * STACK_PER_BYTE;
    stacker::maybe_grow(stack, stack, || {
        let allocator = Allocator::default();
        let options = ParseOptions { allow_return_outside_function: true, ..Default::default() };
        let parsed = Parser::new(&allocator, text, SourceType::mjs()).with_options(options).parse();
        let analysed = SemanticBuilder::new().with_check_syntax_error(true).build(&parsed.program);
        if let Some(error) = parsed.diagnostics.first().or(analysed.diagnostics.first()) {
            let range = error.labels.first().map_or(0..text.len(), |label| {
                label.offset() as usize..(label.offset() + label.len()) as usize
            });
            return Err(SyntaxError { message: error.message.to_string(), range });
        }
        let mut collector = FreeNames { scoping: analysed.semantic.scoping(), found: Vec::new() };
        collector.visit_program(&parsed.program);
        Ok(inspect(&parsed.program, collector.found))
    })
}

pub struct Outline {
    /// The names that it uses without declaring them.
    pub free_names: Vec<String>,
    /// It has no statement but imports and functions, so running it would try nothing.
    pub is_idle: bool,
    /// It imports something that the embedded engine does not have.
    pub needs_node: bool,
}

/// `None` if `text` is not JavaScript.
pub fn outline(text: &str) -> Option<Outline> {
    let is_idle = |statement: &Statement| {
        matches!(statement, Statement::FunctionDeclaration(_) | Statement::ClassDeclaration(_))
            || statement.is_module_declaration()
    };
    let outline = |program: &Program, free: Vec<FreeName>| Outline {
        free_names: free.into_iter().map(|free| free.name).collect(),
        is_idle: program.body.iter().all(is_idle),
        needs_node: program.body.iter().any(|it| matches!(it, Statement::ImportDeclaration(_)))
            || Survey::of(program, &[], false).foreign_module.is_some(),
    };
    parse(text, outline).ok()
}

/// Whether code can use `name` as a variable.
pub fn is_identifier(name: &str) -> bool {
    is_identifier_name(name) && !is_reserved_keyword(name) && !matches!(name, "arguments" | "eval")
}

pub(crate) fn range(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

struct FreeNames<'s> {
    scoping: &'s Scoping,
    found: Vec<FreeName>,
}

impl<'a> Visit<'a> for FreeNames<'_> {
    fn visit_identifier_reference(&mut self, reference: &IdentifierReference<'a>) {
        let name = reference.name.as_str();
        let declared = self.scoping.get_reference(reference.reference_id()).symbol_id().is_some();
        if !declared && !self.found.iter().any(|free| free.name == name) {
            self.found.push(FreeName { name: name.to_owned(), range: range(reference.span) });
        }
    }
}
