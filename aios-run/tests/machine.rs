//! Drives the machine through random workflows, in random orders, with no processes.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use aios_plugin_api::{Failure, Outcome, Values};
use aios_run::machine::{
    Admission, Answer, Command, Event, Job, Machine, Settings, Standing, Ticket,
};
use aios_run::{
    Opening, Record, Reply, Report, RunStatus, Signature, StepInfo, StepStatus, resumption,
};
use aios_spec::{Analysis, FileKind, Files, Plan, Severity, StepId};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

#[derive(Clone, Debug)]
struct StepSpec {
    needs: Vec<Index>,
    executor: &'static str,
    strategy: &'static str,
    max_attempts: u32,
    failing_tries: u32,
    is_skipped: bool,
    is_nullable: bool,
    runs_alone: bool,
}

#[derive(Clone, Debug)]
struct World {
    steps: Vec<StepSpec>,
    aborts: bool,
    slots: usize,
    seed: u64,
}

fn worlds() -> impl Strategy<Value = World> {
    let rarely = || prop::bool::weighted(0.15);
    let strategies = select(&["abort", "retry", "fallback", "skip"][..]);
    let failures = select(&[0, 0, 0, 0, 1, 2, 9][..]);
    let step = (
        prop::collection::vec(any::<Index>(), 0..3),
        select(&["Worker", "Worker", "Agente", "Humano"][..]),
        strategies,
        1..4_u32,
        failures,
        rarely(),
        any::<bool>(),
        rarely(),
    );
    let step = step.prop_map(
        |(
            needs,
            executor,
            strategy,
            max_attempts,
            failing_tries,
            is_skipped,
            is_nullable,
            runs_alone,
        )| {
            StepSpec {
                needs,
                executor,
                strategy,
                max_attempts,
                failing_tries,
                is_skipped,
                is_nullable,
                runs_alone,
            }
        },
    );
    (prop::collection::vec(step, 1..9), any::<bool>(), 1..4_usize, any::<u64>())
        .prop_map(|(steps, aborts, slots, seed)| World { steps, aborts, slots, seed })
}

type StepEnding = (StepStatus, Option<Arc<Value>>);

struct OneFile(String);

impl Files for OneFile {
    fn kind(&self, path: &Path) -> Option<FileKind> {
        path.ends_with("workflow.md").then_some(FileKind::File)
    }
    fn read(&self, _: &Path) -> io::Result<String> {
        Ok(self.0.clone())
    }
    fn list(&self, _: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
}

impl World {
    fn plan(&self) -> Plan {
        let mut text = String::new();
        for (id, step) in self.steps.iter().enumerate() {
            let needs: std::collections::BTreeSet<_> =
                step.needs.iter().filter(|_| id > 0).map(|it| it.index(id)).collect();
            text += &format!(
                "## Step {id}: S\ntask: s{id}()\nresponsavel_type: {}\nlogic: return\n**Entrada:**\n",
                step.executor
            );
            text.extend(needs.iter().map(|need| format!("- v{need}: any (Step {need})\n")));
            text += &format!(
                "**Saída:**\n- v{id}: number{}\n",
                if step.is_nullable { " | null" } else { "" }
            );
            text += &format!("**Performance:**\n- parallelizable: {}\n", !step.runs_alone);
            text += &format!(
                "**Error Handling:**\n- strategy: {}\n- retry: {}\n",
                step.strategy, step.max_attempts
            );
            text += &format!("- abort_workflow: {}\n", self.aborts);
            text += if step.strategy == "fallback" { "- fallback: 0\n" } else { "" };
        }
        let files = OneFile(text);
        let mut analysis = Analysis::new(&files, "/".into());
        analysis.add(Path::new("/workflow.md")).unwrap();
        assert_eq!(analysis.count(Severity::Error, false), 0);
        analysis.workflows.remove(0).plan
    }

    /// What a job gives depends only on the step, its inputs and the number of the try.
    fn answer(&self, id: StepId, inputs: &Values, job: Job, journal: &[Record]) -> Answer {
        let step = &self.steps[id.index()];
        let produced = |result| Answer::Produced {
            outcome: Outcome { result, cost_usd: Some(0.0) },
            files: Default::default(),
        };
        let sum: i64 = inputs.values().filter_map(|value| value.as_i64()).sum();
        match job {
            Job::Admit => {
                let admission = if step.is_skipped {
                    Admission::Skipped("x".into())
                } else {
                    Admission::Granted
                };
                Answer::Admitted { checks: Vec::new(), admission }
            }
            Job::Execute { attempt, .. } if attempt <= step.failing_tries => {
                produced(Err(Failure::transient("no")))
            }
            Job::Execute { attempt, .. } => {
                produced(Ok(json!(sum * 7 + i64::from(id.0 + attempt))))
            }
            Job::EvaluateFallback => produced(Ok(json!(-sum))),
            Job::Verify { value, .. } => Answer::Verified {
                checks: Vec::new(),
                files: Default::default(),
                outputs: Ok([(format!("v{}", id.0), Arc::new(value))].into()),
            },
            // A question's id is the number of its try.
            Job::Frame(mut question) => {
                let attempt = journal.iter().rev().find_map(|record| match record {
                    Record::Started { step, attempt, .. } if *step == id => Some(attempt),
                    _ => None,
                });
                question.id = attempt.unwrap().to_string();
                Answer::Framed(question)
            }
            Job::Review(question) => {
                let attempt: u32 = question.id.parse().unwrap();
                let signature = Signature { by: "test".into(), at: Default::default() };
                let answer =
                    Reply::Answer { signature, values: json!(sum * 7 + i64::from(id.0 + attempt)) };
                let reply = if attempt <= step.failing_tries { Reply::Silence } else { answer };
                // Half the time, the person has not got round to it.
                Answer::Reviewed(Standing::Unchanged(
                    Some(reply).filter(|_| journal.len().is_multiple_of(2)),
                ))
            }
            Job::Wait(_) => Answer::Woke,
            other => panic!("nothing here calls for {other:?}"),
        }
    }

    /// Carries on after `journal`, and checks the rules of scheduling at every step.
    fn run(
        &self,
        plan: &Plan,
        journal: &[Record],
        order: &mut fastrand::Rng,
        interrupt_at: Option<usize>,
    ) -> (Vec<Record>, Report) {
        let mut report = Report::default();
        journal.iter().for_each(|record| report.apply(record));
        let steps = StepInfo::of_each(plan, "");
        let past = resumption(plan, &steps, &report, &[], &[]).unwrap().past;
        let mut machine = Machine::new(
            plan,
            Settings { slots: self.slots, ..Settings::default() },
            Values::new(),
            past,
        );
        let mut journal =
            [journal, &[Record::Opened(Box::new(Opening { steps, ..Opening::default() }))]]
                .concat();
        report.apply(journal.last().unwrap());

        let mut in_hand: Vec<(Ticket, Arc<Values>, Job)> = Vec::new();
        let mut event = Event::Start;
        for turn in 0.. {
            for command in machine.apply(Duration::ZERO, event) {
                match command {
                    Command::Record(record) => {
                        report.apply(&record);
                        journal.push(record);
                    }
                    Command::Perform(ticket, inputs, job) => {
                        assert!(
                            !report[ticket.step].status.is_finished(),
                            "a finished step is worked on again"
                        );
                        assert!(
                            plan[ticket.step]
                                .needs
                                .iter()
                                .all(|need| report[*need].status.is_finished())
                        );
                        in_hand.push((ticket, inputs, job));
                    }
                    Command::EndWaits | Command::Stop => {}
                }
            }
            let spec = |ticket: &Ticket| &self.steps[ticket.step.index()];
            let executing = in_hand.iter().filter(|(.., job)| matches!(job, Job::Execute { .. }));
            let executing: Vec<_> = executing.map(|(ticket, ..)| spec(ticket)).collect();
            let scripts = in_hand.iter().filter(|(ticket, _, job)| {
                spec(ticket).executor == "Worker" && !matches!(job, Job::Wait(_))
            });
            assert!(scripts.count() <= self.slots);
            assert!(executing.len() == 1 || !executing.iter().any(|step| step.runs_alone));
            if report.status.has_ended() {
                break;
            }
            if interrupt_at == Some(turn) {
                event = Event::Interrupt;
                continue;
            }
            let open: Vec<_> =
                plan.ids().filter_map(|id| Some((id, report[id].open_question()?))).collect();
            if !open.is_empty() && (in_hand.is_empty() || order.bool()) {
                let (step, question) = open[order.usize(..open.len())];
                event = Event::Replied { step, question: question.id.clone() };
                continue;
            }
            let (ticket, inputs, job) = in_hand.swap_remove(order.usize(..in_hand.len()));
            event = Event::Done(ticket, self.answer(ticket.step, &inputs, job, &journal));
        }
        assert!(
            in_hand.is_empty() && report.steps.iter().all(|step| step.status < StepStatus::Running)
        );
        (journal, report)
    }

    /// After an abort, which steps had their turn is a matter of timing.
    fn ending(&self, report: &Report) -> (RunStatus, Vec<StepEnding>) {
        let is_decided = !(self.aborts && report.status == RunStatus::Failed);
        let steps = report.steps.iter().filter(|_| is_decided);
        (
            report.status,
            steps
                .map(|it| (it.status, it.outputs.first().and_then(|it| it.value.clone())))
                .collect(),
        )
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_run_resumed_from_any_prefix_of_its_journal_ends_as_the_unbroken_run(world in worlds()) {
        let (plan, mut order) = (world.plan(), fastrand::Rng::with_seed(world.seed));
        let (journal, unbroken) = world.run(&plan, &[], &mut order, None);
        for length in 1..=journal.len() {
            let (_, resumed) = world.run(&plan, &journal[..length], &mut order, None);
            prop_assert_eq!(world.ending(&resumed), world.ending(&unbroken), "after {} records", length);
        }
    }

    #[test]
    fn a_run_interrupted_at_any_moment_resumes_to_the_same_end(world in worlds(), moment in 0..30_usize) {
        let (plan, mut order) = (world.plan(), fastrand::Rng::with_seed(world.seed));
        let (_, unbroken) = world.run(&plan, &[], &mut order, None);
        let (journal, _) = world.run(&plan, &[], &mut order, Some(moment));
        let (_, resumed) = world.run(&plan, &journal, &mut order, None);
        prop_assert_eq!(world.ending(&resumed), world.ending(&unbroken));
    }
}

#[test]
fn an_answer_that_comes_twice_changes_nothing() {
    let step = StepSpec {
        needs: vec![],
        executor: "Worker",
        strategy: "abort",
        max_attempts: 1,
        failing_tries: 0,
        is_skipped: false,
        is_nullable: false,
        runs_alone: false,
    };
    let world = World { steps: vec![step], aborts: true, slots: 1, seed: 0 };
    let plan = world.plan();
    let mut machine = Machine::new(&plan, Settings::default(), Values::new(), Vec::new());
    let Some(Command::Perform(ticket, ..)) = machine.apply(Duration::ZERO, Event::Start).pop()
    else {
        panic!("no job")
    };
    let mut admit = || {
        machine.apply(
            Duration::ZERO,
            Event::Done(ticket, world.answer(ticket.step, &Values::new(), Job::Admit, &[])),
        )
    };
    assert!(matches!(
        admit().as_slice(),
        [Command::Record(Record::Started { .. }), Command::Perform(..)]
    ));
    assert!(admit().is_empty());
}
