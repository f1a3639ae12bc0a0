//! Plugins, through a real guest: each limit and grant from within and from beyond.

use std::process::Command;
use std::sync::LazyLock;

use aios_scripted::{Response, Server};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::agente::{score, scoring};
use crate::project::{Project, Ran, finish, repository, signal, step, wait_until};

const STEP: &str = "plugin: probe@1\n**Entrada:**\n- action: string (User Input, obrigatório: true)\n\
    - target: string (User Input, obrigatório: false)\n**Saída:**\n- answer: string (destino: output, persistido: false)\n";

/// The same source as the wasm, built as a library for this machine.
static NATIVE: LazyLock<String> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    let built = cargo
        .args(["build", "--example=probe", "--message-format=json"])
        .current_dir(repository())
        .output()
        .unwrap();
    let mut messages =
        serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>().flatten();
    let artifact = messages
        .find(|message| message["target"]["name"] == "probe" && message["filenames"].is_array());
    artifact.unwrap()["filenames"][0].as_str().unwrap().to_owned()
});

fn with_probe(project: Project, settings: &str) -> Project {
    project
        .copy("plugins/samples/probe/probe.wasm", "probe.wasm")
        .with("aios.toml", &format!("[plugins.probe]\npath = 'probe.wasm'\n{settings}"))
}

fn probe(settings: &str) -> Project {
    with_probe(Project::of(&[step("1", "poke", STEP)]), settings)
}

fn native(settings: &str) -> Project {
    let project = probe(&format!("native = true\n{settings}")).copy(&NATIVE, "probe.so");
    project.edit("aios.toml", "probe.wasm", "probe.so");
    project.edit("workflow.md", "probe@1", "probe");
    project
}

impl Project {
    fn poke(&self, action: &str, target: &str) -> Ran {
        self.run(&["-i", &format!("action={action}"), "-i", &format!("target={target}")])
    }

    #[track_caller]
    fn answers(&self, action: &str, target: &str, answer: &str) {
        assert_eq!(self.poke(action, target).exits(0).outputs()["answer"], answer);
    }

    /// Changes a plugin's manifest, which keeps its length.
    fn restamp(&self, old: &str, new: &str) {
        let mut bytes = std::fs::read(self.path("probe.wasm")).unwrap();
        let at = bytes.windows(old.len()).position(|it| it == old.as_bytes()).unwrap();
        bytes[at..at + new.len()].copy_from_slice(new.as_bytes());
        std::fs::write(self.path("probe.wasm"), bytes).unwrap();
    }
}

#[test]
fn one_source_serves_as_wasm_and_as_a_native_library() {
    let server = Server::replying([Response::new(201, json!("made"))]);
    let grants = format!(
        "write = ['out']\nenv = ['SEEN']\nhosts = ['{}']",
        server.url.trim_start_matches("http://")
    );
    for project in [probe(&grants), native(&grants)] {
        let project = project.env("SEEN", "yes");
        project.answers("echo", "ação \"日本\" $(x)\n", "ação \"日本\" $(x)\n");
        assert_eq!(
            project.poke("log", "a line").exits(0).says("1 │ a line").outputs()["answer"],
            "poke 1"
        );
        project.answers("write", "out/a/b", "out/a/b");
        project.answers("read", "./out/a/b", "written");
        project.answers("variable", "SEEN", "yes");
        project.answers("fetch", &server.url, "201 made");
        project.poke("panic", "oh no").exits(1).says("panicked").says("oh no");

        project.write(
            "workflow.md",
            &(project.read("workflow.md") + "**Error Handling:**\n- retry: 2"),
        );
        assert_eq!(project.poke("fail", "for now").exits(1).says("for now").each("attempts"), [2]);
        assert_eq!(
            project.poke("other", "").exits(1).says("there is no action `other`").each("attempts"),
            [1]
        );
        project.edit("workflow.md", "- action", "- deed");
        project
            .run(&["-i", "deed=x"])
            .exits(1)
            .says("the plugin cannot read its inputs: missing field `action`\n");
    }
}

#[test]
fn each_call_gets_a_fresh_instance() {
    let project = with_probe(Project::of(&[step("1", "one", STEP), step("2", "two", STEP)]), "");
    assert_eq!(
        project.run(&["-j1", "-i", "action=count"]).exits(0).outputs(),
        json!({"1.answer": "1", "answer": "1"})
    );
}

#[test]
fn memory_is_limited() {
    let project = probe("memory_mib = 16\nread = ['.']").with("vast", &"x".repeat(17 << 20));
    project.answers("allocate", "8", "8388608");
    project
        .poke("allocate", "17")
        .exits(1)
        .says("the plugin `probe` needs more than 16 MiB of memory");
    project.poke("read", "vast").exits(1).says("it is larger than the plugin's memory");
    probe("").poke("allocate", "257").exits(1).says("needs more than 256 MiB");
}

#[test]
fn the_stack_is_limited_and_a_trap_fails_only_its_step() {
    let project = probe("");
    project.answers("recurse", "1000", "1000");
    project.poke("recurse", "100000000").exits(1).says("the plugin `probe` overflowed its stack");
    project
        .poke("abort", "")
        .exits(1)
        .says("the plugin `probe` crashed (wasm trap: wasm `unreachable` instruction executed)");
}

#[test]
fn time_is_limited_by_the_plugin_by_the_step_and_by_ctrl_c() {
    let project = probe("timeout = '1s'");
    project.answers("echo", "in time", "in time");
    project.poke("loop", "").exits(1).says("the plugin `probe` ran for more than 1s");
    for project in [probe("timeout = '1h'"), native("")] {
        let run = project.start(&["run", "workflow.md", "-i", "action=loop"]);
        wait_until("its start", || project.aios(&["show"]).stdout.contains("running"));
        signal(&run, Signal::INT);
        finish(run).exits(130);
        project.write(
            "workflow.md",
            &(project.read("workflow.md") + "**Error Handling:**\n- timeout: 200ms"),
        );
        project.poke("loop", "").exits(1).says("it timed out after 200ms");
    }
}

#[test]
fn with_no_grant_it_reaches_nothing() {
    let server = Server::replying([Response::new(200, json!(""))]);
    let project = probe("").env("SEEN", "yes");
    project
        .poke("read", "workflow.md")
        .exits(1)
        .says("may not read workflow.md; to allow it, set `read`");
    project.poke("write", "new").exits(1).says("may not write new");
    project.poke("variable", "SEEN").exits(1).says("may not read the variable SEEN");
    project.poke("fetch", &server.url).exits(1).says("may not reach 127.0.0.1:");
    assert!(server.requests().is_empty() && !project.path("new").exists());
}

#[test]
fn no_path_leads_out_of_a_granted_folder() {
    let project = probe("read = ['assets']\nwrite = ['out']")
        .with("assets/deep/a", "open")
        .with("private", "closed");
    let project = project.with("assets-too/a", "closed").with("out/kept", "");
    let link = |target: &str, name| std::os::unix::fs::symlink(target, project.path(name)).unwrap();
    let private = project.path("private").display().to_string();
    link("deep/a", "assets/inward");
    link("../private", "assets/outward");
    link(&private, "out/absolute");
    link("..", "out/up");
    link("../new", "out/dangling");

    for path in ["assets/deep/a", "assets/deep/../deep/a", "assets/inward"] {
        project.answers("read", path, "open");
    }
    for path in [
        "private",
        &private,
        "assets/../private",
        "assets/outward",
        "assets-too/a",
        "out/up/private",
        "assets",
    ] {
        project.poke("read", path).exits(1).says(&format!("read {path}"));
    }
    for path in [
        "assets/new",
        "out/../new",
        "out/absolute",
        "out/up/new",
        "out/dangling",
        "out/up/made/new",
    ] {
        project.poke("write", path).exits(1).says(&format!("write {path}"));
    }
    project.poke("read", "assets/outward").says("it leads out of the granted folder `assets`");
    assert_eq!(project.read("private"), "closed");
    assert!(["new", "made", "assets/new"].iter().all(|name| !project.path(name).exists()));
}

#[test]
fn a_granted_host_or_variable_opens_no_other() {
    let other = Server::replying([Response::new(200, json!(""))]);
    let granted =
        Server::replying([Response::new(302, json!("moved")).header("location", &other.url)]);
    let host = granted.url.trim_start_matches("http://");
    let project =
        probe(&format!("hosts = ['{host}', '127.0.0.1']\nenv = ['SEEN']")).env("SEEN_TOO", "no");
    project.answers("fetch", &format!("{}/a?b", granted.url), "302 moved");
    for url in [other.url.clone(), other.url.replace("//", &format!("//{host}@"))] {
        project.poke("fetch", &url).exits(1).says("may not reach");
    }
    project.poke("variable", "SEEN_TOO").exits(1).says("may not read the variable");
    let request = &granted.requests()[0];
    assert_eq!(
        (&*request.path, &*request.headers["host"], &*request.headers["x-probe"], &request.body),
        ("/a?b", host, "1", &json!(7))
    );
    assert!(other.requests().is_empty());
}

#[test]
fn a_mismatch_says_which_side_to_upgrade() {
    for (old, new, message) in [
        ("version=1.0.0", "version=0.9.0", "upgrade the plugin"),
        ("version=1.0.0", "version=2.0.0", "upgrade the workflow"),
        (
            "api=1.0.0",
            "api=1.1.0",
            "written for plugin API 1.1.0, and this aios has 1.0.0; upgrade aios",
        ),
        ("api=1.0.0", "api=0.9.0", "rebuild the plugin"),
        ("aios-plugin-manifest", "other", "it has no plugin manifest"),
    ] {
        let project = probe("");
        project.restamp(old, new);
        project.poke("echo", "").exits(2).says(message);
    }
    let project = probe("");
    project.edit("workflow.md", "probe@1", "prob@1");
    project.poke("echo", "").exits(2).says("did you mean `probe`?");
    let project = probe("").copy("examples/ad-campaign/plugins/atom-rules.wasm", "probe.wasm");
    project.poke("echo", "").exits(2).says("it holds rules");
}

#[test]
fn only_aios_toml_enables_a_native_library_and_only_a_run_loads_it() {
    let project = native("");
    project.edit("aios.toml", "native = true", "");
    project.poke("echo", "").exits(2).says("it is a native library, which runs with no sandbox");

    let project = native("").with(
        "probe.so",
        "aios-plugin-manifest\napi=1.0.0\nrole=function\nname=a\nversion=1.0.0\n\0",
    );
    project.aios(&["validate", "workflow.md"]).exits(0);
    assert!(project.aios(&["plugin", "list"]).exits(0).stdout.contains("not sandboxed"));
    project.poke("echo", "").exits(1).says("cannot load the plugin `probe`");
}

#[test]
fn compiled_code_is_cached_and_a_damaged_entry_is_made_anew() {
    let project = probe("");
    let cache = project.path("cache");
    let project = project.env("XDG_CACHE_HOME", cache.to_str().unwrap());
    let compiles = || {
        project.run(&["-v", "-i", "action=count"]).exits(0).stderr.contains("compiling a plugin")
    };
    assert_eq!([compiles(), compiles()], [true, false]);
    let entry = cache.join("aios/wasm").read_dir().unwrap().next().unwrap().unwrap().path();
    let mut code = std::fs::read(&entry).unwrap();
    code[5000] ^= 1;
    std::fs::write(entry, code).unwrap();
    assert_eq!([compiles(), compiles()], [true, false]);
}

#[test]
fn a_changed_plugin_is_a_cache_miss() {
    let project = with_probe(
        Project::of(&[step("1", "poke", &format!("{STEP}**Performance:**\n- cacheable: true"))]),
        "",
    );
    project.poke("echo", "").exits(0);
    assert_eq!(project.poke("echo", "").statuses(), ["cached"]);
    project.restamp("version=1.0.0", "version=1.0.1");
    assert_eq!(project.poke("echo", "").each("cache_miss"), ["probe.wasm changed"]);
}

#[test]
fn a_plugin_is_a_tool_for_checks_and_for_models() {
    let server = Server::replying([
        Response::calls("poke", json!({"action": "echo", "target": "b"})),
        score(1),
    ]);
    let check = "    - [ ] It echoes\n      validação: expect(await poke('echo', 'a')).toEqual(await poke({ action: 'echo', target: 'a' }))";
    let project = scoring(&format!(
        "**Tools:**\n- poke:\n    version: 1.0.0\n**Checklist:**\n  pre-conditions:\n{check}"
    ));
    let ran =
        with_probe(project, "[tools.poke]\nplugin = 'probe'").asking(&server).run(&[]).exits(0);
    assert_eq!(ran.verdicts(0), ["passed by code"]);
    assert_eq!(server.requests()[1].message(2), r#"{"answer":"b"}"#);
}

#[test]
fn plugins_are_listed_inspected_and_started() {
    let project = probe("read = ['assets']\n[plugins.gone]\npath = 'gone.wasm'");
    let listed = project.aios(&["plugin", "list"]).exits(1).stdout;
    assert!(
        listed.contains("cannot be used")
            && listed.contains("probe 1.0.0: function, wasm")
            && listed.contains("reads assets"),
        "{listed}"
    );
    assert_eq!(
        project.aios(&["plugin", "inspect", "probe.wasm", "--json"]).exits(0).json()["api"],
        aios_plugin_api::API_VERSION.to_string()
    );
    project.aios(&["plugin", "inspect", "workflow.md"]).exits(2).says("it has no plugin manifest");

    project.aios(&["plugin", "new", "my-plugin"]).exits(0);
    assert!(project.read("my-plugin/workflow.md").contains("plugin: my-plugin@0.1"));
    project.aios(&["plugin", "new", "my-plugin"]).exits(2).says("is not empty");
    project.aios(&["plugin", "new", "My Plugin"]).exits(2).says("cannot name a plugin");
}

#[test]
fn an_address_is_no_host() {
    probe("hosts = ['https://example.com/']")
        .poke("read", "a")
        .exits(2)
        .says("write `NAME` or `NAME:PORT`");
}
