//! One task at work: its frozen terms, its baseline and its ledger, in a folder of their own.
//!
//! The folder is under `tasks/open` exactly while the task is in progress, whatever its list says.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use aios_plugin_api::Prompt;
use aios_spec::model::Op;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::{At, Error, refuse_any};
use crate::ledger::{Entry, Ledger};
use crate::project::{Project, write_atomically};
use crate::row::Status;
use crate::terms::Terms;
use crate::tree::{Baseline, Hash, Tree, hash};

/// Covers all three files of a session.
const VERSION: u32 = 1;

const RECORD: &str = "contract.json";
const BASELINE: &str = "baseline";
const LEDGER: &str = "ledger.jsonl";

pub struct Session {
    pub(crate) project: Project,
    folder: PathBuf,
    pub(crate) record: Record,
    pub(crate) ledger: Ledger,
    /// Files that this process writes for reasons of its own.
    pub(crate) overlooked: Vec<String>,
    /// A step's runner locks the folder. A session that nobody has locked was left by a crash.
    _hold: Option<File>,
}

/// It is stored: change it only by adding fields with defaults.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    version: u32,
    pub id: String,
    /// From the root. A workflow's step has none.
    pub list: Option<String>,
    pub terms: Terms,
    /// When the baseline was taken.
    pub since: Timestamp,
    /// The contract's files at the first start.
    pub before: BTreeMap<String, Hash>,
    /// The same, as a companion saw them when it sent the task back.
    pub rejected: Option<BTreeMap<String, Hash>>,
    /// A restart has changed its contract.
    #[serde(default)]
    pub was_altered: bool,
    /// When a restart last took a new baseline.
    pub reset_at: Option<Timestamp>,
    pub ending: Option<Ending>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Ending {
    pub status: Status,
    pub at: Timestamp,
    pub files: BTreeMap<String, Hash>,
    /// What it had changed outside its contract.
    pub strays: Vec<String>,
}

impl Session {
    /// Every session of a project that is open, or every one that is closed.
    pub fn all(project: &Project, open: bool) -> Result<Vec<Session>, Error> {
        let mut folders: Vec<_> = project
            .sessions_folder(open)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path())
            .collect();
        folders.sort();
        let is_left_over = |it: &Session| {
            open && it.record.list.is_none()
                && File::open(&it.folder).is_ok_and(|it| it.try_lock_shared().is_ok())
        };
        let sessions =
            folders.into_iter().filter_map(|folder| Session::read(project, folder).transpose());
        sessions.filter(|it| !it.as_ref().is_ok_and(is_left_over)).collect()
    }

    pub fn find(
        project: &Project,
        list: Option<&str>,
        id: &str,
        open: bool,
    ) -> Result<Option<Session>, Error> {
        Session::read(project, project.sessions_folder(open).join(key(list, id)))
    }

    /// `None` if it is not there, or has just been moved.
    fn read(project: &Project, folder: PathBuf) -> Result<Option<Session>, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let path = folder.join(RECORD);
        let bytes = match fs::read(&path) {
            Err(_) if !folder.is_dir() => return Ok(None),
            read => read.at(&path)?,
        };
        let Versioned { version } = serde_json::from_slice(&bytes).at(&path)?;
        if version > VERSION {
            return Err(format!(
                "it is in format {version}, and this aios reads up to {VERSION}; upgrade aios"
            ))
            .at(&path);
        }
        let (record, ledger) =
            (serde_json::from_slice(&bytes).at(&path)?, Ledger::open(folder.join(LEDGER))?);
        Ok(Some(Session {
            project: project.clone(),
            folder,
            record,
            ledger,
            overlooked: Vec::new(),
            _hold: None,
        }))
    }

    /// A task that is to be done afresh keeps nothing of its last time, so it reads its files again.
    pub(crate) fn forget(project: &Project, list: &str, id: &str) {
        // It is not there if the task was done in another checkout.
        let _ = fs::remove_dir_all(project.sessions_folder(false).join(key(Some(list), id)));
    }

    /// Opens the session of one try of a workflow's step.
    pub fn for_step(project: &Project, id: &str, terms: Terms) -> Result<Session, Error> {
        let _lock = project.lock()?;
        if let Some(mut left_over) = Session::find(project, None, id, true)? {
            left_over.close(
                Status::Failed,
                left_over.strays(&left_over.baseline()?)?.into_keys().collect(),
            )?;
        }
        let session = Session::start(project, None, id, terms, false)?;
        let hold = File::open(&session.folder)
            .and_then(|folder| folder.lock().map(|()| folder))
            .at(&session.folder)?;
        Ok(Session { _hold: Some(hold), ..session })
    }

    /// The caller holds the project's lock. With `is_fresh`, a restart takes a new baseline.
    pub(crate) fn start(
        project: &Project,
        list: Option<&str>,
        id: &str,
        terms: Terms,
        is_fresh: bool,
    ) -> Result<Session, Error> {
        let earlier = Session::find(project, list, id, false)?;
        refuse_any(obstacles(project, &terms, earlier.as_ref())?)?;
        let tree = Tree { root: &project.root, ignore: &terms.settings.ignore };
        let (since, baseline) = match earlier.as_ref().filter(|_| !is_fresh) {
            Some(earlier) => earlier.baseline_to_restart_with()?,
            None => (Timestamp::now(), tree.baseline()),
        };
        let others_work =
            earlier.as_ref().map(Session::completed_since).transpose()?.unwrap_or_default();
        let known =
            |path: &str| others_work.get(path).or(earlier.as_ref()?.record.before.get(path));
        let then = |path: &str| match known(path) {
            Some(then) => *then,
            None if tree.ignores(path) => hash(&project.root.join(path)),
            None => baseline.hash_of(path),
        };
        let before = terms.paths().map(|path| (path.to_owned(), then(path))).collect();
        let was_altered = earlier
            .as_ref()
            .is_some_and(|it| it.record.was_altered || it.terms().contract != terms.contract);
        let reset_at =
            earlier.as_ref().and_then(|it| if is_fresh { Some(since) } else { it.record.reset_at });
        let rejected = earlier.and_then(|it| match it.record.ending {
            Some(Ending { status: Status::NeedsRevision, files, .. }) => Some(files),
            _ => it.record.rejected,
        });
        let record = Record {
            version: VERSION,
            id: id.into(),
            list: list.map(String::from),
            terms,
            since,
            before,
            rejected,
            was_altered,
            reset_at,
            ending: None,
        };

        // It is made ready out of sight, so that no hook sees half of it.
        let is_new = !project.sessions_folder(false).join(key(list, id)).exists();
        let folder = if is_new {
            project.sessions_folder(false).with_file_name("new")
        } else {
            project.sessions_folder(false).join(key(list, id))
        };
        if is_new && folder.exists() {
            fs::remove_dir_all(&folder).at(&folder)?;
        }
        write_atomically(&folder.join(BASELINE), &postcard::to_allocvec(&baseline).at(&folder)?)?;
        let mut session = Session {
            project: project.clone(),
            ledger: Ledger::open(folder.join(LEDGER))?,
            folder,
            record,
            overlooked: Vec::new(),
            _hold: None,
        };
        session.ledger.add(Entry::Started)?;
        session.save_and_move(true)?;
        Ok(session)
    }

    /// A failed task answers for all that has changed since it first began. Work that was verified,
    /// or a run's step, beside which other steps write, answers only for what it was seen to do.
    fn baseline_to_restart_with(&self) -> Result<(Timestamp, Baseline), Error> {
        let old = self.baseline()?;
        let Some(ending) = self
            .record
            .ending
            .as_ref()
            .filter(|it| it.status != Status::Failed || self.record.list.is_none())
        else {
            return Ok((self.record.since, old));
        };
        let (since, mut baseline) = (Timestamp::now(), self.tree().baseline());
        ending.strays.iter().for_each(|path| baseline.set(path, old.hash_of(path)));
        Ok((since, baseline))
    }

    /// The files of the tasks that were completed after this one ended, as the last of them left each.
    fn completed_since(&self) -> Result<BTreeMap<String, Hash>, Error> {
        let ended = self.record.ending.as_ref().map(|it| it.at);
        let mut endings: Vec<_> = Session::all(&self.project, false)?
            .into_iter()
            .filter_map(|it| it.record.ending)
            .collect();
        endings.retain(|it| it.status == Status::Completed && Some(it.at) > ended);
        endings.sort_by_key(|it| it.at);
        Ok(endings.into_iter().flat_map(|it| it.files).collect())
    }

    /// Ends a workflow step's session. If it was not kept, it can be opened again.
    pub fn close_step(mut self, is_kept: bool) -> Result<(), Error> {
        let _lock = self.project.lock()?;
        let strays = if is_kept {
            Vec::new()
        } else {
            self.strays(&self.baseline()?)?.into_keys().collect()
        };
        self.close(if is_kept { Status::Completed } else { Status::Failed }, strays)
    }

    /// The caller holds the project's lock.
    pub(crate) fn close(&mut self, status: Status, strays: Vec<String>) -> Result<(), Error> {
        self.record.ending =
            Some(Ending { status, at: Timestamp::now(), files: self.files_now(), strays });
        self.save_and_move(false)?;
        // Nothing compares with it again, and it is by far the largest part.
        match status {
            Status::Completed => write_atomically(
                &self.folder.join(BASELINE),
                &postcard::to_allocvec(&Baseline::default()).at(&self.folder)?,
            ),
            _ => Ok(()),
        }
    }

    pub(crate) fn save_and_move(&mut self, open: bool) -> Result<(), Error> {
        write_atomically(
            &self.folder.join(RECORD),
            &serde_json::to_vec_pretty(&self.record).at(&self.folder)?,
        )?;
        let home = self.project.sessions_folder(open);
        let folder = home.join(key(self.record.list.as_deref(), &self.record.id));
        fs::create_dir_all(home).and_then(|()| fs::rename(&self.folder, &folder)).at(&folder)?;
        self.folder = folder;
        self.reread_ledger()
    }

    pub(crate) fn was_reset_since(&self, time: Timestamp) -> bool {
        self.record.reset_at > Some(time)
    }

    pub fn id(&self) -> &str {
        &self.record.id
    }

    pub fn terms(&self) -> &Terms {
        &self.record.terms
    }

    pub(crate) fn tree(&self) -> Tree<'_> {
        Tree { root: &self.project.root, ignore: &self.terms().settings.ignore }
    }

    pub(crate) fn baseline(&self) -> Result<Baseline, Error> {
        let path = self.folder.join(BASELINE);
        postcard::from_bytes(&fs::read(&path).at(&path)?).at(&path)
    }

    pub(crate) fn files_now(&self) -> BTreeMap<String, Hash> {
        self.terms()
            .paths()
            .map(|path| (path.to_owned(), hash(&self.project.root.join(path))))
            .collect()
    }

    /// Compares the contract's files with the ledger, and so sees an edit whatever made it.
    pub(crate) fn note_edits(&mut self) -> Result<(), Error> {
        for (path, hash) in self.files_now() {
            let before = self.record.before.get(&path).copied().flatten();
            if hash != self.ledger.last_hash(&path).unwrap_or(before) {
                self.ledger.add(Entry::Edited { path, hash, is_reverted: hash == before })?;
            }
        }
        Ok(())
    }

    /// With no `lines`, the whole file was read. Only required reads are recorded.
    pub fn note_read(&mut self, path: &str, lines: Option<(usize, usize)>) -> Result<(), Error> {
        if self.ledger.is_watched() {
            self.note_edits()?;
        }
        if !self.unread().any(|it| it == path) {
            return Ok(());
        }
        let full = self.project.root.join(path);
        let of = fs::read(&full).at(&full)?.split_inclusive(|byte| *byte == b'\n').count();
        let (first, last) = lines.unwrap_or((1, of));
        self.ledger.add(Entry::Read { path: path.into(), first, last, of })
    }

    pub fn unread(&self) -> impl Iterator<Item = &String> {
        self.terms()
            .contract
            .required_reads
            .iter()
            .filter(|path| self.ledger.read_whole_at(path).is_none())
    }

    /// Tells a model of the contract. The required reads go with the prompt, and so have been read.
    pub fn brief(&mut self, prompt: &mut Prompt) -> Result<(), Error> {
        self.watch()?;
        let contract = self.terms().contract.clone();
        prompt.text += &format!("\n\n{}", self.terms().briefing());
        prompt.contract = Some(self.id().to_owned());
        for path in contract
            .required_reads
            .iter()
            .filter(|path| self.project.root.join(path).exists())
            .collect::<Vec<_>>()
        {
            prompt.attachments.push(path.into());
            self.note_read(path, None)?;
        }
        Ok(())
    }

    /// Takes whatever these lead to for somebody else's doing.
    pub fn overlook(&mut self, paths: impl IntoIterator<Item = &'static str>) {
        self.overlooked.extend(
            paths.into_iter().filter_map(|path| self.project.locate(&self.project.root, path)),
        );
    }

    /// Records a whole read for the task in `AIOS_TASK`, or else for each that needs it. Gives their ids.
    pub fn note_printed(project: &Project, file: &Path) -> Result<Vec<String>, Error> {
        let (Some(path), own) = (project.locate(&project.root, file), task_in_environment()) else {
            return Ok(Vec::new());
        };
        let mut sessions = Session::all(project, true)?;
        sessions.retain(|it| {
            own.as_ref().is_none_or(|own| own == it.id())
                && it.terms().contract.required_reads.contains(&path)
        });
        sessions
            .into_iter()
            .map(|mut it| it.note_read(&path, None).map(|()| it.record.id))
            .collect()
    }

    /// Hooks add to the ledger from other processes.
    pub(crate) fn reread_ledger(&mut self) -> Result<(), Error> {
        Ledger::open(self.folder.join(LEDGER)).map(|ledger| self.ledger = ledger)
    }

    /// From here on, the order of reads and edits is known.
    pub(crate) fn watch(&mut self) -> Result<(), Error> {
        if !self.ledger.is_watched() {
            self.ledger.add(Entry::Watched)?;
        }
        self.note_edits()
    }
}

pub(crate) fn task_in_environment() -> Option<String> {
    std::env::var("AIOS_TASK").ok().filter(|id| !id.is_empty())
}

fn key(list: Option<&str>, id: &str) -> String {
    blake3::hash(format!("{}\0{id}", list.unwrap_or_default()).as_bytes()).to_hex()[..16].to_owned()
}

fn obstacles(
    project: &Project,
    terms: &Terms,
    earlier: Option<&Session>,
) -> Result<Vec<String>, Error> {
    let exists = |path: &str| project.root.join(path).symlink_metadata().is_ok();
    let absent = terms.contract.required_reads.iter().filter(|path| {
        !exists(path) && earlier.is_none_or(|it| it.ledger.read_whole_at(path).is_none())
    });
    let mut problems: Vec<_> = absent
        .map(|path| format!("the required read {path} does not exist; mend `required_reads`"))
        .collect();
    for file in
        terms.contract.files.iter().filter(|file| file.op == Op::Create && exists(&file.path))
    {
        if earlier.is_none_or(|it| it.record.before.get(&file.path) != Some(&None)) {
            problems.push(format!(
                "{} exists already, so it cannot be created; make its `op` modify, or remove it",
                file.path
            ));
        }
    }
    for file in
        terms.contract.files.iter().filter(|file| file.op == Op::Delete && !exists(&file.path))
    {
        if earlier.is_none_or(|it| it.record.before.get(&file.path).is_none_or(Option::is_none)) {
            problems.push(format!(
                "{} does not exist, so it cannot be deleted; give its exact path",
                file.path
            ));
        }
    }
    for other in Session::all(project, true)? {
        let shared = terms.paths().find(|path| other.terms().paths().any(|it| it == *path));
        problems.extend(shared.map(|path| {
            format!("{path} belongs to {}, which is in progress; finish that first", other.id())
        }));
    }
    Ok(problems)
}
