//! `aios clean`

use aios_run::{Cleaning, Store};
use indicatif::DecimalBytes;

use crate::args::Clean;
use crate::exit::Exit;
use crate::{terminal, words};

pub fn clean(&Clean { older_than, keep, dry_run }: &Clean) -> anyhow::Result<Exit> {
    let store = Store::nearest(&std::env::current_dir()?);
    let cleaned = store.clean(&Cleaning { older_than, keep, only_counts: dry_run });
    for trouble in &cleaned.troubles {
        terminal::tell(&terminal::warning(&trouble.to_string()));
    }
    let mut text: String =
        cleaned.runs.iter().filter(|_| dry_run).map(|id| format!("{id}\n")).collect();
    text += &format!(
        "{} {} ({}) and {}.\n",
        if dry_run { "Would remove" } else { "Removed" },
        words::count(cleaned.runs.len(), "run"),
        DecimalBytes(cleaned.bytes),
        words::count(cleaned.cache_entries, "cached result"),
    );
    if cleaned.in_use > 0 {
        text += &format!("Kept as live or waiting: {}.\n", words::count(cleaned.in_use, "run"));
    }
    terminal::print_text(&terminal::plain(&text))?;
    Ok(if cleaned.troubles.is_empty() { Exit::Succeeded } else { Exit::Failed })
}
