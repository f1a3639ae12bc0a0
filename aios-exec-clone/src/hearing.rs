//! One try of a Clone step.

use std::sync::Arc;

use aios_plugin::{Finding, Verdict};
use aios_plugin_api::{
    Arguments, Cause, Failure, Prompt, Request, Rulebook, Rules, Supervisor, Values, Work,
};
use serde_json::{Map, Value};

use crate::ruling::{self, Kind, Ruling};
use crate::{Emulator, written};

pub struct Hearing<'h> {
    pub emulator: &'h Emulator,
    pub request: &'h Request,
    pub supervisor: Arc<dyn Supervisor>,
    pub rulebook: &'h Rulebook,
    /// It asks for the outputs that are no verdict.
    pub prompt: &'h Prompt,
    pub inputs: &'h Values,
}

impl Hearing<'_> {
    pub async fn hold(&self) -> Result<Value, Failure> {
        let Rulebook { heuristics, axioms, verdict, produces, .. } = self.rulebook;
        let mut outputs = if produces.is_empty() { Map::new() } else { self.produce().await? };
        let made = outputs.iter().filter(|(name, _)| produces.contains(name));
        let made: Values =
            made.map(|(name, value)| (name.clone(), Arc::new(value.clone()))).collect();
        let answer = || Value::from(outputs.clone()).to_string();
        // Rules that cannot read what a model made are that model's fault, and it can mend it.
        let blame = |failure: Failure| match produces.is_empty() {
            true => failure,
            false => Failure::new(Cause::BadAnswer(answer()), failure.message),
        };

        let mut rulings = self.apply(Kind::Axiom, axioms, &made).await.map_err(blame)?;
        if verdict.is_some() {
            rulings.extend(self.apply(Kind::Heuristic, heuristics, &made).await.map_err(blame)?);
        }
        // With no verdict to give, one broken axiom settles it.
        let is_settled =
            verdict.is_none() && rulings.iter().any(|it| it.finding.result == Verdict::Violation);
        if self.rulebook.ai_fallback && !is_settled {
            self.consult(&mut rulings, &made).await?;
        }
        rulings
            .iter()
            .filter(|it| !it.has_passed())
            .for_each(|it| self.supervisor.log(format!("{it}\n").as_bytes()));

        match verdict {
            Some(place) => outputs.extend(ruling::verdict(place, &rulings)),
            None => ruling::enforce(&rulings, answer)?,
        }
        Ok(outputs.into())
    }

    async fn produce(&self) -> Result<Map<String, Value>, Failure> {
        let mut prompt = self.prompt.clone();
        let guides = [
            ("Work by these heuristics", &self.rulebook.heuristics),
            ("Your answer must keep these axioms", &self.rulebook.axioms),
        ];
        for (title, rules) in guides {
            let lines: Vec<_> = match rules {
                Rules::Written(rules) => rules
                    .iter()
                    .map(|rule| format!("- {}: {}", rule.name, rule.description))
                    .collect(),
                // A plugin names its rules only by applying them, which it may refuse before there are outputs.
                Rules::Plugin(_) => match self.findings(rules, &Values::new()).await {
                    Ok(findings) => findings
                        .iter()
                        .map(|it| format!("- {}: {}", it.rule, it.description))
                        .collect(),
                    Err(_) if std::ptr::eq(rules, &self.rulebook.axioms) => Vec::new(),
                    Err(failure) => return Err(failure),
                },
            };
            if !lines.is_empty() {
                prompt.text += &format!("\n\n{title}:\n{}", lines.join("\n"));
            }
        }
        match self.ask(prompt).await? {
            Value::Object(outputs) => Ok(outputs),
            other => Err(Failure::new(
                Cause::BadAnswer(other.to_string()),
                "the reply is no JSON object",
            )),
        }
    }

    async fn apply(
        &self,
        kind: Kind,
        rules: &Rules,
        made: &Values,
    ) -> Result<Vec<Ruling>, Failure> {
        Ok(self
            .findings(rules, made)
            .await?
            .into_iter()
            .map(|finding| Ruling::by_code(kind, finding))
            .collect())
    }

    async fn findings(&self, rules: &Rules, made: &Values) -> Result<Vec<Finding>, Failure> {
        let _processor = self.queue(self.emulator.processors.acquire()).await?;
        let plugin = match rules {
            Rules::Plugin(plugin) => plugin,
            Rules::Written(rules) => {
                let mut findings = Vec::new();
                for rule in rules {
                    findings.push(
                        written::apply(
                            rule,
                            (self.inputs, made),
                            &self.request.root,
                            &self.supervisor,
                        )
                        .await?,
                    );
                }
                return Ok(findings);
            }
        };
        let values =
            self.inputs.iter().chain(made).map(|(name, value)| (name.clone(), value.clone()));
        let request = self.request_for(Work::Plugin(plugin.clone()), values.collect());
        let given = self.emulator.plugins.execute(request, self.supervisor.clone()).await.result?;
        let why = match serde_json::from_value::<Vec<Finding>>(given) {
            Ok(findings) if !findings.is_empty() => return Ok(findings),
            Ok(_) => "the list is empty".to_owned(),
            Err(why) => why.to_string(),
        };
        Err(Failure::permanent(format!(
            "{} should give a finding for each of its rules: {why}",
            plugin.path.display()
        )))
    }

    /// The model never hears of a rule that code has decided, so it can overrule none.
    async fn consult(&self, rulings: &mut [Ruling], made: &Values) -> Result<(), Failure> {
        let mut open: Vec<_> =
            rulings.iter_mut().filter(|it| it.finding.result == Verdict::Inconclusive).collect();
        if open.is_empty() {
            return Ok(());
        }
        let criteria: Vec<_> = open.iter().map(|ruling| ruling.criterion()).collect();
        let mut shown = self.inputs.clone();
        shown.retain(|name, _| self.rulebook.shown.contains(name));
        let Prompt { model, attachments, .. } = self.prompt.clone();
        let prompt = Prompt {
            model,
            attachments,
            ..Prompt::to_judge(&self.request.task, &criteria, &shown, made)
        };
        open.iter()
            .for_each(|it| self.supervisor.log(format!("{it}; asking the model\n").as_bytes()));
        let judgements = Prompt::judgements(&self.ask(prompt).await?, criteria.len());
        // Not as a bad answer: the next try's feedback would be about a question that it never sees.
        let judgements = judgements.map_err(|failure| Failure::transient(failure.message))?;
        open.iter_mut().zip(judgements).for_each(|(ruling, judgement)| ruling.take(judgement));
        Ok(())
    }

    async fn ask(&self, prompt: Prompt) -> Result<Value, Failure> {
        let (model, work) = (&self.emulator.model, Work::Prompt(Box::new(prompt)));
        let _turn = match model.queue(&work) {
            Some(wait) => Some(self.queue(wait).await?),
            None => None,
        };
        model.execute(self.request_for(work, Values::new()), self.supervisor.clone()).await.result
    }

    /// A wait in a queue is no part of the step's timeout.
    async fn queue<T>(&self, wait: impl Future<Output = T>) -> Result<T, Failure> {
        let _stopped_clock = self.supervisor.stop_clock();
        tokio::select! {
            turn = wait => Ok(turn),
            () = self.supervisor.stopped() => Err(Failure::transient("it was stopped")),
        }
    }

    fn request_for(&self, work: Work, values: Values) -> Request {
        Request {
            work,
            arguments: Arguments::Inputs(values),
            wants_result: true,
            ..self.request.clone()
        }
    }
}
