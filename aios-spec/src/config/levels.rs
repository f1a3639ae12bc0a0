//! `[levels]`: how grave each kind of problem is in this project.

use std::collections::{BTreeMap, HashMap};

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::diagnostic::{Code, Severity, closest};

/// `None` is for a code that is switched off.
#[derive(Debug, Default)]
pub struct Levels(HashMap<Code, Option<Severity>>);

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Off,
    Note,
    Warning,
    Error,
}

impl Levels {
    pub(crate) fn get(&self, code: Code) -> Option<Option<Severity>> {
        self.0.get(&code).copied()
    }
}

impl<'de> Deserialize<'de> for Levels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Levels, D::Error> {
        let read = |(name, level): (String, Level)| {
            let severity = match level {
                Level::Off => None,
                Level::Note => Some(Severity::Note),
                Level::Warning => Some(Severity::Warning),
                Level::Error => Some(Severity::Error),
            };
            let meant = || {
                closest(&name, Code::ALL.iter().map(|it| it.name()))
                    .map(|it| format!("; did you mean `{it}`?"))
            };
            match Code::named(&name) {
                None => Err(Error::custom(format!(
                    "there is no code `{name}`{}",
                    meant().unwrap_or_default()
                ))),
                Some(code)
                    if code.severity(false) == Severity::Error
                        && severity != Some(Severity::Error) =>
                {
                    Err(Error::custom(format!(
                        "`{name}` stops a correct run, so it is always an error"
                    )))
                }
                Some(code) => Ok((code, severity)),
            }
        };
        BTreeMap::deserialize(deserializer)?
            .into_iter()
            .map(read)
            .collect::<Result<_, _>>()
            .map(Levels)
    }
}
