//! A run on Temporal comes out as it does on one machine.

use std::fs;
use std::process::Command;

use aios_scripted::{Response, Server};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::cluster::{Cluster, SECRET};
use crate::checks::same;
use crate::e2e::World;
use crate::product::{Project, each, items, repository};
use crate::supplies::{Service, succeed};

/// The modules of `aios-cli/tests/cli` that are about what a run does.
const SUITES: [&str; 12] = [
    "agente::",
    "budget::",
    "checks::",
    "clone::",
    "data::",
    "failures::",
    "humano::",
    "items::",
    "judges::",
    "loops::",
    "replay::",
    "sub_workflows::",
];

pub fn flagship(world: &World) -> Result<()> {
    let model = Server::new(|_, request| {
        let copy = json!({ "headline": "Cold coffee, ready when you are.", "body": "Smooth, never bitter.", "cta": "Get your first pack", "offer": "20% off" });
        let strategy = json!({ "audience": "commuters", "message": "smooth", "tone": "calm" });
        let wants_a_strategy = request.body["response_format"].to_string().contains("audience");
        Response::says(if wants_a_strategy {
            json!({ "strategy": strategy })
        } else {
            json!({ "copy": copy })
        })
        .costing(0.25)
    });
    let variables = [("AIOS_MODEL", "openai/test"), ("OPENAI_BASE_URL", model.url.as_str())];
    let mut cluster = Cluster::new(world, "examples/ad-campaign", &variables)?;
    cluster.start_workers(2, 8)?;
    let local = Project::new(&world.aios, &[])?.asking(&model.url);
    local.copy("examples/ad-campaign")?;
    for _with_the_cache in [false, true] {
        same!(
            compare(&cluster, &local, &["workflow.md", "--inputs", "ready.yaml", "--out", "ad"])?.0,
            Some(0)
        );
        ensure!(
            fs::read(cluster.submitter.path().join("ad/ad.svg"))?
                == fs::read(local.path().join("ad.svg"))?,
            "the ad differs"
        );
    }
    same!(compare(&cluster, &local, &["workflow.md", "-i", "brief=@brand/brief.md"])?.0, Some(3));
    let [here, there] = [&local, &cluster.submitter].map(|project| {
        let shown = project.json(&["show", "--json"])?;
        let field = shown["steps"][13]["question"]["fields"][0]["name"]
            .as_str()
            .context("step 14 asks nothing")?;
        project.aios(&[
            "answer",
            shown["run_id"].as_str().unwrap_or_default(),
            "14",
            "-i",
            &format!("{field}=yes"),
        ])?;
        project.outcome(&["resume"]).map(|(code, report)| {
            (
                code,
                report["status"].clone(),
                each(&report["steps"], "status").into_iter().cloned().collect::<Vec<_>>(),
            )
        })
    });
    let (here, there) = (here?, there?);
    same!(there, here);
    same!(there.0, Some(0));
    Ok(())
}

pub fn cases(world: &World) -> Result<()> {
    let (cluster, local) = (Cluster::usual(world)?, Project::new(&world.aios, &[])?);
    local.copy("xtask/temporal")?;
    for project in [&local, &cluster.submitter] {
        project.write("draft.txt", "dear all")?;
    }
    let files = ["files.md", "-i", "draft=draft.txt", "--out", "out"];
    for (arguments, code) in [
        (&["retries.md"][..], 0),
        (&["failures.md"], 1),
        (&["nests.md"], 0),
        (&["deadline.md", "--wait"], 0),
        (&["review.md"], 3),
        (&files, 0),
        (&files, 0),
    ] {
        same!(compare(&cluster, &local, arguments).context(arguments[0])?.0, Some(code));
    }
    for file in ["letter.txt", "out/letter.txt"] {
        same!(fs::read_to_string(cluster.submitter.path().join(file))?, "DEAR ALL");
    }
    Ok(())
}

pub fn on_s3(world: &World) -> Result<()> {
    let (folder, mut moto) = (tempfile::tempdir()?, Command::new(world.supplies.s3_server()?));
    let s3 = Service::start(
        folder.path(),
        |port| moto.args(["-H", "127.0.0.1", "-p", &port.to_string()]),
        |_| true,
    )?;
    succeed(Command::new("curl").args([
        "--fail",
        "--noproxy",
        "*",
        "-X",
        "PUT",
        &format!("{}/bucket", s3.url()),
    ]))?;
    let variables = [
        ("AIOS_STORE", "s3://bucket/aios"),
        ("AWS_ENDPOINT", &s3.url()),
        ("AWS_ALLOW_HTTP", "true"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
    ];
    let mut cluster = Cluster::new(world, "xtask/temporal", &variables)?;
    cluster.start_workers(2, 8)?;
    let draft = "dear all ".repeat(2_000_000);
    cluster.submitter.write("draft.txt", &draft)?;
    ensure!(
        cluster.run(&["files.md", "-i", "draft=draft.txt"])?.1["outputs"]["text"]
            == draft.to_uppercase(),
        "the result is wrong"
    );
    ensure!(!cluster.shared.path().join("store").exists(), "the folder was used");
    Ok(())
}

/// The tests of local runs, with each run submitted instead.
pub fn suite(world: &World) -> Result<()> {
    let cluster = Cluster::new(world, "xtask/temporal", &[])?;
    let local_only = fs::read_to_string(repository().join("xtask/temporal/local-only.txt"))?;
    let skipped = local_only
        .lines()
        .filter(|it| !it.is_empty() && !it.starts_with('#'))
        .flat_map(|it| ["--skip", it]);
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args([
            "test",
            "--quiet",
            "--features",
            "temporal",
            "--test",
            "cli",
            "--",
            "--test-threads=4",
        ])
        .args(SUITES)
        .args(skipped);
    succeed(cargo.env("TEST_ON_TEMPORAL", &cluster.address).current_dir(repository()))
}

pub fn secrets(world: &World) -> Result<()> {
    let cluster = Cluster::usual(world)?;
    let ran = cluster.start("secret.md")?.wait_with_output()?;
    let (report, said): (Value, _) =
        (serde_json::from_slice(&ran.stdout)?, String::from_utf8(ran.stderr)?);
    same!(report["steps"][1]["error"], "***");
    ensure!(said.contains("│ ***") && !said.contains(SECRET), "{said}");
    let run = report["run_id"].as_str().unwrap_or_default();
    ensure!(
        cluster.temporal(&["workflow", "show", "-w", run])?.contains("ActivityTaskCompleted"),
        "there is no history"
    );
    let kept = ["temporal.db", "temporal.db-wal"]
        .map(|it| fs::read(cluster.shared.path().join(it)).unwrap_or_default())
        .concat();
    let holds = |text: &str| kept.windows(text.len()).any(|it| it == text.as_bytes());
    ensure!(holds(run) && !holds(SECRET), "the server has the secret, or has not the run");
    Ok(())
}

/// Gives how it came out.
fn compare(cluster: &Cluster, local: &Project, arguments: &[&str]) -> Result<(Option<i32>, Value)> {
    let outcomes = [local.outcome(&[&["run"], arguments].concat())?, cluster.run(arguments)?];
    let [here, there] = outcomes.map(|(code, report)| (code, essence(&report)));
    same!(there, here);
    Ok(there)
}

/// Of a run or a step: all but times, ids and paths.
fn essence(report: &Value) -> Value {
    let fields = ["id", "status", "outputs", "attempts", "cost_usd", "error", "reason", "checks"];
    let inside = items(&report["steps"]).iter().map(essence);
    fields.iter().map(|field| report[field].clone()).chain(inside).collect()
}
