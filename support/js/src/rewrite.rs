//! Closes the traps that a plain `eval` of a check would fall into.
//!
//! Every bare expression is made to count, and `x in [...]` tests membership.

use std::ops::Range;

use oxc_ast::ast::{
    ArrowFunctionExpression, BinaryExpression, BinaryOperator, CallExpression, ChainElement,
    Expression, ExpressionStatement, Function, LabeledStatement, Program, ReturnStatement,
    Statement, ThrowStatement,
};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::ScopeFlags;
use oxc_span::{GetSpan, Span};

use crate::syntax::{FreeName, range};

/// Calls that report by throwing, so that `undefined` from them is no failure.
const PROCEDURES: &str = "expect assert console describe it test beforeAll beforeEach afterAll \
    afterEach forEach accessSync";

/// What a walk over the code found, and the edits that it calls for.
#[derive(Default)]
pub(crate) struct Survey {
    /// It compares, calls or throws: a sentence that happens to parse does none of these.
    pub acts: bool,
    /// It opens like `format: email`, which JavaScript takes for a label.
    pub labelled: bool,
    /// Some statement is a bare expression or a `return`, whose value is tested.
    pub tests_a_value: bool,
    /// The first statement that looks like a test but can never fail, and why.
    pub toothless: Option<(&'static str, Range<usize>)>,
    edits: Vec<(Range<usize>, String)>,
}

impl Survey {
    /// With `assertive`, bare expressions and returned values must be truthy.
    pub fn of(program: &Program, free: &[FreeName], assertive: bool) -> Survey {
        let survey = Survey::default();
        let mut walker = Walker { text: program.source_text, free, assertive, survey };
        walker.visit_program(program);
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
        self.survey.tests_a_value = true;
        self.insert(span.start, format!("__aios.{helper}(await ("));
        self.visit_expression(expression);
        self.insert(span.end, format!("), {quoted})"));
    }

    fn flag(&mut self, reason: &'static str, span: Span) {
        self.survey.toothless.get_or_insert((reason, range(span)));
    }

    fn is_procedure_call(&self, expression: &Expression) -> bool {
        let Some(call) = as_call(expression) else { return false };
        let is_listed = |name: &str| PROCEDURES.split(' ').any(|word| word == name);
        let callee = call.callee.without_parentheses();
        let method = callee.as_member_expression().and_then(|member| member.static_property_name());
        let is_local = |name| !self.free.iter().any(|free| free.name == name);
        callee.is_function()
            || method.is_some_and(is_listed)
            || root_name(callee).is_some_and(is_listed)
            || matches!(callee, Expression::Identifier(id) if is_local(id.name.as_str()))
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
            _ if expression.is_function() => {
                self.flag("this is a function that nothing calls", statement.span);
                self.survey.acts = true;
            }
            _ if self.is_procedure_call(expression) => self.wrap("done", &statement.expression),
            _ => self.wrap("holds", &statement.expression),
        }
    }

    fn visit_return_statement(&mut self, statement: &ReturnStatement<'a>) {
        match &statement.argument {
            Some(value) if self.assertive && self.is_procedure_call(value) => {
                self.wrap("done", value);
            }
            Some(value) if self.assertive => self.wrap("holds", value),
            _ => walk::walk_return_statement(self, statement),
        }
    }

    fn visit_binary_expression(&mut self, binary: &BinaryExpression<'a>) {
        let operator = binary.operator;
        self.survey.acts |= operator.is_equality() || operator.is_compare();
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
        walk::walk_call_expression(self, call);
    }

    fn visit_throw_statement(&mut self, statement: &ThrowStatement<'a>) {
        self.survey.acts = true;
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

fn as_call<'e, 'a>(expression: &'e Expression<'a>) -> Option<&'e CallExpression<'a>> {
    match expression.without_parentheses() {
        Expression::CallExpression(call) => Some(call),
        Expression::AwaitExpression(awaited) => as_call(&awaited.argument),
        Expression::ChainExpression(chain) => match &chain.expression {
            ChainElement::CallExpression(call) => Some(call),
            _ => None,
        },
        _ => None,
    }
}

/// The name that a chain such as `expect(x).not.toBe` starts from.
fn root_name<'e>(expression: &'e Expression) -> Option<&'e str> {
    match expression {
        Expression::Identifier(identifier) => Some(identifier.name.as_str()),
        Expression::CallExpression(call) => root_name(&call.callee),
        _ => root_name(expression.as_member_expression()?.object()),
    }
}

fn lacks_matcher(expression: &Expression) -> bool {
    root_name(expression) == Some("expect")
        && as_call(expression).is_none_or(|call| call.callee.is_identifier_reference())
}
