"""Lays the findings out as Markdown. @version 1.0.0"""

from __future__ import annotations

import re
from typing import Any

Values = dict[str, Any]


def escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|])", r"\\\1", text)


def table(headings: list[str], rows: list[list[object]]) -> list[str]:
    cells = [headings, ["---"] * len(headings), *([escape(str(it)) for it in row] for row in rows)]
    return ["| " + " | ".join(row) + " |" for row in cells]


def write_report(inputs: Values) -> Values:
    commits, version = inputs["commits"], inputs.get("next_version")
    dates = sorted(commit["date"] for commit in commits)
    start = f"since {escape(inputs['since'])}" if inputs.get("since") else "in the whole history"
    lines = [
        f"# Release {version or 'report'}",
        "",
        f"{len(commits)} commits {start}, from {dates[0]} to {dates[-1]}.",
    ]
    for section in inputs["sections"]:
        lines += ["", f"## {section['title']}", ""]
        lines += [f"- {escape(it['subject'])} ({it['hash'][:7]})" for it in section["commits"]]

    authors = [[it["name"], it["commits"]] for it in inputs["authors"]]
    hotspots = [[it["path"], it["commits"], it["lines"]] for it in inputs["hotspots"]]
    lines += ["", "## Authors", "", *table(["Author", "Commits"], authors)]
    lines += ["", "## Most changed files", "", *table(["File", "Commits", "Lines"], hotspots)]
    return {"report": "\n".join(lines) + "\n"}
