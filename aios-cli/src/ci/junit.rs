//! A run as JUnit XML: a suite for each step, with a case for the step and one for each of its checks.

use std::time::Duration;

use aios_run::{CheckOutcome, CheckResult, Report, RunStatus, StepReport, StepStatus};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::words;

pub fn report(run: &Report) -> anyhow::Result<String> {
    let mut junit = quick_junit::Report::new(run.opening.workflow.display().to_string());
    let outline = run.outline();
    // A failure that a retry, a fallback or a skip has made good is none of the run's.
    let is_made_good = |step: &&StepReport| {
        step.status == StepStatus::Failed
            && std::iter::successors(outline.container(step), |it| outline.container(it))
                .any(|it| it.status.is_finished())
    };
    junit
        .set_time(Duration::from_millis(run.duration_ms))
        .add_test_suites(outline.all().filter(|it| !is_made_good(it)).map(suite));
    // A run can fail with no step at fault, or end before it is done.
    if run.status != RunStatus::Succeeded && junit.failures == 0 {
        let mut whole = TestSuite::new("run");
        whole.add_test_case(case(
            "run",
            "run",
            TestCaseStatus::non_success(NonSuccessKind::Error),
            run.error.clone().unwrap_or(format!("the run is {}", run.status)),
        ));
        junit.add_test_suite(whole);
    }
    // Jenkins's schema allows this count on a suite, but not on the whole.
    Ok(junit.to_string()?.replacen(&format!(r#" skipped="{}""#, junit.skipped), "", 1))
}

fn suite(step: &StepReport) -> TestSuite {
    let name = words::step(&step.info.id, &step.info.task);
    let status = match step.status {
        StepStatus::Succeeded
        | StepStatus::Cached
        | StepStatus::Replayed
        | StepStatus::Fallback => TestCaseStatus::success(),
        StepStatus::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::skipped(),
    };
    let why = step.error.clone().or(step.reason.clone()).unwrap_or(step.status.to_string());
    let mut own = case(&name, &name, status, why);
    own.set_time(Duration::from_millis(step.duration_ms));
    let check = |check: &CheckResult| {
        let status = match check.result {
            CheckOutcome::Passed => TestCaseStatus::success(),
            CheckOutcome::Failed if check.blocking => {
                TestCaseStatus::non_success(NonSuccessKind::Failure)
            }
            CheckOutcome::Failed | CheckOutcome::Unchecked => TestCaseStatus::skipped(),
        };
        case(&name, &format!("{}: {}", check.phase, check.description), status, check.to_string())
    };
    let mut suite = TestSuite::new(&name);
    suite
        .set_time(Duration::from_millis(step.duration_ms))
        .add_test_case(own)
        .add_test_cases(step.checks.iter().map(check));
    suite
}

fn case(class: &str, name: &str, mut status: TestCaseStatus, message: String) -> TestCase {
    status.set_message(message);
    let mut case = TestCase::new(name, status);
    case.set_classname(class);
    case
}
