//! A task's description: its seven sections, and the commands under VERIFICATION.

use std::process::{Command, Stdio};

use crate::program::shell;

const FEWEST_CHARACTERS: usize = 800;

/// Each with what belongs in it.
const SECTIONS: [(&str, &str); 7] = [
    ("READ FIRST", "what to read before any change"),
    ("CURRENT STATE", "what is there now"),
    ("WORK ITEMS", "the changes, by file and function"),
    ("ACCEPTANCE CRITERIA", "what must be seen to hold"),
    ("VERIFICATION", "commands that must exit 0, in a fenced block"),
    ("OUTPUT LOCATION", "the path of the result"),
    ("TASK MANAGEMENT", "the `aios task` commands that start and end it"),
];

const SHELLS: [&str; 6] = ["", "sh", "bash", "shell", "zsh", "console"];

/// They only prepare the shell for the commands after them.
const PREPARATIONS: [&str; 5] = ["cd", "export", "set", "source", "."];

/// Code after one of these is not to be run.
const RESULT_WORDS: [&str; 8] =
    ["expect", "output", "print", "result", "return", "esperad", "not ", "never"];

pub fn problems(description: &str) -> Vec<String> {
    let length = aios_spec::data::composed(description).chars().count();
    let short = (length < FEWEST_CHARACTERS).then(|| {
        format!("its description has {length} characters, and needs {FEWEST_CHARACTERS}; say more of what is there and what to change")
    });
    let found = sections(description);
    let missing = SECTIONS.iter().filter(|(name, _)| !found.iter().any(|(known, _)| known == name));
    let missing = missing.map(|(name, what)| {
        format!("its description lacks the section {name}; add `## {name}`, with {what}")
    });
    let (commands, passed_over) = read_verification(description);
    let unrun = passed_over.filter(|_| commands.is_empty()).map(|code| {
        format!("`{code}` under VERIFICATION would not be run; put each command in a `sh` fence")
    });
    short.into_iter().chain(missing).chain(unrun).collect()
}

/// Each section's name and lines.
fn sections(description: &str) -> Vec<(&'static str, Vec<&str>)> {
    let (mut found, mut is_fenced) = (Vec::<(_, Vec<_>)>::new(), false);
    for mut line in description.lines() {
        is_fenced ^= fence(line).is_some();
        while let Some((before, name, after)) = heading(line).filter(|_| !is_fenced) {
            found.last_mut().into_iter().for_each(|(_, lines)| lines.push(before));
            found.push((name, Vec::new()));
            line = after;
        }
        found.last_mut().into_iter().for_each(|(_, lines)| lines.push(line));
    }
    found
}

/// A name that opens its line, in any case, or one in capitals with a colon anywhere in it.
fn heading(line: &str) -> Option<(&str, &'static str, &str)> {
    let words = line.trim_start_matches(|c: char| !c.is_alphabetic() && c != '`');
    let opening = SECTIONS.iter().find_map(|(name, _)| {
        let (start, rest) = words
            .split_at_checked(name.len())
            .filter(|(start, _)| start.eq_ignore_ascii_case(name))?;
        let bare = rest.trim_start_matches(['*', '_', ']', ' ']);
        let stands_out = start == *name
            || line.trim_start().starts_with('#')
            || bare.trim().is_empty()
            || bare.starts_with(':');
        (stands_out && !rest.starts_with(char::is_alphanumeric))
            .then(|| ("", *name, bare.trim_start_matches([':', '*', ' '])))
    });
    let within = SECTIONS.iter().filter_map(|(name, _)| {
        line.split_once(&format!("{name}:")).map(|(before, after)| (before, *name, after))
    });
    opening.or_else(|| within.min_by_key(|(before, ..)| before.len()))
}

fn fence(line: &str) -> Option<&str> {
    let line = line.trim();
    let language =
        line.strip_prefix("```").or(line.strip_prefix("~~~"))?.trim_start_matches(['`', '~']);
    (!language.contains('`')).then(|| language.split_whitespace().next().unwrap_or_default())
}

pub fn commands(description: &str) -> Vec<String> {
    read_verification(description).0
}

/// The commands, and any code that looks like one and stands where none is read.
fn read_verification(description: &str) -> (Vec<String>, Option<&str>) {
    let mut passed_over = None;
    let sections = sections(description).into_iter().filter(|(name, _)| *name == "VERIFICATION");
    let (mut lines, mut commands, mut last_words) =
        (sections.flat_map(|(_, lines)| lines), Vec::new(), String::new());
    while let Some(line) = lines.next() {
        match fence(line) {
            Some(language) => {
                let block: Vec<_> =
                    lines.by_ref().take_while(|line| fence(line).is_none()).collect();
                let is_output = language.is_empty()
                    && ["expect", "output", "print"].iter().any(|it| last_words.contains(it))
                    && !last_words.contains("run");
                if SHELLS.contains(&language.to_lowercase().as_str()) && !is_output {
                    commands.extend(split(&block));
                }
                last_words.clear();
            }
            None if line.trim().is_empty() => {}
            None => {
                last_words = line.to_lowercase();
                let (found, other) = inline(line);
                commands.extend(found.into_iter().map(String::from));
                passed_over = passed_over.or(other);
            }
        }
    }
    (commands, passed_over)
}

/// A line's commands, and whether it has other code that looks like one.
fn inline(line: &str) -> (Vec<&str>, Option<&str>) {
    let line = line.trim_start_matches(|c: char| c.is_ascii_digit() || " \t-*.)>|".contains(c));
    let line = ["[ ] ", "[x] "].iter().find_map(|mark| line.strip_prefix(mark)).unwrap_or(line);
    if let Some(command) = line.strip_prefix("$ ") {
        return (vec![command.trim()], None);
    }
    let parts: Vec<_> = line
        .split('`')
        .enumerate()
        .filter(|(at, part)| *at == 0 || !part.is_empty())
        .map(|(_, it)| it)
        .collect();
    let (mut commands, mut passed_over) = (Vec::new(), None);
    for (at, pair) in parts.chunks_exact(2).enumerate() {
        let (lead, code) = (pair[0].trim_matches([' ', '*']).to_lowercase(), pair[1].trim());
        let is_a_file = !code.contains(' ') && code.contains('.') && !code.starts_with("./");
        let is_a_result = RESULT_WORDS.iter().any(|word| lead.contains(word));
        let is_ordered = lead
            .split([' ', ':'])
            .next()
            .is_some_and(|verb| ["run", "execute", "rode"].contains(&verb));
        let goes_on = commands.len() == at
            && [",", "and", ", and", "then", ", then", "and then"].contains(&lead.as_str());
        let opens = at == 0 && (lead.is_empty() || lead.ends_with(':') || is_ordered);
        match (opens || goes_on, is_a_file || is_a_result || code.is_empty()) {
            (true, false) => commands.push(code),
            (false, false) if code.contains(' ') => passed_over = Some(code),
            _ => {}
        }
    }
    (commands, passed_over)
}

/// Each whole command by itself, after any that prepare for it. As one script, even with `set -e`,
/// `! grep` and `a && b` could fail unnoticed.
fn split(block: &[&str]) -> Vec<String> {
    let has_prompts = block.iter().any(|line| line.trim_start().starts_with("$ "));
    let (mut commands, mut preparations, mut pending) = (Vec::new(), String::new(), String::new());
    for &line in block {
        let prompted = line.trim_start().strip_prefix("$ ");
        if pending.is_empty()
            && (line.trim().is_empty()
                || line.trim_start().starts_with('#')
                || (has_prompts && prompted.is_none()))
        {
            continue;
        }
        pending.extend([prompted.unwrap_or(line), "\n"]);
        if is_whole(&pending) {
            let command = std::mem::take(&mut pending);
            let words = shlex::split(&command).unwrap_or_default();
            let is_assignment = command.split_once('=').is_some_and(|(name, _)| {
                name.trim().chars().all(|c| c.is_alphanumeric() || c == '_')
            });
            let prepares = words.first().is_some_and(|it| PREPARATIONS.contains(&it.as_str()))
                || (is_assignment && (words.len() == 1 || command.contains("=$(")));
            commands.push(format!("{preparations}{}", command.trim()));
            preparations +=
                if prepares && !command.contains("&&") { command.trim_start() } else { "" };
        }
    }
    commands.extend((!pending.is_empty()).then(|| preparations + pending.trim()));
    commands
}

/// The shell itself says whether more must follow, for any line that could leave that in doubt.
fn is_whole(script: &str) -> bool {
    let is_plain = script.chars().all(|c| c.is_alphanumeric() || " -_./=:\n".contains(c))
        && !["if ", "for ", "while ", "until ", "case "]
            .iter()
            .any(|word| script.trim_start().starts_with(word));
    let parses = || {
        let parsed = Command::new(shell()).args(["-n", "-c", script]).stdin(Stdio::null()).output();
        parsed.is_ok_and(|it| it.status.success() && it.stderr.is_empty())
    };
    is_plain || (!script.ends_with("\\\n") && parses())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_commands_however_they_are_set_out() {
        for (section, expected) in [
            (
                "## 05 Verification\r\n```bash\r\n# first\r\na \\\r\n b\r\n\r\n! grep x y\r\n```\r\n",
                &["a \\\n b", "! grep x y"][..],
            ),
            (
                "**VERIFICATION:** run `a`, and see `b`\n- `c` passes\n$ d\nIt prints `e`",
                &["a", "c", "d"],
            ),
            (
                "VERIFICATION\n```\n$ a\nits output\n```\nExpected:\n```\nok\n```\n```json\n{}\n```",
                &["a"],
            ),
            (
                "VERIFICATION\n```sh\ncd x\nif a; then\n b\nfi\n```",
                &["cd x", "cd x\nif a; then\n b\nfi"],
            ),
            ("WORK ITEMS: `no`. VERIFICATION: `a` OUTPUT LOCATION: `no`", &["a"]),
            (
                "VERIFICATION\n- [ ] `a` passes\n1. **Tests**: `b`\n> Run the tests with `c` and `d`\n| `e` | ok |",
                &["a", "b", "c", "d", "e"],
            ),
            (
                "VERIFICATION\n- `a.txt` has `x`\nExpected: `ok`\nDo not run `rm x`\n```bash title=x\nb\n```",
                &["b"],
            ),
            ("Verification is good.\n`no`", &[]),
        ] {
            assert_eq!(commands(section), expected, "{section}");
        }
    }
}
