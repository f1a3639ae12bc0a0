//! Finding processes by the mark that they inherit.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpgid, getpgrp, kill_process, kill_process_group};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

pub(crate) const VARIABLE: &str = "AIOS_PROCESS_TREE";

/// A killed process lingers only while the kernel is stuck on it, as on a dead network disk.
const PATIENCE: Duration = Duration::from_secs(10);

/// Adds to the inherited marks, so that the steps of a nested runner are found as well.
pub(crate) fn with_inherited(mark: &str) -> String {
    match std::env::var(VARIABLE) {
        Ok(inherited) => format!("{inherited} {mark}"),
        Err(_) => mark.to_owned(),
    }
}

/// Kills every process with a mark that `is_doomed`, and its group, and blocks until they are gone.
pub fn end_marked(is_doomed: impl Fn(&str) -> bool) -> std::io::Result<()> {
    let started = Instant::now();
    loop {
        let doomed = find(&is_doomed);
        let Some(survivor) = doomed.first() else { return Ok(()) };
        if started.elapsed() > PATIENCE {
            let pid = survivor.as_raw_nonzero();
            return Err(std::io::Error::other(format!("process {pid} will not end")));
        }
        for pid in doomed {
            // Either call fails only if the process has ended already, which is the aim.
            if let Some(group) = getpgid(Some(pid)).ok().filter(|group| *group != getpgrp()) {
                let _ = kill_process_group(group, Signal::KILL);
            }
            let _ = kill_process(pid, Signal::KILL);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn find(is_doomed: &impl Fn(&str) -> bool) -> Vec<Pid> {
    let mut system = System::new();
    let environment =
        ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, environment);
    let is_marked = |process: &sysinfo::Process| {
        let mut variables = process.environ().iter().filter_map(|variable| variable.to_str());
        let marks = variables.find_map(|text| text.strip_prefix(VARIABLE)?.strip_prefix('='));
        marks.is_some_and(|marks| marks.split(' ').any(is_doomed))
    };
    let others = system.processes().values().filter(|it| it.pid().as_u32() != std::process::id());
    others
        .filter(|process| process.status() != ProcessStatus::Zombie && is_marked(process))
        .filter_map(|process| Pid::from_raw(process.pid().as_u32().try_into().ok()?))
        .collect()
}
