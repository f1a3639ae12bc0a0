//! What to start, and starting it.
//!
//! The standard library's way copies the whole environment for each process, and leaves the C
//! library to ask after every signal. Together that is a twentieth of a short script's time.

use std::ffi::{CStr, CString, OsStr, OsString};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use nix::libc;
use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawnp};
use nix::sys::signal::{SigSet, Signal};
use rustix::process::Pid;

/// The signals that a child has as usual. Those that our caller ignores, as `nohup` does, stay so.
static USUAL_SIGNALS: LazyLock<SigSet> = LazyLock::new(|| {
    let mut signals = SigSet::all();
    let is_left_alone = |signal: &Signal| match signal {
        Signal::SIGKILL | Signal::SIGSTOP => true,
        // Rust ignores it for us.
        Signal::SIGPIPE => false,
        other => is_ignored(*other),
    };
    Signal::iterator().filter(is_left_alone).for_each(|signal| signals.remove(signal));
    signals
});

/// As it was when the first process started.
static ENVIRONMENT: LazyLock<Vec<CString>> = LazyLock::new(|| {
    std::env::vars_os().filter_map(|(name, value)| setting(&name, &value).ok()).collect()
});

pub struct Command {
    /// The program, then its arguments.
    words: Vec<OsString>,
    folder: Option<PathBuf>,
    variables: Vec<(OsString, OsString)>,
    inherits_variables: bool,
}

impl Command {
    /// A bare name is looked for in our own `PATH`.
    pub fn new(program: impl Into<OsString>) -> Command {
        let (words, variables) = (vec![program.into()], Vec::new());
        Command { words, folder: None, variables, inherits_variables: true }
    }

    pub fn program(&self) -> &OsStr {
        &self.words[0]
    }

    pub fn args(&mut self, words: impl IntoIterator<Item: AsRef<OsStr>>) -> &mut Command {
        self.words.extend(words.into_iter().map(|word| word.as_ref().into()));
        self
    }

    pub fn current_dir(&mut self, folder: &Path) -> &mut Command {
        self.folder = Some(folder.into());
        self
    }

    pub fn env(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> &mut Command {
        let name = name.into();
        self.variables.retain(|(other, _)| *other != name);
        self.variables.push((name, value.into()));
        self
    }

    pub fn envs(
        &mut self,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> &mut Command {
        variables.into_iter().fold(self, |command, (name, value)| command.env(name, value))
    }

    /// It gets only the variables that are set here.
    pub fn inherit_no_variables(&mut self) -> &mut Command {
        self.inherits_variables = false;
        self
    }

    /// Starts it as the leader of a new process group, with `streams` as its descriptors from 0 up.
    pub(crate) fn start(&self, streams: &[BorrowedFd]) -> io::Result<Pid> {
        let words = self.words.iter().map(|word| CString::new(word.as_bytes()));
        let words = words.collect::<Result<Vec<_>, _>>()?;
        let own = self.variables.iter().map(|(name, value)| setting(name, value));
        let own = own.collect::<io::Result<Vec<_>>>()?;
        let inherited = ENVIRONMENT.iter().filter(|it| self.inherits(it));
        let environment: Vec<_> = inherited.chain(&own).collect();

        let mut actions = PosixSpawnFileActions::init()?;
        for (stream, number) in streams.iter().zip(0..) {
            actions.add_dup2(stream.as_raw_fd(), number)?;
        }
        if let Some(folder) = &self.folder {
            add_chdir(&mut actions, &CString::new(folder.as_os_str().as_bytes())?)?;
        }
        let id = posix_spawnp(&words[0], &actions, &attributes()?, &words, &environment)?;
        Pid::from_raw(id.as_raw()).ok_or_else(|| io::Error::other("the process has no id"))
    }

    fn inherits(&self, setting: &CStr) -> bool {
        let is_replaced = |(name, _): &(OsString, _)| {
            setting.to_bytes().strip_prefix(name.as_bytes()).is_some_and(|it| it.starts_with(b"="))
        };
        self.inherits_variables && !self.variables.iter().any(is_replaced)
    }
}

fn setting(name: &OsStr, value: &OsStr) -> io::Result<CString> {
    Ok(CString::new([name, value].join(OsStr::new("=")).into_vec())?)
}

fn attributes() -> nix::Result<PosixSpawnAttr> {
    let mut attributes = PosixSpawnAttr::init()?;
    attributes.set_sigdefault(&USUAL_SIGNALS)?;
    attributes.set_flags(
        PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF | PosixSpawnFlags::POSIX_SPAWN_SETPGROUP,
    )?;
    Ok(attributes)
}

#[allow(unsafe_code)]
fn is_ignored(signal: Signal) -> bool {
    // SAFETY: all zeros is a valid action, and with no new one given the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as i32, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// `nix` has no word for this action.
#[allow(unsafe_code)]
fn add_chdir(actions: &mut PosixSpawnFileActions, folder: &CStr) -> io::Result<()> {
    let actions = std::ptr::from_mut(actions).cast();
    // SAFETY: the type is a transparent wrapper of the C library's, which copies the path.
    match unsafe { libc::posix_spawn_file_actions_addchdir_np(actions, folder.as_ptr()) } {
        0 => Ok(()),
        number => Err(io::Error::from_raw_os_error(number)),
    }
}
