//! A whole task: its header, and its sections in turn.

use semver::VersionReq;

use super::Reader;
use super::contract::is_contract;
use super::record::Record;
use super::values::{lookup, without_remark};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{ExecutorKind, Layer, Task, Text};
use crate::source::{Span, Spanned};
use crate::syntax::{Block, Entry, Key, Scalar, Section, fold, is_contract_title};

const HEADER: &[Key] = &[
    Key::Task,
    Key::Responsible,
    Key::Executor,
    Key::Layer,
    Key::Logic,
    Key::Model,
    Key::Plugin,
    Key::TaskQueue,
    Key::FallbackExecutor,
    Key::Field,
    Key::Story,
    Key::Version,
    Key::Author,
    Key::ForEach,
    Key::Concurrency,
    Key::RepeatUntil,
    Key::MaxRounds,
    Key::Workflow,
];

const EXECUTORS: &[(&str, ExecutorKind)] = &[
    ("Agente", ExecutorKind::Agente),
    ("Worker", ExecutorKind::Worker),
    ("Humano", ExecutorKind::Humano),
    ("Clone", ExecutorKind::Clone),
];

const EXECUTOR_ALIASES: &[(&str, ExecutorKind)] =
    &[("Agent", ExecutorKind::Agente), ("Human", ExecutorKind::Humano)];

const LAYERS: &[(&str, Layer)] = &[
    ("Atom", Layer::Atom),
    ("Molecule", Layer::Molecule),
    ("Organism", Layer::Organism),
    ("Template", Layer::Template),
    ("Page", Layer::Page),
    ("Config", Layer::Config),
    ("Strategy", Layer::Strategy),
    ("Content", Layer::Content),
    ("Media", Layer::Media),
    ("Layout", Layer::Layout),
    ("Analysis", Layer::Analysis),
];

impl Reader<'_> {
    pub(super) fn task(&mut self, block: &Block) -> Task {
        (self.in_chapter, self.is_step) = (false, block.heading.is_some());
        let header = self.record(&block.header, HEADER);
        let start = block.header.first().map(|entry| entry.line.span).unwrap_or_default();
        let name = self.name(&header, start);
        let mut task = Task {
            id: block.heading.map_or_else(|| name.clone(), |heading| heading.id.text()),
            title: block.heading.map(|heading| heading.title.text().value),
            responsible: header.text(Key::Responsible),
            logic: header.code(Key::Logic),
            task_queue: header.text(Key::TaskQueue).map(|it| it.value),
            models: header.list(Key::Model).into_iter().filter_map(|it| self.model(it)).collect(),
            layer: header
                .value(Key::Layer)
                .and_then(|layer| self.choice(layer, (Code::NonstandardValue, "layer"), LAYERS)),
            digest: digest(block),
            name,
            ..Task::default()
        };
        self.omissions(block, &header, &task);
        self.sections(block, &mut task);
        self.executors(&header, &mut task);
        task.nesting = self.nesting(&header, &task);
        task.plugin = header.value(Key::Plugin).map(|written| self.plugin(written, &task));
        self.in_chapter = false;
        for &label in &block.strays {
            self.misplaced(label);
        }
        task
    }

    fn name(&mut self, header: &Record, start: Span) -> Text {
        let Some(written) = header.text(Key::Task) else {
            let help = "add a line such as `task: loadBrand()`";
            self.report(Code::MissingField, start, "this step has no `task`".into(), help);
            return Text { value: String::new(), span: start };
        };
        let name = written.trim_end_matches("()").trim_end();
        let is_camel_case = aios_js::is_identifier(name)
            && name.starts_with(char::is_lowercase)
            && !name.contains('_');
        if !is_camel_case || !written.ends_with("()") {
            let message = format!("the task name `{written}` is not in the form `camelCase()`");
            let help = format!("write `{}()`", heck::AsLowerCamelCase(name));
            self.report(Code::NonstandardValue, written.span, message, help);
        }
        Text { value: name.to_owned(), span: written.span }
    }

    /// `model: sonnet` is meant for some other tool.
    fn model(&mut self, written: Scalar) -> Option<String> {
        if !self.is_step && !written.raw.contains('/') {
            self.report(
                Code::NotActedOn,
                written.span,
                format!(
                    "the model `{}` has no provider, and is passed over",
                    written.unquoted().raw
                ),
                "write it as PROVIDER/NAME",
            );
            return None;
        }
        Some(written.text().value)
    }

    /// `Agente | Worker` names an executor and the one to fall back on.
    fn executors(&mut self, header: &Record, task: &mut Task) {
        let Some(written) = header.value(Key::Executor).map(without_remark) else {
            let message = format!("{} has no `responsavel_type`", task.label());
            let help = "add `responsavel_type:` with one of Agente, Worker, Humano, Clone";
            return self.report(Code::MissingField, task.name.span, message, help);
        };
        let mut named = written.raw.split('|').map(|word| written.part(word.trim()));
        task.executor = named.next().and_then(|first| self.executor(first));
        if let Some(second) = named.next().or(header.value(Key::FallbackExecutor)) {
            task.error_handling.fallback_executor = self.executor(second);
        }
    }

    /// `NAME`, or `NAME@REQUIREMENT`.
    fn plugin(&mut self, written: Scalar, task: &Task) -> (Text, Option<Spanned<VersionReq>>) {
        let written = written.unquoted();
        if task.logic.is_some() || !task.executors().any(|it| it == ExecutorKind::Worker) {
            let message = "only a Worker with no `logic` is run by a plugin".into();
            let help = "set `responsavel_type: Worker`; a Clone's plugins go under **Clone Configuration:**";
            self.report(Code::BadValue, written.span, message, help);
        }
        let Some((name, requirement)) = written.raw.split_once('@') else {
            return (written.text(), None);
        };
        let span = written.part(requirement).span;
        let parsed =
            requirement.trim().trim_start_matches('v').parse().map(|value| Spanned { value, span });
        let parsed = parsed.inspect_err(|_| {
            self.report(
                Code::BadValue,
                span,
                format!("`{requirement}` is no version requirement"),
                "write it as in Cargo, such as `1.2`",
            )
        });
        (written.part(name.trim()).text(), parsed.ok())
    }

    pub(super) fn executor(&mut self, word: Scalar) -> Option<Spanned<ExecutorKind>> {
        let known = |word: &str| lookup(word, EXECUTORS).or(lookup(word, EXECUTOR_ALIASES));
        let bare = without_remark(word).raw;
        let first = bare.split([' ', '+', '/', ',']).next().unwrap_or_default();
        let mixed = || {
            known(first).or(["hybrid", "hibrido"]
                .contains(&fold(first).as_str())
                .then_some(ExecutorKind::Agente))
        };
        let value = match (known(bare), mixed()) {
            (Some(kind), _) => kind,
            (None, Some(kind)) => {
                let help = "name one executor; to have a person judge a model's work, add a blocking `manual_check`";
                self.report(
                    Code::NonstandardValue,
                    word.span,
                    format!("the executor `{bare}` is taken as `{kind}`"),
                    help,
                );
                kind
            }
            (None, None) => self.choice(word, (Code::BadValue, "executor"), EXECUTORS)?,
        };
        Some(Spanned { value, span: word.span })
    }

    fn omissions(&mut self, block: &Block, header: &Record, task: &Task) {
        let is_given = |key: &Key| {
            header.get(*key).is_some()
                || block.sections.iter().any(|section| section.key == Some(*key))
        };
        let required = [Key::Responsible, Key::Layer, Key::Inputs, Key::Outputs];
        let missing: Vec<_> = required.into_iter().filter(|key| !is_given(key)).collect();
        self.omitted(&task.label(), task.name.span, &missing, "`N/A` will do where there is none");
    }

    /// Reports fields that the specification requires and that a run can do without.
    pub(super) fn omitted(&mut self, owner: &str, span: Span, keys: &[Key], consequence: &str) {
        if !keys.is_empty() {
            let names = keys.iter().map(|key| format!("`{}`", key.name())).collect::<Vec<_>>();
            let help = format!(
                "the specification requires {}; {consequence}",
                if keys.len() == 1 { "it" } else { "them" }
            );
            self.report(
                Code::OmittedField,
                span,
                format!("{owner} has no {}", names.join(" or ")),
                help,
            );
        }
    }

    fn sections(&mut self, block: &Block, task: &mut Task) {
        for (index, section) in block.sections.iter().enumerate() {
            self.in_chapter = section.is_chapter;
            let Some(key) = section.key else {
                match (is_contract(section), &task.contract) {
                    (true, Some(first)) => {
                        self.duplicate("**Contract:**", section.title.span, first.span)
                    }
                    (true, None) => task.contract = Some(Box::new(self.contract(section))),
                    _ if section.is_chapter && is_contract_title(section.title.raw) => {}
                    _ => self.unknown_section(section),
                }
                continue;
            };
            let earlier = block.sections[..index].iter().rev().take(Key::SECTIONS.len());
            let first = earlier
                .into_iter()
                .find(|other| other.key == section.key && !other.entries.is_empty());
            match (key, first) {
                (Key::Inputs, _) => self.inputs(section, &mut task.inputs),
                (Key::Outputs, _) => self.outputs(section, &mut task.outputs),
                (Key::Template, _) => self.templates(section, &mut task.templates),
                (Key::Tools, _) => self.tools(section, &mut task.tools),
                (Key::Scripts, _) => self.scripts(section, &mut task.scripts),
                (Key::Checklist, _) => self.checks(section, &mut task.checklist),
                _ if key.is_phase() => self.checks(section, &mut task.checklist),
                (_, Some(first)) => {
                    self.duplicate(
                        &format!("**{}:**", key.name()),
                        section.title.span,
                        first.title.span,
                    );
                }
                (Key::Performance, _) => task.performance = self.performance(section),
                (Key::ErrorHandling, _) => task.error_handling = self.error_handling(section),
                (Key::Metadata, _) => task.metadata = self.metadata(section),
                _ => task.clone = Some(Box::new(self.clone_configuration(section))),
            }
        }
    }

    fn unknown_section(&mut self, section: &Section) {
        let title = section.title;
        if let Some(meant) = Key::nearest(title.raw, Key::SECTIONS) {
            let problem = Diagnostic::new(
                Code::MisspeltKey,
                title.span,
                format!("unknown section `{}`", title.raw),
            );
            let help = format!("did you mean `**{}:**`?", meant.name());
            self.diagnostics.push(problem.slip(title.raw, Some(meant.name())).help(help));
            return;
        }
        let (code, help) = match fold(title.raw).as_str() {
            "validacoes" | "validations" => {
                (Code::NotActedOn, "`aios migrate` turns it into a checklist")
            }
            "executorlogic" => (Code::NotActedOn, "use `skippable_when` or `fallback_executor`"),
            _ => {
                (Code::UnknownKey, "to keep it as documentation, put it under a heading of its own")
            }
        };
        self.report(code, title.span, format!("the section `{}` is not acted on", title.raw), help);
        let nested =
            section.entries.iter().flat_map(|entry| [entry].into_iter().chain(&entry.children));
        for label in nested.filter_map(|entry| entry.label) {
            self.misplaced(label);
        }
    }
}

/// Leaves out layout, comments and paragraphs of documentation.
fn digest(block: &Block) -> [u8; 32] {
    fn add(text: &mut String, entries: &[Entry]) {
        for entry in entries.iter().filter(|it| {
            it.is_bullet
                || it.indent > 0
                || it.key().is_some_and(|key| {
                    key.name_in_digests().is_some() || Key::NESTING.contains(&key)
                })
        }) {
            let label = entry
                .label
                .map(|label| label.key.and_then(Key::name_in_digests).unwrap_or(label.text.raw));
            // Raising a limit spoils nothing that was done under the old one.
            if !matches!(entry.key(), Some(Key::MaxRounds | Key::Concurrency)) || entry.is_bullet {
                text.extend([label.unwrap_or_default(), "\0", &entry.value.as_written(), "\0"]);
            }
            add(text, &entry.children);
        }
    }
    let mut text = String::with_capacity(1024);
    add(&mut text, &block.header);
    for section in &block.sections {
        if let Some(name) =
            section.key.map(Key::name).or(is_contract(section).then_some("Contract"))
        {
            text.extend([name, "\0", section.inline.raw, "\0"]);
            add(&mut text, &section.entries);
        }
    }
    blake3::hash(text.as_bytes()).into()
}
