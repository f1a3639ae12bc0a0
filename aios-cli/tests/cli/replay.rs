//! `--record` and `--replay`.

use aios_scripted::{Response, Server};
use serde_json::json;

use crate::agente::{score, scoring};
use crate::project::{Project, agente, humano, step};

fn workflow() -> Project {
    let checks = "**Checklist:**\n  post-conditions:\n    - [ ] title.length < 20\n    - [ ] It is catchy\n      blocker: true";
    let template = "**Template:**\n- path: prompt.md\n  type: prompt";
    let print = "logic: return { ad: ok ? title.toUpperCase() : '' }\n**Entrada:**\n- title: string (Step 1)\n- ok: boolean (Step 2)\n**Saída:**\n- ad: string";
    Project::of(&[
        agente("1", "write", &format!("**Saída:**\n- title: string\n{checks}\n{template}")),
        humano("2", "review", "**Entrada:**\n- title: string (Step 1)\n**Saída:**\n- ok: boolean"),
        step("3", "print", print),
    ])
}

#[test]
fn a_recording_made_over_two_sittings_replays_with_no_model_prompt_or_person() {
    let verdict = json!({"check1": {"reason": "", "verdict": "pass"}});
    let server = Server::replying([
        Response::says(json!({"title": "Buy sk-secret-key"})),
        Response::says(verdict),
    ]);
    let live = workflow()
        .with("prompt.md", "Write.")
        .asking(&server)
        .env("OPENAI_API_KEY", "sk-secret-key");
    live.run(&["--record", "ad.yaml"]).exits(3);
    live.answer("2", &["ok=yes"]).exits(0);
    live.resume(&[]).exits(0);
    let recording = live.read("ad.yaml");
    assert_eq!(
        recording,
        "version: 1\nsteps:\n  '1':\n    task: write\n    outputs:\n      title: Buy ***\n  '2':\n    task: review\n    outputs:\n      ok: true\n"
    );

    let edited = format!("\u{feff}{}", recording.replace("***", "ação").replace('\n', "\r\n"));
    let ran = workflow().with("ad.yaml", &edited).run(&["--replay", "ad.yaml"]).exits(0);
    assert_eq!((ran.outputs(), &ran.json()["cost_usd"]), (json!({"ad": "BUY AÇÃO"}), &json!(0.0)));
    assert_eq!(ran.statuses(), ["replayed", "replayed", "succeeded"]);
    assert_eq!(ran.verdicts(0), ["passed by code", "unchecked"]);
}

#[test]
fn types_and_code_checks_still_apply_and_a_stale_entry_is_refused() {
    for (first, code, message) in [
        (
            "1: { outputs: { title: 5 } }",
            1,
            "its recorded outputs do not pass: the output `title` should be `string`",
        ),
        (
            "write: { outputs: { title: Far too long to be a title } }",
            1,
            "`title.length < 20` is false",
        ),
        ("1: { task: review, outputs: { title: Hi } }", 2, "Step 1 is `write`, not `review`"),
        ("1: { outputs: { title: Hi } }\n  9: {}", 2, "there is no step `9`"),
        ("1: { output: { title: Hi } }", 2, "unknown field `output`"),
        ("3: { outputs: { ad: Hi } }", 2, "the template `prompt.md` does not exist"),
    ] {
        let recording = format!("steps:\n  {first}\n  2: {{ outputs: {{ ok: true }} }}\n");
        workflow().with("r.yml", &recording).run(&["--replay", "r.yml"]).exits(code).says(message);
    }
    workflow()
        .with("r.json", r#"{"version": 2}"#)
        .run(&["--replay", "r.json"])
        .exits(2)
        .says("upgrade aios");
}

#[test]
fn a_worker_can_be_replayed_without_its_script_and_stays_in_the_recording() {
    let project =
        Project::of(&[step("1", "fetch", "**Saída:**\n- n: number\n**Scripts:**\n- absent.py")]);
    project.write("r.json", r#"{"steps": {"1": {"outputs": {"n": 0.1}}}}"#);
    for _ in 0..2 {
        assert_eq!(
            project.run(&["--replay", "r.json", "--record", "r.json"]).exits(0).outputs(),
            json!({"n": 0.1})
        );
    }
}

#[test]
fn recording_never_overwrites_another_file() {
    let project = Project::of(&[step("1", "go", "logic: return")]).with("notes.yaml", "keep: me\n");
    project.run(&["--record", "notes.yaml"]).exits(2).says("it is no recording");
    assert_eq!(project.read("notes.yaml"), "keep: me\n");
}

#[test]
fn a_fallback_displaces_no_real_answer() {
    let server = Server::replying([score(7), Response::new(401, json!({}))]);
    let project = scoring("**Error Handling:**\n- fallback: 0").asking(&server);
    for status in ["succeeded", "fallback"] {
        assert_eq!(project.run(&["--record", "r.yaml"]).exits(0).statuses(), [status]);
        assert!(project.read("r.yaml").contains("score: 7"));
    }
}
