//! Compiled plugins. Loading one trusts it, so they are kept in the user's own cache folder and
//! never in a project, which may be somebody else's.

use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use wasmtime::Engine;
use wasmtime::component::Component;

/// Without its cache, it is only slower.
pub fn compile(engine: &Engine, wasm: &[u8]) -> wasmtime::Result<Component> {
    let mut compiler = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut compiler);
    let path = folder()
        .map(|folder| folder.join(format!("{}-{:016x}", blake3::hash(wasm), compiler.finish())));
    if let Some(component) = path.as_deref().and_then(|path| load(engine, path)) {
        return Ok(component);
    }
    tracing::debug!(bytes = wasm.len(), "compiling a plugin");
    let component = Component::new(engine, wasm)?;
    if let Some(Err(error)) =
        path.zip(component.serialize().ok()).map(|(path, code)| store(&path, &code))
    {
        tracing::debug!(%error, "cannot cache the compiled plugin");
    }
    Ok(component)
}

fn folder() -> Option<PathBuf> {
    let chosen =
        std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let folder = chosen.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("aios/wasm");
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
    let found = folder.metadata().ok()?;
    let is_private =
        found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o022 == 0;
    is_private.then_some(folder)
}

/// A file is its code's hash, then the code.
fn store(path: &Path, code: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(blake3::hash(code).as_bytes())?;
    file.write_all(code)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

#[allow(unsafe_code)]
fn load(engine: &Engine, path: &Path) -> Option<Component> {
    let file = fs::read(path).ok()?;
    let (_, code) = file.split_first_chunk().filter(|(hash, code)| blake3::hash(code) == **hash)?;
    // SAFETY: only this user can write to the folder, and the hash shows that the file is whole.
    unsafe { Component::deserialize(engine, code) }.ok()
}
