//! Nothing that a step started outlives a timeout, an interrupt or a crash.

use std::process::Command;

use rustix::process::Signal;

use crate::project::{Project, finish, signal, step};

/// Each starts a child that would write `late` after three seconds, notes its id, and hangs.
const SPAWNERS: [(&str, &str); 4] = [
    ("a.sh", "(sleep 3; touch late) & echo $! > child; sleep 60"),
    (
        "a.sh",
        "setsid sh -c 'trap \"\" TERM; echo $$ > child; sleep 3; touch late' & trap '' TERM; sleep 60",
    ),
    (
        "a.py",
        "import subprocess, time\ndef spawn(_):\n    subprocess.Popen('echo $$ > child; sleep 3; touch late', shell=True, start_new_session=True)\n    time.sleep(60)\n",
    ),
    (
        "a.js",
        "exports.spawn = () => { require('child_process').exec('echo $$ > child; sleep 3; touch late'); for (;;); }",
    ),
];

fn spawning((script, content): (&str, &str), rest: &str) -> Project {
    Project::of(&[step("1", "spawn", &format!("**Scripts:**\n- {script}\n{rest}"))])
        .with(script, content)
}

/// A process that is gone can write nothing later.
pub fn is_alive(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    !matches!(state.trim_ascii(), [] | [b'Z', ..])
}

#[test]
fn a_timeout_ends_the_whole_tree() {
    for spawner in &SPAWNERS[..2] {
        let project = spawning(*spawner, "**Error Handling:**\n- timeout: 1s");
        assert_eq!(project.run(&[]).exits(1).each("error"), ["it timed out after 1s"]);
        assert!(!is_alive(&project.wait_for("child")) && !project.path("late").exists());
    }
}

#[test]
fn ctrl_c_ends_the_whole_tree_and_leaves_the_run_resumable() {
    for (spawner, ending) in
        SPAWNERS.into_iter().zip([Signal::INT, Signal::INT, Signal::TERM, Signal::INT])
    {
        let project = spawning(spawner, "");
        let run = project.start(&["run", "workflow.md", "--json"]);
        let child = project.wait_for("child");
        signal(&run, ending);
        let ran = finish(run).exits(130);
        assert_eq!([&ran.json()["status"], &ran.statuses()[0]], ["cancelled", "cancelled"]);
        assert!(!is_alive(&child) && !project.path("late").exists(), "{}", spawner.1);

        project.edit("workflow.md", "**Scripts:**", "logic: return\n**Scripts:**");
        project.resume(&[]).exits(0);
    }
}

#[test]
fn a_child_left_in_the_background_ends_with_its_program() {
    let project = spawning(("a.sh", "sleep 60 & echo $! > child"), "");
    project.run(&[]).exits(0);
    crate::project::wait_until("the child to end", || !is_alive(&project.read("child")));
}

#[test]
fn a_timeout_ends_inline_logic_and_a_hung_interpreter_is_replaced() {
    let project = Project::of(&[step(
        "1",
        "spin",
        "logic: for (;;);\n**Error Handling:**\n- timeout: 100ms",
    )]);
    assert_eq!(project.run(&[]).exits(1).each("error"), ["it timed out after 100ms"]);

    let hangs_once = "import os, time\ndef spawn(_):\n    if os.environ['AIOS_ATTEMPT'] == '1':\n        time.sleep(60)\n";
    let project = spawning(("a.py", hangs_once), "**Error Handling:**\n- timeout: 2s\n- retry: 9");
    assert!(project.run(&[]).exits(0).each("attempts")[0].as_u64() > Some(1));
}

#[test]
fn a_hang_up_ends_the_run_unless_it_is_under_nohup() {
    let waiting = ("a.sh", "echo $$ > child; until [ -e go ]; do sleep 0.01; done");
    for (disposition, code) in [("--default-signal=HUP", 130), ("--ignore-signal=HUP", 0)] {
        let project = spawning(waiting, "");
        let mut command = Command::new("env");
        command
            .args([disposition, env!("CARGO_BIN_EXE_aios"), "run", "workflow.md"])
            .current_dir(project.path(""));
        let run = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
        project.wait_for("child");
        signal(&run, Signal::HUP);
        if code == 0 {
            project.write("go", "");
        }
        finish(run).exits(code);
    }
}

#[test]
fn what_a_failed_call_started_is_gone_before_the_next_try() {
    let script = "import os, subprocess\ndef spawn(_):\n    if os.environ['AIOS_ATTEMPT'] == '1':\n        \
        with open('child', 'w') as note:\n            print(subprocess.Popen(['sleep', '60']).pid, file=note)\n        raise OSError\n    \
        os.system('ps -o stat= -p $(cat child) | grep -v Z > rival')\n";
    let project = spawning(("a.py", script), "**Error Handling:**\n- retry: 2");
    assert_eq!(project.run(&[]).exits(0).each("attempts"), [2]);
    assert!(project.path("rival").exists() && project.read("rival").is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn a_script_inherits_its_callers_settings_and_none_of_the_runners() {
    let script = "grep SigIgn /proc/self/status > ignored; ls /proc/self/fd > open; \
        tr '\\0' '\\n' < /proc/$$/environ | grep -e ^AIOS_STEP -e ^KEPT | sort > variables";
    let project = spawning(("a.sh", script), "");
    let mut command = Command::new("env");
    command.args(["--default-signal", "--ignore-signal=HUP,USR1", "AIOS_STEP=outer", "KEPT=a=b"]);
    command.args([env!("CARGO_BIN_EXE_aios"), "run", "workflow.md"]).current_dir(project.path(""));
    finish(command.stderr(std::process::Stdio::piped()).spawn().unwrap()).exits(0);
    // The C library has signals of its own, from 32 up.
    assert!(project.read("ignored").ends_with("0000201\n"), "{}", project.read("ignored"));
    let directly = Command::new("ls").arg("/proc/self/fd").output().unwrap().stdout;
    assert_eq!(project.read("open").as_bytes(), directly);
    assert_eq!(project.read("variables"), "AIOS_STEP=1\nKEPT=a=b\n");
}
