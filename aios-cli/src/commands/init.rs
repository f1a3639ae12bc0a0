//! `aios init`

use std::fs::{self, File};
use std::io::{ErrorKind, Write};

use anyhow::Context;

use crate::args::Init;
use crate::exit::Exit;
use crate::terminal;

const STARTER: [(&str, &str); 2] = [
    (aios_spec::CONFIG_FILE, include_str!("../../starter/aios.toml")),
    ("workflow.md", include_str!("../../starter/workflow.md")),
];

pub fn init(Init { folder }: &Init) -> anyhow::Result<Exit> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let mut shown = String::new();
    for (name, content) in STARTER {
        let path = folder.join(name);
        shown = path.strip_prefix(".").unwrap_or(&path).display().to_string();
        match File::create_new(&path).and_then(|mut file| file.write_all(content.as_bytes())) {
            Ok(()) => terminal::tell(&format!("Wrote {shown}\n")),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                terminal::tell(&format!("Kept {shown}, which was there already\n"));
            }
            Err(error) => return Err(error).context(format!("cannot write {shown}")),
        }
    }
    terminal::tell(&format!("Next: aios run {}\n", shlex::try_quote(&shown)?));
    Ok(Exit::Succeeded)
}
