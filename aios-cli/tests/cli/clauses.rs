//! Each clause of a contract, kept and broken, in each kind of tree.

use std::os::unix::fs::symlink;
use std::time::Duration;

use serde_json::json;

use crate::board::{description, listing, task};
use crate::project::Project;

const NONE: [&str; 0] = [];

fn creating() -> Project {
    listing(&[task("T1", &["create src/a.txt"], json!({}))])
}

#[test]
fn files_must_be_created_modified_and_deleted() {
    let project = listing(&[task("T1", &["create new", "modify kept", "delete old"], json!({}))])
        .with("kept", "1")
        .with("old", "")
        .with("new", "");
    project.task(&["start", "T1"]).exits(2).says("new exists already");
    project.remove("new");
    let project = project.started("T1").with("kept", "1");
    assert_eq!(project.unkept("T1"), ["create new", "modify kept", "delete old"]);
    symlink("kept", project.path("new")).unwrap();
    project.write("kept", "2");
    project.remove("old");
    assert_eq!(project.unkept("T1"), ["create new"]);
    project.remove("new");
    project.write("new", "");
    project.task(&["complete", "T1"]).exits(0);
    assert_eq!(project.status("T1"), "completed");
}

#[test]
fn symbols_are_literal_text() {
    let file = json!({ "path": "a", "op": "create", "symbolsRequired": ["f(.*)"], "symbolsForbidden": ["-v"] });
    let project = listing(&[task("T1", &[], json!({ "files_expected": [file] }))])
        .started("T1")
        .with("a", "f(x)\n-v");
    assert_eq!(
        project.unkept("T1"),
        ["symbolsRequired `f(.*)` in a", "symbolsForbidden `-v` in a"]
    );
    project.task(&["complete", "T1"]).exits(1).prints("it is on line 2; remove it");
    assert_eq!(project.with("a", "f(.*)").unkept("T1"), NONE);
}

#[test]
fn with_no_hooks_reads_go_through_task_read_and_the_report_says_so() {
    let project = listing(&[task("T1", &[], json!({ "required_reads": ["docs/a.md"] }))])
        .with("docs/a.md", "Rules\n")
        .started("T1");
    assert_eq!(project.unkept("T1"), ["required_reads docs/a.md"]);
    assert_eq!(project.aios(&["-C", "docs", "task", "read", "a.md"]).exits(0).stdout, "Rules\n");
    project.task(&["verify", "T1"]).exits(0).prints("with no hooks it cannot be seen");
}

#[test]
fn each_command_must_start_and_exit_with_0() {
    let commands = "! grep -q bad a\ngrep good a | tail -1\nyes | head -1\nmkdir -p out\ncd out\ntouch report\ntest -e ../a && ../tool";
    let project =
        listing(&[task("T1", &["create a"], json!({ "description": description(commands) }))])
            .with(".gitignore", "tool")
            .started("T1")
            .with("a", "bad");
    let ran = project.task(&["verify", "T1", "--json"]);
    assert_eq!(
        ran.clauses_that(&["failed"]),
        ["verification `! grep -q bad a`", "verification `grep good a | tail -1`"]
    );
    assert_eq!(
        ran.clauses_that(&["could_not_check"]),
        ["verification `cd out\ntest -e ../a && ../tool`"]
    );
    symlink("/bin/true", project.path("tool")).unwrap();
    assert_eq!(project.with("a", "good").unkept("T1"), NONE, "what the commands made is in scope");

    let endless = listing(&[task("T1", &[], json!({ "description": description("sleep 600") }))])
        .with("aios.toml", "[contracts]\ntimeout = '50ms'");
    endless
        .started("T1")
        .task(&["complete", "T1"])
        .exits(1)
        .prints("could not check: it ran for more than 50ms");
}

#[test]
fn what_commands_write_in_a_tree_at_rest_is_nobodys_fault() {
    for (command, news) in [
        ("touch lib/deep/report", ""),
        ("touch empty/report", ""),
        ("echo more >> lib/deep/known", "lib/deep/known: it was changed while the commands ran"),
        ("echo more >> tracked.log", "tracked.log: it was changed while the commands ran"),
        ("rm -f lib/deep/known", "lib/deep/known: it was deleted while the commands ran"),
    ] {
        let project = listing(&[task("T1", &[], json!({ "description": description(command) }))])
            .with("lib/deep/known", "")
            .with("tracked.log", "")
            .committed()
            .with(".gitignore", "*.log");
        std::fs::create_dir(project.path("empty")).unwrap();
        let project = project.started("T1");
        // A fresher tree is walked twice in any case.
        std::thread::sleep(Duration::from_millis(50));
        project.task(&["verify", "T1"]).exits(0).prints(news);
        assert_eq!(project.unkept("T1"), NONE, "{command}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf8_is_a_file_like_any_other() {
    use std::os::unix::ffi::OsStrExt;

    let project = creating().with("src/known", "");
    let [acute, grave] = [b"caf\xe9", b"caf\xe8"]
        .map(|it| project.path("src").join(std::ffi::OsStr::from_bytes(it)));
    [&acute, &grave].iter().for_each(|path| std::fs::write(path, "").unwrap());
    let project = project.started("T1").with("src/a.txt", "");
    assert_eq!(project.unkept("T1"), NONE);
    std::fs::write(acute, "more").unwrap();
    std::fs::remove_file(grave).unwrap();
    project
        .task(&["verify", "T1"])
        .exits(1)
        .prints(r"src/caf\xe8 was deleted, src/caf\xe9 was changed");
}

#[test]
fn scope_is_judged_from_the_start_with_git_or_without() {
    for has_git in [true, false] {
        let project = creating()
            .with(".gitignore", "build/")
            .with("dirty", "1")
            .with("clean", "1")
            .with("gone", "");
        let project = if has_git { project.committed() } else { project };
        let project = project
            .with("dirty", "2")
            .with("untracked", "")
            .started("T1")
            .with("src/a.txt", "")
            .with("build/out", "");
        assert_eq!(project.unkept("T1"), NONE);

        let project = project.with("dirty", "1").with("clean", "2").with(".hidden", "");
        project.remove("gone");
        project
            .task(&["verify", "T1"])
            .exits(1)
            .prints(".hidden was created, clean was changed, dirty was changed, gone was deleted");
        project.task(&["fail", "T1", "--reason", "Start afresh"]).exits(0);
        let project = project.started("T1");
        assert_eq!(project.unkept("T1"), ["scope"], "a restart keeps the baseline");
        project.task(&["fail", "T1", "--reason", "Those were not mine"]).exits(0);
        project.task(&["start", "T1", "--fresh"]).exits(0);
        project
            .task(&["complete", "T1"])
            .exits(0)
            .prints("? contract: its baseline was taken afresh");
    }
}

#[test]
fn a_cache_may_ignore_itself_but_no_file_can_be_hidden_by_ignoring_it() {
    let project = creating()
        .with("lib/known", "")
        .started("T1")
        .with("src/a.txt", "")
        .with(".cache/.gitignore", "*")
        .with(".cache/new", "");
    assert_eq!(project.unkept("T1"), NONE);
    project
        .with("lib/.gitignore", "*")
        .with("lib/known", "2")
        .task(&["verify", "T1"])
        .exits(1)
        .prints("lib/.gitignore was created, lib/known was changed");

    let project =
        creating().with("tracked.log", "").committed().with(".gitignore", "*.log").started("T1");
    project.with("tracked.log", "2").task(&["verify", "T1"]).prints("tracked.log was changed");
}

#[test]
fn tasks_side_by_side_answer_for_their_own_files() {
    let tasks = [task("T1", &["create a"], json!({})), task("T2", &["create b"], json!({}))];
    let project = listing(&tasks).started("T1").started("T2").with("a", "").with("b", "verified");
    assert_eq!(project.unkept("T1"), NONE);
    project.task(&["complete", "T2"]).exits(0);
    assert_eq!(project.unkept("T1"), NONE);
    assert_eq!(project.with("b", "changed since").unkept("T1"), ["scope"]);
}

#[test]
fn no_task_is_done_by_anothers_work_or_by_a_slip() {
    let modifying = |id| task(id, &["modify a"], json!({}));
    let project =
        listing(&[modifying("T1"), modifying("T2"), task("T3", &["delete b"], json!({}))])
            .with("a", "1")
            .started("T1");
    project.task(&["fail", "T1", "--reason", "Later"]).exits(0);
    let project = project.started("T2").with("a", "2");
    project.task(&["complete", "T2"]).exits(0);
    project.task(&["start", "T3"]).exits(2).says("b does not exist, so it cannot be deleted");
    assert_eq!(project.started("T1").unkept("T1"), ["modify a"]);
}

#[test]
fn against_a_revision_the_last_task_on_a_file_answers_for_it() {
    let tasks = [task("T1", &["create a"], json!({})), task("T2", &["delete a"], json!({}))];
    let project = listing(&tasks).committed().started("T1").with("a", "");
    project.task(&["complete", "T1"]).exits(0);
    let project = project.started("T2");
    project.task(&["verify", "--base", "HEAD"]).exits(1).prints("✗ delete a");
    project.remove("a");
    project.task(&["verify", "--base", "HEAD"]).exits(0);
}

#[test]
fn a_link_to_the_root_a_subfolder_and_a_worktree_each_find_their_project() {
    let (project, elsewhere) = (creating().with("src/old", "").committed(), Project::empty());
    symlink(project.path(""), elsewhere.path("link")).unwrap();
    project.git(&format!("worktree add {}", elsewhere.path("tree").display()));
    let at =
        |folder, arguments: &[&str]| elsewhere.aios(&[&["-C", folder, "task"], arguments].concat());
    for folder in ["link/src", "tree/src"] {
        at(folder, &["start", "T1"]).exits(0);
        at(folder, &["complete", "T1"]).exits(1).prints("✗ create src/a.txt");
    }
    project.write("src/a.txt", "");
    at("tree", &["complete", "T1"]).exits(1);
    elsewhere.task(&["complete", "T1", "--list", "link/task-list.json"]).exits(0);
    elsewhere.write("tree/src/a.txt", "");
    at("tree", &["complete", "T1"]).exits(0);
}

#[test]
fn every_migration_must_be_in_the_journal_in_order() {
    let journal = |entries: &[(u64, &str)]| {
        let entries: Vec<_> = entries
            .iter()
            .enumerate()
            .map(|(idx, (when, tag))| json!({ "idx": idx, "when": when, "tag": tag }))
            .collect();
        json!({ "entries": entries }).to_string()
    };
    let files = ["create db/0001_b.sql", "modify db/meta/_journal.json"];
    let project = listing(&[task("T1", &files, json!({ "layer": "schema" }))])
        .with("db/0000_a.sql", "")
        .with("db/meta/_journal.json", "");
    let project = project.started("T1").with("db/0001_b.sql", "");
    for (entries, is_right) in [
        (&[(1, "0000_a")][..], false),
        (&[(1, "0001_b"), (2, "0000_a")], false),
        (&[(2, "0000_a"), (1, "0001_b")], false),
        (&[(1, "0000_a"), (2, "0001_b"), (3, "0002_c")], false),
        (&[(1, "0000_a"), (2, "0001_b")], true),
    ] {
        project.write("db/meta/_journal.json", &journal(entries));
        assert_eq!(
            project.unkept("T1"),
            Vec::from_iter((!is_right).then_some("checker migration-journal")),
            "{entries:?}"
        );
    }
}

#[test]
fn a_missing_linter_is_no_pass_and_a_layer_is_frozen_at_the_start() {
    let row =
        task("T1", &["create a.py"], json!({ "layer": "route", "description": description("") }));
    let project = listing(&[row])
        .env("PATH", "")
        .with(".gitignore", "aios.toml")
        .started("T1")
        .with("a.py", "")
        .with("aios.toml", "[layers.route]\ncheckers = []");
    project
        .task(&["complete", "T1"])
        .exits(1)
        .prints("checker async: could not check: ruff is not installed");
}

#[test]
fn against_a_revision_it_says_what_git_cannot_show() {
    let row = task("T1", &["create new", "modify kept"], json!({ "required_reads": ["kept"] }));
    let project = listing(&[row]).with("kept", "1").committed();
    project.git("tag base");
    let verify = || project.task(&["verify", "T1", "--base", "base", "--json"]);
    project.write(
        "task-list.json",
        &json!([task("T1", &[], json!({ "status": "completed" }))]).to_string(),
    );
    assert_eq!(verify().unkept(), ["create new", "modify kept"], "the base's contract counts");

    ["new", "kept"].into_iter().for_each(|name| project.write(name, "2"));
    ["add .", "commit -m Work"].into_iter().for_each(|it| project.git(it));
    assert_eq!(verify().exits(0).clauses_that(&["unchecked"]), ["required_reads kept"]);
    project.write("stray", "");
    project.task(&["verify", "--base", "base"]).exits(1).prints("stray was created");
    project.task(&["verify", "--base=--help"]).exits(2).says("needs a revision");
}

#[test]
fn a_task_that_was_started_in_format_1_can_be_finished() {
    let project = Project::empty().copy("aios-cli/tests/cli/task-format-1", "");
    std::fs::rename(project.path("data"), project.path(".aios")).unwrap();
    assert_eq!(project.unkept("T1"), NONE);
    assert_eq!(project.with("STYLE.md", "").unkept("T1"), ["scope"]);
}

#[test]
fn a_symbol_or_a_path_is_found_however_its_accents_are_saved() {
    let file = json!({ "path": "a", "op": "create", "symbolsRequired": ["na\u{303}o"], "symbolsForbidden": ["Olá"] });
    let contract = json!({ "files_expected": [file], "required_reads": ["padra\u{303}o.md"] });
    let project = listing(&[task("T1", &[], contract)]).with("padrão.md", "").started("T1");
    project.task(&["read", "padrão.md"]).exits(0);
    assert_eq!(project.with("a", "não\nOla\u{301}").unkept("T1"), ["symbolsForbidden `Olá` in a"]);
}
