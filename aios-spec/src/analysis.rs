//! From paths to checked workflows.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSetExt;
use indexmap::IndexMap;
use rayon::prelude::*;
use semver::Version;

use crate::check::{self, Setting, beside};
use crate::config::{CONFIG_FILE, Config, find_root};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::files::{FileKind, Files};
use crate::model::{Task, Tasks};
use crate::plan::Plan;
use crate::read::read_tasks;
use crate::source::{Sources, Span};
use crate::{targets, threads};

const FILES_WORTH_THREADS: usize = 16;

/// One graph of steps, and the project that it belongs to.
pub struct Workflow {
    /// The file, or the folder of one-task files.
    pub path: PathBuf,
    pub root: PathBuf,
    pub config: Arc<Config>,
    pub plan: Plan,
}

impl Workflow {
    /// Its path from the root.
    pub fn name(&self) -> &Path {
        self.path.strip_prefix(&self.root).unwrap_or(&self.path)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{path} does not exist")]
pub struct LoadError {
    path: String,
}

/// Everything found under the paths given so far. A plan is safe to run only if there is no error.
pub struct Analysis<'f> {
    pub workflows: Vec<Workflow>,
    pub diagnostics: Vec<Diagnostic>,
    pub sources: Sources,
    pub(crate) files: &'f dyn Files,
    configs: HashMap<PathBuf, Arc<Config>>,
    broken_configs: HashSet<PathBuf>,
    registered: BTreeMap<String, Version>,
    targets: Vec<String>,
}

impl<'f> Analysis<'f> {
    /// Diagnostics show their paths relative to `base`.
    pub fn new(files: &'f dyn Files, base: PathBuf) -> Analysis<'f> {
        let sources = Sources::new(base);
        Analysis {
            workflows: vec![],
            diagnostics: vec![],
            sources,
            files,
            configs: HashMap::new(),
            broken_configs: HashSet::new(),
            registered: BTreeMap::new(),
            targets: Vec::new(),
        }
    }

    /// Says that the program itself will do the steps with `plugin: NAME`.
    pub fn register_plugin(&mut self, name: &str, version: Version) {
        self.registered.insert(name.into(), version);
    }

    /// From here on, keeps only these steps and those that they need, and only their problems.
    pub fn aim_at(&mut self, targets: &[String]) {
        self.targets = targets.to_vec();
    }

    /// Reads and checks a file, or a folder and all below it. `path` must be absolute.
    pub fn add(&mut self, path: &Path) -> Result<(), LoadError> {
        let missing = || LoadError { path: self.sources.show(path) };
        let kind = self.files.kind(path).ok_or_else(missing)?;
        let (workflows, diagnostics) = (self.workflows.len(), self.diagnostics.len());
        match kind {
            FileKind::Directory => self.add_folder(path),
            FileKind::File => {
                let tasks = self.read(&[path.into()]).pop().unwrap_or_default();
                self.check(path, path.parent().unwrap_or(path), tasks);
            }
        }
        if self.workflows.len() == workflows
            && self.diagnostics.len() == diagnostics
            && self.targets.is_empty()
        {
            let span = self.sources.add(path, Arc::default());
            let message = format!("{} has no task", self.sources.show(path));
            let help = "a task starts with `task: name()` and `responsavel_type: Worker`";
            self.diagnostics.push(Diagnostic::new(Code::NoTask, span, message).help(help));
        }
        self.diagnostics[diagnostics..].sort_by_cached_key(|diagnostic| diagnostic.span);
        // A sub-workflow may also be checked by itself, and a step's layers share its lines.
        let mut seen = foldhash::HashSet::with_capacity(self.diagnostics.len());
        let is_new: Vec<_> = self
            .diagnostics
            .iter()
            .map(|it| {
                seen.insert((self.sources.path(it.span).as_os_str(), it.span.range(), &it.message))
            })
            .collect();
        let mut is_new = is_new.into_iter();
        self.diagnostics.retain(|_| is_new.next() == Some(true));
        Ok(())
    }

    /// Checks a workflow that was made from the file at `path`, as if it stood in `folder`.
    pub fn add_text(&mut self, path: &Path, folder: &Path, text: String) {
        let text = Arc::new(text);
        let tasks = read_tasks(
            &text,
            self.sources.add(path, text.clone()),
            &|_| false,
            &mut self.diagnostics,
        );
        self.check(path, folder, tasks);
    }

    pub fn count(&self, severity: Severity, strict: bool) -> usize {
        self.diagnostics.iter().filter(|it| it.severity(strict) == severity).count()
    }

    fn add_folder(&mut self, top: &Path) {
        let mut paths = Vec::new();
        self.list_folder(top, &mut paths);
        let found: Vec<_> = paths.iter().cloned().zip(self.read(&paths)).collect();
        let callee = |(path, task): (&PathBuf, &Task)| {
            let written = task.nesting.as_ref()?.workflow.as_ref()?;
            let root = find_root(path, self.files).map(|root| root.join(CONFIG_FILE));
            let mut places =
                [Some(path), root.as_ref()].into_iter().flatten().map(|it| beside(it, written));
            places.find(|it| self.files.kind(it).is_some())
        };
        let tasks =
            found.iter().flat_map(|(path, tasks)| tasks.iter().map(move |task| (path, &**task)));
        let callees: HashSet<_> = tasks.filter_map(callee).collect();

        let mut loose_tasks = IndexMap::<_, Vec<_>>::new();
        for (path, tasks) in found {
            let folder = path.parent().unwrap_or(top);
            match (tasks.as_slice(), callees.contains(&path)) {
                ([_], false) => loose_tasks.entry(folder.to_owned()).or_default().extend(tasks),
                // It is checked with the step that runs it.
                ([only], true) if only.nesting.is_none() => {}
                _ => self.check(&path, folder, tasks),
            }
        }
        loose_tasks.into_iter().for_each(|(folder, tasks)| self.check(&folder, &folder, tasks));
    }

    fn list_folder(&self, folder: &Path, found: &mut Vec<PathBuf>) {
        for (path, is_a_folder) in self.files.entries(folder) {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            if name.starts_with('.') || name == "node_modules" {
                continue;
            }
            if is_a_folder {
                self.list_folder(&path, found);
            } else if name.ends_with(".md") {
                found.push(path);
            }
        }
    }

    /// The tasks of each file.
    fn read(&mut self, paths: &[PathBuf]) -> Vec<Tasks> {
        let (files, first) = (self.files, self.sources.count());
        let mut roots = HashMap::new();
        for folder in paths.iter().map(|path| path.parent().unwrap_or(path)) {
            roots.entry(folder.as_os_str()).or_insert_with(|| find_root(folder, files));
        }
        let read = |(at, path): (usize, &PathBuf)| {
            let (folder, mut problems) = (path.parent().unwrap_or(path), Vec::new());
            let root = roots[folder.as_os_str()];
            let has_schema = |name: &str| check::has_schema(name, folder, root, files);
            let text = text_of(files, path);
            let tasks = text.as_ref().map(|text| {
                read_tasks(text, Span::of_file(first + at, text), &has_schema, &mut problems)
            });
            (tasks.unwrap_or_default(), text, problems)
        };
        let found: Vec<_> = match paths.len() < FILES_WORTH_THREADS || !threads::are_at_hand() {
            true => paths.iter().enumerate().map(read).collect(),
            false => paths.par_iter().enumerate().with_max_len(1).map(read).collect(),
        };
        self.diagnostics.reserve(found.iter().map(|(.., problems)| problems.len()).sum());
        let keep = |(path, (tasks, text, problems)): (&PathBuf, _)| {
            self.keep(path, text);
            self.diagnostics.extend::<Vec<_>>(problems);
            tasks
        };
        paths.iter().zip(found).map(keep).collect()
    }

    /// A file that could not be read is among the sources too, with no text.
    fn keep(&mut self, path: &Path, text: io::Result<Arc<String>>) -> Option<(Arc<String>, Span)> {
        match text {
            Ok(text) => Some((text.clone(), self.sources.add(path, text))),
            Err(error) => {
                let message = format!("cannot read {}: {error}", self.sources.show(path));
                let span = self.sources.add(path, Arc::default());
                self.diagnostics.push(Diagnostic::new(Code::UnreadableFile, span, message));
                None
            }
        }
    }

    fn check(&mut self, path: &Path, folder: &Path, tasks: Tasks) {
        if tasks.is_empty() {
            return;
        }
        let project = find_root(folder, self.files);
        let config = project.map(|root| self.config(root)).unwrap_or_default();
        let root = project.unwrap_or(folder);
        let setting = Setting {
            files: self.files,
            folder,
            root,
            config: &config,
            registered: &self.registered,
        };
        let (mut found, as_read) =
            (Vec::new(), if self.targets.is_empty() { Vec::new() } else { tasks.clone() });
        let mut plan = check::check(tasks, setting, &mut self.sources, &mut found);
        if !self.targets.is_empty() {
            let targets: Option<_> =
                self.targets.iter().map(|it| targets::find(it, &plan, &self.sources)).collect();
            let (needed, others) = targets::divide(as_read, &plan, targets.unwrap_or_default());
            let others = Extents::of(&others);
            self.diagnostics.retain(|it| !others.hold(it.span));
            let in_the_whole: HashSet<_> = found.drain(..).map(|it| (it.code, it.span)).collect();
            plan = check::check(needed, setting, &mut self.sources, &mut found);
            // What only refers to a step that is left out is no problem.
            found.retain(|it| {
                it.severity(false) == Severity::Error || in_the_whole.contains(&(it.code, it.span))
            });
        }
        let own = Extents::of(plan.steps.iter().map(|step| &step.task));
        let settle = |problem: &mut Diagnostic| {
            config.levels.get(problem.code).is_none_or(|level| {
                problem.level = level;
                level.is_some()
            })
        };
        self.diagnostics.retain_mut(|problem| !own.hold(problem.span) || settle(problem));
        found.retain_mut(settle);
        // With a broken `aios.toml`, most of them would only follow from that.
        if !self.broken_configs.contains(root) {
            self.diagnostics.append(&mut found);
        }
        if !plan.steps.is_empty() {
            self.workflows.push(Workflow { path: path.into(), root: root.into(), config, plan });
        }
    }

    /// The `aios.toml` in `root`. If it is broken, there is a diagnostic and it is empty.
    pub fn config(&mut self, root: &Path) -> Arc<Config> {
        if !self.configs.contains_key(root) {
            let path = root.join(CONFIG_FILE);
            let opened = self.keep(&path, text_of(self.files, &path));
            let parsed = opened.map(|(text, span)| Config::parse(&text, span)).transpose();
            let config = parsed.map_err(|problem| self.diagnostics.push(problem)).ok().flatten();
            self.broken_configs.extend(config.is_none().then(|| root.into()));
            self.configs.insert(root.into(), Arc::new(config.unwrap_or_default()));
        }
        self.configs[root].clone()
    }
}

fn text_of(files: &dyn Files, path: &Path) -> io::Result<Arc<String>> {
    let text = files.read(path)?;
    Ok(Arc::new(if text.contains('\n') { text } else { text.replace('\r', "\n") }))
}

/// Where some tasks stand, in order.
struct Extents(Vec<Span>);

impl Extents {
    fn of<'t>(tasks: impl IntoIterator<Item = &'t Box<Task>>) -> Extents {
        Extents(tasks.into_iter().map(|task| task.extent).collect())
    }

    fn hold(&self, span: Span) -> bool {
        let next = self.0.partition_point(|extent| *extent <= span || extent.contains(span));
        self.0[..next].last().is_some_and(|extent| extent.contains(span))
    }
}
