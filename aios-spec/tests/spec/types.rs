//! Types against one another, and against values.

use aios_spec::types::Fit;
use serde_json::{Value, json};

use crate::memory::{Checked, check, input, step};

const SCHEMAS: [(&str, &str); 2] = [
    (
        "schemas/Brand.json",
        r#"{"type": "object", "required": ["id"], "properties": {"id": {"type": "string", "minLength": 2}}}"#,
    ),
    (
        "schemas/Tree.json",
        r##"{"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#"}}}}"##,
    ),
];

fn declare(types: &[&str]) -> Checked {
    let inputs: String =
        types.iter().enumerate().map(|(at, ty)| input(&format!("v{at}"), ty, "config")).collect();
    let checked = check(&step(1, &inputs), &SCHEMAS);
    assert_eq!(checked.problems, [""; 0]);
    checked
}

#[test]
fn types_are_read_as_they_are_written() {
    for (written, read) in [
        ("String", "string"),
        ("string (file path)", "string"),
        ("number[][]", "array<array<number>>"),
        ("(string | null)[]", "array<string | null>"),
        ("object { a?, b: 'x' | 'y' } or null", "object { a?, b: \"x\" | \"y\" } | null"),
        ("object { a.b, a.c: file }", "object { a: object { b, c: file, ... } }"),
        ("object { ... }", "object"),
    ] {
        assert_eq!(declare(&[written]).plan.steps[0].task.inputs[0].ty.to_string(), read);
    }
}

#[test]
fn a_producer_fits_its_consumer_always_sometimes_or_never() {
    let verdicts = [
        ("always", "integer", "number"),
        ("always", "any", "Brand"),
        ("always", "object", "object { a }"),
        ("always", "object { a: string, b }", "object { a: string, c? }"),
        ("always", "'a' | 'b'", "string"),
        ("always", "Brand", "object { id: string }"),
        ("always", "Tree", "Tree | null"),
        ("always", "file", "string"),
        ("sometimes", "string | null", "string"),
        ("sometimes", "number", "integer"),
        ("sometimes", "string", "'a' | 'b'"),
        ("sometimes", "object { a? }", "object { a }"),
        ("never", "string", "number"),
        ("never", "array<string>", "array<number>"),
        ("never", "object { a }", "object { a, b }"),
        ("never", "object { a: string }", "object { a: boolean }"),
        ("never", "'a'", "'b' | 'c'"),
        ("never", "Brand", "string"),
        ("never", "object { name }", "Brand"),
        ("never", "file", "directory"),
    ];
    for (expected, given, wanted) in verdicts {
        let plan = declare(&[given, wanted]).plan;
        let inputs = &plan.steps[0].task.inputs;
        let verdict = match inputs[0].ty.fit(&inputs[1].ty, &plan.schemas) {
            Fit::Always => "always",
            Fit::Sometimes(_) => "sometimes",
            Fit::Never(_) => "never",
        };
        assert_eq!(verdict, expected, "{given} into {wanted}");
    }
}

#[test]
fn a_value_has_a_type_or_is_told_why_not() {
    let cases: [(&str, Value, Value, &str); 7] = [
        ("integer", json!(3.0), json!(3.5), "should be `integer`, but is 3.5"),
        ("object { a, b? }", json!({"a": null, "z": 1}), json!({"b": 1}), "lacks the key `a`"),
        ("'a' | 'b'", json!("b"), json!("c"), "should be `\"a\" | \"b\"`, but is \"c\""),
        ("string[] | null", json!(null), json!(["a", 1]), "at `[1]` should be `string`, but is 1"),
        ("file", json!("there"), json!("gone"), "should be a file that exists, but is \"gone\""),
        (
            "Brand",
            json!({"id": "ab"}),
            json!({"id": "a"}),
            "is not a valid `Brand`: at /id, \"a\" is shorter than 2 characters",
        ),
        (
            "Tree",
            json!({"children": [{}]}),
            json!({"children": [1]}),
            "is not a valid `Tree`: at /children/0, 1 is not of type \"object\"",
        ),
    ];
    for (written, good, bad, why) in cases {
        let plan = declare(&[written]).plan;
        let check = |value| {
            plan.steps[0].task.inputs[0]
                .ty
                .check(value, &plan.schemas, &mut |path, _| path == "there")
        };
        assert_eq!((check(&good), check(&bad)), (Ok(()), Err(why.into())), "{written}");
    }
}

#[test]
fn types_may_nest_64_deep_and_no_deeper() {
    let nested = |depth| format!("{}string{}", "array<".repeat(depth), ">".repeat(depth));
    declare(&[&nested(64)]);
    for written in [nested(65), nested(100_000), format!("string{}", "[]".repeat(100_000))] {
        let problems = check(&step(1, &input("v", &written, "config")), &[]).problems;
        assert!(problems[0].contains("nested more than 64 deep"));
    }
}
