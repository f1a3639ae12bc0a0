//! Valid JavaScript that looks like a test and can never fail. Each answer says how to mend it.

use oxc_ast::ast::{BinaryExpression, BinaryOperator, CallExpression, Expression};

use crate::shapes::{as_call, is_comparison, is_known_procedure, method_name, root_name};

pub(crate) type Slip = &'static str;

/// For a statement whose value would be tested.
pub(crate) fn always_true(expression: &Expression) -> Option<Slip> {
    let is_error = |callee| root_name(callee).is_some_and(|name| name.ends_with("Error"));
    Some(match expression {
        Expression::SequenceExpression(_) => "only the last of these counts; join them with `&&`",
        Expression::ArrayExpression(_) | Expression::ObjectExpression(_) => {
            "a list or an object is always true; write one expression a line"
        }
        Expression::NewExpression(new) if is_error(&new.callee) => {
            "an error that is not thrown fails nothing; add `throw`"
        }
        Expression::RegExpLiteral(_) => "a pattern tests nothing by itself; add `.test(value)`",
        _ if expression.is_function() => "this is a function that nothing calls",
        _ => return complaint(expression),
    })
}

/// For a value that would be tested, and that may be words such as "too long".
pub(crate) fn complaint(expression: &Expression) -> Option<Slip> {
    const SLIP: Slip = "a text is always true; to fail with a message, `throw new Error(...)`";
    match expression.without_parentheses() {
        Expression::StringLiteral(text) => (!text.value.is_empty()).then_some(SLIP),
        Expression::TemplateLiteral(_) => Some(SLIP),
        Expression::ConditionalExpression(it) => {
            complaint(&it.consequent).or_else(|| complaint(&it.alternate))
        }
        Expression::LogicalExpression(it) => complaint(&it.right),
        Expression::BinaryExpression(it) if it.operator == BinaryOperator::Addition => {
            complaint(&it.left).or_else(|| complaint(&it.right))
        }
        _ => None,
    }
}

/// For a statement whose value is thrown away.
pub(crate) fn discarded(expression: &Expression) -> Option<Slip> {
    is_comparison(expression)
        .then_some("nothing looks at this comparison; use `expect`, or `every`")
}

pub(crate) fn without_matcher(expression: &Expression) -> Option<Slip> {
    let is_unfinished =
        as_call(expression).is_none_or(|call| call.callee.is_identifier_reference());
    (root_name(expression) == Some("expect") && is_unfinished)
        .then_some("`expect` needs a matcher that is called, as in `.toBe(1)`")
}

pub(crate) fn chained(binary: &BinaryExpression) -> Option<Slip> {
    let Expression::BinaryExpression(left) = &binary.left else { return None };
    (binary.operator.is_compare() && left.operator.is_compare())
        .then_some("JavaScript does not chain comparisons; write `a < b && b < c`")
}

pub(crate) fn in_callback(call: &CallExpression) -> Option<Slip> {
    let mut arguments = call.arguments.iter().filter_map(|argument| argument.as_expression());
    let callback = arguments.find_map(|argument| match argument {
        Expression::ArrowFunctionExpression(arrow) => Some(arrow),
        _ => None,
    })?;
    if callback.r#async && matches!(method_name(call), Some("every" | "some" | "filter" | "find")) {
        return Some("an async function is always true; Tools answer at once, so drop `async`");
    }
    let ignores_result = is_known_procedure(call) && root_name(&call.callee) != Some("expect");
    callback.get_expression().filter(|_| ignores_result).and_then(discarded)
}
