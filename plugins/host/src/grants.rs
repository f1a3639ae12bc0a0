//! A plugin's only ways out: the folders, hosts and variables that `aios.toml` names for it.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use aios_plugin::host::{HttpRequest, HttpResponse};
use aios_plugin_api::Supervisor;
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use reqwest::{Method, Url};
use tokio::runtime::Handle;

use crate::Slot;

pub struct Grants {
    pub slot: Arc<Slot>,
    pub supervisor: Arc<dyn Supervisor>,
    root: PathBuf,
    runtime: Handle,
    began: Instant,
}

impl Grants {
    pub fn new(
        slot: Arc<Slot>,
        root: PathBuf,
        supervisor: Arc<dyn Supervisor>,
        runtime: Handle,
    ) -> Grants {
        Grants { slot, supervisor, root, runtime, began: Instant::now() }
    }

    pub fn time_left(&self) -> Duration {
        self.slot.settings.timeout.saturating_sub(self.began.elapsed())
    }

    pub fn log(&self, line: &str) {
        self.supervisor.log(line.as_bytes());
        self.supervisor.log(b"\n");
    }

    pub fn variable(&self, name: &str) -> Result<String, String> {
        self.require(
            self.slot.settings.env.iter().find(|it| *it == name),
            "read the variable",
            name,
            "env",
        )?;
        std::env::var(name).map_err(|_| format!("{name} is not set"))
    }

    pub fn read_file(&self, path: &str) -> Result<Vec<u8>, String> {
        let settings = &self.slot.settings;
        let place = self.locate(path, settings.read.iter().chain(&settings.write));
        let (folder, rest) = self.require(place, "read", path, "read")?;
        let read = || {
            let folder = Dir::open_ambient_dir(&folder, ambient_authority())?;
            // A pipe would block for ever, and a vast file would take the runner's own memory.
            match folder.metadata(&rest)? {
                it if !it.is_file() => Err(io::Error::other("it is not a file")),
                it if it.len() > settings.memory() as u64 => {
                    Err(io::Error::other("it is larger than the plugin's memory"))
                }
                _ => folder.read(&rest),
            }
        };
        read().map_err(|why| format!("cannot read {path}: {}", self.explain(&why, &folder)))
    }

    pub fn write_file(&self, path: &str, content: &[u8]) -> Result<(), String> {
        let place = self.locate(path, self.slot.settings.write.iter());
        let (folder, rest) = self.require(place, "write", path, "write")?;
        let write = || {
            std::fs::create_dir_all(&folder)?;
            let folder = Dir::open_ambient_dir(&folder, ambient_authority())?;
            folder.create_dir_all(rest.parent().unwrap_or(&rest))?;
            match folder.metadata(&rest) {
                Ok(it) if !it.is_file() => Err(io::Error::other("it is not a file")),
                _ => folder.write(&rest, content),
            }
        };
        write().map_err(|why| format!("cannot write {path}: {}", self.explain(&why, &folder)))
    }

    /// The system's own refusals have a number, and that of a way out has none.
    fn explain(&self, error: &io::Error, folder: &Path) -> String {
        if error.kind() != io::ErrorKind::PermissionDenied || error.raw_os_error().is_some() {
            return error.to_string();
        }
        let granted = folder.strip_prefix(&self.root).unwrap_or(folder);
        format!("it leads out of the granted folder `{}`", granted.display())
    }

    /// The granted folder that `path` starts with, and the rest of it. That rest is then opened from
    /// within the folder, so that no `..` and no link leads out.
    fn locate<'f>(
        &self,
        path: &str,
        folders: impl Iterator<Item = &'f PathBuf>,
    ) -> Option<(PathBuf, PathBuf)> {
        let full = |path: &Path| {
            PathBuf::from_iter(
                self.root.join(path).components().filter(|it| *it != Component::CurDir),
            )
        };
        let wanted = full(path.as_ref());
        let inside =
            |folder: PathBuf| Some((wanted.strip_prefix(&folder).ok()?.to_owned(), folder));
        let holding = folders.map(|folder| full(folder)).filter_map(inside);
        let (rest, folder) = holding.min_by_key(|(rest, _)| rest.components().count())?;
        Some((folder, rest))
    }

    pub fn fetch(&self, request: HttpRequest) -> Result<HttpResponse, String> {
        let url = aios_http::parse_url(&request.url)
            .ok_or("an address must start with http:// or https://")?;
        let name = url.host_str().unwrap_or_default();
        let host = url.port().map_or(name.to_owned(), |port| format!("{name}:{port}"));
        let in_full = format!("{name}:{}", url.port_or_known_default().unwrap_or(0));
        let is_it =
            |granted: &&String| [&host, &in_full].iter().any(|it| it.eq_ignore_ascii_case(granted));
        self.require(self.slot.settings.hosts.iter().find(is_it), "reach", &host, "hosts")?;
        let exchanged = self.runtime.block_on(async {
            tokio::select! {
                response = exchange(url, request, self.time_left()) => response,
                () = self.supervisor.stopped() => Err("the step was stopped".into()),
            }
        });
        exchanged.map_err(|why| format!("cannot reach {host}: {why}"))
    }

    fn require<T>(&self, grant: Option<T>, deed: &str, what: &str, key: &str) -> Result<T, String> {
        if self.supervisor.is_stopped() {
            return Err("the step was stopped".into());
        }
        let label = &self.slot.label;
        grant.ok_or_else(|| {
            format!(
                "{label} may not {deed} {what}; to allow it, set `{key}` in its table in aios.toml"
            )
        })
    }
}

async fn exchange(
    url: Url,
    HttpRequest { method, headers, body, .. }: HttpRequest,
    timeout: Duration,
) -> Result<HttpResponse, String> {
    let method = Method::from_bytes(method.as_bytes()).map_err(|error| error.to_string())?;
    let request = aios_http::client(&url)?.request(method, url).timeout(timeout).body(body);
    // Another `Host` would reach another site behind the same address.
    let headers = headers.into_iter().filter(|(name, _)| !name.eq_ignore_ascii_case("host"));
    let request = headers.fold(request, |request, (name, value)| request.header(name, value));
    let response = request.send().await.map_err(aios_http::describe)?;
    let headers = response
        .headers()
        .iter()
        .map(|(name, it)| (name.to_string(), String::from_utf8_lossy(it.as_bytes()).into_owned()));
    Ok(HttpResponse {
        status: response.status().as_u16(),
        headers: headers.collect(),
        body: aios_http::body(response).await?,
    })
}
