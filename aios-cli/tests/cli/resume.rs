//! Crashes, journals and `aios resume`.

use rusqlite::Connection;
use rustix::process::Signal;
use serde_json::json;

use crate::processes::is_alive;
use crate::project::{Project, finish, signal, step};

/// Step 1 appends a line, and Step 2 runs `second`.
fn two_steps(second: &str) -> Project {
    Project::of(&[
        step("1", "append", "**Entrada:**\n- tag: string (User Input, padrão: a)\n**Saída:**\n- n: number (destino: 2, persistido: true)\n**Scripts:**\n- first.sh"),
        step("2", "second", "**Entrada:**\n- n: number (Step 1)\n**Saída:**\n- n: number\n**Scripts:**\n- second.sh"),
    ])
    .with("first.sh", "echo $AIOS_IDEMPOTENCY_KEY >> lines; echo '{\"n\": 1}'")
    .with("second.sh", second)
}

const WAITS: &str =
    "echo $AIOS_IDEMPOTENCY_KEY >> keys; echo $$ > pid; until [ -e go ]; do sleep 0.01; done; cat";

#[test]
fn a_finished_step_never_runs_again() {
    let project = two_steps("exit 1");
    project.run(&[]).exits(1).says("carry on  aios resume ");
    for _ in 0..3 {
        project.resume(&[]).exits(1);
    }
    project.write("second.sh", "cat");
    assert_eq!(project.resume(&[]).exits(0).outputs(), json!({"n": 1}));
    project.resume(&[]).exits(0).says("succeeded already");
    assert_eq!(project.read("lines").lines().count(), 1);
}

#[test]
fn after_kill_9_the_run_is_interrupted_and_a_resume_finishes_it() {
    let project = two_steps(&format!(
        "if [ -e pid ]; then ps -o stat= -p $(cat pid) | grep -v Z > rival; touch go; fi; {WAITS}"
    ));
    let run = project.start(&["run", "workflow.md"]);
    let orphan = project.wait_for("pid");
    let shown = project.aios(&["show", "--json"]);
    assert_eq!([&shown.json()["status"], &shown.statuses()[1]], ["running", "running"]);

    signal(&run, Signal::KILL);
    finish(run);
    let shown = project.aios(&["show", "--json"]);
    assert_eq!(shown.statuses(), ["succeeded", "interrupted"]);
    assert_eq!(
        [&shown.json()["status"], &project.aios(&["runs", "--json"]).json()[0]["status"]],
        ["interrupted"; 2]
    );
    assert!(is_alive(&orphan));

    assert_eq!(project.resume(&[]).exits(0).outputs(), json!({"n": 1}));
    assert_eq!(project.read("rival"), "", "the old process ran beside its replacement");
    let keys = project.read("keys");
    assert_eq!(keys, format!("{}\n", keys.lines().next().unwrap()).repeat(2));
    assert_eq!(project.read("lines").lines().count(), 1);
}

#[test]
fn of_two_resumes_exactly_one_proceeds() {
    let project = two_steps("exit 1");
    project.run(&[]).exits(1);
    project.write("second.sh", WAITS);
    let resumes = std::cell::RefCell::new([(); 2].map(|()| project.start(&["resume"])));
    crate::project::wait_until("one to give up", || {
        resumes.borrow_mut().iter_mut().any(|it| it.try_wait().unwrap().is_some())
    });
    project.write("go", "");
    let mut ended = resumes.into_inner().map(finish);
    ended.sort_by_key(|ran| ran.code);
    let [winner, loser] = ended;
    winner.exits(0);
    loser.exits(2).says("is running in another process");
    assert_eq!(project.read("keys").lines().count(), 1);
}

#[test]
fn a_finished_step_that_changed_is_named_and_needs_from() {
    for (name, old, new, options, change) in [
        ("first.sh", "1}", "2}", &[][..], "first.sh changed"),
        ("workflow.md", "n: number", "n: integer", &[], "its definition changed"),
        ("second.sh", "cat", "cat", &["-i", "tag=b"], "the input `tag` changed"),
    ] {
        let project = two_steps("exit 1");
        project.run(&[]).exits(1);
        project.write("second.sh", "cat");
        project.edit(name, old, new);
        project
            .resume(options)
            .exits(2)
            .says(&format!("Step 1 has finished, and {change} since; resume with `--from 1`"));
        project.resume(&[options, &["--from", "2"]].concat()).exits(2);
        project.resume(&[options, &["--from", "1"]].concat()).exits(0);
        let lines = project.read("lines");
        let keys: Vec<_> = lines.lines().collect();
        assert!(
            keys.len() == 2 && keys[0] != keys[1],
            "a step that is asked for anew has a new key: {keys:?}"
        );
    }
}

#[test]
fn a_script_that_finished_steps_share_can_be_mended() {
    let project = two_steps("")
        .with("both.py", "def append(_): return {'n': 1}\ndef second(inputs): return oops\n");
    project.edit("workflow.md", "first.sh", "both.py");
    project.edit("workflow.md", "second.sh", "both.py");
    project.run(&[]).exits(1);
    project.edit("both.py", "oops", "inputs");
    project.resume(&[]).exits(2).says("or with `--from 2` to keep its result");
    assert_eq!(project.resume(&["--from", "2"]).exits(0).each("attempts"), [1, 2]);
}

#[test]
fn steps_can_be_added_and_moved_before_a_resume() {
    let project = two_steps("exit 1");
    project.run(&[]).exits(1);
    project.write("second.sh", "cat");
    project.write(
        "workflow.md",
        &(step("0", "added", "logic: return") + &project.read("workflow.md")),
    );
    assert_eq!(project.resume(&[]).exits(0).each("attempts"), [1, 1, 2]);
}

#[test]
fn a_run_resumed_from_any_prefix_of_its_journal_ends_as_the_unbroken_run() {
    let counting = |id, from: &str, rest: &str| {
        step(
            id,
            &format!("step{id}"),
            &format!(
                "**Entrada:**\n- n: number ({from})\n**Saída:**\n- n: number (destino: output, persistido: true)\n{rest}"
            ),
        )
    };
    let project = Project::of(&[
        counting("1", "User Input", "logic: return { n: n + 1 }\n**Checklist:**\n  acceptance-criteria:\n  - [ ] n === 2"),
        counting("2", "Step 1", "**Scripts:**\n- flaky.sh\n**Error Handling:**\n- retry: 3"),
        counting("3", "Step 2", "logic: throw 'no'\n**Error Handling:**\n- retry: 2\n- fallback: n * 10"),
        counting("4", "Step 3", "logic: return { n }\n**Performance:**\n- skippable_when: [n > 5]\n**Error Handling:**\n- fallback: n + 3"),
    ])
    .with("flaky.sh", "test $AIOS_ATTEMPT = 3 && cat");
    let unbroken = project.run(&["-i", "n=1"]).exits(0);
    assert_eq!(unbroken.outputs(), json!({"1.n": 2, "2.n": 2, "3.n": 20, "n": 23}));
    let path = project.run_folder(&unbroken.json()).join("journal.db");
    let whole = std::fs::read(&path).unwrap();
    let length: u32 = Connection::open(&path)
        .unwrap()
        .query_row("SELECT count(*) FROM record", [], |row| row.get(0))
        .unwrap();
    assert!(length > 12);

    for prefix in 1..=length {
        std::fs::write(&path, &whole).unwrap();
        Connection::open(&path)
            .unwrap()
            .execute("DELETE FROM record WHERE rowid > ?", [prefix])
            .unwrap();
        let resumed = project.resume(&[]).exits(0);
        let ending =
            |ran: &crate::project::Ran| (ran.outputs(), ran.statuses(), ran.each("checks"));
        assert_eq!(ending(&resumed), ending(&unbroken), "after {prefix} records");
    }
}

#[test]
fn a_newer_or_damaged_journal_is_refused_and_left_alone() {
    let project = two_steps("exit 1");
    let path = project.run_folder(&project.run(&[]).exits(1).json()).join("journal.db");
    Connection::open(&path).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    project
        .resume(&[])
        .exits(2)
        .says("it is in format 99, and this aios reads up to 3; upgrade aios");

    std::fs::write(&path, "rubbish ".repeat(1000)).unwrap();
    project.resume(&[]).exits(2).says("journal.db: file is not a database");
    project.aios(&["runs"]).exits(0).says("journal.db");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "rubbish ".repeat(1000));
}

#[test]
fn a_file_value_that_changed_is_named_unless_the_run_itself_changed_it() {
    let project = Project::of(&[
        step("1", "make", "**Saída:**\n- log: file\n**Scripts:**\n- make.sh"),
        step("2", "extend", "**Entrada:**\n- log: file (Step 1)\n**Scripts:**\n- extend.sh"),
    ])
    .with("make.sh", "echo made > log.txt; echo '{\"log\": \"log.txt\"}'")
    .with("extend.sh", "echo more >> log.txt; exit 1");
    project.run(&[]).exits(1);
    project.resume(&[]).exits(1);
    project.write("log.txt", "from another run");
    project
        .resume(&[])
        .exits(2)
        .says("Step 1 has finished, and its file log.txt changed or is gone since");
    project.resume(&["--from", "2"]).exits(1).says("its result is kept");
}

#[test]
fn the_output_folder_holds_only_results_that_stand() {
    let rest = "logic: return { page: 'hi' }\n**Saída:**\n- page: string | null (destino: File (page.txt))\n**Performance:**\n- skippable_when: [quick=true]";
    let project = Project::of(&[
        step("1", "make", rest),
        step("2", "fail", "logic: throw 'no'\n**Metadata:**\n- dependencies: [1]"),
    ]);
    project.run(&["--out", "out"]).exits(1);
    project.resume(&["--out", "elsewhere"]).exits(2).says("leave out `--out`, or add `--from 1`");
    assert_eq!(project.read("out/page.txt"), "hi");
    project.resume(&["--from", "1", "-i", "quick=true"]).exits(1);
    assert!(!project.path("out/page.txt").exists());
}

#[test]
fn a_state_file_that_cannot_be_written_loses_no_finished_step() {
    let project = two_steps("cat");
    project.edit("first.sh", "echo $AIOS", "touch .aios/runs/$AIOS_RUN_ID/state; echo $AIOS");
    project.run(&[]).exits(1).says("state.json");
    std::fs::remove_file(
        project.run_folder(&project.aios(&["show", "--json"]).json()).join("state"),
    )
    .unwrap();
    project.resume(&[]).exits(0);
    assert_eq!(project.read("lines").lines().count(), 1);
}

#[test]
fn a_journal_in_format_1_opens_whole() {
    let project = recorded("format-1", "20270102-131606-157604902").with("open", "");
    assert_eq!(
        project.aios(&["show", "--json"]).each("error"),
        [json!(null), json!("not open yet")]
    );
    let resumed = project.resume(&[]).exits(0);
    assert_eq!(resumed.outputs(), json!({"kept": 42, "shout": "AÇÃO"}));
    assert_eq!(resumed.each("attempts"), [1, 3]);
}

#[test]
fn a_journal_in_format_2_opens_with_its_costs_questions_and_replies() {
    let run = "20270102-153824-678e73e38";
    let project = recorded("format-2", run);
    project.write(&format!(".aios/runs/{run}/replies/817817f2"), &project.read("reply.json"));
    project.aios(&["answer", run, "3", "-i", "day=Monday", "--question", "74baf4bb"]).exits(0);
    let resumed = project.resume(&[]).exits(0);
    assert_eq!(resumed.outputs(), json!({"title": "Ação", "approved": true, "day": "Monday"}));
    assert_eq!(
        (resumed.each("attempts"), &resumed.json()["cost_usd"]),
        (vec![json!(2), json!(1), json!(1)], &json!(0.5))
    );
}

#[test]
fn a_journal_in_format_3_opens_with_its_items_and_rounds() {
    let project = recorded("format-3", "20270102-175118-448b3e0aa").with("open", "");
    let resumed = project.resume(&[]).exits(0);
    assert_eq!(resumed.outputs(), json!({"n": [12, 14]}));
    let items = &resumed.json()["steps"][0]["steps"];
    assert_eq!([0, 1].map(|item| items[item]["steps"][0]["attempts"].clone()), [1, 2]);
}

fn recorded(format: &str, run: &str) -> Project {
    let project = Project::empty().copy(&format!("aios-cli/tests/cli/{format}"), "");
    let folder = project.path(".aios/runs").join(run);
    std::fs::create_dir_all(&folder).unwrap();
    Connection::open(folder.join("journal.db"))
        .unwrap()
        .execute_batch(&project.read("journal.sql"))
        .unwrap();
    project
}
