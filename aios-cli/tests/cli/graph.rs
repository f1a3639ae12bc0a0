//! `aios graph`

use serde_json::json;

use crate::project::{Project, step};

fn diamond() -> Project {
    let timed = |id, task, ms: u32, needs: &str| {
        let rest = format!(
            "logic: return\n**Performance:**\n- duration_expected: {ms}ms\n**Metadata:**\n- dependencies: [{needs}]"
        );
        step(id, task, &rest)
    };
    Project::of(&[
        timed("1", "start", 10, ""),
        timed("2", "quick", 5, "1"),
        timed("3", "slow", 2000, "1"),
        timed("4", "end", 10, "2, 3"),
    ])
}

fn draw(project: &Project, format: &str) -> String {
    project.aios(&["graph", "workflow.md", "--format", format]).exits(0).stdout
}

#[test]
fn text_marks_the_critical_path() {
    let expected = "\
* 1 start  Worker  10 ms
  2 quick  Worker   5 ms  after 1
* 3 slow   Worker  2.0 s  after 1
* 4 end    Worker  10 ms  after 2, 3

4 steps, estimated 2.0 s
* critical path: 1 → 3 → 4
";
    assert_eq!(draw(&diamond(), "text"), expected);
}

#[test]
fn every_other_format_marks_it_too() {
    let project = diamond();
    let graph: serde_json::Value = draw(&project, "json").parse().unwrap();
    assert_eq!(graph["critical_path"], json!(["1", "3", "4"]));
    assert_eq!(graph["edges"][0], json!({"from": "1", "to": "2", "critical": false}));
    assert!(draw(&project, "mermaid").contains("  s0 --> s1\n  s0 ==> s2\n"));
    assert!(draw(&project, "dot").contains("  s0 -> s1;\n  s0 -> s2 [color="));
    let svg = draw(&project, "svg");
    assert!(svg.contains(">3 slow<") && svg.contains("critical path"), "{svg}");
}

#[test]
fn an_authors_words_stay_text() {
    let project = Project::of(&[step("1", "a\"]<b>&", "logic: return")]);
    assert!(draw(&project, "mermaid").contains("1 a#34;#93;#60;b#62;#38;<br/>"));
    assert!(draw(&project, "dot").contains(r#"label="1 a\"]<b>&amp;\n"#));
    assert!(draw(&project, "svg").contains("]&lt;b&gt;&amp;"));
}

#[test]
fn a_cycle_cannot_be_drawn() {
    let project = diamond();
    project.edit("workflow.md", "dependencies: []", "dependencies: [4]");
    project.aios(&["graph", "workflow.md"]).exits(2).says("Step 1 → Step 2 → Step 4 → Step 1");
}
