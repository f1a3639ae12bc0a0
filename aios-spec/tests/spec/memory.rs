//! A project in memory.

use std::io;
use std::path::{Path, PathBuf};

use aios_spec::{Analysis, FileKind, Files, Plan};

pub struct Memory(Vec<(PathBuf, String)>);

impl Files for Memory {
    fn kind(&self, path: &Path) -> Option<FileKind> {
        self.0.iter().any(|(known, _)| known == path).then_some(FileKind::File)
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        let found = self.0.iter().find(|(known, _)| known == path);
        found.map(|(_, text)| text.clone()).ok_or(io::ErrorKind::NotFound.into())
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        self.0
            .iter()
            .map(|(path, _)| path.clone())
            .filter(|path| path.parent() == Some(folder))
            .collect()
    }
}

pub struct Checked {
    pub plan: Plan,
    /// Each as `code at "the text that it points to": message; help`.
    pub problems: Vec<String>,
    pub rendered: String,
}

pub fn check(workflow: &str, others: &[(&str, &str)]) -> Checked {
    let root = Path::new("/project");
    let files = [("workflow.md", workflow)].into_iter().chain(others.iter().copied());
    let files = Memory(files.map(|(name, text)| (root.join(name), text.to_owned())).collect());
    let mut analysis = Analysis::new(&files, root.into());
    analysis.add(&root.join("workflow.md")).unwrap();

    let summarise = |diagnostic: &aios_spec::Diagnostic| {
        let place = analysis.sources.location(diagnostic.span);
        let text = files.read(&root.join(&place.file)).unwrap();
        let line = text.lines().nth(place.line - 1).unwrap_or_default();
        let word: String =
            line.chars().skip(place.column - 1).take_while(|c| !" ,)]}".contains(*c)).collect();
        let help = diagnostic.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
        format!("{} at {word}: {}{help}", diagnostic.code.name(), diagnostic.message)
    };
    Checked {
        problems: analysis.diagnostics.iter().map(summarise).collect(),
        rendered: analysis
            .diagnostics
            .iter()
            .map(|it| it.render(&analysis.sources, false, false) + "\n")
            .collect(),
        plan: analysis.workflows.pop().map(|workflow| workflow.plan).unwrap_or_default(),
    }
}

/// A Worker step that is in order unless `rest` spoils it.
pub fn step(id: u32, rest: &str) -> String {
    let header = format!(
        "task: task{id}()\nresponsável: Tests\nresponsavel_type: Worker\natomic_layer: Config\nlogic: return"
    );
    format!("#### Step {id}: Test\n{header}\n**Entrada:** N/A\n**Saída:** N/A\n{rest}\n\n")
}

pub fn input(name: &str, ty: &str, origin: &str) -> String {
    format!("**Entrada:**\n- {name}: {ty} ({origin}, obrigatório: true)\n")
}

pub fn output(name: &str, ty: &str, destination: &str) -> String {
    format!("**Saída:**\n- {name}: {ty} (destino: {destination}, persistido: false)\n")
}
