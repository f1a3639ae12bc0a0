//! Run inputs.

use serde_json::json;

use crate::project::{Project, step};

fn echoing(inputs: &str) -> Project {
    let rest = format!(
        "logic: return {{ got: inputs }}\n**Entrada:**\n{inputs}\n**Saída:**\n- got: object (destino: output, persistido: true)"
    );
    Project::of(&[step("1", "echo", &rest)])
}

#[test]
fn text_is_read_by_the_declared_type() {
    let project = echoing(
        "- zip: string (User Input)\n- count: integer (User Input)\n- on: boolean (User Input)\n\
         - tags: string[] (User Input)\n- brief: string (User Input)\n- handle: string (User Input)",
    );
    project.write("brief.txt", "line one\nline two\n");
    let given =
        ["zip=01234", "count=007", "on=False", "tags=[\"a\"]", "brief=@brief.txt", "handle=@@me"];
    let ran = project.run(&given.map(|input| ["-i", input]).concat()).exits(0);
    let got = json!({"zip": "01234", "count": 7, "on": false, "tags": ["a"], "brief": "line one\nline two\n", "handle": "@me"});
    assert_eq!(ran.outputs()["got"], got);
}

#[test]
fn a_run_input_beats_config_which_beats_the_default() {
    let project = echoing(
        "- a: string (config, padrão: 01)\n- b: string (config, padrão: 02)\n- c: string (config, padrão: 03)\n- d: string (config, obrigatório: false)",
    );
    project.write("aios.toml", "[config]\na = 'config'\nb = 'config'\n");
    assert_eq!(
        project.run(&["-i", "a=given"]).exits(0).outputs()["got"],
        json!({"a": "given", "b": "config", "c": "03"})
    );
}

#[test]
fn a_file_of_inputs_is_json_yaml_or_toml_as_people_save_them() {
    let project = echoing("- n: number (User Input)\n- ação: string (User Input)");
    for (name, text) in [
        ("in.json", "{\"n\": 1,\r\n\"ação\": \"x\"}"),
        ("in.yml", "n: 1\r\nac\u{327}a\u{303}o: x\r\n"),
        ("IN.TOML", "n = 1\r\n'ação' = 'x'\r\n"),
    ] {
        project.write(name, &format!("\u{feff}{text}"));
        assert_eq!(
            project.run(&["--inputs", name, "-i", "n=2"]).exits(0).outputs()["got"],
            json!({"n": 2, "ação": "x"})
        );
    }
}

#[test]
fn every_wrong_input_is_reported_before_anything_runs() {
    let project = echoing(
        "- name: string (User Input)\n- count: integer (User Input)\n- data: file (User Input)\n\
         - size: string (User Input, validação: size in ['s', 'm'])",
    );
    let ran = project
        .run(&["-i", "nmae=x", "-i", "count=1.5", "-i", "data=gone.csv", "-i", "size=xl"])
        .exits(2);
    let expected = "\
error: there is no input `nmae`; did you mean `name`?
error: the input `name` (string) is missing, and Step 1 needs it; add `-i name=VALUE`
error: the input `count` should be `integer`, but is 1.5
error: the input `data` should be a file that exists, but is \"gone.csv\"
error: the input `size` breaks its rule in Step 1: `size in ['s', 'm']` is false
";
    assert!(ran.stderr.ends_with(expected), "{}", ran.stderr);
    assert!(!project.path(".aios").exists());
}

#[test]
fn a_file_input_is_found_from_where_the_user_stands() {
    let project =
        echoing("- data: file (User Input)").with("aios.toml", "").with("sub/data.csv", "");
    let ran = project
        .aios(&["-C", "sub", "run", "../workflow.md", "-i", "data=data.csv", "--json"])
        .exits(0);
    assert_eq!(ran.outputs()["got"], json!({"data": "sub/data.csv"}));
}

#[test]
fn an_input_may_nest_100_deep_and_no_deeper() {
    let project = echoing("- list: array (User Input)");
    let nested = |depth| format!("list={}{}", "[".repeat(depth), "]".repeat(depth));
    project.run(&["-i", &nested(100)]).exits(0);
    project.aios(&["show"]).exits(0);
    project.run(&["-i", &nested(101)]).exits(2).says("nested more than 100 deep");
}

#[test]
fn decomposed_accents_are_the_same_text_wherever_they_come_from() {
    let work = "logic: |\n  return { same: período == 'manhã', text: require('fs').readFileSync(source, 'utf8') }
**Entrada:**\n- período: \"manhã\" | \"noite\" (User Input)\n- source: file (User Input)
**Saída:**\n- same: boolean\n- text: string";
    let (name, morning) = ("peri\u{301}odo", "manha\u{303}");
    let project = Project::of(&[step("1", "compare", work)])
        .with(morning, "found")
        .with("in.yaml", &format!("{name}: {morning}"))
        .with("aios.toml", &format!("[config]\n'{name}' = '{morning}'\nsource = '{morning}'"));
    for options in [
        &[][..],
        &["--inputs", "in.yaml"],
        &["-i", &format!("{name}={morning}"), "-i", &format!("source={morning}")],
    ] {
        assert_eq!(
            project.run(options).exits(0).outputs(),
            json!({ "same": true, "text": "found" })
        );
    }
}

#[test]
fn slips_in_yaml_are_named() {
    let project = Project::of(&[step("1", "nothing", "logic: return")]);
    for (text, cause) in [("a:\n\t- 1", "spaces, not tabs"), ("a:\n  * 1", "`-`, not `*`")] {
        project.write("in.yaml", text);
        project.run(&["--inputs", "in.yaml"]).exits(2).says(cause);
    }
}
