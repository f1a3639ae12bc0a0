//! Blocking checks in prose, which a model or a person decides.

use aios_scripted::{Response, Server};
use serde_json::{Map, json};

use crate::agente::{score, scoring};
use crate::project::{Project, step};

fn checklist(phases: &[(&str, &[&str])]) -> String {
    let phase = |(name, checks): &(&str, &[&str])| {
        let items: String = checks
            .iter()
            .map(|check| format!("    - [ ] {check}\n      blocker: true\n"))
            .collect();
        format!("  {name}:\n{items}")
    };
    format!("**Checklist:**\n{}", phases.iter().map(phase).collect::<String>())
}

pub fn verdicts(words: &[&str]) -> Response {
    let verdict = |(at, word)| {
        (format!("check{}", at + 1), json!({"reason": "as I see it", "verdict": word}))
    };
    Response::says(json!(words.iter().enumerate().map(verdict).collect::<Map<_, _>>()))
}

/// It adds a line to `runs` each time, and gives a `file`.
fn drafting(rest: &str) -> Project {
    let rest = format!(
        "**Saída:**\n- draft: file (destino: output, persistido: false)\n**Scripts:**\n- draft.sh\n{rest}"
    );
    let script = "echo >> runs; echo new > draft.txt; echo '{\"draft\": \"draft.txt\"}'";
    Project::of(&[step("1", "write", &rest)]).with("draft.sh", script)
}

#[test]
fn the_model_judges_each_phase_in_one_call_and_the_cache_remembers_it() {
    let server = Server::replying([verdicts(&["pass"]), score(4), verdicts(&["pass", "pass"])]);
    let checks = checklist(&[
        ("pre-conditions", &["The brief is clear"]),
        ("post-conditions", &["score < 9", "It is fair", "It is kind"]),
    ]);
    let project =
        scoring(&format!("{checks}    - [ ] It is witty\n**Performance:**\n- cacheable: true"))
            .asking(&server);
    for status in ["succeeded", "cached"] {
        let ran = project.run(&[]).exits(0).says("3 judged by the model");
        assert_eq!(ran.statuses(), [status]);
        assert_eq!(
            ran.verdicts(0),
            [
                "passed by model",
                "passed by code",
                "passed by model",
                "passed by model",
                "unchecked"
            ]
        );
    }
    let requests = server.requests();
    assert_eq!(requests.len(), 3);
    assert!(requests[2].message(0).contains(
        "check1: It is fair\ncheck2: It is kind\n\nIts outputs, as JSON:\n{\n  \"score\": 4\n}"
    ));
}

#[test]
fn a_verdict_against_an_answer_goes_back_as_feedback_and_one_against_the_inputs_ends_the_step() {
    let server = Server::replying([score(1), verdicts(&["fail"]), score(2), verdicts(&["pass"])]);
    let retry = "**Error Handling:**\n- strategy: retry";
    let ran = scoring(&(checklist(&[("post-conditions", &["It is fair"])]) + retry))
        .asking(&server)
        .run(&[])
        .exits(0);
    assert_eq!(ran.outputs(), json!({"score": 2}));
    assert!(
        server.requests()[2]
            .message(2)
            .contains("\"It is fair\" failed, as judged by the model: as I see it")
    );

    let server = Server::replying([verdicts(&["fail"])]);
    let ran = scoring(&(checklist(&[("pre-conditions", &["It is clear"])]) + retry))
        .asking(&server)
        .run(&[])
        .exits(1);
    assert_eq!((ran.each("attempts"), server.requests().len()), (vec![json!(0)], 1));
}

#[test]
fn no_judge_is_asked_once_code_has_said_no_or_when_unchecked_is_allowed() {
    let server = Server::replying([score(10)]);
    let project =
        scoring(&checklist(&[("post-conditions", &["It is fair", "score < 9"])])).asking(&server);
    assert_eq!(project.run(&[]).exits(1).verdicts(0), ["unchecked", "failed by code"]);
    project.edit("workflow.md", "< 9", "> 9");
    assert_eq!(
        project.run(&["--allow-unchecked"]).exits(0).verdicts(0),
        ["unchecked", "passed by code"]
    );
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn what_the_model_cannot_tell_goes_to_a_person_and_nothing_is_paid_for_twice() {
    for (reply, first) in [
        (verdicts(&["pass", "unknown"]), "passed by model"),
        (Response::says("All fine!"), "passed by person"),
    ] {
        let server = Server::replying([score(4), reply]);
        let project =
            scoring(&checklist(&[("post-conditions", &["It is fair", "The client agrees"])]))
                .asking(&server);
        assert_eq!(project.run(&[]).exits(3).says("The client agrees").outputs(), json!({}));
        let question = project.resume(&[]).exits(3).each("question").remove(0);
        assert_eq!(question["outputs"], json!({"score": 4}));
        project
            .answer(
                "1",
                &["check1=yes", "check2=yes"][..question["criteria"].as_array().unwrap().len()],
            )
            .exits(0);
        let ran = project.resume(&[]).exits(0);
        assert_eq!(ran.verdicts(0), [first, "passed by person"]);
        assert_eq!((ran.outputs(), server.requests().len()), (json!({"score": 4}), 2));
    }
}

#[test]
fn a_busy_judge_is_asked_again_and_a_bad_key_is_no_question_for_a_person() {
    let checks = checklist(&[("pre-conditions", &["It is clear"])]);
    let server = Server::replying([Response::new(503, json!({})), verdicts(&["pass"]), score(1)]);
    scoring(&checks).asking(&server).run(&[]).exits(0);
    let server = Server::replying([Response::new(401, json!({}))]);
    scoring(&checks).asking(&server).run(&[]).exits(1).says("refused the key");
}

#[test]
fn a_person_decides_each_phase_of_a_worker_which_runs_once() {
    let phases = [
        ("pre-conditions", &["Legal agrees"][..]),
        ("post-conditions", &["It reads well"]),
        ("acceptance-criteria", &["It ships"]),
    ];
    let project = drafting(&(checklist(&phases) + "      manual_check: true"));
    project.run(&[]).exits(3).says("Legal agrees").says(" 1 -i check1=YES_OR_NO");
    assert_eq!(project.read("runs"), "");
    for (next, status) in [("It reads well", "waiting"), ("It ships", "succeeded")] {
        project.answer("1", &["check1=true"]).exits(0);
        let ran = project.resume(&[]).exits(3).says(next);
        assert_eq!(
            (ran.statuses(), &ran.json()["status"]),
            (vec![json!(status)], &json!("waiting"))
        );
    }
    project.answer("1", &["check1=no", "comment=Too late"]).exits(0);
    project.resume(&[]).exits(1).says("\"It ships\" failed, as judged by a person: Too late");
    project.resume(&[]).exits(3);
    project.answer("1", &["check1=yes"]).exits(0);
    assert_eq!(project.resume(&[]).exits(0).verdicts(0), ["passed by person"; 3]);
    assert_eq!(project.read("runs"), "\n");
}

#[test]
fn a_persons_no_rolls_back_and_is_not_overridden_by_allow_unchecked() {
    let checks = checklist(&[("post-conditions", &["It reads well"])]);
    let project =
        drafting(&format!("{checks}      rollback: true\n**Entrada:**\n- old: file (User Input)"))
            .with("draft.txt", "old\n");
    project.run(&["-i", "old=draft.txt"]).exits(3);
    assert_eq!(project.read("draft.txt"), "new\n");
    project.answer("1", &["check1=no"]).exits(0);
    assert_eq!(project.resume(&["--allow-unchecked"]).exits(1).outputs(), json!({}));
    assert_eq!(project.read("draft.txt"), "old\n");
}

#[test]
fn a_yes_does_not_cover_a_file_that_changed_after_it() {
    let project = drafting(&checklist(&[("post-conditions", &["It reads well"])]));
    project.run(&[]).exits(3);
    project.answer("1", &["check1=yes"]).exits(0);
    project.write("draft.txt", "swapped");
    project.resume(&[]).exits(3).says("asked again, as draft.txt changed");
    assert_eq!(project.resume(&["--allow-unchecked"]).exits(0).verdicts(0), ["unchecked"]);
    assert_eq!((project.read("runs"), project.read("draft.txt")), ("\n".into(), "swapped".into()));
}

#[test]
fn an_answer_that_awaits_its_judge_is_not_bought_again() {
    let checks = checklist(&[("post-conditions", &["It is fair"])]);
    let server = Server::replying([
        score(4).costing(1.0),
        Response::new(402, json!({})),
        verdicts(&["pass"]).costing(0.01),
    ]);
    let project = scoring(&checks)
        .asking(&server)
        .with("aios.toml", "[prices]\n'openai/*' = { input = 1, output = 1 }");
    assert_eq!(project.run(&["--budget", "0.5"]).exits(1).statuses(), ["cancelled"]);
    project
        .resume(&["--budget", "2"])
        .exits(3)
        .says("the model could not judge: the account at openai has no credit");
    let ran = project.resume(&[]).exits(0);
    assert_eq!((ran.outputs(), &ran.json()["cost_usd"]), (json!({"score": 4}), &json!(1.01)));
}

#[test]
fn an_answer_meant_for_one_question_approves_no_other() {
    let project = drafting(&checklist(&[
        ("pre-conditions", &["Legal agrees"]),
        ("post-conditions", &["It reads well"]),
    ]));
    let command = project.run(&[]).exits(3).each("question")[0]["command"]
        .as_str()
        .unwrap()
        .replace("YES_OR_NO", "yes");
    let words: Vec<_> = command.split(' ').skip(1).collect();
    project.aios(&words).exits(0);
    project.resume(&[]).exits(3);
    project.aios(&words).exits(2).says("that question is closed");
}

#[test]
fn a_refusal_to_accept_outlasts_allow_unchecked() {
    let project = drafting(&checklist(&[("acceptance-criteria", &["It ships"])]));
    project.run(&[]).exits(3);
    project.answer("1", &["check1=no"]).exits(0);
    project.resume(&[]).exits(1);
    project.resume(&["--allow-unchecked"]).exits(3);
    project.resume(&[]).exits(3);
}

#[test]
fn a_no_that_rolls_a_folder_back_undoes_no_other_steps_work() {
    let writing = |id, rest: &str| {
        step(
            id,
            id,
            &format!(
                "**Entrada:**\n- site: directory (User Input)\n**Scripts:**\n- add.sh\n{rest}"
            ),
        )
    };
    let checks = checklist(&[("post-conditions", &["It looks right"])]) + "      rollback: true";
    let project = Project::of(&[writing("a", &checks), writing("b", "")])
        .with("add.sh", "echo > site/$AIOS_STEP")
        .with("site/index", "");
    assert_eq!(project.run(&["-i", "site=site"]).exits(3).statuses(), ["waiting", "blocked"]);
    assert_eq!(project.resume(&[]).exits(3).statuses(), ["waiting", "blocked"]);
    project.answer("a", &["check1=no"]).exits(0);
    project.resume(&[]).exits(1);
    project.resume(&[]).exits(3);
    project.answer("a", &["check1=yes"]).exits(0);
    project.resume(&[]).exits(0);
    assert!(project.path("site/a").exists() && project.path("site/b").exists());
}
