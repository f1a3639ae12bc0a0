//! `aios runs` and `aios show`

use std::fmt::Write;

use aios_run::{StepReport, Store, Summary};
use jiff::tz::TimeZone;

use crate::args::{Runs, Show};
use crate::exit::Exit;
use crate::json::RunJson;
use crate::terminal::{self, Stream, indented};
use crate::{question, remote, summary, words};

/// With more steps than this inside others, only the unfinished ones are shown.
const MOST_FINISHED_INSIDE: usize = 200;

pub fn runs(args: &Runs) -> anyhow::Result<Exit> {
    let store = Store::nearest(&std::env::current_dir()?);
    // One damaged journal must not hide the other runs.
    let read = |run: aios_run::RunFolder| {
        run.summary()
            .map_err(|error| terminal::tell(&terminal::warning(&error.to_string())))
            .ok()?
    };
    let summaries: Vec<_> = store.runs().filter_map(read).take(args.limit).collect();
    if args.json {
        terminal::print_json(&summaries)?;
    } else if summaries.is_empty() {
        terminal::tell(&format!("There is no run in {}.\n", store.root().display()));
    } else {
        terminal::print_text(&table(&summaries))?;
    }
    Ok(Exit::Succeeded)
}

fn table(summaries: &[Summary]) -> String {
    let row = |[id, status, started, time, cost, workflow]: [&str; 6]| {
        format!(
            "{id:<25}  {status:<11}  {started:<16}  {time:>11}  {cost:>9}  {}\n",
            terminal::plain(workflow)
        )
    };
    let zone = TimeZone::system();
    let rows = summaries.iter().map(|run| {
        let started =
            run.started_at.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M").to_string();
        let time =
            if run.status.has_ended() { words::duration(run.duration_ms) } else { "-".into() };
        row([
            &run.run_id,
            &run.status.to_string(),
            &started,
            &time,
            &words::cost(run.cost_usd),
            &run.workflow.to_string_lossy(),
        ])
    });
    Stream::Stdout.dim(row(["RUN", "STATUS", "STARTED", "TIME", "COST", "WORKFLOW"]))
        + &rows.collect::<String>()
}

pub fn show(args: &Show) -> anyhow::Result<Exit> {
    let store = Store::nearest(&std::env::current_dir()?);
    let folder = remote::find(&store, args.run.as_deref(), args.server.temporal.as_deref())?;
    let report = folder.report()?;
    crate::ci::write_reports(&report, store.root(), &args.reports)?;
    if args.reports.json {
        return terminal::print_json(&RunJson::of(&report, &folder)).map(|()| Exit::Succeeded);
    }
    let (stream, width) = (Stream::Stdout, summary::name_width(&report));
    let mut text = String::new();
    let outline = report.outline();
    let is_one_of_many =
        |step: &StepReport| step.parent.is_some() && report.nested().len() > MOST_FINISHED_INSIDE;
    for step in outline.all().filter(|step| !(is_one_of_many(step) && step.status.is_finished())) {
        text += &summary::step_line(step, width, stream);
        text += &indented("    ", step.error.as_deref().unwrap_or_default());
        for check in step.checks.iter().filter(|check| !check.blocks()) {
            text += &stream.dim(indented("    ", &check.to_string()));
        }
        let answers = step
            .answers
            .iter()
            .map(|it| format!("answered by {} at {}", it.by, words::moment(it.at)));
        let tokens = step.tokens.map(|tokens| format!("tokens: {}", words::tokens(tokens)));
        text.extend(answers.chain(tokens).map(|line| stream.dim(indented("    ", &line))));
        if let Some(question) = step.open_question() {
            text.extend(
                question::describe(question, stream).lines().map(|line| format!("  {line}\n")),
            );
        }
        let log = folder.log_path(&step.info.id);
        if step.attempts > 0 && log.exists() {
            writeln!(text, "    {}", stream.dim(format!("log: {}", words::path(&log))))?;
        }
    }
    if let Some(results) = summary::results(&report) {
        write!(text, "\n{}", terminal::plain(&results))?;
    }
    write!(text, "\n{}", summary::closing(&report, &folder, store.root(), stream))?;
    terminal::print_text(&text).map(|()| Exit::Succeeded)
}
