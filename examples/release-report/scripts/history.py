"""Reads a git history. @version 1.0.0"""

from __future__ import annotations

import subprocess
from typing import Any

Values = dict[str, Any]

COMMIT_MARK = "\x01"


def git(repo: str, *arguments: str) -> str:
    command = ["git", "-C", repo, *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip())
    return done.stdout


def commit_hash(repo: str, revision: str) -> str:
    return git(repo, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").strip()


def previous_tag(repo: str) -> str | None:
    try:
        return git(repo, "describe", "--tags", "--abbrev=0", "HEAD^").strip()
    except RuntimeError:
        return None


def resolve_range(inputs: Values) -> Values:
    repo = inputs["repo"]
    since = inputs.get("since") or previous_tag(repo)
    head = commit_hash(repo, "HEAD")
    return {"range": f"{commit_hash(repo, since)}..{head}" if since else head, "since": since}


def read_commits(inputs: Values) -> Values:
    layout = f"--format={COMMIT_MARK}%H%x00%aN%x00%as%x00%s"
    options = ["--no-merges", "--no-renames", "--numstat", "-z", layout]
    log = git(inputs["repo"], "log", *options, inputs["range"], "--")
    return {"commits": [parse_commit(text) for text in log.split(COMMIT_MARK)[1:]]}


def parse_commit(text: str) -> Values:
    commit, author, date, subject, *changes = text.rstrip("\0").split("\0", 4)
    files = [parse_change(change) for rest in changes for change in rest.split("\0")]
    return {"hash": commit, "author": author, "date": date, "subject": subject, "files": files}


def parse_change(text: str) -> Values:
    added, removed, path = text.lstrip("\n").split("\t", 2)
    is_binary = added == "-"
    return {"path": path, "lines": 0 if is_binary else int(added) + int(removed)}
