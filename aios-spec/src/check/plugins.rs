//! Plugins: whether each is there, of the right kind and at the right version. None is loaded.

use std::path::Path;

use aios_plugin_api::{Manifest, Plugin, Role, is_wasm};
use semver::{Version, VersionReq};

use super::Checker;
use crate::diagnostic::{Code, Diagnostic, closest};
use crate::model::Text;
use crate::source::{Span, Spanned};

impl Checker<'_> {
    /// The plugin that `aios.toml`, or the program that embeds us, has under `name`.
    pub(super) fn named_plugin(
        &mut self,
        name: &Text,
        wanted: Option<&Spanned<VersionReq>>,
    ) -> Option<Plugin> {
        let (config, registered) = (self.setting.config, self.setting.registered);
        let (path, version) = match (registered.get(&**name), config.plugins.get(&**name)) {
            (Some(version), _) => (Default::default(), version.clone()),
            (_, Some(entry)) if !entry.path.as_os_str().is_empty() => {
                let path = self.relative_to_root(&self.setting.root.join(&entry.path));
                let version = self.inspect(&path, entry.native, Role::Function, name.span)?;
                (path, version)
            }
            _ => {
                let others =
                    config.plugins.keys().chain(registered.keys()).filter(|it| **it != name.value);
                let problem = Diagnostic::new(
                    Code::BadPlugin,
                    name.span,
                    format!("aios.toml does not say where the plugin `{name}` is"),
                );
                self.report(
                    problem
                        .help(format!("add `[plugins.{name}]` with its `path`"))
                        .did_you_mean(closest(name, others)),
                );
                return None;
            }
        };
        if let Some(wanted) = wanted.filter(|wanted| !wanted.matches(&version)) {
            let message = format!(
                "the plugin `{name}` is at version {version}, but this step asks for {wanted}"
            );
            let help = match wanted
                .comparators
                .iter()
                .map(|it| (it.major, it.minor.unwrap_or(0), it.patch.unwrap_or(0)))
                .min()
            {
                Some(least) if least > (version.major, version.minor, version.patch) => {
                    "upgrade the plugin".to_owned()
                }
                _ => format!("upgrade the workflow: if the step works with it, ask for {version}"),
            };
            self.report(Diagnostic::new(Code::VersionMismatch, wanted.span, message).help(help));
        }
        Some(Plugin { name: Some(name.value.clone()), path })
    }

    /// A table in `aios.toml` with the same path sets its limits and grants.
    pub(super) fn rules_plugin(&mut self, path: &Path, reference: Span) -> Option<Plugin> {
        let mut entries = self.setting.config.plugins.iter();
        let entry = entries
            .find(|(_, it)| self.relative_to_root(&self.setting.root.join(&it.path)) == path);
        self.inspect(path, entry.is_some_and(|(_, it)| it.native), Role::Rules, reference)?;
        Some(Plugin { name: entry.map(|(name, _)| name.clone()), path: path.into() })
    }

    fn inspect(
        &mut self,
        path: &Path,
        is_native: bool,
        role: Role,
        reference: Span,
    ) -> Option<Version> {
        let setting = &self.setting;
        let read = || {
            let bytes = setting
                .files
                .read_bytes(&setting.root.join(path))
                .map_err(|error| error.to_string())?;
            Ok((Manifest::find(&bytes)?, is_wasm(&bytes)))
        };
        let why = match self.opened.manifests.entry(path.into()).or_insert_with(read) {
            Err(why) => why.clone(),
            Ok((_, true)) if is_native => "it is wasm; take `native = true` out of its table in aios.toml".into(),
            Ok((_, false)) if !is_native => {
                "it is a native library, which runs with no sandbox; to allow that, give it `native = true` under [plugins] in aios.toml".into()
            }
            Ok((manifest, _)) if manifest.role == role => return Some(manifest.version.clone()),
            Ok(_) if role == Role::Rules => "it holds a function, and no rules; name it in a Worker's `plugin:`".into(),
            Ok(_) => "it holds rules; name its file under **Clone Configuration:**".into(),
        };
        self.report(Diagnostic::new(
            Code::BadPlugin,
            reference,
            format!("cannot use {}: {why}", path.display()),
        ));
        None
    }
}
