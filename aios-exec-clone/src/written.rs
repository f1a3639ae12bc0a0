//! A rule from a YAML file, whose `check` runs in the embedded engine.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use aios_js::{Binding, Error, Host, Job, Limits};
use aios_plugin::{Finding, Verdict};
use aios_plugin_api::{Failure, Rule, Supervisor, Values};
use serde_json::Value;

pub async fn apply(
    rule: &Rule,
    (inputs, made): (&Values, &Values),
    root: &Path,
    supervisor: &Arc<dyn Supervisor>,
) -> Result<Finding, Failure> {
    let Rule { name, severity, description, check } = rule.clone();
    let finding = |result, message| Finding {
        rule: name.clone(),
        severity,
        description: description.clone(),
        result,
        message,
    };
    let Some((body, names)) = check else { return Ok(finding(Verdict::Inconclusive, None)) };
    let bind = |name: String| {
        let binding = match made.get(&name).or(inputs.get(&name)) {
            Some(value) => Binding::Value(value.clone()),
            None if name == "inputs" => Binding::object(inputs),
            None if name == "outputs" => Binding::object(made),
            None if name == Rule::INCONCLUSIVE => Binding::Tool,
            None => Binding::Undefined,
        };
        (name, binding)
    };
    let host = Arc::new(RuleHost {
        root: root.into(),
        supervisor: supervisor.clone(),
        doubt: OnceLock::new(),
    });
    let job = Job {
        body,
        scope: names.into_iter().map(bind).collect(),
        limits: Limits::OF_A_CHECK,
        host: host.clone(),
    };
    match (aios_js::run(job).await, host.doubt.get()) {
        (_, Some(why)) => Ok(finding(Verdict::Inconclusive, why.clone())),
        (Ok(_), _) => Ok(finding(Verdict::Pass, None)),

        (Err(Error::Threw(why)), _) => {
            Ok(finding(Verdict::Violation, Some(format!("{description} ({why})"))))
        }
        (Err(other), _) => {
            Err(Failure::transient(format!("the rule `{name}` cannot be checked: {other}")))
        }
    }
}

struct RuleHost {
    root: PathBuf,
    supervisor: Arc<dyn Supervisor>,
    /// Set when the check calls `inconclusive`, with any reason that it gave.
    doubt: OnceLock<Option<String>>,
}

impl Host for RuleHost {
    fn root(&self) -> &Path {
        &self.root
    }

    fn log(&self, line: &str) {
        self.supervisor.log(format!("{line}\n").as_bytes());
    }

    fn is_stopped(&self) -> bool {
        self.supervisor.is_stopped()
    }

    fn call_tool(&self, name: &str, arguments: Vec<Value>) -> Result<Value, String> {
        self.doubt.get_or_init(|| arguments.first()?.as_str().map(String::from));
        Err(name.to_owned())
    }
}
