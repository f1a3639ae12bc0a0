//! What CI reads, and the lock file.

use serde_json::json;

use crate::project::{Project, step};

#[test]
fn problems_come_as_sarif_and_as_annotations() {
    let project = Project::empty().with(
        "a, b%.md",
        &step("1", "a", "logic: return\n**Entrada:**\n- ação: strng (config, padrão: x)"),
    );
    let log = project.aios(&["validate", ".", "--format", "sarif"]).exits(1).json();
    let result = &log["runs"][0]["results"][0];
    assert_eq!((&result["ruleId"], &result["level"]), (&json!("bad-type"), &json!("error")));
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "a%2C%20b%25.md"}, "region": {"startLine": 9, "startColumn": 9}})
    );
    project.aios(&["validate", ".", "--format", "github"]).exits(1).prints("::error file=a%2C b%25.md,line=9,col=9,title=bad-type::unknown type `strng`; did you mean `string`?\n");
}

#[test]
fn a_run_comes_as_junit_and_as_markdown_with_its_text_as_text() {
    let checks =
        "logic: return\n**Checklist:**\n- [ ] Fine\n  validação: 1 < 2\n- [ ] It looks right";
    let after = |id| format!("\n**Metadata:**\n- dependencies: [{id}]");
    let failing = format!("logic: throw new Error('<b>a | b</b>\\n\\u0001[x](y)'){}", after(1));
    let project = Project::of(&[
        step("1", "a", checks),
        step("2", "b", &failing),
        step("3", "c", &format!("logic: return{}", after(2))),
    ])
    .with("job.md", "Earlier\n");
    project.run(&["--junit", "out/run.xml", "--summary", "job.md"]).exits(1);
    let xml = project.read("out/run.xml");
    for part in [
        r#"tests="5""#,
        r#"failures="1""#,
        r#"<testcase name="post-condition: Fine" classname="1 a""#,
        "&lt;b&gt;a | b",
        r#"<skipped message="Step 2 failed""#,
    ] {
        assert!(xml.contains(part) && !xml.contains('\u{1}'), "{part} is not in {xml}");
    }
    let summary = project.read("job.md");
    assert!(
        summary.starts_with("Earlier\n### workflow.md: failed") && summary.contains("| 1 of 2 |"),
        "{summary}"
    );
    assert!(summary.contains(r"\<b\>a \| b\</b\><br> \[x\](y)"), "{summary}");
    project.aios(&["show", "--junit", "again.xml"]).exits(0);
    assert_eq!(project.read("again.xml"), xml);
}

#[test]
fn a_run_that_only_waits_is_no_pass_in_junit() {
    let project = Project::of(&[crate::project::humano("1", "a", "")]);
    project.run(&["--junit", "run.xml"]).exits(3);
    assert!(project.read("run.xml").contains(r#"<error message="the run is waiting""#));
}

const FORMAT_1: &str = r#"# Written by `aios lock`.
version = 1

[files."a.sh"]
version = "1.0.0"
hash = "blake3:132a131363b36da7be09477f4d66c57a3c463837c80785aa4b79cfb708184efd"

[tools.lint]
hash = "blake3:c1432e096745abfd8cbd2417d4bad4569432ecda998bfd318cd9a2c7c577e576"
"#;

#[test]
fn locked_refuses_any_drift() {
    let script = "# @version 1.0.0\ntrue\n";
    let project = Project::of(&[step("1", "a", "**Scripts:**\n- a.sh\n**Tools:**\n- lint")])
        .with("a.sh", script)
        .with("b.sh", "")
        .with("aios.toml", "[tools.lint]\nscript = 'a.sh'");
    project.run(&["--locked"]).exits(2).says("there is no aios.lock");
    project.aios(&["lock"]).exits(0).says("Locked 2 items");
    assert_eq!(project.read("aios.lock"), FORMAT_1, "every later version must read this");
    project.write("a.sh", &script.replace('\n', "\r\n"));
    project.aios(&["validate", "--locked", "."]).exits(0);
    for (file, content, message) in [
        ("a.sh", script.replace("true", ":"), "a.sh has changed, and still says version 1.0.0"),
        (
            "a.sh",
            script.replace("1.0", "1.1"),
            "a.sh has version 1.1.0, and is locked at version 1.0.0",
        ),
        ("aios.toml", "[tools.lint]\nscript = 'b.sh'".into(), "the tool `lint` has changed"),
    ] {
        project.write(file, &content);
        project.run(&["--locked"]).exits(2).says(message);
        project.aios(&["validate", "--locked", "."]).exits(1).prints(message);
    }
    project.aios(&["lock", "workflow.md"]).exits(0);
    project.run(&["--locked"]).exits(0);
    project.edit("aios.lock", "files.\"b.sh\"", "files.\"agents/gone.md\"");
    project
        .aios(&["validate", "--locked", ".", "--format", "github"])
        .exits(1)
        .prints("title=lock-drift::agents/gone.md is locked, and is gone");
    project
        .with("aios.lock", "version = 2\nfiles = 1")
        .run(&["--locked"])
        .exits(2)
        .says("upgrade aios");
}

#[test]
fn bash_completes_a_command() {
    let script = Project::empty().aios(&["completions", "bash"]).exits(0).stdout;
    let project = Project::empty().with(
        "try.sh",
        &(script + "\nCOMP_WORDS=(aios val) COMP_CWORD=1; _aios aios val aios; echo $COMPREPLY"),
    );
    assert_eq!(
        std::process::Command::new("bash").arg(project.path("try.sh")).output().unwrap().stdout,
        b"validate\n"
    );
}
