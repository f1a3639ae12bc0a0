//! Closes the traps that a plain `eval` of a check would fall into.
//!
//! Every bare expression is made to count, and `x in [...]` tests membership.

use std::ops::Range;

use oxc_ast::ast::{
    Argument, ArrowFunctionExpression, BinaryExpression, BinaryOperator, CallExpression,
    Expression, ExpressionStatement, Function, LabeledStatement, NewExpression, Program,
    ReturnStatement, Statement, ThrowStatement,
};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::ScopeFlags;
use oxc_span::{GetSpan, Span};

use crate::engine::has_matcher;
use crate::shapes::{Procedures, root_name, validates};
use crate::slips::{self, Slip};
use crate::syntax::{FreeName, range};

/// What a walk over the code found, and the edits that it calls for.
#[derive(Default)]
pub(crate) struct Survey {
    /// It compares, calls or throws: a sentence that happens to parse does none of these.
    pub acts: bool,
    /// It opens like `format: email`, which JavaScript takes for a label.
    pub labelled: bool,
    /// Outside its functions, it throws, or has a bare expression or a `return` to be tested.
    pub can_fail: bool,
    pub unknown_matcher: Option<Range<usize>>,
    /// The name in a `require` of something that the engine does not have.
    pub foreign_module: Option<Range<usize>>,
    /// The first statement that looks like a test but can never fail, and why.
    pub slip: Option<(Slip, Range<usize>)>,
    edits: Vec<(Range<usize>, String)>,
}

impl Survey {
    /// With `assertive`, bare expressions and returned values must be truthy.
    pub fn of(program: &Program, free: &[FreeName], assertive: bool) -> Survey {
        let survey = Survey::default();
        let mut walker = Walker {
            text: program.source_text,
            free,
            procedures: Procedures::of(program),
            is_check: assertive,
            assertive,
            survey,
        };
        walker.visit_program(program);
        if let Some(Statement::VariableDeclaration(last)) = program.body.last() {
            walker.survey.can_fail |=
                last.declarations.iter().filter_map(|it| it.init.as_ref()).any(validates);
        }
        walker.survey
    }

    pub fn rewritten(&self, text: &str) -> String {
        let mut result = String::with_capacity(text.len() * 2);
        let mut copied = 0;
        // The walk opens outer edits first and closes them last, and the sort is stable.
        let mut edits: Vec<_> = self.edits.iter().collect();
        edits.sort_by_key(|(range, _)| range.start);
        for (range, replacement) in edits {
            result.push_str(&text[copied..range.start]);
            result.push_str(replacement);
            copied = range.end;
        }
        result + &text[copied..]
    }
}

struct Walker<'w> {
    text: &'w str,
    free: &'w [FreeName],
    procedures: Procedures,
    is_check: bool,
    /// It is a check, and we are outside any function in it.
    assertive: bool,
    survey: Survey,
}

impl<'a> Walker<'_> {
    fn insert(&mut self, at: u32, text: impl Into<String>) {
        self.survey.edits.push((at as usize..at as usize, text.into()));
    }

    fn flag(&mut self, slip: Option<Slip>, span: Span) {
        if self.survey.slip.is_none() {
            self.survey.slip = slip.map(|slip| (slip, range(span)));
        }
    }

    /// Makes the value count. A procedure gives none, and fails only by throwing or by `false`.
    fn test(&mut self, expression: &Expression<'a>) {
        let helper = if self.procedures.is_called_by(expression) { "done" } else { "holds" };
        let span = expression.span();
        let quoted = serde_json::Value::from(span.source_text(self.text));
        self.survey.can_fail = true;
        self.insert(span.start, format!("__aios.{helper}(await ("));
        self.visit_expression(expression);
        self.insert(span.end, format!("), {quoted})"));
    }

    fn outside_assertions(&mut self, walk: impl FnOnce(&mut Self)) {
        let assertive = std::mem::replace(&mut self.assertive, false);
        walk(self);
        self.assertive = assertive;
    }
}

impl<'a> Visit<'a> for Walker<'_> {
    fn visit_expression_statement(&mut self, statement: &ExpressionStatement<'a>) {
        let (expression, span) = (statement.expression.without_parentheses(), statement.span);
        self.flag(slips::without_matcher(expression), span);
        match expression {
            _ if !self.assertive => {
                self.flag(slips::discarded(expression).filter(|_| self.is_check), span)
            }
            Expression::AssignmentExpression(assignment) => {
                let target = assignment.left.span().start as usize;
                let is_a_value = self.free.iter().any(|free| free.range.start == target);
                self.flag(is_a_value.then_some("`=` assigns; compare with `===`"), span);
            }
            Expression::UpdateExpression(_) => {}
            _ if self.procedures.is_only_for_effect(expression) => self.survey.can_fail = true,
            _ => {
                // No sentence looks like a function or a pattern.
                self.survey.acts |=
                    expression.is_function() || matches!(expression, Expression::RegExpLiteral(_));
                self.flag(slips::always_true(expression), span);
                return self.test(&statement.expression);
            }
        }
        self.visit_expression(expression);
    }

    fn visit_return_statement(&mut self, statement: &ReturnStatement<'a>) {
        match &statement.argument {
            Some(value) if self.assertive => {
                self.flag(slips::complaint(value), statement.span);
                self.test(value)
            }
            _ => walk::walk_return_statement(self, statement),
        }
    }

    fn visit_binary_expression(&mut self, binary: &BinaryExpression<'a>) {
        let operator = binary.operator;
        self.survey.acts |= operator.is_equality() || operator.is_compare();
        self.flag(slips::chained(binary), binary.span);
        if operator != BinaryOperator::In {
            return walk::walk_binary_expression(self, binary);
        }
        self.survey.acts = true;
        let (left, right) = (binary.left.span(), binary.right.span());
        self.insert(left.start, "__aios.isIn(");
        self.visit_expression(&binary.left);
        self.survey.edits.push((left.end as usize..right.start as usize, ", ".into()));
        self.visit_expression(&binary.right);
        self.insert(right.end, ")");
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        // "Required (string)" parses as a call, but nobody writes a call with that space.
        let after_callee = &self.text[call.callee.span().end as usize..];
        self.survey.acts |= !after_callee.starts_with(' ');
        self.flag(slips::in_callback(call).filter(|_| self.is_check), call.span);
        if let Some(Argument::StringLiteral(name)) = call.arguments.first()
            && call.callee.is_specific_id("require")
            && !matches!(name.value.trim_start_matches("node:"), "fs" | "path")
        {
            self.survey.foreign_module.get_or_insert(range(name.span));
        }
        if let Expression::StaticMemberExpression(member) = &call.callee
            && root_name(&call.callee) == Some("expect")
            && !has_matcher(&member.property.name)
        {
            self.survey.unknown_matcher.get_or_insert(range(member.property.span));
        }
        walk::walk_call_expression(self, call);
    }

    fn visit_new_expression(&mut self, new: &NewExpression<'a>) {
        self.survey.acts |= new.span.source_text(self.text).ends_with(')');
        walk::walk_new_expression(self, new);
    }

    fn visit_throw_statement(&mut self, statement: &ThrowStatement<'a>) {
        self.survey.acts = true;
        self.survey.can_fail |= self.assertive;
        walk::walk_throw_statement(self, statement);
    }

    fn visit_labeled_statement(&mut self, statement: &LabeledStatement<'a>) {
        self.survey.labelled |= matches!(statement.body, Statement::ExpressionStatement(_));
        walk::walk_labeled_statement(self, statement);
    }

    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        self.outside_assertions(|this| walk::walk_function(this, function, flags));
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ArrowFunctionExpression<'a>) {
        self.outside_assertions(|this| walk::walk_arrow_function_expression(this, arrow));
    }
}
