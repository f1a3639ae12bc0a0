//! Tasks, as people and programs read them.

use aios_contract::{Row, Status, Terms};
use console::{Alignment, measure_text_width, pad_str};
use serde_json::{Value, json};

/// In one spelling, whichever the list has.
pub fn as_json(row: &Row) -> Value {
    let contract = row.contract();
    let files = contract.files.iter().map(|file| {
        json!({ "path": file.path, "op": file.op, "symbolsRequired": file.symbols_required, "symbolsForbidden": file.symbols_forbidden })
    });
    json!({
        "task_id": row.id,
        "subject": row.text("subject"),
        "status": row.status(),
        "assigned_to": Some(row.text("assigned_to")).filter(|it| !it.is_empty()),
        "layer": contract.layer,
        "depends_on": row.dependencies(),
        "companion_of": row.parent(),
        "required_reads": contract.required_reads,
        "files_expected": Value::from_iter(files),
        "description": row.text("description"),
        "notes": row.notes(),
    })
}

pub fn all_as_json(rows: &[Row]) -> Value {
    json!({ "tasks": Value::from_iter(rows.iter().map(as_json)) })
}

pub fn table(rows: &[Row]) -> String {
    let width = rows.iter().map(|row| measure_text_width(&row.id)).max().unwrap_or(0);
    let completed: std::collections::HashSet<_> =
        rows.iter().filter(|it| it.status() == Status::Completed).map(|it| &it.id).collect();
    let line = |row: &Row| {
        let mut needs = row.dependencies();
        needs.retain(|need| !completed.contains(need));
        let waits =
            if needs.is_empty() { String::new() } else { format!(" (after {})", needs.join(", ")) };
        let id = pad_str(&row.id, width, Alignment::Left, None);
        format!(
            "{id}  {:14}  {}{waits}\n",
            row.status().to_string(),
            row.text("subject").replace('\n', " ")
        )
    };
    rows.iter().map(line).collect()
}

pub fn in_full(row: &Row, terms: Option<&Terms>) -> String {
    let id = shlex::try_quote(&row.id).unwrap_or_default();
    let notes = Some(row.notes())
        .filter(|it| !it.is_empty())
        .map(|it| format!("Notes:\n{}", it.join("\n")));
    let next = (row.status() == Status::InProgress).then(|| {
        format!("Read with `aios task read FILE`. End with `aios task complete {id}`, or `aios task fail {id} --reason \"why\"`.")
    });
    let heading = format!("{}: {} ({})", row.id, row.text("subject"), row.status());
    let parts = [
        Some(heading),
        Some(row.text("description").trim().to_owned()),
        notes,
        terms.map(Terms::briefing),
        next,
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n") + "\n"
}
