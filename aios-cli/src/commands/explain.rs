//! `aios explain`

use aios_spec::{Code, Severity, closest};
use anyhow::Context;

use crate::exit::Exit;
use crate::{manual, terminal};

pub fn explain(name: Option<&str>) -> anyhow::Result<Exit> {
    let Some(name) = name else {
        let line = |code: &Code| {
            format!("{:20}{}\n", code.name(), manual::entry(*code).unwrap_or_default().0)
        };
        return terminal::print_text(&Code::ALL.iter().map(line).collect::<String>())
            .map(|()| Exit::Succeeded);
    };
    let code =
        Code::named(&name.to_lowercase().replace('_', "-")).with_context(|| {
            match closest(name, Code::ALL.iter().map(|it| it.name())) {
                Some(meant) => format!("there is no code `{name}`; did you mean `{meant}`?"),
                None => format!("there is no code `{name}`; `aios explain` lists them"),
            }
        })?;
    let (name, (meaning, mend)) = (code.name(), manual::entry(code).unwrap_or_default());
    let change = format!(
        "To change that, put `{name} = \"off\"`, or \"note\", \"warning\" or \"error\", under [levels] in aios.toml."
    );
    let weight = match (code.severity(false), code.severity(true)) {
        (Severity::Error, _) => "It stops a correct run, so it is always an error.".to_owned(),
        (_, Severity::Error) => format!("It is a warning, and an error under --strict.\n{change}"),
        (Severity::Warning, _) => format!("It is a warning.\n{change}"),
        (Severity::Note, _) => format!("It is a note.\n{change}"),
    };
    terminal::print_text(&format!("{name}: {meaning}.\n\nTo mend it, {mend}.\n\n{weight}\n"))
        .map(|()| Exit::Succeeded)
}
