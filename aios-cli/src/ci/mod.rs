//! The formats that CI systems read.

pub mod github;
mod junit;
mod markdown;
pub mod sarif;

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use aios_run::{Report, Secrets};
use anyhow::Context;

use crate::args::Reports;
use crate::load;

pub fn write_reports(
    run: &Report,
    root: &Path,
    Reports { junit, summary, html, .. }: &Reports,
) -> anyhow::Result<()> {
    if let Some(path) = html {
        let secrets = Secrets::from_environment(&load::config(root)?.secret_variables());
        write(path, &aios_web::snapshot(run, root, &secrets)?, false)?;
    }
    if let Some(path) = junit {
        write(path, &junit::report(run)?, false)?;
    }
    summary.iter().try_for_each(|path| write(path, &markdown::summary(run), true))
}

fn write(path: &Path, text: &str, appends: bool) -> anyhow::Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| {
        File::options()
            .create(true)
            .write(true)
            .append(appends)
            .truncate(!appends)
            .open(path)?
            .write_all(text.as_bytes())
    });
    written.with_context(|| format!("cannot write {}", path.display()))
}
