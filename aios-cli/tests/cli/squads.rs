//! Tasks that are one to a file, alone and as a folder.

use aios_scripted::{Response, Server};
use serde_json::json;

use crate::project::{Project, step};

fn task(name: &str, keys: &str) -> String {
    format!(
        "---\ntask: {name}\nresponsavel: \"@ad-writer\"\nresponsavel_type: Agent\n{keys}\n---\n\nDo {name}.\n"
    )
}

fn squad() -> Project {
    let link = |name, origin| {
        format!("Entrada:\n  - campo: {name}\n    tipo: string\n    origem: {origin}")
    };
    let gives = |name| format!("\nSaida:\n  - {name}: string");
    Project::empty()
        .with("squad/agents/ad-writer.md", "You write ads.")
        .with(
            "squad/tasks/research.md",
            &task("Find Facts", &(link("topic", "User Input") + &gives("facts"))),
        )
        .with(
            "squad/tasks/draft-post.md",
            &task("draftPost()", &(link("facts", "research output") + &gives("draft"))),
        )
        .with(
            "squad/tasks/publish.md",
            &task("publish", &(link("text", "out/post.txt (draftPost() output)") + &gives("url"))),
        )
        .with("squad/tasks/stale.md", &task("stale", &link("x", "gone()")))
}

#[test]
fn a_target_runs_with_what_it_needs_and_its_agent_file_is_the_system_prompt() {
    let server = Server::replying(
        [json!({"facts": "f"}), json!({"draft": "d"}), json!({}), json!({"url": "u"})]
            .map(Response::says),
    );
    let project = squad().asking(&server);
    project.aios(&["run", "squad/tasks", "-i", "topic=t"]).exits(2).says("there is no `gone()`");
    project
        .aios(&["run", "squad/tasks", "--target", "publsh"])
        .exits(2)
        .says("did you mean `publish`?");
    let graph = project
        .aios(&["graph", "squad/tasks", "--target", "draft-post", "--format", "json"])
        .exits(0)
        .json();
    assert_eq!(
        graph["edges"],
        json!([{"from": "Find Facts", "to": "draftPost", "critical": true}])
    );

    project.aios(&["run", "squad/tasks", "--target", "publish", "-i", "topic=t"]).exits(1);
    assert_eq!(project.aios(&["-C", "squad/tasks", "resume"]).exits(0).stdout, "u\n");
    let last = server.requests().remove(3);
    assert_eq!(last.body["messages"][0], json!({"role": "system", "content": "You write ads."}));
    assert!(last.message(1).contains("Do publish.") && last.message(1).contains(r#""text": "d""#));
}

#[test]
fn anthropic_gets_the_system_prompt_apart_and_a_persona_is_found_by_its_name() {
    let server = Server::replying([Response::new(
        200,
        json!({"content": [{"type": "text", "text": "Done"}]}),
    )]);
    let project = Project::empty()
        .with("workflow.md", &task("a", "").replace("\"@ad-writer\"", "Dex (Builder)"))
        .with("agents/dev.md", "agent:\n  name: Dex");
    project.env("ANTHROPIC_BASE_URL", &server.url).run(&["--model", "anthropic/x"]).exits(0);
    let body = server.requests().remove(0).body;
    assert_eq!(
        (&body["system"], &body["messages"][0]["role"]),
        (&json!("agent:\n  name: Dex"), &json!("user"))
    );
}

#[test]
fn a_model_with_no_tools_gives_a_files_content_and_chooses_no_folder() {
    let draft = |name| json!({"file_name": name, "content": "Hello"});
    let server = Server::replying([Response::says(
        json!({"report": draft("../../workflow.md"), "pages": [draft(".."), draft("b.md")]}),
    )]);
    let text = task(
        "a",
        "Saida:\n  - campo: report\n    tipo: file\n  - campo: pages\n    tipo: array<file>",
    );
    let project = Project::empty().with("workflow.md", &text).asking(&server);
    let outputs = project.run(&[]).exits(0).outputs();
    for path in [&outputs["report"], &outputs["pages"][0], &outputs["pages"][1]]
        .map(|it| it.as_str().unwrap())
    {
        assert!(path.starts_with(".aios/runs/") && project.read(path) == "Hello", "{path}");
    }
    assert_eq!(project.read("workflow.md"), text);
    assert!(server.requests()[0].message(0).contains("file_name"));
}

#[test]
fn a_target_in_a_file_leaves_out_the_other_steps_and_their_problems() {
    let first = step(
        "1",
        "first",
        "logic: return {n: 1}\n**Saída:**\n- n: integer (destino: Step 2, persistido: false)",
    );
    let project = Project::of(&[first, step("2", "second", "logic: retrun (\n**Performence:**")]);
    let ran = project.run(&["--target", "1"]).exits(0);
    assert_eq!((ran.outputs(), ran.stderr.contains("warning")), (json!({"n": 1}), false));
}

#[test]
fn repeats_are_grouped_and_levels_are_the_projects_to_set() {
    let project = Project::empty();
    (0..6).for_each(|it| {
        project.write(
            &format!("t{it}.md"),
            &task(
                &format!("task{it}()"),
                "atomic_layer: Atom\nEntrada: []\nSaida: []\nelicit: true",
            ),
        )
    });
    let validate = |options: &[&str]| project.aios(&[&["validate", "."], options].concat());
    validate(&[]).exits(0).prints("  5 more of `unknown-key`:\n    unknown key `elicit`, which has no effect\n      at t1.md:8, t2.md:8, t3.md:8 and 2 more\n");
    assert_eq!(validate(&["--all"]).stdout.matches("warning[unknown-key]").count(), 6);
    for (level, code, tally) in [
        ("off", 0, "0 errors, 0 warnings"),
        ("warning", 0, "0 errors, 6 warnings"),
        ("error", 1, "6 errors"),
    ] {
        project.write("aios.toml", &format!("[levels]\nunknown-key = '{level}'"));
        validate(&["--strict"]).exits(code).prints(tally);
    }
    project.write("aios.toml", "[levels]\ncycle = 'off'");
    validate(&[]).exits(1).prints("`cycle` stops a correct run");

    project
        .aios(&["explain", "unknown-key"])
        .exits(0)
        .prints("To mend it, take it out")
        .prints("an error under --strict");
    project.aios(&["explain", "cylce"]).exits(2).says("did you mean `cycle`?");
    assert!(project.aios(&["explain"]).stdout.lines().all(|line| line.len() > 25));
}
