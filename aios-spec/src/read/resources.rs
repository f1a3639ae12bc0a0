//! `Template`, `Tools`, `Scripts` and `Clone Configuration`.

use super::Reader;
use super::record::{Record, inline_list};
use super::values::without_remark;
use crate::diagnostic::Code;
use crate::model::{CloneConfiguration, Script, Template, TemplateKind, Text, Tool};
use crate::syntax::{Entry, Key, Scalar, Section};

const TEMPLATE: &[Key] = &[Key::Path, Key::Type, Key::Version, Key::Variables, Key::Schema];
const TOOL: &[Key] = &[Key::Version, Key::UsedFor, Key::SharedWith, Key::Cost, Key::Cacheable];
const SCRIPT: &[Key] = &[Key::Path, Key::Language, Key::Version, Key::Mode];
const CLONE: &[Key] = &[Key::Heuristics, Key::Axioms, Key::AiFallback];

const TEMPLATE_KINDS: &[(&str, TemplateKind)] = &[
    ("input", TemplateKind::Input),
    ("output", TemplateKind::Output),
    ("prompt", TemplateKind::Prompt),
    ("ui", TemplateKind::Ui),
    ("script", TemplateKind::Script),
];

impl Reader<'_> {
    pub(super) fn templates(&mut self, section: &Section, templates: &mut Vec<Template>) {
        for (path, record) in self.named_items(section, TEMPLATE) {
            let kind = record.value(Key::Type);
            if kind.is_none() {
                self.omitted(
                    &format!("the template {path}"),
                    path.span,
                    &[Key::Type],
                    "without one it is not used",
                );
            }
            templates.push(Template {
                path,
                kind: kind.and_then(|kind| {
                    self.choice(kind, (Code::BadValue, "template type"), TEMPLATE_KINDS)
                }),
                version: self.requirement(&record),
                variables: record.list(Key::Variables).into_iter().map(Scalar::text).collect(),
                schema: record.text(Key::Schema),
            });
        }
    }

    pub(super) fn tools(&mut self, section: &Section, tools: &mut Vec<Tool>) {
        for (name, record) in self.named_items(section, TOOL) {
            tools.push(Tool {
                name,
                version: self.requirement(&record),
                used_for: record.string(Key::UsedFor).or(record.string(Key::Description)),
                shared_with: record
                    .list(Key::SharedWith)
                    .iter()
                    .map(|it| it.text().value)
                    .collect(),
                cost: record.string(Key::Cost),
                cacheable: self.flag(&record, Key::Cacheable).map(|flag| *flag),
            });
        }
        self.reject_repeats("the tool", tools, |tool| &tool.name);
    }

    pub(super) fn scripts(&mut self, section: &Section, scripts: &mut Vec<Script>) {
        let items = self.named_items(section, SCRIPT);
        scripts.reserve_exact(items.len());
        for (path, record) in items {
            let modes = [("process", true), ("module", false)];
            let mode = record
                .value(Key::Mode)
                .and_then(|it| self.choice(it, (Code::BadValue, "mode"), &modes));
            scripts.push(Script {
                path,
                description: record.string(Key::Description),
                language: record
                    .value(Key::Language)
                    .map(|it| without_remark(it).raw.to_lowercase()),
                version: self.requirement(&record),
                as_process: mode.unwrap_or(false),
            });
        }
    }

    pub(super) fn clone_configuration(&mut self, section: &Section) -> CloneConfiguration {
        let record = self.settings(section, CLONE);
        CloneConfiguration {
            heuristics: record.text(Key::Heuristics),
            axioms: record.text(Key::Axioms),
            ai_fallback: self.is_set(&record, Key::AiFallback),
        }
    }

    /// Items written `- name:`, `- name` or `- path: name`, or listed on the title's line.
    fn named_items<'e, 't>(
        &mut self,
        section: &'e Section<'t>,
        allowed: &'static [Key],
    ) -> Vec<(Text, Record<'e, 't>)> {
        let listed = inline_list(without_remark(section.inline)).into_iter();
        let mut items: Vec<_> = listed.map(|name| (Some(name), Record::new(allowed))).collect();
        for entry in section.entries.iter().filter(|entry| !entry.line.is_nothing()) {
            let own_key =
                entry.key().filter(|key| allowed.contains(key) && !entry.value.is_empty());
            match (own_key, items.last_mut()) {
                // The specification's overview gives each key of one template its own bullet.
                (Some(key), Some((_, record)))
                    if record.get(key).is_none() && !starts_item(entry) =>
                {
                    self.gather(std::slice::from_ref(entry), record);
                }
                (Some(_), _) => {
                    items.push((None, self.record(std::slice::from_ref(entry), allowed)))
                }
                (None, _) => items.extend(self.item_named_by_its_line(entry, section, allowed)),
            }
        }
        let mut named = Vec::new();
        for (name, record) in items {
            match (
                record.value(Key::Path).or(name),
                allowed.iter().find_map(|key| record.get(*key)),
            ) {
                (Some(name), _) => named.push((without_remark(name).text(), record)),
                (None, Some(first)) => {
                    self.report(
                        Code::MissingField,
                        first.label,
                        "this item has no `path`".into(),
                        "add one",
                    );
                }
                (None, None) => {}
            }
        }
        named
    }

    fn item_named_by_its_line<'e, 't>(
        &mut self,
        entry: &'e Entry<'t>,
        section: &Section,
        allowed: &'static [Key],
    ) -> Option<(Option<Scalar<'t>>, Record<'e, 't>)> {
        let mut record = Record::new(allowed);
        let detailed = entry
            .line
            .groups()
            .find(|(_, group)| record.is_meant_by(*group))
            .filter(|_| entry.label.is_none());
        let name = match entry.label {
            // `- **Script:** name`
            Some(label)
                if !entry.value.is_empty()
                    && (label.key == section.key
                        || label.key == Some(Key::Field)
                        || label.text.raw == "tool_name") =>
            {
                entry.value
            }
            Some(label) => label.text,
            None => detailed.map_or(entry.value, |(name, _)| name),
        };
        let is_misspelt = entry.label.is_some()
            && !entry.value.is_empty()
            && Key::nearest(name.raw, allowed).is_some();
        let is_prose = self.in_chapter && !entry.is_fenced && name.raw.contains(' ');
        if !(entry.is_bullet || entry.indent > 0)
            || is_misspelt
            || is_prose
            || entry.key() == Some(Key::Logic)
        {
            self.unexpected(entry, allowed);
            return None;
        }
        self.gather(&entry.children, &mut record);
        if let Some(details) = entry.value.inside('{', '}').or(detailed.map(|(_, details)| details))
        {
            self.gather_inline(details, &mut record);
        } else if entry.label.is_some() {
            record.imply(Key::Description, entry.value);
        }
        Some((Some(name), record))
    }
}

fn starts_item(entry: &Entry) -> bool {
    entry.is_bullet
        && (entry.key() == Some(Key::Path) || entry.children.iter().any(|it| !it.is_bullet))
}
