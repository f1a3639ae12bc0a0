//! Logic, functions and programs.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use serde_json::json;

use crate::project::{Project, finish, step};

const DATA: &str =
    "**Entrada:**\n- text: string (User Input, padrão: hi)\n**Saída:**\n- text: string";

fn running(script: &str, content: &str) -> Project {
    let file = script.split(':').next().unwrap();
    Project::of(&[step("1", "echoText", &format!("{DATA}\n**Scripts:**\n- {script}"))])
        .with(file, content)
}

const ECHOES: [(&str, &str); 8] = [
    ("echo.py", "def echo_text(inputs):\n    print('noise')\n    return inputs\n"),
    (
        "echo.py",
        "import os\nasync def echoText(inputs):\n    os.system('echo noise; cat')\n    return inputs\n",
    ),
    ("echo.js", "exports.echoText = (inputs) => { console.log('noise'); return inputs }"),
    ("echo.mjs", "export default async (inputs) => inputs"),
    (
        "echo.py:\n    mode: process",
        "import shutil, sys\nshutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)\n",
    ),
    ("echo.js", "#!/usr/bin/env node\nprocess.stdin.pipe(process.stdout)"),
    ("echo", "#!/bin/sh\r\ncat"),
    ("echo.txt:\n    language: bash", "echo noise >&2; cat"),
];

#[test]
fn any_text_arrives_byte_for_byte_and_nothing_in_it_runs() {
    let tricky = "\"quotes\" 'and' \\ \n$(touch x) `touch x`; ação 漢字 🎉 \u{2028}\0\r\n";
    let text = tricky.repeat((3 << 20) / tricky.len());
    let inline =
        Project::of(&[step("1", "echoText", &format!("logic: return {{ text }}\n{DATA}"))]);
    for project in
        ECHOES.into_iter().map(|(script, content)| running(script, content)).chain([inline])
    {
        project.write("text.txt", &text);
        let ran = project.run(&["-i", "text=@text.txt"]).exits(0);
        assert!(ran.outputs()["text"] == text, "{}", project.read("workflow.md"));
        assert!(!project.path("x").exists());
    }
}

#[test]
fn a_script_that_floods_both_streams_and_reads_nothing_does_not_hang() {
    let flood = "head -c 5242880 /dev/zero | tr '\\0' e >&2; printf '{\"text\": \"'; head -c 5242880 /dev/zero | tr '\\0' o; echo '\"}'";
    let project = running("flood.sh", flood).with("text.txt", &"i".repeat(1 << 20));
    assert_eq!(
        project.run(&["-i", "text=@text.txt"]).exits(0).outputs()["text"].as_str().unwrap().len(),
        5 << 20
    );
}

#[test]
fn an_endless_output_is_refused() {
    running("yes.sh", "cat /dev/zero").run(&[]).exits(1).says("its output is over 256 MiB");
}

#[test]
fn printing_is_logging() {
    let inline = Project::of(&[step(
        "1",
        "echoText",
        &format!("logic: console.log('noise'); return {{ text }}\n{DATA}"),
    )]);
    for project in
        [0, 1, 2, 7].map(|at| running(ECHOES[at].0, ECHOES[at].1)).into_iter().chain([inline])
    {
        let ran = project.run(&[]).exits(0).says("1 │ noise\n");
        assert_eq!(
            std::fs::read_to_string(project.run_folder(&ran.json()).join("logs/1.log")).unwrap(),
            "noise\n"
        );
    }
}

#[test]
fn failures_say_what_went_wrong() {
    for (script, content, error) in [
        ("a.py", "def echo_text(_):\n    raise ValueError('no good')\n", "ValueError: no good"),
        ("a.py", "def other(_): pass\n", "a.py has no function `echoText` or `echo_text`"),
        ("a.py", "def echo_text(_):\n    return {'text': {1}}\n", "its result holds a set"),
        (
            "a.py",
            "import os\ndef echo_text(_):\n    os._exit(7)\n",
            "the interpreter exited with status 7",
        ),
        (
            "a.js",
            "exports.echoText = async () => { throw new RangeError('no good') }",
            "RangeError: no good",
        ),
        ("a.js", "exports.echoText = () => new Promise(() => {})", "a promise that never settles"),
        ("a.js", "function echoText() {}", "a.js exports no function `echoText`"),
        ("a.sh", "echo why >&2; exit 3", "a.sh exited with status 3\nwhy"),
        ("a.sh", "kill -9 $$", "a.sh was killed by signal 9"),
        ("a.sh", "echo hello", "a.sh printed something that is not JSON on stdout"),
    ] {
        let errors = running(script, content).run(&[]).exits(1).each("error");
        assert!(errors[0].as_str().unwrap().contains(error), "{error:?} is not in {errors:?}");
    }
}

#[test]
fn interpreters_stay_warm_but_folders_do_not_share_modules() {
    let script = "import os, helper\ndef call(_):\n    os.chdir('/')\n    return {'got': [os.getpid(), helper.NAME, os.environ['AIOS_STEP']]}\none = two = three = call\n";
    let calling = |id, task, folder| {
        step(id, task, &format!("**Saída:**\n- got: array\n**Scripts:**\n- {folder}/steps.py"))
    };
    let project = Project::of(&[
        calling("1", "one", "a"),
        calling("2", "two", "b"),
        calling("3", "three", "a"),
    ]);
    for folder in ["a", "b"] {
        project.write(&format!("{folder}/steps.py"), script);
        project.write(&format!("{folder}/helper.py"), &format!("NAME = '{folder}'"));
    }
    let outputs = project.run(&["-j1"]).exits(0).outputs();
    assert_eq!(outputs["got"], json!([outputs["1.got"][0], "a", "3"]));
    assert_eq!(outputs["2.got"][1], "b");
}

#[test]
fn the_script_named_by_responsavel_runs() {
    let project =
        Project::of(
            &[step("1", "go", "**Scripts:**\n- a.sh\n- bin/b.sh").replace("Tests", "b.sh")],
        );
    project.with("a.sh", "exit 1").with("bin/b.sh", "exit 0").run(&[]).exits(0);
}

#[test]
fn a_missing_interpreter_is_named_before_anything_runs() {
    let steps = [
        step("1", "first", "**Scripts:**\n- touch.sh"),
        step("2", "second", "**Scripts:**\n- a.py\n**Metadata:**\n- dependencies: [1]"),
    ];
    let project = Project::of(&steps).with("touch.sh", "#!/bin/sh\n: > ran").with("a.py", "");
    let ran =
        finish(project.command(&["run", "workflow.md"]).env("PATH", "/nowhere").spawn().unwrap());
    ran.exits(2).says("`python3` is not installed, and a.py needs it");
    project.write("aios.toml", "[interpreters]\npython = 'no-such-python'");
    project.run(&[]).exits(2).says("`no-such-python` is not installed");
    assert!(!project.path("ran").exists());
}

#[test]
fn a_secret_is_in_no_log_or_report_even_when_printed_in_pieces() {
    let project = running(
        "leak.sh",
        "printf 'key ' >&2; printf %s \"${TOKEN:0:5}\" >&2; sleep 0.1; echo \"${TOKEN:5}\" >&2; echo \"{\\\"text\\\": [\\\"$TOKEN\\\"]}\"; exit 1",
    );
    project.write("aios.toml", "secrets = ['TOKEN']");
    let ran = finish(
        project
            .command(&["run", "workflow.md", "--json", "-vv"])
            .env("TOKEN", "hunter2-hunter3")
            .spawn()
            .unwrap(),
    );
    let ran = ran.exits(1).says("key ***");
    assert!(!(ran.stdout + &ran.stderr).contains("hunter") && !project.has_stored("hunter"));
}

#[test]
fn a_log_cannot_control_the_terminal_or_forge_a_line() {
    let ran = running("a.sh", "printf '\\033[2Jhi\\r::error::x\\n' >&2; cat").run(&[]).exits(0);
    ran.says("  1 │ hi ::error::x\n");
}

#[test]
fn a_number_is_exact_or_refused() {
    let data = "**Entrada:**\n- n: integer (User Input)\n**Saída:**\n- n: integer";
    let echoing = |rest: &str| Project::of(&[step("1", "echo", &format!("{rest}\n{data}"))]);
    let python = echoing("**Scripts:**\n- a.py").with("a.py", "def echo(inputs): return inputs");
    let node = echoing("**Scripts:**\n- a.js").with("a.js", "exports.echo = (inputs) => inputs");
    let large = ["-i", "n=9007199254740993"];
    assert_eq!(python.run(&large).exits(0).outputs(), json!({"n": 9_007_199_254_740_993_u64}));
    node.run(&large).exits(1).says("use a string");
    assert_eq!(
        echoing("logic: return { n }").run(&large).exits(0).outputs(),
        json!({"n": 9_007_199_254_740_993_u64})
    );
    python
        .with("a.py", "def echo(_): return {'n': 2**70 + 1}")
        .run(&large)
        .exits(1)
        .says("should be `integer`");
}

#[test]
fn a_stray_error_in_node_fails_only_the_call_that_caused_it() {
    let calling = |id, task, rest| step(id, task, &format!("**Scripts:**\n- a.js\n{rest}"));
    let project = Project::of(&[
        calling("1", "careless", ""),
        calling("2", "innocent", "**Metadata:**\n- dependencies: [1]"),
        calling("3", "guilty", "**Metadata:**\n- dependencies: [2]"),
    ]);
    let script = "const soon = (ms) => new Promise((done) => setTimeout(done, ms));
        exports.careless = () => { soon(10).then(() => { throw new Error('stray') }) };
        exports.innocent = () => soon(200);
        exports.guilty = () => new Promise(() => setTimeout(() => { throw new Error('mine') }));";
    let ran = project.with("a.js", script).run(&[]).exits(1).says("left over from careless");
    assert_eq!(ran.each("error"), [json!(null), json!(null), json!("Error: mine")]);
}

#[test]
fn a_providers_key_is_secret_without_being_listed() {
    let project = running("leak.sh", "echo $OPENAI_API_KEY $SLACK_WEBHOOK_URL >&2; exit 1");
    let mut command = project.command(&["run", "workflow.md"]);
    command
        .env("OPENAI_API_KEY", "hunter2-hunter3")
        .env("SLACK_WEBHOOK_URL", "https://example.com/hunter4");
    finish(command.spawn().unwrap()).exits(1).says("*** ***");
    assert!(!project.has_stored("hunter"));
}

#[test]
fn a_projects_files_do_not_displace_the_hosts_imports() {
    let project = running("scripts/a.py", "import shared\ndef echo_text(inputs): return inputs");
    project.with("json.py", "raise SystemExit(9)").with("shared.py", "").run(&[]).exits(0);
}

#[test]
fn a_scripts_neighbours_do_not_displace_json() {
    for neighbour in ["json.py", "keyword.py", "copyreg.py", "re/__init__.py"] {
        let script = "import json\ndef echo_text(inputs): return {'text': json.dumps(inputs)}";
        let ran = running("a.py", script).with(neighbour, "raise SystemExit(9)").run(&[]).exits(0);
        assert_eq!(ran.outputs()["text"], r#"{"text": "hi"}"#);
    }
}

#[test]
fn a_python_with_no_json_in_c_gives_the_same_results() {
    let python = r#"import sys; sys.modules["_json"] = None; exec(sys.argv[2])"#;
    let project = running("a.py", "def echo_text(inputs): return {'text': inputs['text'] + ' é'}")
        .with("aios.toml", &format!("[interpreters]\npython = ['python3', '-c', '{python}']"));
    assert_eq!(project.run(&[]).exits(0).outputs()["text"], "hi é");
}

#[test]
fn a_scripts_bytecode_is_kept_and_never_run_stale_or_damaged() {
    let project = running("a.py", "def echo_text(inputs): return {'text': 'first'}");
    let text = || project.run(&[]).exits(0).outputs()["text"].clone();
    assert_eq!(text(), "first");
    let mut entries =
        project.path(".aios/bytecode").read_dir().unwrap().map(|it| it.unwrap().path());
    let is_the_scripts =
        |path: &PathBuf| String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains("/a.py");
    let entry = entries.find(is_the_scripts).unwrap();
    let inode = || entry.metadata().unwrap().ino();
    let first = inode();
    assert_eq!((text(), inode()), (json!("first"), first));

    project.edit("a.py", "first", "other");
    assert_eq!(text(), "other");

    let mut bytes = std::fs::read(&entry).unwrap();
    let constant = bytes.windows(5).rposition(|it| it == b"other").unwrap();
    bytes[constant] = b'O';
    std::fs::write(&entry, bytes).unwrap();
    assert_eq!(text(), "other");
}

#[test]
fn no_interpreter_starts_for_a_step_that_is_cached_or_skipped() {
    let config = r#"[interpreters]
        python = ["sh", "-c", "echo >> starts; exec python3 \"$@\"", "sh"]"#;
    for (setting, starts) in [
        ("cacheable: false", "\n\n"),
        ("cacheable: true", "\n"),
        ("skippable_when: [quick=true]", "\n"),
    ] {
        let rest = format!("**Scripts:**\n- a.py\n**Performance:**\n- {setting}");
        let project = Project::of(&[step("1", "rest", &rest)])
            .with("a.py", "def rest(inputs): pass")
            .with("aios.toml", config);
        project.run(&[]).exits(0);
        project.run(if setting.contains("quick") { &["-i", "quick=true"] } else { &[] }).exits(0);
        assert_eq!(project.read("starts"), starts, "{setting}");
    }
}

#[test]
fn a_wrapper_of_python_needs_no_shebang_and_may_read_its_stdin() {
    let project = running("a.py", "def echo_text(inputs): return inputs")
        .with("wrapper", "read -r nothing; python3 \"$@\" & wait $!")
        .with("aios.toml", "[interpreters]\npython = './wrapper'");
    std::fs::set_permissions(project.path("wrapper"), PermissionsExt::from_mode(0o755)).unwrap();
    assert_eq!(project.run(&[]).exits(0).outputs()["text"], "hi");
}

#[test]
#[cfg(target_os = "linux")]
fn a_script_has_huge_pages_if_its_caller_has() {
    let setting = |status: &str| status.lines().find(|it| it.starts_with("THP")).map(String::from);
    let project = running("a.sh", "cat /proc/self/status > status; cat");
    project.run(&[]).exits(0);
    let own = std::fs::read_to_string("/proc/self/status").unwrap();
    assert_eq!(setting(&project.read("status")), setting(&own));
}

#[test]
fn what_a_python_script_leaves_open_is_flushed_at_the_end() {
    let script = "class Log:
    def __init__(self): self.cycle, self.file = self, open('notes', 'w')
    def __del__(self): self.file.write(WORD); self.file.close()
def is_in_a_cache_of_typing(_: __import__('typing').Optional[Log]): pass
log, plain, WORD = Log(), open('plain', 'w'), 'last'
def echo_text(inputs):
    plain.write('kept')
    return inputs
";
    for preload in ["pass", "import typing"] {
        let python = format!("['python3', '-c', '{preload}; import sys; exec(sys.argv[2])']");
        let project = running("a.py", script)
            .with("aios.toml", &format!("[interpreters]\npython = {python}"));
        project.run(&[]).exits(0);
        assert_eq!([project.read("plain"), project.read("notes")], ["kept", "last"]);
    }
}

#[test]
fn an_interpreter_that_cannot_start_is_named() {
    let project = running("a.py", "")
        .with("wrapper", "#!/no/such/python")
        .with("aios.toml", "[interpreters]\npython = './wrapper'");
    std::fs::set_permissions(project.path("wrapper"), PermissionsExt::from_mode(0o755)).unwrap();
    let errors = project.run(&[]).exits(1).each("error");
    assert!(errors[0].to_string().contains("/wrapper: No such file"), "{errors:?}");
}
