//! Past Temporal's limits on a payload and on a history, and on more than one worker.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::cluster::Cluster;
use crate::checks::same;
use crate::e2e::World;

const ITEMS: usize = 5000;
const WAITS: usize = 80;
const SLOTS: usize = 4;

pub fn large_value(world: &World) -> Result<()> {
    same!(Cluster::usual(world)?.run(&["large.md"])?.1["outputs"]["length"], 20_000_000);
    Ok(())
}

pub fn many_items(world: &World) -> Result<()> {
    let cluster = Cluster::usual(world)?;
    let (time, report) = run_items(&cluster, "items.md", ITEMS)?;
    ensure!(
        report["outputs"]["n"] == json!(Vec::from_iter((0..ITEMS).map(|n| n * 2))),
        "the result is wrong"
    );
    let histories = cluster.temporal(&["workflow", "list"])?.matches("ContinuedAsNew").count() + 1;
    ensure!(histories > 1, "it never continued as new");
    println!("        {ITEMS} items took {time:.1?}, in {histories} histories");
    Ok(())
}

pub fn chain(world: &World) -> Result<()> {
    let cluster = Cluster::usual(world)?;
    let step = |at: usize| {
        let origin =
            if at == 0 { "User Input, padrão: 0".into() } else { format!("Step {}", at - 1) };
        format!(
            "## Step {at}: Add\ntask: add{at}()\nresponsavel_type: Worker\nlogic: |\n  return {{ n: n + 1 }}\n**Entrada:**\n- n: integer ({origin})\n**Saída:**\n- n: integer\n"
        )
    };
    for steps in [1, 100] {
        for folder in cluster.folders.iter().chain([&cluster.submitter]) {
            folder.write("chain.md", &(0..steps).map(step).collect::<String>())?;
        }
        let started = Instant::now();
        same!(cluster.run(&["chain.md"])?.1["outputs"]["n"], steps);
        println!("        a chain of {steps} took {:.2?}", started.elapsed());
    }
    Ok(())
}

pub fn throughput(world: &World) -> Result<()> {
    let [one, two] = [1, 2].map(|workers| {
        let mut cluster = Cluster::new(world, "xtask/temporal", &[])?;
        cluster.start_workers(workers, SLOTS)?;
        run_items(&cluster, "waits.md", WAITS).map(|(time, _)| time)
    });
    let (one, two) = (one?, two?);
    let gain = one.div_duration_f64(two);
    println!(
        "        {WAITS} waits took {one:.1?} on one worker and {two:.1?} on two: {gain:.2} times"
    );
    ensure!(gain >= 1.8, "two workers are only {gain:.2} times as fast");
    Ok(())
}

fn run_items(cluster: &Cluster, workflow: &str, count: usize) -> Result<(Duration, Value)> {
    cluster.submitter.write("items.json", &json!({ "n": Vec::from_iter(0..count) }).to_string())?;
    let started = Instant::now();
    let (code, report) = cluster.run(&[workflow, "--inputs", "items.json"])?;
    ensure!(code == Some(0), "{}", report["error"]);
    Ok((started.elapsed(), report))
}
