//! `aios plugin`

mod build;
mod inspect;
mod new;

use crate::args::Plugin;
use crate::exit::Exit;

pub fn plugin(command: Plugin) -> anyhow::Result<Exit> {
    match command {
        Plugin::New { folder, rules } => new::new(&folder, rules),
        Plugin::Build { folder, native, out } => build::build(&folder, native, out),
        Plugin::Inspect { file, json } => inspect::inspect(&file, json),
        Plugin::List { json } => inspect::list(json),
    }
}
