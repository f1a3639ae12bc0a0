//! `rollback: true`

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::project::{Project, step};

#[test]
fn a_rollback_puts_declared_files_back_and_keeps_what_it_displaces() {
    let rest = "
**Entrada:**
- notes: file (User Input, padrão: notes.txt)
**Saída:**
- made: file
**Scripts:**
- spoil.sh
**Checklist:**
- [ ] It is good
  validação: false
  rollback: true";
    let project = Project::of(&[step("1", "spoil", rest)]).with("notes.txt", "original\n").with(
        "spoil.sh",
        "echo spoilt > notes.txt; echo new > made.txt; echo '{\"made\": \"made.txt\"}'",
    );
    let rejected = project.run_folder(&project.run(&[]).exits(1).json()).join("rejected/1");
    assert_eq!(
        (project.read("notes.txt").as_str(), project.path("made.txt").exists()),
        ("original\n", false)
    );
    assert_eq!(
        ["notes.txt", "made.txt"].map(|name| std::fs::read_to_string(rejected.join(name)).unwrap()),
        ["spoilt\n", "new\n"]
    );

    project.edit("workflow.md", "rollback: true", "rollback: false");
    project.run(&[]).exits(1);
    assert_eq!(project.read("notes.txt"), "spoilt\n");
}

fn with_folder(script: &str, others: &[String]) -> Project {
    let rest = "**Entrada:**\n- data: directory (User Input, padrão: data)\n**Scripts:**\n- spoil.sh\n\
        **Checklist:**\n- [ ] It is good\n  validação: false\n  rollback: true\n**Error Handling:**\n- abort_workflow: false";
    Project::of(&[&[step("1", "spoil", rest)], others].concat())
        .with("spoil.sh", script)
        .with("data/a.txt", "a")
}

#[test]
fn a_folder_comes_back_with_its_links_and_modes_and_nothing_outside_is_touched() {
    let script = "ln -sfn ../v2 data/current; ln -s ../v1 data/extra; chmod 600 data/a.txt; mkdir data/new; touch data/new/x";
    let project = with_folder(script, &[]).with("v1/app", "one").with("v2/app", "two");
    symlink("../v1", project.path("data/current")).unwrap();
    let mode = || project.path("data/a.txt").metadata().unwrap().permissions().mode();
    let mode_before = mode();

    project.run(&[]).exits(1).says("its files were rolled back");
    assert_eq!(
        ["v1/app", "v2/app", "data/current/app"].map(|name| project.read(name)),
        ["one", "two", "one"]
    );
    assert_eq!((project.path("data").read_dir().unwrap().count(), mode()), (2, mode_before));
}

#[test]
fn a_script_that_fails_halfway_is_rolled_back_too() {
    let project = with_folder("rm -r data; exit 1", &[]);
    project.run(&[]).exits(1);
    assert_eq!(project.read("data/a.txt"), "a");
}

#[test]
fn what_another_step_writes_in_the_folder_is_spared() {
    let project = with_folder("sleep 0.2", &[step("2", "write", "**Scripts:**\n- write.sh")])
        .with("write.sh", "sleep 0.1; echo b > data/b.txt");
    assert_eq!(project.run(&["-j2"]).exits(1).statuses(), ["failed", "succeeded"]);
    assert_eq!(project.read("data/b.txt"), "b\n");
}

#[test]
fn a_try_that_a_crash_cut_short_is_undone_before_the_next() {
    let project = with_folder(
        "echo -n + >> data/a.txt; [ -e crashed ] || { touch crashed; kill -9 $PPID; }",
        &[],
    );
    project.edit("workflow.md", "validação: false", "validação: true");
    project.run(&[]).exits(-1);
    project.resume(&[]).exits(0);
    assert_eq!(project.read("data/a.txt"), "a+");
}

#[test]
fn the_originals_outlive_a_rollback_that_fails() {
    let project =
        with_folder("[ -e spoilt ] || { touch spoilt; rm -r top; touch top; exit 1; }", &[])
            .with("top/data/a.txt", "precious");
    project.edit("workflow.md", "validação: false", "validação: true");
    project.run(&["-i", "data=top/data"]).exits(1).says("the rollback failed");
    assert!(project.has_stored("precious"));

    std::fs::remove_file(project.path("top")).unwrap();
    std::fs::create_dir_all(project.path("top/data")).unwrap();
    project.resume(&[]).exits(0);
    assert_eq!(project.read("top/data/a.txt"), "precious");
}
