//! Questions about what an expression is for: its value, or only its effect.

use std::collections::HashSet;

use oxc_ast::ast::{
    ArrowFunctionExpression, CallExpression, ChainElement, Expression, Function, Program,
    ReturnStatement, VariableDeclarator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::ScopeFlags;

/// Calls that report by throwing, so that `undefined` from them is no failure.
const PROCEDURES: [&str; 12] = [
    "expect",
    "assert",
    "console",
    "describe",
    "it",
    "test",
    "beforeAll",
    "beforeEach",
    "afterAll",
    "afterEach",
    "forEach",
    "accessSync",
];

const EFFECTS: [&str; 7] = ["pop", "shift", "splice", "delete", "clear", "parse", "assign"];

/// The functions that the code declares and that return nothing.
#[derive(Default)]
pub(crate) struct Procedures(HashSet<String>);

impl Procedures {
    pub fn of(program: &Program) -> Procedures {
        let mut procedures = Procedures::default();
        procedures.visit_program(program);
        procedures
    }

    /// Its value says nothing: `list.pop()`, `JSON.parse(text)` or `isLate && expect(...)`.
    pub fn is_only_for_effect(&self, expression: &Expression) -> bool {
        match expression {
            Expression::LogicalExpression(logical) => self.is_called_by(&logical.right),
            _ => as_call(expression)
                .and_then(method_name)
                .is_some_and(|name| EFFECTS.contains(&name)),
        }
    }

    pub fn is_called_by(&self, expression: &Expression) -> bool {
        let Some(call) = as_call(expression) else { return false };
        let callee = call.callee.without_parentheses();
        match callee {
            Expression::Identifier(name) if self.0.contains(name.name.as_str()) => true,
            _ if callee.is_function() => !gives_a_value(callee),
            _ => is_known_procedure(call),
        }
    }
}

impl<'a> Visit<'a> for Procedures {
    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        if let Some(id) = function.id.as_ref().filter(|_| !function_gives_a_value(function)) {
            self.0.insert(id.name.to_string());
        }
        walk::walk_function(self, function, flags);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        if let (Some(name), Some(value)) = (declarator.id.get_identifier_name(), &declarator.init)
            && value.is_function()
            && !gives_a_value(value)
        {
            self.0.insert(name.to_string());
        }
        walk::walk_variable_declarator(self, declarator);
    }
}

pub(crate) fn is_known_procedure(call: &CallExpression) -> bool {
    let method = method_name(call);
    // A pattern's `test` gives a value.
    let names = [method.filter(|method| *method != "test"), root_name(&call.callee)];
    names.into_iter().flatten().any(|name| PROCEDURES.contains(&name))
}

fn gives_a_value(function: &Expression) -> bool {
    match function {
        Expression::FunctionExpression(function) => function_gives_a_value(function),
        Expression::ArrowFunctionExpression(arrow) => match arrow.get_expression() {
            Some(value) => is_value(value),
            None => {
                let mut returns = Returns(false);
                walk::walk_arrow_function_expression(&mut returns, arrow);
                returns.0
            }
        },
        _ => true,
    }
}

fn function_gives_a_value(function: &Function) -> bool {
    let mut returns = Returns(false);
    function.body.iter().for_each(|body| returns.visit_function_body(body));
    returns.0
}

fn is_value(expression: &Expression) -> bool {
    !as_call(expression).is_some_and(is_known_procedure)
}

/// Whether a body, apart from the functions inside it, returns a value.
struct Returns(bool);

impl<'a> Visit<'a> for Returns {
    fn visit_return_statement(&mut self, statement: &ReturnStatement<'a>) {
        self.0 |= statement.argument.as_ref().is_some_and(is_value);
    }

    fn visit_function(&mut self, _: &Function<'a>, _: ScopeFlags) {}

    fn visit_arrow_function_expression(&mut self, _: &ArrowFunctionExpression<'a>) {}
}

pub(crate) fn as_call<'e, 'a>(expression: &'e Expression<'a>) -> Option<&'e CallExpression<'a>> {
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
pub(crate) fn root_name<'e>(expression: &'e Expression) -> Option<&'e str> {
    match expression {
        Expression::Identifier(identifier) => Some(identifier.name.as_str()),
        Expression::CallExpression(call) => root_name(&call.callee),
        _ => root_name(expression.as_member_expression()?.object()),
    }
}

pub(crate) fn is_comparison(expression: &Expression) -> bool {
    match expression.without_parentheses() {
        Expression::BinaryExpression(binary) => {
            binary.operator.is_equality()
                || binary.operator.is_compare()
                || binary.operator.is_relational()
        }
        Expression::LogicalExpression(logical) => is_comparison(&logical.right),
        _ => false,
    }
}

pub(crate) fn method_name<'e>(call: &'e CallExpression) -> Option<&'e str> {
    call.callee.as_member_expression()?.static_property_name()
}

/// It throws on bad input, as `JSON.parse(text)`, `new RegExp(text)` and `statSync(path)` do.
pub(crate) fn validates(expression: &Expression) -> bool {
    let method = as_call(expression).and_then(method_name);
    matches!(expression, Expression::NewExpression(_))
        || matches!(method, Some("parse" | "statSync" | "readFileSync" | "readdirSync"))
}
