//! Closes the traps that a plain `eval` of a check would fall into.
//!
//! Every bare expression is made to count, and `x in [...]` tests membership.

use std::ops::Range;

use oxc_ast::ast::{
    ArrowFunctionExpression, BinaryExpression, BinaryOperator, CallExpression, Expression,
    ExpressionStatement, Function, LabeledStatement, NewExpression, Program, ReturnStatement,
    Statement, ThrowStatement,
};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::ScopeFlags;
use oxc_span::{GetSpan, Span};

use crate::engine::has_matcher;
use crate::shapes::{
    Procedures, as_call, is_comparison, is_known_procedure, method_name, root_name, validates,
};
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
    pub toothless: Option<(&'static str, Range<usize>)>,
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

    fn wrap(&mut self, helper: &str, expression: &Expression<'a>) {
        let span = expression.span();
        let quoted = serde_json::Value::from(span.source_text(self.text));
        self.survey.can_fail = true;
        self.insert(span.start, format!("__aios.{helper}(await ("));
        self.visit_expression(expression);
        self.insert(span.end, format!("), {quoted})"));
    }

    fn flag(&mut self, reason: &'static str, span: Span) {
        self.survey.toothless.get_or_insert((reason, range(span)));
    }

    fn flag_if_discarded(&mut self, expression: &Expression) {
        if self.is_check && is_comparison(expression) {
            self.flag(
                "nothing looks at this comparison; use `expect`, or `every`",
                expression.span(),
            );
        }
    }

    fn outside_assertions(&mut self, walk: impl FnOnce(&mut Self)) {
        let assertive = std::mem::replace(&mut self.assertive, false);
        walk(self);
        self.assertive = assertive;
    }
}

impl<'a> Visit<'a> for Walker<'_> {
    fn visit_expression_statement(&mut self, statement: &ExpressionStatement<'a>) {
        let expression = statement.expression.without_parentheses();
        if lacks_matcher(expression) {
            self.flag("`expect` needs a matcher that is called, as in `.toBe(1)`", statement.span);
        }
        if !self.assertive {
            self.flag_if_discarded(expression);
            return self.visit_expression(expression);
        }
        match expression {
            Expression::AssignmentExpression(assignment) => {
                let target = assignment.left.span().start as usize;
                if self.free.iter().any(|free| free.range.start == target) {
                    self.flag("`=` assigns; compare with `===`", statement.span);
                }
                self.visit_expression(expression);
            }
            Expression::UpdateExpression(_) => self.visit_expression(expression),
            Expression::SequenceExpression(_) => {
                self.flag("only the last of these counts; join them with `&&`", statement.span);
                self.visit_expression(expression);
            }
            Expression::ArrayExpression(_) | Expression::ObjectExpression(_) => {
                self.flag(
                    "a list or an object is always true; write one expression a line",
                    statement.span,
                );
                self.visit_expression(expression);
            }
            Expression::NewExpression(new)
                if root_name(&new.callee).is_some_and(|it| it.ends_with("Error")) =>
            {
                self.flag("an error that is not thrown fails nothing; add `throw`", statement.span);
                self.visit_expression(expression);
            }
            Expression::RegExpLiteral(_) => {
                self.flag("a pattern tests nothing by itself; add `.test(value)`", statement.span);
                self.survey.acts = true;
            }
            _ if self.procedures.is_only_for_effect(expression) => {
                self.survey.can_fail = true;
                self.visit_expression(expression);
            }
            _ if expression.is_function() => {
                self.flag("this is a function that nothing calls", statement.span);
                self.survey.acts = true;
            }
            _ if self.procedures.is_called_by(expression) => {
                self.wrap("done", &statement.expression)
            }
            _ => self.wrap("holds", &statement.expression),
        }
    }

    fn visit_return_statement(&mut self, statement: &ReturnStatement<'a>) {
        match &statement.argument {
            Some(value) if self.assertive && self.procedures.is_called_by(value) => {
                self.wrap("done", value);
            }
            Some(value) if self.assertive => self.wrap("holds", value),
            _ => walk::walk_return_statement(self, statement),
        }
    }

    fn visit_binary_expression(&mut self, binary: &BinaryExpression<'a>) {
        let operator = binary.operator;
        self.survey.acts |= operator.is_equality() || operator.is_compare();
        if operator.is_compare()
            && matches!(&binary.left, Expression::BinaryExpression(left) if left.operator.is_compare())
        {
            self.flag("JavaScript does not chain comparisons; write `a < b && b < c`", binary.span);
        }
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
        if is_known_procedure(call) && root_name(&call.callee) != Some("expect") {
            for argument in call.arguments.iter().filter_map(|argument| argument.as_expression()) {
                if let Expression::ArrowFunctionExpression(arrow) = argument
                    && let Some(value) = arrow.get_expression()
                {
                    self.flag_if_discarded(value);
                }
            }
        }
        match (call.arguments.first().and_then(|it| it.as_expression()), method_name(call)) {
            (Some(Expression::StringLiteral(name)), None)
                if call.callee.is_specific_id("require")
                    && !matches!(name.value.trim_start_matches("node:"), "fs" | "path") =>
            {
                self.survey.foreign_module.get_or_insert(range(name.span));
            }
            (
                Some(Expression::ArrowFunctionExpression(arrow)),
                Some("every" | "some" | "filter" | "find"),
            ) if arrow.r#async => {
                self.flag("an async function is always true; drop `async` and `await`, as Tools answer at once", arrow.span);
            }
            _ => {}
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

fn lacks_matcher(expression: &Expression) -> bool {
    root_name(expression) == Some("expect")
        && as_call(expression).is_none_or(|call| call.callee.is_identifier_reference())
}
