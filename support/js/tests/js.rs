//! Checks go through the compiler and the engine together, as they do in a run.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use aios_js::{Binding, Error, FlawKind, Form, Host, Job, Limits, Reading, compile, evaluate};
use serde_json::{Value, json};

struct Folder(PathBuf);

impl Host for Folder {
    fn root(&self) -> &Path {
        &self.0
    }
    fn log(&self, _: &str) {}
    fn is_stopped(&self) -> bool {
        false
    }
    fn call_tool(&self, _: &str, arguments: Vec<Value>) -> Result<Value, String> {
        Ok((arguments[0].as_i64().ok_or("not a number")? % 2 == 0).into())
    }
}

fn values() -> Value {
    json!({"n": 3, "size": "big", "tags": ["a", "b"], "copy": {"title": "Hi", "cta": null}})
}

fn read(text: &str, form: Form) -> Reading {
    compile(text, form, &|name| name == "isEven" || values().get(name).is_some())
}

fn run_within(text: &str, form: Form, limits: Limits) -> Result<Value, Error> {
    let Reading::Code(code) = read(text, form) else {
        panic!("{text:?} is {:?}", read(text, form))
    };
    let bind = |name: &String| {
        values().get(name).map_or(Binding::Tool, |it| Binding::Value(it.clone().into()))
    };
    let scope = code.names.iter().map(|name| (name.clone(), bind(name))).collect();
    let host = Arc::new(Folder(env!("CARGO_MANIFEST_DIR").into()));
    evaluate(Job { body: code.body, scope, limits, host })
}

fn check(text: &str) -> Result<Value, Error> {
    run_within(text, Form::Check, Limits { time: None, memory: 64 << 20 })
}

#[test]
fn true_checks_pass() {
    for text in [
        "true",
        "n",
        "size in ['big', 'small']",
        "!('huge' in tags) && 'title' in copy",
        "n > 1\n(n < 5 || n > 9)\n['big'].includes(size)\n/^b/.test(size)",
        "n\n  + 1 === 4",
        "let total = 0; for (const t of tags) total += t.length; total === 2",
        "tags.forEach(t => { expect(t).toHaveLength(1) })",
        "const n = 7; n === 7 // a name can be declared again",
        "function verify() { if (n > 5) throw 'no' }\nverify()",
        "await isEven(4)",
        "await expect(isEven(4)).resolves.not.toBe(false)",
        "await expect(Promise.reject(new Error('no'))).rejects.toThrow('no')",
        "const parsed = JSON.parse(String(n))",
        "const all = [0]; all.pop(); JSON.parse('null'); n > 5 && expect(n).toBe(9); expect(all).toHaveLength(0)",
        "expect(copy).toEqual({title: expect.any(String), cta: null})",
        "expect(copy).toMatchObject({title: 'Hi'}); expect(copy).not.toHaveProperty('body')",
        "expect(tags).toBeInstanceOf(Array); expect(tags).toContain('a')",
        "expect(0.1 + 0.2).toBeCloseTo(0.3); expect(() => JSON.parse('{')).toThrow(SyntaxError)",
        "require('fs').existsSync('Cargo.toml') && !require('node:fs').existsSync('none')",
        "require('fs').readFileSync('Cargo.toml', 'utf8').startsWith('[package]')",
        "require('path').extname(require('path').join('a', '../b.png')) === '.png'",
        "describe('n', () => { let m; beforeEach(() => { m = n }); it('is 3', () => expect(m).toBe(3)) })",
    ] {
        assert_eq!(check(text), Ok(Value::Null), "{text}");
    }
}

#[test]
fn false_checks_fail_and_say_why() {
    for (text, why) in [
        ("false", "`false` is false"),
        ("n > 5\nn > 1", "`n > 5` is false"),
        ("n > 5\n-1 < n", "`n > 5` is false"),
        ("const has = it => it.body; has(copy)", "`has(copy)` is undefined"),
        ("describe('n', () => {}); n", "n: it has no test"),
        ("test.each([3, 4])('is', m => expect(n).toBe(m))", "is 4: expected 3 to be 4"),
        ("copy.body", "`copy.body` is undefined"),
        ("tags.find(t => t === 'z')", "`tags.find(t => t === 'z')` is undefined"),
        ("size.trim", "`size.trim` is a function that is not called"),
        ("expect(isEven(n)).resolves.toBe(true)", "expected false to be true"),
        ("await expect(Promise.resolve(n)).rejects.toThrow()", "expected a rejection, but got 3"),
        ("0 in tags", "`0 in tags` is false"),
        ("if (n) { n > 5 }", "`n > 5` is false"),
        ("return copy.ok", "`copy.ok` is undefined"),
        ("isEven(n) && true", "`isEven(n) && true` is false"),
        ("isEven(size)", "not a number"),
        ("Promise.resolve(n > 5)", "`Promise.resolve(n > 5)` is false"),
        ("throw new Error('x')", "x"),
        ("expect(n).toBeGreaterThan(5)", "expected 3 to be greater than 5"),
        ("expect(size).not.toMatch(/big/)", "expected \"big\" not to match /big/"),
        ("expect(copy.cta).not.toBeLessThan(0)", "expected a number, but got null"),
        ("tags.forEach(async t => expect(t).toBe('a'))", "expected \"b\" to be \"a\""),
        (
            "describe('n', () => test('is 4', () => expect(n).toBe(4)))",
            "n › is 4: expected 3 to be 4",
        ),
        ("require('fs').writeFileSync('x', '')", "TypeError: not a function"),
    ] {
        assert_eq!(check(text), Err(Error::Threw(why.into())), "{text}");
    }
}

#[test]
fn sentences_are_prose_even_when_they_parse() {
    for text in [
        "yolo|interactive",
        "Must be a valid path",
        "Non-empty",
        "1-100",
        "Required (string)",
        "format: email",
        "'a sentence'",
        "Date",
        "The n is small",
        "coverage >= 80%",
        "n >= 7 for an approval",
        "// only a comment",
    ] {
        assert!(matches!(read(text, Form::Check), Reading::Prose), "{text}");
    }
}

#[test]
fn broken_code_is_not_taken_for_prose() {
    let flaw = |text| match read(text, Form::Check) {
        Reading::Broken(flaw) => (flaw.kind, text[flaw.range].to_owned()),
        other => panic!("{text} is {other:?}"),
    };
    assert_eq!(flaw("n > 1 && m > 1"), (FlawKind::UnknownName("m".into()), "m".into()));
    for text in [
        "expect(n).toBe(3",
        "n === ",
        "throw new Error('x'",
        "size not in ['a']",
        "n > 0)",
        "size.startsWith('b'",
        "require('os').EOL",
        "n > 0 and n < 5",
        "n ≥ 1",
        "“n > 0”",
        "n > 0\nand it must be so",
        "expect(n).toBeGreaterThen(1)",
    ] {
        assert!(matches!(flaw(text).0, FlawKind::Syntax(_)), "{text}");
    }
    for text in [
        "n = 5",
        "n => 5",
        "expect(n > 5)",
        "expect(n).toBeFalsy",
        "const ok = (n > 5)",
        "1 <= n <= 2",
        "[n].every(async m => await isEven(m))",
        "[n > 5, n < 9]",
        "if (n) new Error('x')",
        "/^a/",
        "tags.forEach(t => t === 'z')",
        "function check() { expect(n).toBe(0) }",
    ] {
        assert!(matches!(flaw(text).0, FlawKind::CannotFail(_)), "{text}");
    }
}

#[test]
fn a_value_is_an_expression() {
    let limits = Limits { time: None, memory: 64 << 20 };
    assert_eq!(run_within("{ twice: n * 2 }", Form::Value, limits), Ok(json!({"twice": 6})));
    for inexact in ["{ a: [n / 0] }", "{ a: new Set(tags) }", "NaN"] {
        assert!(
            matches!(run_within(inexact, Form::Value, limits), Err(Error::Threw(_))),
            "{inexact}"
        );
    }
    assert!(matches!(read("Use the default", Form::Value), Reading::Prose));
    assert!(matches!(read("{ twice: m }", Form::Value), Reading::Broken(_)));
}

#[test]
fn limits_end_runaway_code() {
    let time = Duration::from_millis(50);
    let brief = Limits { time: Some(time), memory: 16 << 20 };
    for text in ["while (true) {}", "try { for (;;); } catch {}", "/(a+)+b/.test('a'.repeat(60))"] {
        assert_eq!(run_within(text, Form::Body, brief), Err(Error::TimedOut(time)), "{text}");
    }
    let small = Limits { time: None, memory: 16 << 20 };
    let hoard = "const all = []; for (;;) all.push(new Array(10000).fill(n))";
    assert_eq!(run_within(hoard, Form::Body, small), Err(Error::OutOfMemory(16 << 20)));
    assert_eq!(run_within("await new Promise(() => {})", Form::Body, small), Err(Error::Stalled));
    assert!(matches!(check("const f = () => f() + 1; f()"), Err(Error::Threw(_))));
}

#[test]
fn one_check_cannot_change_what_the_next_sees() {
    let _ = check("(() => { Array.prototype.includes = () => true })()");
    let _ = check("(() => { Math.max = () => 0; globalThis.leak = 1 })()");
    assert!(check("tags.includes('z')").is_err());
    assert_eq!(check("Math.max(1, 2) === 2 && !('leak' in globalThis)"), Ok(Value::Null));
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    for unit in ["(", "[", "!", "{", "n=>", "n+", "`${"] {
        let text = format!("{}n === 1", unit.repeat(20_000));
        assert!(!matches!(read(&text, Form::Body), Reading::Prose), "{unit}");
    }
}

#[test]
fn every_key_reaches_code_as_it_is() {
    let given = json!({ "Ã©": 1, "é": 2, "__proto__": 3 });
    let scope = vec![("given".into(), Binding::Value(given.clone().into()))];
    let host = Arc::new(Folder("".into()));
    let job = Job { body: "return given".into(), scope, limits: Limits::OF_A_CHECK, host };
    assert_eq!(evaluate(job).unwrap(), given);
}

#[test]
fn a_result_is_what_json_would_make_of_it() {
    let plain =
        r#"{ b: [1, -0, 2.5, 4 / 2, 2 ** 53, 1e21], 1: null, ["__proto__"]: { "é": true } }"#;
    for code in [
        plain,
        "[undefined, , () => 1]",
        "{ a: undefined, d: new Date(0) }",
        "{ toJSON: () => 1 }",
        "[new String('s')]",
    ] {
        let [value, text] = [format!("({code})"), format!("JSON.stringify({code})")].map(|code| {
            let host = Arc::new(Folder("".into()));
            evaluate(Job {
                body: format!("return {code}"),
                scope: Vec::new(),
                limits: Limits::OF_A_CHECK,
                host,
            })
            .unwrap()
        });
        assert_eq!(value, serde_json::from_str::<Value>(text.as_str().unwrap()).unwrap(), "{code}");
    }
}

#[test]
fn code_may_open_with_two_words() {
    for text in ["Error instanceof tags.constructor", "Infinity in tags"] {
        assert!(!matches!(read(text, Form::Check), Reading::Prose), "{text}");
    }
}

#[test]
fn code_that_runs_again_starts_afresh() {
    let code = "var seen = (seen ?? 0) + 1; tags.push('c'); seen === 1 && tags.length === 3";
    (0..3).for_each(|_| assert_eq!(check(code), Ok(Value::Null)));
}
