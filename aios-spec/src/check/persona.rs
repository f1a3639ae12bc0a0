//! The agent file that a step's `responsável` names, which becomes its system prompt.

use std::path::PathBuf;
use std::sync::Arc;

use super::Checker;
use crate::plan::Step;
use crate::syntax::fold;

const FOLDER: &str = "agents";

impl Checker<'_> {
    pub(super) fn attach_persona(&mut self, step: &mut Step) {
        let (Some(wording), Some(responsible)) = (&mut step.wording, &step.task.responsible) else {
            return;
        };
        let Some(path) = self.agent_file(responsible) else { return };
        wording.system = self.read(&path, responsible.span).map(|(text, _)| text);
        step.files.push(path);
    }

    /// `@ad-writer` and `Ad Writer` name `ad-writer.md`. `Dex (Developer)` may also be a file's `name:`.
    fn agent_file(&mut self, responsible: &str) -> Option<PathBuf> {
        let names: Vec<_> =
            responsible.split(['(', ')']).map(fold).filter(|it| !it.is_empty()).collect();
        let files = self.agent_files();
        let is_named = |path: &&PathBuf| {
            path.file_stem().is_some_and(|stem| names.contains(&fold(&stem.to_string_lossy())))
        };
        let mut calls_itself_so = |path: &&PathBuf| {
            let own_name = |text: &str| {
                text.lines().find_map(|line| line.trim().strip_prefix("name:")).map(fold)
            };
            self.open(path).is_ok_and(|(text, _)| own_name(&text).as_ref() == names.first())
        };
        files
            .iter()
            .find(is_named)
            .or_else(|| files.iter().find(&mut calls_itself_so))
            .filter(|_| !names.is_empty())
            .cloned()
    }

    /// A squad has `agents/` beside `tasks/`.
    fn agent_files(&mut self) -> Arc<[PathBuf]> {
        if self.opened.agents.is_none() {
            let (folder, root) = (self.setting.folder, self.setting.root);
            let squad = folder
                .ancestors()
                .take(2)
                .find(|it| it.ends_with("tasks"))
                .and_then(|it| it.parent());
            let listed = [folder]
                .into_iter()
                .chain(squad)
                .chain([root])
                .flat_map(|base| self.setting.files.list(&base.join(FOLDER)));
            let files = listed.filter(|path| path.extension().is_some_and(|it| it == "md"));
            self.opened.agents = Some(files.map(|path| self.relative_to_root(&path)).collect());
        }
        self.opened.agents.clone().unwrap_or_default()
    }
}
