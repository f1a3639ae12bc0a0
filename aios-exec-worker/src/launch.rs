//! Works out how a piece of work is started, once for each file.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use aios_plugin_api::{Script, Work};

/// A language, its other names and extensions, and the program that usually runs it.
const LANGUAGES: [(&str, &[&str], &str); 10] = [
    ("javascript", &["js", "mjs", "cjs", "node", "nodejs"], "node"),
    ("python", &["py", "python3"], "python3"),
    ("bash", &["shell", "sh"], "bash"),
    ("typescript", &["ts", "mts"], "tsx"),
    ("ruby", &["rb"], "ruby"),
    ("perl", &["pl"], "perl"),
    ("php", &[], "php"),
    ("lua", &[], "lua"),
    ("r", &[], "Rscript"),
    ("powershell", &["ps1"], "pwsh"),
];

const SUITE_HARNESS: &str = include_str!("../hosts/run_suite.cjs");
const PYTHON_HARNESS: &str = include_str!("../hosts/run_test.py");

pub enum Launch {
    Embedded,
    Module(Module),
    Program(Program),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Runtime {
    Node,
    Python,
}

pub struct Module {
    pub runtime: Runtime,
    pub interpreter: Vec<OsString>,
    pub path: PathBuf,
}

pub struct Program {
    /// The program's full path, then its arguments.
    pub command: Vec<OsString>,
    /// The script, as its author wrote it.
    pub name: String,
}

pub struct Launcher {
    interpreters: HashMap<String, Vec<String>>,
    launches: Mutex<HashMap<Work, Arc<Launch>>>,
    programs: Mutex<HashMap<String, Option<PathBuf>>>,
}

impl Launcher {
    pub fn new(interpreters: HashMap<String, Vec<String>>) -> Launcher {
        let interpreters =
            interpreters.into_iter().map(|(name, words)| (canonical(&name), words)).collect();
        Launcher { interpreters, launches: Mutex::default(), programs: Mutex::default() }
    }

    pub fn launch(&self, work: &Work, root: &Path) -> Result<Arc<Launch>, String> {
        let mut launches = self.launches.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(launch) = launches.get(work) {
            return Ok(launch.clone());
        }
        let launch = Arc::new(match work {
            Work::Logic { .. } => return Ok(Arc::new(Launch::Embedded)),
            Work::Prompt(_) | Work::Mcp(_) | Work::Plugin(_) | Work::Clone { .. } => {
                return Err("this is no script".into());
            }
            Work::Script(script) => self.script(script, root)?,
            Work::Test(path) => self.test(path, root)?,
            Work::Suite(path) => self.harness(
                "javascript",
                ["-e", &[aios_js::TEST_LIBRARY, SUITE_HARNESS].concat()],
                path,
                root,
            )?,
        });
        launches.insert(work.clone(), launch.clone());
        Ok(launch)
    }

    fn script(&self, script: &Script, root: &Path) -> Result<Launch, String> {
        let name = script.path.display().to_string();
        let path = root.join(&script.path);
        let (first_line, executable) =
            peek(&path).map_err(|error| format!("cannot read {name}: {error}"))?;
        let extension = path.extension().map(|extension| extension.to_string_lossy());
        let language = script.language.as_deref().or(extension.as_deref()).map(canonical);
        let is_listed = |language: &str| {
            self.interpreters.contains_key(language) || usual_program(language).is_some()
        };

        let mut command = match (first_line.strip_prefix("#!"), language.as_deref()) {
            // Reading the line here, not in the kernel, works without the executable bit and
            // names a missing interpreter before anything runs.
            (Some(line), _) => self.command(&shebang_words(line), root, &name)?,
            (None, language) if executable && !language.is_some_and(is_listed) => Vec::new(),
            (None, Some(language)) => self.interpreter(language, root, &name)?,
            (None, None) => {
                return Err(format!(
                    "cannot tell how to run {name}: add `language:` or a `#!` line"
                ));
            }
        };
        let runtime = match language.as_deref() {
            _ if script.as_process || first_line.starts_with("#!") => None,
            Some("javascript") => Some(Runtime::Node),
            Some("python") => Some(Runtime::Python),
            _ => None,
        };
        if let Some(runtime) = runtime {
            return Ok(Launch::Module(Module { runtime, interpreter: command, path }));
        }
        command.push(path.into());
        Ok(Launch::Program(Program { command, name }))
    }

    fn test(&self, path: &Path, root: &Path) -> Result<Launch, String> {
        let has_shebang = peek(&root.join(path)).is_ok_and(|(line, _)| line.starts_with("#!"));
        if !has_shebang && path.extension().is_some_and(|extension| extension == "py") {
            return self.harness("python", ["-c", PYTHON_HARNESS], path, root);
        }
        self.script(&Script { path: path.into(), language: None, as_process: true }, root)
    }

    /// Runs the file at `path` through a program of ours.
    fn harness(
        &self,
        language: &str,
        program: [&str; 2],
        path: &Path,
        root: &Path,
    ) -> Result<Launch, String> {
        let name = path.display().to_string();
        let mut command = self.interpreter(language, root, &name)?;
        command.extend(program.map(OsString::from));
        command.push(root.join(path).into());
        Ok(Launch::Program(Program { command, name }))
    }

    fn interpreter(
        &self,
        language: &str,
        root: &Path,
        script: &str,
    ) -> Result<Vec<OsString>, String> {
        let words = match self.interpreters.get(language) {
            Some(words) => words.iter().map(String::as_str).collect(),
            None => vec![usual_program(language).unwrap_or(language)],
        };
        self.command(&words, root, script).map_err(|missing| {
            format!("{missing}; install it, or set `{language}` under [interpreters] in aios.toml")
        })
    }

    fn command(&self, words: &[&str], root: &Path, script: &str) -> Result<Vec<OsString>, String> {
        let (&program, arguments) =
            words.split_first().ok_or_else(|| format!("{script} names no interpreter"))?;
        let mut programs = self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        let found = programs
            .entry(program.to_owned())
            .or_insert_with(|| which::which_in(program, std::env::var_os("PATH"), root).ok())
            .clone()
            .ok_or_else(|| format!("`{program}` is not installed, and {script} needs it"))?;
        Ok([found.into()].into_iter().chain(arguments.iter().map(OsString::from)).collect())
    }
}

fn canonical(language: &str) -> String {
    let language = language.to_lowercase();
    let listed = LANGUAGES.iter().find(|(_, aliases, _)| aliases.contains(&language.as_str()));
    listed.map_or(language, |(name, ..)| (*name).to_owned())
}

fn usual_program(language: &str) -> Option<&'static str> {
    LANGUAGES.iter().find(|(name, ..)| *name == language).map(|(.., program)| *program)
}

/// The file's first line, and whether it may be executed.
fn peek(path: &Path) -> std::io::Result<(String, bool)> {
    let file = File::open(path)?;
    let executable = file.metadata()?.permissions().mode() & 0o111 != 0;
    let mut line = Vec::new();
    BufReader::with_capacity(256, file.take(256)).read_until(b'\n', &mut line)?;
    Ok((String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').to_owned(), executable))
}

/// Leaves out a plain `env`, whose only job is a search of PATH that we make anyway.
fn shebang_words(line: &str) -> Vec<&str> {
    let words: Vec<_> = line.split_whitespace().collect();
    match words.as_slice() {
        [env, "-S", rest @ ..] | [env, rest @ ..]
            if env.ends_with("/env")
                && rest
                    .first()
                    .is_some_and(|word| !word.starts_with('-') && !word.contains('=')) =>
        {
            rest.to_vec()
        }
        _ => words,
    }
}
