//! Agente steps: what the model is told, what is made of its answer, and how steps share it.

use std::time::Duration;

use aios_scripted::{Response, Server};
use rustix::process::Signal;
use serde_json::json;

use crate::project::{Project, agente, finish, signal, step, wait_until};

pub const SCORE: &str = "**Saída:**\n- score: integer (destino: output, persistido: false)\n";

/// One Agente step that gives a score.
pub fn scoring(rest: &str) -> Project {
    Project::of(&[agente("1", "rate", &format!("{SCORE}{rest}"))])
}

pub fn several(count: usize, rest: &str) -> Project {
    let step = |id| agente(&format!("{id}"), &format!("rate{id}"), &format!("{SCORE}{rest}"));
    Project::of(&(1..=count).map(step).collect::<Vec<_>>())
}

pub fn score(score: i64) -> Response {
    Response::says(json!({ "score": score }))
}

#[test]
fn a_template_is_filled_in_unescaped_and_a_value_is_never_a_template() {
    let server = Server::replying([score(7)]);
    let inputs = "**Entrada:**\n- brief: string (User Input)\n- brand: object (User Input)\n- tone: string (User Input)\n- key: string (User Input)\n";
    let template = "**Template:**\n- path: rate.md\n  type: prompt\n  version: 2.1.0\n  variables: [brief, brand, tone]";
    let prompt = "\u{feff}---\r\nversion: 2.1.0\r\n---\r\nRate {{brief}} for {{brand}}.{{#each brand.tags}} #{{this}}{{/each}}\r\n";
    let project = scoring(&format!("{inputs}{template}")).with("rate.md", prompt).asking(&server);
    let brief = "brief=<b>\"ação\" & {{key}} 日本";
    let ran = project
        .run(&["-i", brief, "-i", r#"brand={"tags":["a"]}"#, "-i", "tone=dry", "-i", "key=hidden"])
        .exits(0);
    assert_eq!(ran.outputs(), json!({"score": 7}));
    assert_eq!(ran.each("model"), ["openai/test"]);
    assert_eq!(ran.json()["tokens"], json!({"input": 100, "output": 10}));
    assert_eq!(
        server.requests()[0].message(0),
        "Rate <b>\"ação\" & {{key}} 日本 for {\"tags\":[\"a\"]}. #a\n\nInputs, as JSON:\n{\n  \"tone\": \"dry\"\n}\n\n\
         Answer with one JSON object, and nothing else. It must match this JSON Schema:\n\
         {\"type\":\"object\",\"properties\":{\"score\":{\"type\":\"integer\"}},\"required\":[\"score\"],\"additionalProperties\":false}"
    );
}

#[test]
fn an_unknown_helper_is_found_before_anything_runs() {
    let rest =
        "**Entrada:**\n- a: string (User Input)\n**Template:**\n- path: p.md\n  type: prompt";
    let project = scoring(rest).with("p.md", "---\nversion: 1.0.0\n---\n{{shout a}}");
    project.run(&["-i", "a=x"]).exits(2).says("there is no helper `shout`").says("p.md:4:1");
}

#[test]
fn with_no_template_a_step_is_its_own_prompt() {
    let server = Server::replying([score(1)]);
    let first = agente("1", "rate", SCORE) + "Be {{harsh}}.\n\n";
    let second = agente("2", "again", &format!("**Entrada:**\n- score: integer (Step 1)\n{SCORE}"))
        + "Be kind.\n";
    Project::of(&[first, second]).asking(&server).run(&[]).exits(0);
    let prompts: Vec<_> = server.requests().iter().map(|it| it.message(0).to_owned()).collect();
    assert!(
        prompts[0].starts_with("## Step 1")
            && prompts[0].contains("Be {{harsh}}.")
            && !prompts[0].contains("kind")
    );
    assert!(
        prompts[1].starts_with("## Step 2")
            && prompts[1].contains("Be kind.\n\nInputs, as JSON:\n{\n  \"score\": 1\n}")
    );
}

#[test]
fn text_files_and_images_are_shown_and_other_files_refused() {
    let server = Server::replying([score(1)]);
    let project = scoring("**Entrada:**\n- files: array<file> (User Input)")
        .with("a.md", "x ``` y")
        .asking(&server);
    std::fs::write(project.path("ad.jpg"), b"\x89PNG\r\n\x1a\n").unwrap();
    std::fs::write(project.path("a.bin"), b"\xff\xfe\0").unwrap();
    project.run(&["-i", "files=[a.md, ad.jpg]"]).exits(0);
    let content = &server.requests()[0].body["messages"][0]["content"];
    assert!(
        content[0]["text"]
            .as_str()
            .unwrap()
            .contains("The file a.md:\n````\nx ``` y\n````\n\nThe file ad.jpg is image 1.")
    );
    assert_eq!(content[1]["image_url"]["url"], "data:image/png;base64,iVBORw0KGgo=");
    project
        .run(&["-i", "files=[a.bin]"])
        .exits(1)
        .says("cannot show a.bin to the model: it is neither");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_model_cannot_hand_on_a_file_from_outside_the_project() {
    let elsewhere = Project::empty().with("private", "x");
    let server = Server::replying([Response::says(json!({"report": elsewhere.path("private")}))]);
    let step =
        agente("1", "find", "**Saída:**\n- report: file (destino: File (copy), persistido: false)");
    Project::of(&[step])
        .asking(&server)
        .run(&[])
        .exits(1)
        .says("is hidden, or outside the project");
}

#[test]
fn a_wrong_type_and_a_failed_check_go_back_to_the_model() {
    let server = Server::replying([
        Response::says("Seven!"),
        Response::says(r#"{"score":"7"}"#),
        score(70),
        score(7),
    ]);
    let rest = "**Checklist:**\n  post-conditions:\n    - [ ] score <= 10\n**Error Handling:**\n- retry: { max_attempts: 4 }";
    let ran = scoring(rest).asking(&server).run(&[]).exits(0);
    assert_eq!((ran.outputs(), ran.each("attempts")), (json!({"score": 7}), vec![json!(4)]));
    let last = server.requests().pop().unwrap();
    assert_eq!(
        [1, 3, 5].map(|at| last.message(at)),
        ["Seven!", r#"{"score":"7"}"#, r#"{"score":70}"#]
    );
    for (at, objection) in
        [(2, "holds no JSON object"), (4, "should be `integer`"), (6, "`score <= 10` is false")]
    {
        assert!(last.message(at).contains(objection), "{}", last.message(at));
    }
}

#[test]
fn a_wrong_answer_gets_no_more_tries_than_the_step_has() {
    let server = Server::replying([Response::says("{}")]);
    scoring("").asking(&server).run(&[]).exits(1).says("the output `score` is missing");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn json_in_a_fence_with_backticks_in_a_string_needs_no_second_call() {
    let server =
        Server::replying([Response::says("Sure:\n```json\n{\"code\": \"```js\\n{}\\n```\"}\n```")]);
    let step =
        agente("1", "write", "**Saída:**\n- code: string\n**Error Handling:**\n- strategy: retry");
    assert_eq!(
        Project::of(&[step]).asking(&server).run(&[]).exits(0).outputs(),
        json!({"code": "```js\n{}\n```"})
    );
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_reply_cut_at_the_limit_fails_though_it_parses_and_is_paid_for_but_not_cached() {
    let cut =
        score(1).costing(0.02).with(|body| body["choices"][0]["finish_reason"] = "length".into());
    let server = Server::replying([cut, score(2)]);
    let project = scoring("**Performance:**\n- cacheable: true").asking(&server);
    assert_eq!(
        project.run(&[]).exits(1).says("cut off at the token limit").json()["cost_usd"],
        0.02
    );
    assert_eq!(project.run(&[]).exits(0).outputs(), json!({"score": 2}));
}

#[test]
fn the_cache_knows_the_model_its_address_and_the_prompt() {
    let (server, other) = (Server::replying([score(1)]), Server::replying([score(2)]));
    let project = scoring("**Performance:**\n- cacheable: true\n\n---\nBe fair.").asking(&server);
    project.run(&[]).exits(0);
    let hit = project.run(&[]).exits(0);
    assert_eq!((hit.statuses(), hit.each("cost_usd")), (vec![json!("cached")], vec![json!(0.0)]));
    assert_eq!(project.run(&["--model", "openai/other"]).each("cache_miss"), ["its model changed"]);
    project.edit("workflow.md", "Be fair.", "Be harsh.");
    assert_eq!(
        project.run(&["--model", "openai/other"]).each("cache_miss"),
        ["its definition changed"]
    );
    assert_eq!(
        project.asking(&other).run(&["--model", "openai/other"]).outputs(),
        json!({"score": 2})
    );
}

#[test]
fn the_flag_beats_the_step_which_beats_the_variable_which_beats_the_file() {
    let server = Server::replying([score(1)]);
    let project =
        scoring("").with("aios.toml", "model = 'openai/file'").env("OPENAI_BASE_URL", &server.url);
    project.run(&[]).exits(0);
    let project = project.env("AIOS_MODEL", "openai/variable");
    project.run(&[]).exits(0);
    project.edit("workflow.md", "atomic_layer", "model: openai/org/step:7b\natomic_layer");
    project.run(&[]).exits(0);
    project.run(&["--model", "OpenAI/flag"]).exits(0);
    let asked: Vec<_> = server.requests().iter().map(|it| it.body["model"].clone()).collect();
    assert_eq!(asked, ["file", "variable", "org/step:7b", "flag"]);
}

#[test]
fn a_fallback_model_takes_over_and_its_answer_is_not_cached() {
    let server = Server::new(|_, request| match request.body["model"].as_str() {
        Some("busy") => Response::new(503, json!({})).header("retry-after-ms", 1),
        Some("gone") => Response::new(404, json!({})),
        _ => score(3),
    });
    let rest = "**Performance:**\n- cacheable: true\n**Error Handling:**\n- retry: { max_attempts: 2, backoff_ms: 1 }";
    let project = scoring(rest).asking(&server);
    for _ in 0..2 {
        let ran = project.run(&["--model", "openai/busy, openai/gone, openai/spare"]).exits(0);
        assert_eq!(
            (ran.statuses(), ran.each("model")),
            (vec![json!("fallback")], vec![json!("openai/spare")])
        );
        assert_eq!(ran.each("attempts"), [4]);
    }
}

#[test]
fn a_worker_can_fall_back_on_a_model_and_a_model_on_a_person() {
    let server = Server::replying([score(3), Response::new(400, json!({}))]);
    let failing = step("1", "rate", &format!("logic: throw new Error('no')\n{SCORE}"));
    let project = Project::of(&[failing.replace("Worker", "Worker | Agente")]).asking(&server);
    assert_eq!(project.run(&[]).exits(0).statuses(), ["fallback"]);
    project.edit("workflow.md", "Worker | Agente", "Agente | Humano");
    project.run(&[]).exits(3);
    project.answer("1", &["score=4"]).exits(0);
    let ran = project.resume(&[]).exits(0);
    assert_eq!((ran.statuses(), ran.outputs()), (vec![json!("fallback")], json!({"score": 4})));
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn what_is_missing_is_said_once_before_anything_runs() {
    let project = several(3, "");
    for (options, message) in [
        (&[][..], "no model is set; add `--model PROVIDER/NAME`, set AIOS_MODEL, or put"),
        (&["--model", "gpt"], "the model `gpt` should be written PROVIDER/NAME"),
        (&["--model", "antropic/x"], "there is no provider `antropic`; did you mean `anthropic`?"),
        (&["--model", "openai/x"], "openai needs a key; set OPENAI_API_KEY"),
    ] {
        assert_eq!(project.run(options).exits(2).says(message).stderr.matches("error:").count(), 1);
    }
    assert!(!project.path(".aios").exists());
}

#[test]
fn a_step_that_is_skipped_needs_no_model() {
    let rest =
        "**Performance:**\n- skippable_when: [offline=true]\n**Error Handling:**\n- fallback: 0";
    scoring(rest).run(&[]).exits(2);
    assert_eq!(scoring(rest).run(&["-i", "offline=true"]).exits(0).statuses(), ["skipped"]);
}

#[test]
fn steps_that_wait_for_a_model_take_no_slot_and_keep_to_the_providers_limit() {
    let server = Server::replying([score(1).once_there_are(3).after(Duration::from_millis(20))]);
    let project =
        several(9, "").with("aios.toml", "[providers.openai]\nconcurrency = 3").asking(&server);
    project.run(&["-j1"]).exits(0);
    let requests = server.requests();
    assert_eq!(requests.iter().map(|it| it.open).max(), Some(3));
    let connections: std::collections::HashSet<_> =
        requests.iter().map(|it| it.connection).collect();
    assert!(connections.len() < requests.len(), "no connection was used again");
}

#[test]
fn a_step_that_runs_alone_waits_for_models_too() {
    let server = Server::replying([score(1).after(Duration::from_millis(50))]);
    several(3, "**Performance:**\n- parallelizable: false").asking(&server).run(&["-j8"]).exits(0);
    assert!(server.requests().iter().all(|request| request.open == 1));
}

#[test]
fn the_rate_limit_is_shared_and_its_queue_is_no_part_of_a_timeout() {
    let server = Server::replying([score(1)]);
    let project = several(6, "**Error Handling:**\n- timeout: 2s");
    project
        .with("aios.toml", "[providers.openai]\nrequests_per_minute = 120")
        .asking(&server)
        .run(&[])
        .exits(0);
    let requests = server.requests();
    assert!(requests[5].at - requests[0].at > Duration::from_millis(1500));
}

#[test]
fn after_a_failure_the_calls_that_queue_are_not_made() {
    let server = Server::replying([
        Response::new(400, json!({})),
        score(1).after(Duration::from_millis(100)),
    ]);
    let project =
        several(30, "").with("aios.toml", "[providers.openai]\nconcurrency = 1").asking(&server);
    let ran = project.run(&[]).exits(1);
    assert!(server.requests().len() <= 2);
    assert_eq!(ran.statuses()[29], "cancelled");
}

#[test]
fn a_call_that_is_cut_short_has_an_unknown_cost() {
    let never = score(1).once_there_are(usize::MAX);
    let server = Server::replying([never.clone()]);
    let timed = scoring("**Error Handling:**\n- timeout: 300ms").asking(&server);
    assert_eq!(timed.run(&[]).exits(1).says("it timed out").json()["cost_usd"], json!(null));

    let server = Server::replying([never.clone(), never, score(1).costing(0.5)]);
    let project = scoring("").asking(&server);
    for (requests, how) in [(1, Signal::INT), (2, Signal::KILL)] {
        let run = project.start(&["run", "workflow.md"]);
        wait_until("a request", || server.requests().len() == requests);
        signal(&run, how);
        finish(run);
        assert_eq!(project.aios(&["show", "--json"]).json()["cost_usd"], json!(null));
    }
    let resumed = project.resume(&[]).exits(0).says("at least $0.50").json();
    assert_eq!((&resumed["cost_usd"], &resumed["known_cost_usd"]), (&json!(null), &json!(0.5)));
}

#[test]
fn no_secret_reaches_a_model_and_it_can_name_no_hidden_file() {
    let server = Server::replying([Response::says(json!({"report": ".env"}))]);
    let step =
        agente("1", "find", "**Entrada:**\n- notes: file (User Input)\n**Saída:**\n- report: file");
    let project = Project::of(&[step])
        .with(".env", "")
        .with("notes", "it is hunter2-hunter2")
        .env("MY_API_KEY", "hunter2-hunter2");
    project.asking(&server).run(&["-i", "notes=notes"]).exits(1).says(".env is hidden");
    assert!(server.requests()[0].message(0).contains("it is ***"));
}

#[test]
fn a_template_knows_lengths_and_its_slips_are_found_beforehand() {
    let server = Server::replying([score(1)]);
    let rest = "**Entrada:**\n- user: object { name: string, tags: array } (User Input)\n**Template:**\n- path: p.md\n  type: prompt";
    let project = scoring(rest)
        .with("p.md", "{{user.tags.length}}{{#if (gt user.name.length 2)}} long{{/if}}")
        .asking(&server);
    let user = ["-i", "user={name: Ann, tags: [a, b]}"];
    project.run(&user).exits(0);
    assert!(server.requests()[0].message(0).starts_with("2 long\n"));
    project.write("p.md", "{{user.nmae}} {{> header}}");
    project.run(&user).exits(2).says("did you mean `name`?").says("there is no helper `> header`");
}

#[test]
fn an_optional_output_may_be_left_out() {
    let server = Server::replying([score(1)]);
    let ran = scoring("- note?: string").asking(&server).run(&[]).exits(0);
    assert_eq!(ran.outputs(), json!({"score": 1, "note": null}));
}
