//! One run's page, as a file that needs no server.

use std::io;
use std::path::Path;

use aios_run::{Report, Secrets};
use serde_json::{Map, json};

use crate::page;
use crate::view::{Layouts, Viewer};

/// Past either, no more steps are given their details.
const MOST_STEPS: usize = 5000;
const MOST_BYTES: usize = 64 << 20;

pub fn snapshot(report: &Report, root: &Path, secrets: &Secrets) -> io::Result<String> {
    let layouts = Layouts::default();
    let viewer = Viewer::new(report, root, &layouts);
    let mut steps: Vec<_> = report.steps.iter().collect();
    steps.sort_by_key(|step| step.status.is_finished());

    let (mut levels, mut details, mut bytes) = (Map::new(), Map::new(), 0);
    for step in steps.into_iter().take(MOST_STEPS) {
        let id = &step.info.id;
        let detail = viewer.step(id, None).map_err(io::Error::other)?;
        bytes += detail.to_string().len();
        if bytes > MOST_BYTES {
            break;
        }
        details.insert(id.clone(), detail);
        if step.info.contains.is_some() {
            levels.insert(id.clone(), viewer.level(Some(id)).map_err(io::Error::other)?);
        }
    }
    let top = viewer.level(None).map_err(io::Error::other)?;
    page::document(Some(
        &secrets.mask_value(&json!({ "top": top, "levels": levels, "steps": details })),
    ))
}
