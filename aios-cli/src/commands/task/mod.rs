//! `aios task`

mod describe;
mod proof;

use std::io::Read;
use std::path::{Path, PathBuf};

use aios_contract::{Board, Row, Session, Status};
use aios_spec::{Disk, Files};
use anyhow::{Context, bail};
use serde_json::{Value, json};

use crate::args::{self, TaskCommand};
use crate::exit::Exit;
use crate::{load, terminal, words};

/// A list, and the form in which the caller wants to hear of it.
struct Desk {
    board: Board,
    as_json: bool,
}

pub fn task(args::Task { command, list, json }: args::Task) -> anyhow::Result<Exit> {
    if let TaskCommand::Read { files } = &command {
        return read(files, list.as_deref(), json);
    }
    let list = list.map_or_else(|| anyhow::Ok(Board::locate(&std::env::current_dir()?)?), Ok)?;
    let desk = Desk { board: load::board(&list)?, as_json: json };
    match command {
        TaskCommand::Add { file } => desk.add(file.as_deref()),
        TaskCommand::List => desk.list(),
        TaskCommand::Validate => desk.validate(),
        TaskCommand::Next => desk.next(),
        TaskCommand::Show { id } => desk.show(&desk.board.row(&id)?),
        TaskCommand::Start { id, fresh } => desk.show(&desk.board.start(&id, fresh)?.0),
        TaskCommand::Update { id, note, set } => desk.update(&id, &note, set),
        TaskCommand::Verify { id, base } => desk.verify(id.as_deref(), base.as_deref()),
        TaskCommand::Complete { id } => desk.complete(&id),
        TaskCommand::Fail { id, reason } => desk.fail(&id, &reason),
        TaskCommand::Read { .. } => unreachable!("it needs no list, and was done above"),
    }
}

impl Desk {
    fn say(&self, json: &impl serde::Serialize, text: &str) -> anyhow::Result<Exit> {
        if self.as_json {
            terminal::print_json(json)
        } else {
            terminal::print_text(&terminal::plain(text))
        }
        .map(|()| Exit::Succeeded)
    }

    fn add(&self, file: Option<&Path>) -> anyhow::Result<Exit> {
        let mut text = String::new();
        match file.filter(|it| *it != Path::new("-")) {
            Some(file) => {
                text = Disk.read(file).with_context(|| format!("cannot read {}", file.display()))?
            }
            None => drop(std::io::stdin().read_to_string(&mut text).context("cannot read stdin")?),
        }
        let rows = self.board.add(&text)?;
        let lines = rows
            .iter()
            .map(|row| format!("Added {} to {}.\n", row.id, words::path(&self.board.path)));
        self.say(&describe::all_as_json(&rows), &lines.collect::<String>())
    }

    fn list(&self) -> anyhow::Result<Exit> {
        let rows = self.board.rows()?;
        self.say(&describe::all_as_json(&rows), &describe::table(&rows))
    }

    fn validate(&self) -> anyhow::Result<Exit> {
        let (problems, count) = (self.board.problems()?, self.board.rows()?.len());
        let listed =
            problems.iter().map(|(id, message)| json!({ "task_id": id, "message": message }));
        let lines =
            problems.iter().map(|(id, message)| format!("{id}: {message}\n")).collect::<String>();
        let text = format!(
            "{lines}Checked {}: {}\n",
            words::count(count, "task"),
            words::count(problems.len(), "problem")
        );
        self.say(
            &json!({ "valid": problems.is_empty(), "problems": Value::from_iter(listed) }),
            &text,
        )?;
        Ok(Exit::of(problems.is_empty()))
    }

    fn next(&self) -> anyhow::Result<Exit> {
        let obstacles = match self.board.next()? {
            Ok((row, _)) => return self.show(&row),
            Err(obstacles) => obstacles,
        };
        terminal::tell(&format!(
            "No task can start{}\n{}",
            if obstacles.is_empty() { ": none is pending." } else { " now:" },
            terminal::indented("  ", &obstacles.join("\n"))
        ));
        self.say(&Value::Null, "").map(|_| Exit::Failed)
    }

    /// A task in progress is shown with the contract that it is held to, whatever the list says now.
    fn show(&self, row: &Row) -> anyhow::Result<Exit> {
        let frozen = self.board.session(&row.id, true)?.map(|session| session.terms().clone());
        let terms = frozen.or_else(|| self.board.terms(row).ok());
        self.say(&describe::as_json(row), &describe::in_full(row, terms.as_ref()))
    }

    fn update(
        &self,
        id: &str,
        notes: &[String],
        fields: Vec<(String, String)>,
    ) -> anyhow::Result<Exit> {
        if notes.is_empty() && fields.is_empty() {
            bail!("say what to change, with `--note TEXT` or `--set KEY=VALUE`");
        }
        let value = |text: &str| match text.strip_prefix('@') {
            Some(file) => Disk
                .read(file.as_ref())
                .map(Value::from)
                .with_context(|| format!("cannot read {file}")),
            None if text.trim_start().starts_with(['[', '{']) => {
                aios_spec::data::yaml(text).map_err(anyhow::Error::msg)
            }
            None => Ok(text.into()),
        };
        let fields = fields.into_iter().map(|(key, text)| Ok((key, value(&text)?)));
        let row = self.board.update(id, notes, fields.collect::<anyhow::Result<_>>()?)?;
        self.say(&describe::as_json(&row), &format!("Updated {id}.\n"))
    }

    fn fail(&self, id: &str, reason: &str) -> anyhow::Result<Exit> {
        if reason.trim().is_empty() {
            bail!("`--reason` should say why");
        }
        let parent = self.board.fail(id, reason, true)?;
        let text = parent.as_ref().map_or(format!("{id} has failed.\n"), |parent| {
            format!("{id} has sent {parent} back.\n")
        });
        self.say(&json!({ "task_id": id, "status": Status::Failed, "sent_back": parent }), &text)
    }
}

/// A read is recorded only once all of it has been printed.
fn read(files: &[PathBuf], list: Option<&Path>, as_json: bool) -> anyhow::Result<Exit> {
    let here = std::env::current_dir()?;
    let project = list
        .map(load::board)
        .transpose()?
        .map(|board| board.project)
        .or_else(|| aios_contract::Project::at_work(&here));
    let mut printed = Vec::new();
    for file in files {
        // A contract's paths start from the root.
        let path = project
            .as_ref()
            .map(|it| it.root.join(file))
            .filter(|_| !file.exists())
            .unwrap_or_else(|| here.join(file));
        let bytes =
            Disk.read_bytes(&path).with_context(|| format!("cannot read {}", file.display()))?;
        if !as_json {
            std::io::Write::write_all(&mut std::io::stdout(), &bytes)
                .context("it was not printed whole, so it does not count as read")?;
        }
        let tasks = project
            .as_ref()
            .map(|project| Session::note_printed(project, &path))
            .transpose()?
            .unwrap_or_default();
        printed.extend(as_json.then(|| json!({ "path": file, "content": String::from_utf8_lossy(&bytes), "recorded_for": tasks })));
    }
    if as_json {
        terminal::print_json(&json!({ "files": printed }))?;
    }
    Ok(Exit::Succeeded)
}
