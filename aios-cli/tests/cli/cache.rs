//! The cache.

use crate::project::{Project, Ran, finish, step};

fn cacheable() -> Project {
    let rest = "
**Entrada:**
- n: number (User Input, padrão: 1)
- data: file (User Input, padrão: data.txt)
- pages: directory (User Input, padrão: pages)
**Saída:**
- made: file
- shape: Shape
**Scripts:**
- make.sh
**Template:**
- path: inputs.json
  type: input
**Performance:**
- cacheable: true
- cache_key: fixed";
    Project::of(&[step("1", "make", rest)])
        .with(
            "make.sh",
            "echo >> runs; echo made > made.txt; echo '{\"made\": \"made.txt\", \"shape\": {}}'",
        )
        .with("data.txt", "one")
        .with("pages/a.txt", "one")
        .with("inputs.json", "{}")
        .with("schemas/Shape.json", r#"{"$ref": "Base.json"}"#)
        .with("schemas/Base.json", "{}")
}

#[track_caller]
fn assert_miss(ran: Ran, reason: &str) {
    assert_eq!([&ran.statuses()[0], &ran.each("cache_miss")[0]], ["succeeded", reason]);
}

#[test]
fn with_no_change_it_is_a_hit_and_any_one_change_is_a_miss() {
    let project = cacheable();
    assert_miss(project.run(&[]), "it is not cached yet");
    for (name, old, new, reason) in [
        ("make.sh", "echo made", "echo MADE", "make.sh changed"),
        ("inputs.json", "{}", "{ }", "inputs.json changed"),
        ("schemas/Base.json", "{}", "{ }", "schemas/Base.json changed"),
        ("data.txt", "one", "two", "data.txt changed"),
        ("pages/a.txt", "one", "two", "pages changed"),
        ("workflow.md", "fixed", "other", "its definition changed"),
        ("made.txt", "MADE", "edited", "its output made.txt changed or is gone"),
    ] {
        project.edit(name, old, new);
        assert_miss(project.run(&[]), reason);
        assert_eq!(project.run(&[]).statuses(), ["cached"], "after {name}");
    }
    assert_miss(project.run(&["-i", "n=2"]), "the input `n` changed");
    assert_eq!(project.run(&[]).statuses(), ["cached"], "the earlier entry is still there");
    std::fs::remove_file(project.path("made.txt")).unwrap();
    assert_miss(project.run(&[]), "its output made.txt changed or is gone");
    assert_eq!(project.read("runs").lines().count(), 10);
}

#[test]
fn layout_and_comments_are_no_change() {
    let project = cacheable();
    project.run(&[]).exits(0);
    project.edit("workflow.md", "cacheable: true", "Cacheable:   true  # it is slow");
    project.write(
        "workflow.md",
        &format!("# A title\n\n{}", project.read("workflow.md")).replace('\n', "\r\n"),
    );
    assert_eq!(project.run(&[]).statuses(), ["cached"]);
}

#[test]
fn no_cache_and_from_run_the_step_again() {
    let project = cacheable();
    project.run(&[]).exits(0);
    assert_miss(project.run(&["--no-cache"]), "a fresh result is needed");
    assert_eq!(project.run(&[]).statuses(), ["cached"]);
    assert_miss(project.resume(&["--from", "make"]), "a fresh result is needed");
}

#[test]
fn a_dry_run_writes_nothing_and_the_step_still_runs() {
    let project = cacheable();
    assert_eq!(project.run(&["--dry-run"]).exits(0).each("task"), ["make"]);
    assert!(!project.path(".aios").exists() && !project.path("runs").exists());
    assert_eq!(project.run(&[]).statuses(), ["succeeded"]);
}

#[test]
fn a_cached_result_must_still_pass_its_checks() {
    let project = cacheable();
    project.edit(
        "workflow.md",
        "**Scripts:**",
        "**Checklist:**\n- [ ] require('fs').existsSync('runs')\n**Scripts:**",
    );
    project.run(&[]).exits(0);
    std::fs::remove_file(project.path("runs")).unwrap();
    let ran = project.run(&[]).exits(0);
    assert_eq!(ran.statuses(), ["succeeded"]);
    assert_eq!(ran.each("checks")[0].as_array().unwrap().len(), 1);
}

#[test]
fn a_damaged_cache_costs_only_time() {
    let project = cacheable().with(".aios/cache.db", &"rubbish ".repeat(1000));
    project.run(&[]).exits(0).says("delete it, and it will be made anew");
}

#[test]
fn sixteen_runs_start_at_once_in_a_fresh_project() {
    let project = cacheable();
    let runs: Vec<_> =
        (0..16).map(|n| project.start(&["run", "workflow.md", "-i", &format!("n={n}")])).collect();
    for run in runs {
        let ran = finish(run).exits(0);
        assert!(!ran.stderr.contains("cannot"), "{}", ran.stderr);
    }
    assert_eq!(project.aios(&["runs", "--json"]).json().as_array().unwrap().len(), 16);
}

#[test]
fn a_result_is_not_stored_under_a_file_that_changed_while_it_ran() {
    let project = cacheable();
    project.edit("make.sh", "echo >> runs", "echo two > data.txt");
    project.run(&[]).exits(0);
    project.write("data.txt", "one");
    assert_eq!(project.run(&[]).statuses(), ["succeeded"]);
}

#[test]
fn a_new_empty_folder_is_a_change() {
    let project = cacheable();
    project.run(&[]).exits(0);
    std::fs::create_dir(project.path("pages/new")).unwrap();
    assert_miss(project.run(&[]), "pages changed");
}

#[test]
fn a_step_that_is_asked_for_anew_stays_so_until_it_finishes() {
    let project = cacheable();
    project.edit("make.sh", "echo >> runs", "[ ! -e broken ] || exit 1");
    project.run(&[]).exits(0);
    project.write("broken", "");
    project.resume(&["--from", "1"]).exits(1);
    assert_eq!(project.resume(&[]).exits(1).statuses(), ["failed"]);
}

#[test]
fn a_result_from_a_module_that_was_edited_during_the_run_is_not_stored() {
    let script = "def edit(_):\n    text = open(__file__).read()\n    with open(__file__, 'w') as file:\n        file.write(text.replace('OL' + 'D', 'NEW'))\n\
        def tell(_):\n    return {'word': 'OLD'}\n";
    let tell = "**Saída:**\n- word: string\n**Scripts:**\n- a.py\n**Performance:**\n- cacheable: true\n**Metadata:**\n- dependencies: [1]";
    let project =
        Project::of(&[step("1", "edit", "**Scripts:**\n- a.py"), step("2", "tell", tell)])
            .with("a.py", script);
    assert_eq!(
        [(); 2].map(|()| project.run(&[]).exits(0).outputs()["word"].take()),
        ["OLD", "NEW"]
    );
}
