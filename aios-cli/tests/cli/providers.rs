//! What each provider wants to be sent, and what its replies and errors mean.

use std::time::{Duration, SystemTime};

use aios_scripted::{Response, Server};
use serde_json::{Value, json};

use crate::agente::{score, scoring, several};
use crate::project::{Project, agente};

const KEY: &str = "sk-not-a-real-key";
const QUICKLY: &str = "**Error Handling:**\n- retry: { backoff_ms: 1 }";

fn at(provider: &str, server: &Server, project: Project) -> Project {
    let upper = provider.to_uppercase();
    let address =
        if provider == "ollama" { "OLLAMA_HOST".into() } else { format!("{upper}_BASE_URL") };
    project
        .env("AIOS_MODEL", &format!("{provider}/test"))
        .env(&address, &server.url)
        .env(&format!("{upper}_API_KEY"), KEY)
}

fn giving(ty: &str) -> Project {
    Project::of(&[agente("1", "avaliação", &format!("**Saída:**\n- campo: out\n  tipo: {ty}"))])
}

fn error(status: u16, error: Value) -> Response {
    Response::new(status, json!({ "error": error }))
}

fn ending(reason: &str) -> Response {
    score(1).with(|body| body["choices"][0]["finish_reason"] = reason.into())
}

fn claude(content: Value, stop_reason: &str) -> Response {
    let usage = json!({ "input_tokens": 10, "cache_read_input_tokens": 200, "cache_creation_input_tokens": 40, "output_tokens": 5 });
    Response::new(200, json!({ "content": content, "stop_reason": stop_reason, "usage": usage }))
}

fn claude_says(answer: Value, stop_reason: &str) -> Response {
    claude(
        json!([{ "type": "thinking", "thinking": "{}" }, { "type": "text", "text": answer.to_string() }]),
        stop_reason,
    )
}

const AD: &str = r##"{"type": "object", "additionalProperties": false, "required": ["size"], "$defs": {"Size": {"type": "integer", "minimum": 1}},
    "properties": {"size": {"$ref": "#/$defs/Size"}, "note": {"type": "string", "maxLength": 9}}}"##;

#[test]
fn openai_gets_a_strict_schema_and_the_nulls_that_it_forces_are_dropped() {
    let server = Server::replying([Response::says(json!({"out": {"size": 2, "note": null}}))]);
    let project = giving("Ad")
        .with("schemas/Ad.json", AD)
        .with("aios.toml", "[providers.openai]\nmax_tokens = 50");
    assert_eq!(
        at("openai", &server, project).run(&[]).exits(0).outputs(),
        json!({"out": {"size": 2}})
    );
    let request = &server.requests()[0];
    assert_eq!(
        (&*request.path, &request.headers["authorization"]),
        ("/chat/completions", &format!("Bearer {KEY}"))
    );
    let note = json!({"anyOf": [{"type": "string", "maxLength": 9}, {"type": "null"}]});
    let ad = json!({"type": "object", "properties": {"size": {"type": "integer", "minimum": 1}, "note": note}, "required": ["size", "note"], "additionalProperties": false});
    let schema = json!({"type": "object", "properties": {"out": ad}, "required": ["out"], "additionalProperties": false});
    assert_eq!(
        request.body["response_format"]["json_schema"],
        json!({"name": "avalia__o", "strict": true, "schema": schema})
    );
    assert_eq!(
        request.body.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["model", "messages", "response_format", "max_completion_tokens"]
    );
}

#[test]
fn what_is_untyped_open_or_conditional_cannot_go_strict() {
    let server = Server::replying([Response::says(json!({"out": {"a": 1, "more": 2}}))]);
    for ty in ["object", "object { a }", "object { a: number, ... }", "Both", "Tree"] {
        let project =
            giving(ty).with("schemas/Both.json", r#"{"allOf": [{"type": "object"}]}"#).with(
                "schemas/Tree.json",
                r##"{"type": "object", "properties": {"next": {"$ref": "#"}}}"##,
            );
        assert_eq!(at("openai", &server, project).run(&[]).exits(0).outputs()["out"]["more"], 2);
        let format = server.requests().pop().unwrap().body["response_format"].take();
        assert_eq!(format["json_schema"]["strict"], false, "{ty}");
        assert!(!format.to_string().contains("$ref"), "{format}");
    }
}

#[test]
fn a_keyword_that_the_server_skips_is_still_checked_here() {
    let server = Server::replying([Response::says(json!({"out": {"size": 0}}))]);
    let config = format!(
        "model = 'mine/test'\n[providers.mine]\nbase_url = '{}/v1/'\nschemas = false\nmax_tokens = 5",
        server.url
    );
    giving("Ad")
        .with("schemas/Ad.json", AD)
        .with("aios.toml", &config)
        .env("OPENAI_API_KEY", KEY)
        .run(&[])
        .exits(1)
        .says("is less than the minimum of 1");
    let request = &server.requests()[0];
    assert!(
        request.message(0).contains(r#""minimum":1"#)
            && !request.headers.contains_key("authorization")
    );
    assert_eq!(
        (&*request.path, &request.body["response_format"], &request.body["max_tokens"]),
        ("/v1/chat/completions", &Value::Null, &json!(5))
    );
}

#[test]
fn each_lasting_error_gets_one_request_and_says_what_to_do() {
    let refusal = score(1)
        .with(|body| body["choices"][0]["message"] = json!({"content": null, "refusal": "No."}));
    let no_credit = "has no credit left";
    for (provider, response, message) in [
        ("openai", refusal, "openai/test refused to answer: No."),
        ("openai", ending("content_filter"), "its content filter stopped the reply"),
        (
            "openai",
            error(401, json!({"message": format!("bad key {KEY}")})),
            "openai refused the key (401: bad key ***); check OPENAI_API_KEY",
        ),
        ("openai", error(429, json!({"code": "insufficient_quota"})), no_credit),
        ("openai", error(429, json!({"code": "credit_balance_exhausted"})), no_credit),
        ("openai", error(429, json!({"code": "project_spend_limit_exceeded"})), no_credit),
        (
            "openai",
            error(429, json!("later")).header("retry-after", 7200),
            "left alone for 120 minutes",
        ),
        ("openai", error(404, json!("no")), "check the model's name, and OPENAI_BASE_URL"),
        (
            "openai",
            error(400, json!("response_format is not supported")),
            "set `schemas = false` under [providers.openai]",
        ),
        (
            "openai",
            Response::new(200, json!("<html>")),
            "is no model's reply; check OPENAI_BASE_URL",
        ),
        (
            "openai",
            Response::new(307, json!("")).header("location", "/elsewhere"),
            "sends calls elsewhere (307)",
        ),
        ("anthropic", claude(json!([]), "refusal"), "anthropic/test refused to answer"),
        (
            "anthropic",
            claude_says(json!({"score": 1}), "model_context_window_exceeded"),
            "context of anthropic/test is full",
        ),
        ("anthropic", error(400, json!({"message": "Your credit balance is too low"})), no_credit),
        (
            "anthropic",
            error(
                429,
                json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}),
            ),
            no_credit,
        ),
        ("openrouter", error(402, json!({"message": "Pay"})), no_credit),
        ("openrouter", error(200, json!({"code": 402, "message": "Pay"})), no_credit),
        (
            "ollama",
            error(404, json!("model 'test' not found")),
            "(404: model 'test' not found); run `ollama pull test`",
        ),
    ] {
        let server = Server::replying([response]);
        let project = at(provider, &server, scoring(QUICKLY));
        project.run(&["-vv"]).exits(1).says(message);
        assert_eq!(server.requests().len(), 1, "{message}");
        assert!(!project.has_stored(KEY));
    }
}

#[test]
fn each_passing_error_is_tried_again() {
    let in_choice =
        score(1).with(|body| body["choices"][0]["error"] = json!({"code": 502, "message": "down"}));
    let statuses =
        [408, 409, 429, 500, 503].map(|status| ("openai", error(status, json!("x")), score(2)));
    let others = [
        (
            "anthropic",
            error(529, json!({"type": "overloaded_error"})),
            claude_says(json!({"score": 2}), "end_turn"),
        ),
        (
            "anthropic",
            claude_says(json!({"score": 1}), "max_tokens"),
            claude_says(json!({"score": 2}), "end_turn"),
        ),
        ("openrouter", error(200, json!({"code": 429})), score(2)),
        ("openrouter", in_choice, score(2)),
        ("openrouter", ending("error"), score(2)),
    ];
    for (provider, first, second) in statuses.into_iter().chain(others) {
        let server = Server::replying([first, second]);
        assert_eq!(
            at(provider, &server, scoring(QUICKLY)).run(&[]).exits(0).outputs(),
            json!({"score": 2})
        );
    }
}

#[test]
fn a_busy_provider_gets_three_tries_unless_the_step_says_otherwise() {
    for (rest, tries) in [("", 3), ("**Error Handling:**\n- retry: { max_attempts: 1 }", 1)] {
        let server = Server::replying([error(500, json!("oops"))]);
        let ran = scoring(rest)
            .asking(&server)
            .run(&[])
            .exits(1)
            .says("openai is in trouble (500: oops)");
        assert_eq!((server.requests().len(), &ran.json()["cost_usd"]), (tries, &json!(0.0)));
    }
}

#[test]
fn retry_after_is_kept_in_each_of_its_forms() {
    let busy = || error(429, json!("slow down"));
    let server = Server::new(move |number, _| match number {
        0 => busy().header("retry-after", 2),
        1 => busy().header("retry-after-ms", 300).header("retry-after", 9999),
        2 => busy().header(
            "retry-after",
            httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(2)),
        ),
        _ => score(1),
    });
    scoring("**Error Handling:**\n- retry: { max_attempts: 4, backoff_ms: 1 }")
        .asking(&server)
        .run(&[])
        .exits(0);
    let times: Vec<_> = server.requests().iter().map(|request| request.at).collect();
    for (pair, least) in times.windows(2).zip([2000, 300, 900]) {
        assert!(pair[1] - pair[0] >= Duration::from_millis(least));
    }
}

#[test]
fn a_bad_key_is_sent_once_and_worded_once_for_many_steps() {
    let server = Server::replying([error(401, json!("no"))]);
    let project = several(5, "**Error Handling:**\n- abort_workflow: false")
        .with("aios.toml", "[providers.openai]\nconcurrency = 1");
    let ran = at("openai", &server, project).run(&[]).exits(1);
    assert_eq!((server.requests().len(), ran.stderr.matches("refused the key").count()), (1, 1));
}

#[test]
fn an_address_where_nobody_listens_is_named_without_its_password() {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    let project =
        scoring(QUICKLY).env("OPENAI_BASE_URL", &format!("http://me:hunter2@{address}/v1"));
    let ran = project
        .run(&["--model", "openai/x"])
        .exits(1)
        .says(&format!("cannot reach openai at http://{address}: "));
    assert_eq!(ran.stderr.matches("start the server there, or check OPENAI_BASE_URL").count(), 1);
    assert_eq!((&ran.json()["cost_usd"], project.has_stored("hunter2")), (&json!(0.0), false));
}

#[test]
fn anthropic_gets_a_schema_without_bounds_and_is_priced_with_its_cache() {
    let server = Server::replying([claude_says(json!({"out": {"size": 2}}), "end_turn")]);
    let prices = "[prices]\n'anthropic/*' = { input = 1000, output = 2000, cached_input = 100, cache_write = 1250 }";
    let ran = at(
        "anthropic",
        &server,
        giving("Ad").with("schemas/Ad.json", AD).with("aios.toml", prices),
    )
    .run(&[])
    .exits(0)
    .json();
    assert_eq!(
        (&ran["tokens"], &ran["cost_usd"]),
        (&json!({"input": 250, "output": 5}), &json!(0.09))
    );
    let request = &server.requests()[0];
    assert_eq!(
        (&*request.path, &*request.headers["x-api-key"], &*request.headers["anthropic-version"]),
        ("/v1/messages", KEY, "2023-06-01")
    );
    assert_eq!(
        request.body.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["model", "max_tokens", "messages", "output_config"]
    );
    let ad = json!({"type": "object", "properties": {"size": {"type": "integer"}, "note": {"type": "string"}}, "required": ["size"], "additionalProperties": false});
    assert_eq!(request.body["output_config"]["format"]["schema"]["properties"]["out"], ad);
}

#[test]
fn anthropic_gets_no_schema_past_its_limits() {
    let server = Server::replying([claude_says(json!({}), "end_turn")]);
    for (field, count, is_sent) in [
        ("?: string", 24, true),
        ("?: string", 25, false),
        (": string | null", 16, true),
        (": string | null", 17, false),
    ] {
        let fields: Vec<_> = (0..count).map(|at| format!("f{at}{field}")).collect();
        at("anthropic", &server, giving(&format!("object {{ {} }}", fields.join(", "))))
            .run(&[])
            .exits(1);
        assert_eq!(
            server.requests().pop().unwrap().body.get("output_config").is_some(),
            is_sent,
            "{count}"
        );
    }
}

#[test]
fn anthropic_is_asked_on_after_a_pause_and_gets_its_own_blocks_back() {
    let blocks = json!([{"type": "thinking", "signature": "s"}, {"type": "tool_use", "id": "t1", "name": "absent", "input": {}}]);
    let replies = [
        claude_says(json!(1), "pause_turn"),
        claude(blocks.clone(), "tool_use"),
        claude_says(json!({"score": 1}), "end_turn"),
    ];
    let server = Server::replying(replies);
    at("anthropic", &server, scoring("")).run(&[]).exits(0);
    let messages = &server.requests()[2].body["messages"];
    assert_eq!(messages[2], json!({"role": "assistant", "content": blocks}));
    let result = json!({"type": "tool_result", "tool_use_id": "t1", "is_error": true, "content": "there is no tool `absent`"});
    assert_eq!(messages[3]["content"], json!([result]));
}

#[test]
fn openrouter_names_its_own_cost_even_for_an_empty_reply() {
    let server = Server::replying([Response::says("").costing(0.1), score(1).costing(0.2)]);
    let project = scoring(QUICKLY)
        .with("aios.toml", "[prices]\n'openrouter/test' = { input = 1, output = 1 }");
    let ran = at("openrouter", &server, project).run(&[]).exits(0).says("the reply is empty");
    assert_eq!(ran.json()["cost_usd"], 0.3);
    assert_eq!(server.requests()[0].body["provider"], json!({"require_parameters": true}));
}

#[test]
fn ollama_gets_a_context_that_holds_the_prompt_and_may_cut_nothing() {
    let reply = |reason| {
        Response::new(
            200,
            json!({"message": {"content": "{\"score\": 1}"}, "done_reason": reason, "prompt_eval_count": 3, "eval_count": 4}),
        )
    };
    let server = Server::replying([reply("length"), reply("stop")]);
    let project = scoring(&format!("**Entrada:**\n- text: file (User Input)\n{QUICKLY}"))
        .with("long", &"word ".repeat(20_000));
    let project =
        at("ollama", &server, project).env("OLLAMA_HOST", server.url.trim_start_matches("http://"));
    let ran = project
        .with("aios.toml", "[providers.ollama]\nmax_tokens = 99")
        .run(&["-i", "text=long"])
        .exits(0)
        .says("cut off");
    assert_eq!(ran.json()["tokens"], json!({"input": 6, "output": 8}));
    let request = &server.requests()[0];
    assert_eq!(
        (&*request.path, &request.body["options"]),
        ("/api/chat", &json!({"num_ctx": 65536, "num_predict": 99}))
    );
    assert_eq!(["truncate", "shift", "stream"].map(|key| &request.body[key]), [false; 3]);
    assert_eq!(request.body["format"]["required"], json!(["score"]));
}
