//! A program that runs a workflow with an executor of its own: `cargo run --example embed`.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use aios_plugin_api::{Arguments, BoxFuture, Executor, Failure, Outcome, Request, Supervisor};
use aios_run::{Executors, Given, Observer, Options, Record, Report, Run};
use aios_spec::{Analysis, Disk, Severity};
use serde_json::json;

const WORKFLOW: &str = "
task: reverseText()
responsavel_type: Worker
plugin: reverse@1

**Entrada:**
- text: string (User Input)

**Saída:**
- reversed: string
";

struct Reverse;

impl Executor for Reverse {
    fn execute(&self, request: Request, _: Arc<dyn Supervisor>) -> BoxFuture<'_, Outcome> {
        let text = match &request.arguments {
            Arguments::Inputs(inputs) => inputs.get("text").and_then(|text| text.as_str()),
            Arguments::Call(_) => None,
        };
        let result = text.map(|text| json!({ "reversed": String::from_iter(text.chars().rev()) }));
        Box::pin(async {
            Outcome::free(result.ok_or_else(|| Failure::permanent("it needs `text`")))
        })
    }
}

struct Quiet;

impl Observer for Quiet {
    fn record(&self, _: &Record, _: &Report) {}

    fn log(&self, _: &str, _: &str) {}

    fn warn(&self, message: &str) {
        eprintln!("{message}");
    }
}

async fn reverse(text: &str, project: &Path) -> Result<String, Box<dyn Error>> {
    let path = project.join("workflow.md");
    std::fs::write(&path, WORKFLOW)?;
    let mut analysis = Analysis::new(&Disk, project.into());
    analysis.register_plugin("reverse", "1.2.0".parse()?);
    analysis.add(&path)?;
    if let Some(error) =
        analysis.diagnostics.iter().find(|it| it.severity(false) == Severity::Error)
    {
        return Err(error.message.clone().into());
    }

    let executors = Executors::default().with_plugin("reverse", Arc::new(Reverse));
    let given = Given { values: vec![("text".into(), text.into())], ..Given::default() };
    let run = Run::prepare(&analysis.workflows[0], executors, given, Options::default())?;
    let (_, report) = run.execute(Arc::new(Quiet), None, std::future::pending()).await?;
    let result = report.results().get("reversed").and_then(|result| result.value.clone());
    Ok(result.ok_or_else(|| format!("the run {}", report.status))?.to_string())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    println!("{}", reverse("stressed", tempfile::tempdir()?.path()).await?);
    Ok(())
}

#[tokio::test]
async fn the_registered_executor_does_the_step() {
    assert_eq!(
        reverse("stressed", tempfile::tempdir().unwrap().path()).await.unwrap(),
        "\"desserts\""
    );
}
