//! What the README and the manual promise.

use std::fs;
use std::process::Command;

use aios_spec::Code;

use crate::project::{Project, repository};

/// The page's fenced blocks in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let page = fs::read_to_string(repository().join(page)).unwrap();
    let opened = page
        .split(&format!("```{language}\n"))
        .skip(1)
        .map(|it| it.split("```").next().unwrap().to_owned())
        .collect::<Vec<_>>();
    assert!(!opened.is_empty());
    opened
}

#[test]
fn the_steps_on_models_people_and_clones_run_as_their_pages_say() {
    let [step, recording] = &blocks("docs/models.md", "yaml")[..] else { panic!("not two blocks") };
    let project = Project::empty().with("workflow.md", step).with("answers.yaml", recording);
    project.aios(&["validate", "--strict", "workflow.md"]).exits(0);
    assert_eq!(
        project.run(&["-i", "review=Good", "--replay", "answers.yaml"]).exits(0).outputs()["mood"],
        "happy"
    );

    project.write("workflow.md", &blocks("docs/people.md", "yaml")[0]);
    project.aios(&["validate", "--strict", "workflow.md"]).exits(0);
    project.run(&["-i", "copy=Ride"]).exits(3);
    project.answer("1", &["review.approved=yes"]).exits(0);
    project.resume(&[]).exits(0);

    let [step, rules] = &blocks("docs/clones.md", "yaml")[..] else { panic!("not two blocks") };
    let judging = Project::empty().with("workflow.md", step).with("button.yaml", rules);
    for (text, is_valid) in [("Buy now", true), ("Now", false)] {
        let ran = judging.run(&["-i", &format!("button={{text: {text}}}")]).exits(0);
        assert_eq!(ran.outputs()["verdict"]["valid"], is_valid);
    }

    for config in ["models", "people", "running", "checks", "plugins", "contracts"]
        .iter()
        .flat_map(|it| blocks(&format!("docs/{it}.md"), "toml"))
    {
        project.write("aios.toml", &config);
        project.aios(&["validate", "workflow.md"]).exits(0);
    }
}

#[test]
fn the_step_in_the_readme_runs() {
    let project = Project::empty().with("count.md", &blocks("README.md", "yaml")[0]);
    assert_eq!(
        project.aios(&["run", "count.md", "-i", "text=one two three"]).exits(0).stdout,
        "count: 3\n"
    );
    project.aios(&["run", "count.md", "-i", "text= "]).exits(1).says("`count > 0` is false");
}

#[test]
fn every_diagnostic_is_in_the_manual() {
    let page = fs::read_to_string(repository().join("docs/diagnostics.md")).unwrap();
    let listed: Vec<_> =
        page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    assert_eq!(listed, Code::ALL.iter().map(|code| code.name()).collect::<Vec<_>>());
}

#[test]
fn the_release_report_describes_a_real_history() {
    let project = Project::empty().copy("examples/release-report", "");
    project.write("repo/a.txt", "");
    project.git("-C repo init");
    for (number, subject) in ["Start", "feat: add <b>old", "Fix a typo"].into_iter().enumerate() {
        project.write("repo/a.txt", &"line\n".repeat(number));
        project.git("-C repo add .");
        project.git(&format!("-C repo commit -m '{subject}'"));
    }
    project.git("-C repo commit --allow-empty -m 'Say nothing'");
    project.aios(&["validate", "--strict", "workflow.md"]).exits(0);
    assert_eq!(project.run(&["-i", "repo=repo"]).exits(0).statuses()[5], "skipped");

    project.git("-C repo tag v1.4.2 HEAD~3");
    let report =
        project.aios(&["run", "workflow.md", "-i", "repo=repo", "--out", "out"]).exits(0).stdout;
    for expected in [
        "# Release 1.5.0",
        "3 commits since v1.4.2",
        "- feat: add \\<b\\>old (",
        "| Test | 3 |",
        "| a.txt | 2 | 2 |",
    ] {
        assert!(report.contains(expected), "{expected:?} is not in:\n{report}");
    }
    assert_eq!(project.read("out/release.md"), report);
}

#[test]
fn the_task_list_can_be_followed_by_hand() {
    let project = Project::empty().copy("examples/task-list", "");
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_aios")).with_file_name("");
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    for line in blocks("examples/task-list/README.md", "sh").concat().lines() {
        let output = Command::new("sh")
            .args(["-c", line])
            .env("PATH", &path)
            .current_dir(project.path(""))
            .output()
            .unwrap();
        assert_eq!(
            output.status.code(),
            Some(line.ends_with("# exits with 1").into()),
            "{line}: {output:?}"
        );
    }
    assert_eq!(project.status("T2"), "completed");
    project.write("workflow.md", &blocks("docs/contracts.md", "yaml")[0]);
    project.aios(&["validate", "--strict", "workflow.md"]).exits(0);
}
