//! The specification's examples, run as they stand among the files and steps that they refer to.

use aios_scripted::{Response, Server};
use anyhow::Result;
use serde_json::json;

use super::Corpus;
use super::examples::example;
use crate::checks::same;
use crate::product::{Project, each, items, repository};

const LOADER: &str = r#"// @version 1.0.0
const { formats } = require("../../config/ad-formats.json");
exports.loadFormatConfig = ({ format_id, orientation }) => {
  const { canvas, safeZones } = formats[format_id];
  const contentArea = { height: canvas.height - safeZones.top - safeZones.bottom };
  return { formatConfig: { orientation, canvas, safeZones, contentArea } };
};
"#;

/// A Worker step that gives one value.
fn giving(id: &str, task: &str, output: &str, value: &str) -> String {
    let name = output.split(':').next().unwrap_or_default();
    format!(
        "#### Step {id}: Supply\n\ntask: {task}()\nresponsavel_type: Worker\nlogic: |\n  return {{ {name}: {value} }}\n\n\
         **Saída:**\n- {output}\n\n"
    )
}

pub fn worker(Corpus { aios, folder }: &Corpus) -> Result<()> {
    let format =
        json!({ "canvas": { "height": 1920 }, "safeZones": { "top": 250, "bottom": 340 } });
    let formats = json!({ "version": "1.0.0", "formats": { "instagram-stories": format } });
    let schema = json!({ "type": "object", "required": ["canvas", "safeZones", "contentArea"] });
    let project = Project::new(
        aios,
        &[
            ("workflow.md", &example(folder, "Worker")?),
            ("scripts/utils/format-loader.js", LOADER),
            ("config/ad-formats.json", &formats.to_string()),
            ("schemas/FormatConfig.json", &schema.to_string()),
        ],
    )?;
    for status in ["succeeded", "cached"] {
        let run = project.run(&["-i", "format_id=instagram-stories"])?;
        same!(run["steps"][0]["status"], status);
        same!(run["outputs"]["formatConfig"]["contentArea"]["height"], 1330);
        same!(run["outputs"]["formatConfig"]["orientation"], "portrait");
        same!(each(&run["steps"][0]["checks"], "result"), ["passed"; 5]);
    }
    Ok(())
}

pub fn agente(Corpus { aios, folder }: &Corpus) -> Result<()> {
    let analysis = |urgency| json!({ "adAnalysis": { "goal": "sell", "targetAudience": "cyclists", "urgencyLevel": urgency, "emotionalTriggers": [], "keyMessage": "Ride" } });
    let server =
        Server::replying([Response::says(analysis("extreme")), Response::says(analysis("high"))]);
    let workflow =
        giving("2", "loadBrand", "brand: Brand", "{ name: 'Spoke' }") + &example(folder, "Agente")?;
    let project = Project::new(
        aios,
        &[
            ("workflow.md", &workflow),
            ("schemas/Brand.json", r#"{"type": "object", "required": ["name"]}"#),
            (
                "Squads/instagram-content-creator/tasks/ads/analyze-ad-brief.md",
                "---\nversion: 2.1.0\n---\nFor {{brand.name}}: {{brief_text}}",
            ),
            (
                "tests/brief-analysis-brand-alignment.test.js",
                "test('it sells', () => expect(adAnalysis.goal).toBe('sell'));",
            ),
        ],
    )?
    .asking(&server.url);
    let brief = "brief_text=Sell our new folding bicycle to people who commute by train.";
    let run = project.run(&["-i", brief])?;
    same!(run["status"], "succeeded");
    same!(run["outputs"], analysis("high"));
    same!(each(&run["steps"][1]["checks"], "result"), ["passed"; 4]);
    same!(server.requests()[0].message(0).starts_with("For Spoke: Sell our new"), true);

    let ready = project.run(&["-i", brief, "-i", r#"ready_copy={"title": "Ride"}"#])?;
    same!(ready["steps"][1]["status"], "skipped");
    same!(server.requests().len(), 2);
    Ok(())
}

pub fn humano(Corpus { aios, folder }: &Corpus) -> Result<()> {
    let earlier = giving(
        "13",
        "describeAd",
        "title: string (destino: state (ad-spec.json), persistido: true)",
        "'Ride'",
    ) + &giving("14", "exportPNG", "final_ad_png: string", "'ad.png'");
    let slack = Server::replying([Response::new(200, json!("ok"))]);
    let project = Project::new(
        aios,
        &[
            ("workflow.md", &(earlier + &example(folder, "Humano")?)),
            ("ad.png", ""),
            (
                "templates/ui-forms/quality-review-form.html",
                "<!-- @version 1.0.0 --><img src=\"{{final_ad_png}}\">",
            ),
        ],
    )?
    .env("SLACK_WEBHOOK_URL", &slack.url);
    let run = project.run(&[])?;
    same!(run["status"], "waiting");
    same!(run["steps"][2]["question"]["inputs"]["ad_spec"], json!({ "title": "Ride" }));
    same!(slack.requests().len(), 1);

    let review = json!({ "approved": true, "score": 9, "feedback": "Good", "reviewer": "QA" });
    project.aios(&[
        "answer",
        run["run_id"].as_str().unwrap_or_default(),
        "15",
        "-i",
        &format!("quality_review={review}"),
    ])?;
    let run = project.json(&["resume", "--json"])?;
    same!(run["outputs"]["quality_review"], review);
    same!(each(&run["steps"][2]["checks"], "result"), ["passed", "unchecked", "unchecked"]);
    same!(items(&run["steps"][2]["answers"]).len(), 1);
    same!(project.run(&["-i", "skip_qa=true"])?["steps"][2]["status"], "skipped");
    Ok(())
}

pub fn clone(Corpus { aios, folder }: &Corpus) -> Result<()> {
    let project = Project::new(
        aios,
        &[
            (
                "clones/brad_frost/heuristics.yaml",
                "- {name: short, severity: minor, check: ctaComponent.text.length < 20}",
            ),
            (
                "clones/brad_frost/axioms.yaml",
                "axioms:\n  unplaced: {severity: critical, check: '!ctaComponent.style.top'}",
            ),
            ("clones/brad_frost/validate-atomic-design.js", "// @version 1.0.0"),
        ],
    )?;
    for name in ["heuristics", "axioms"] {
        let rules = repository().join("examples/ad-campaign/plugins/atom-rules.wasm");
        std::fs::copy(rules, project.path().join(format!("clones/brad_frost/{name}.wasm")))?;
    }
    let as_written = example(folder, "Clone")?;
    for example in [as_written.replace(".yaml", ".wasm"), as_written] {
        for (style, status) in [("{}", "succeeded"), ("{ top: 4 }", "failed")] {
            let button = format!("{{ text: 'Buy', style: {style}, colors: [] }}");
            let earlier = giving("7a", "designCTAComponent", "ctaComponent: object", &button)
                + &giving("7b", "designBadgeComponent", "badgeComponent: object | null", "null");
            project.write("workflow.md", &(earlier + &example))?;
            let run = project.run(&[])?;
            same!((run["status"].as_str(), run["cost_usd"].as_f64()), (Some(status), Some(0.0)));
            same!(run["outputs"]["validation_result"]["valid"] == true, status == "succeeded");
            same!(
                run["error"].is_null()
                    || run["steps"][2]["error"].to_string().contains("Atomic Design violations: "),
                true
            );
        }
    }
    Ok(())
}
