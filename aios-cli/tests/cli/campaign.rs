//! `examples/ad-campaign`, which uses all four executors.

use aios_scripted::{Response, Server};
use rustix::process::Signal;
use serde_json::json;

use crate::items::inside;
use crate::judges::verdicts;
use crate::project::{Project, Ran, finish, signal, wait_until};

const READY: [&str; 4] = ["--inputs", "ready.yaml", "--out", "ad"];

fn campaign() -> Project {
    Project::empty().copy("examples/ad-campaign", "")
}

fn steps_that_are(status: &str, ran: &Ran) -> Vec<usize> {
    ran.statuses().iter().zip(1..).filter(|(it, _)| *it == status).map(|(_, id)| id).collect()
}

#[test]
fn with_ready_copy_it_needs_only_the_binary() {
    let project = campaign().env("PATH", "");
    let report = project.aios(&["validate", "--strict", "workflow.md"]).exits(0).stdout;
    assert_eq!(report, "Checked 15 steps: 0 errors, 0 warnings\n");
    let ran = project.run(&READY).exits(0);
    assert_eq!(
        (steps_that_are("skipped", &ran), &ran.outputs()["review"]),
        (vec![3, 4, 14], &json!("not reviewed"))
    );
    assert_eq!(
        project.read("ad/ad.svg"),
        project.read("ad.svg"),
        "the README's picture is out of date"
    );
    assert_eq!(steps_that_are("cached", &project.run(&READY).exits(0)), [1, 2, 10]);
}

#[test]
fn with_a_model_and_a_reviewer_it_does_everything() {
    let copy = |headline| {
        Response::says(
            json!({"copy": {"headline": headline, "body": "Cold & <smooth>.", "cta": "Order", "offer": null}}),
        )
    };
    let server = Server::replying([
        Response::says(
            json!({"strategy": {"audience": "commuters", "message": "smooth", "tone": "urgent"}}),
        ),
        copy("A headline that goes on for far too long to be one"),
        copy("The best way to wake"),
        verdicts(&["pass"]),
    ]);
    let project = campaign().asking(&server);
    project.run(&["-i", "brief=@brand/brief.md", "-i", "format=story", "--out", "ad"]).exits(3);
    assert!(project.read("ad/ad.svg").contains("Cold &#38; &#60;smooth&#62;."));
    project.answer("14", &["approved=yes"]).exits(0);
    let ran = project.resume(&[]).exits(0);
    assert_eq!(
        (steps_that_are("skipped", &ran), &ran.outputs()["review"]),
        (vec![7], &json!("approved"))
    );
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn each_design_rule_can_stop_the_ad() {
    for (file, old, new, message) in [
        ("brand/brand.json", "#d9dcea", "#6b7280", "body has a contrast of 3.30 to 1"),
        ("workflow.md", "x: 300", "x: 810", "badge leaves the safe zone"),
        ("workflow.md", "canvas.horizon + 110", "100", "badge covers headline"),
        (
            "workflow.md",
            "text: copy.cta, color",
            "x: 1, text: copy.cta, color",
            "button.x places an atom",
        ),
        ("ready.yaml", "Slow brewed", "Cheap brew", "heuristic `no-banned-words` (critical)"),
        ("brand/brand.json", "hurry", "SLOW-brewed", "heuristic `no-banned-words` (critical)"),
        (
            "ready.yaml",
            "Slow brewed",
            "Best brewed",
            "`claims-are-supported` (critical): not decided",
        ),
        ("brand/artwork.svg", "<svg", "<png", "The artwork is an SVG"),
    ] {
        let project = campaign();
        project.edit(file, old, new);
        project.run(&READY).exits(1).says(message);
        assert!(!project.path("ad/ad.svg").exists());
    }
}

#[test]
fn each_format_goes_through_its_own_review_loop_and_survives_a_kill() {
    let server = Server::new(|_, request| {
        let is_mended = request.body.to_string().contains("The reviewer said: Warmer");
        let headline = if is_mended { "Wake up warm" } else { "Wake up slowly" };
        Response::says(
            json!({"copy": {"headline": headline, "body": "Cold and smooth.", "cta": "Order", "offer": null}}),
        )
    });
    let project = campaign().asking(&server);
    project.aios(&["validate", "--strict", "formats.md"]).exits(0);
    let child = project.start(&[
        "run",
        "formats.md",
        "-i",
        "brief=@brand/brief.md",
        "--out",
        "ads",
        "--wait",
    ]);
    let waits = |id: &str| {
        wait_until(id, || project.aios(&["show", "--json"]).stdout.contains(&format!("'{id}' -i")))
    };
    waits("1[1]@1/4");
    waits("1[2]@1/4");
    project.answer("1[2]", &["approved=no", "notes=Warmer"]).exits(0);
    // The second round has its copy, and its ad is about to be drawn.
    wait_until("the copy", || {
        inside(&project.aios(&["show", "--json"]), 0).contains(&"1[2]@2/1 succeeded".into())
    });
    signal(&child, Signal::KILL);
    finish(child);

    project.resume(&[]).exits(3);
    project.answer("1[1]", &["approved=yes"]).exits(0);
    project.answer("1[2]", &["approved=yes"]).exits(0);
    let copy = project.resume(&[]).exits(0).outputs()["copy"].take();
    assert_eq!([&copy[0]["headline"], &copy[1]["headline"]], ["Wake up slowly", "Wake up warm"]);
    assert_eq!(server.requests().len(), 3);
    let page = project.read("ads/ads.html");
    assert!(
        page.contains("0 0 1080 1350") && page.contains("0 0 1080 1920") && page.contains("warm")
    );
}
