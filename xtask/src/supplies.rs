//! Installs real programs under `target/e2e` when they are first needed, and runs them as servers.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::product::repository;

const MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
const MODEL_FILES: [&str; 4] =
    ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"];
const LONGEST_START: Duration = Duration::from_secs(120);

pub struct Supplies {
    folder: PathBuf,
}

/// It is killed when it is dropped.
pub struct Service {
    child: Child,
    pub port: u16,
}

impl Default for Supplies {
    fn default() -> Supplies {
        Supplies { folder: repository().join("target/e2e") }
    }
}

impl Supplies {
    /// A PATH on which Rust can build wasm: this one if it can, and else with conda-forge's in front.
    pub fn path_with_wasm_rust(&self) -> Result<String> {
        let path = std::env::var("PATH")?;
        let asked = Command::new("rustc")
            .args(["--print", "target-libdir", "--target", "wasm32-unknown-unknown"])
            .output()?;
        if Path::new(String::from_utf8(asked.stdout)?.trim()).exists() {
            return Ok(path);
        }
        let rustc = self
            .conda_program(&["rust=1.96.0", "rust-std-wasm32-unknown-unknown=1.96.0"], "rustc")?;
        Ok(format!("{}:{path}", rustc.with_file_name("").display()))
    }

    pub fn python_program(&self, name: &str) -> Result<PathBuf> {
        self.program_in_venv("servers", name)
    }

    pub fn s3_server(&self) -> Result<PathBuf> {
        self.program_in_venv("s3", "moto_server")
    }

    pub fn peers_python(&self) -> Result<PathBuf> {
        self.program_in_venv("peers", "python3")
    }

    /// `folder`, in `xtask`, lists what is installed there.
    fn program_in_venv(&self, folder: &str, name: &str) -> Result<PathBuf> {
        let wanted = repository().join("xtask").join(folder).join("requirements.txt");
        let venv = self.folder.join(format!("venv-{folder}"));
        let installed = venv.join("requirements.txt");
        if std::fs::read(&installed).ok() != Some(std::fs::read(&wanted)?) {
            succeed(Command::new("python3").args(["-m", "venv"]).arg(&venv))?;
            succeed(
                Command::new(venv.join("bin/pip")).args(["install", "--quiet", "-r"]).arg(&wanted),
            )?;
            std::fs::copy(wanted, installed)?;
        }
        Ok(venv.join("bin").join(name))
    }

    pub fn python_source(&self, package: &str, version: &str) -> Result<PathBuf> {
        let name = format!("{package}-{version}");
        if !self.folder.join(&name).exists() {
            let download = [
                "download",
                "--quiet",
                "--no-deps",
                "--no-binary",
                package,
                &format!("{package}=={version}"),
            ];
            succeed(
                Command::new(self.python_program("pip")?).args(download).current_dir(&self.folder),
            )?;
            succeed(
                Command::new("tar")
                    .args(["-xzf", &format!("{name}.tar.gz")])
                    .current_dir(&self.folder),
            )?;
        }
        Ok(self.folder.join(name))
    }

    pub fn node_program(&self, package: &str, name: &str) -> Result<PathBuf> {
        Ok(self.node_modules(package)?.join(".bin").join(name))
    }

    /// Of one of the folders in `xtask/packages`.
    pub fn node_modules(&self, package: &str) -> Result<PathBuf> {
        let (folder, wanted) = (
            self.folder.join(package),
            repository().join("xtask/packages").join(package).join("package.json"),
        );
        let installed = folder.join("installed.json");
        if std::fs::read(&installed).ok() != Some(std::fs::read(&wanted)?) {
            std::fs::create_dir_all(&folder)?;
            std::fs::copy(&wanted, folder.join("package.json"))?;
            succeed(Command::new("npm").args(["install", "--silent"]).current_dir(&folder))?;
            std::fs::copy(wanted, installed)?;
        }
        Ok(folder.join("node_modules"))
    }

    pub fn conda_program(&self, packages: &[&str], name: &str) -> Result<PathBuf> {
        let (prefix, program) =
            (self.folder.join(name), self.folder.join(name).join("bin").join(name));
        if !program.exists() {
            succeed(
                Command::new("micromamba")
                    .args(["create", "-qy", "-c", "conda-forge", "-p"])
                    .arg(prefix)
                    .args(packages),
            )?;
        }
        Ok(program)
    }

    pub fn model(&self, converter: &Path) -> Result<PathBuf> {
        let (weights, partial, model) =
            ["weights", "partial.gguf", "model.gguf"].map(|it| self.folder.join(it)).into();
        if !model.exists() {
            ensure!(
                converter.exists(),
                "there is no {}; name one with --converter",
                converter.display()
            );
            succeed(
                Command::new(self.python_program("hf")?)
                    .args(["download", MODEL])
                    .args(MODEL_FILES)
                    .arg("--local-dir")
                    .arg(&weights),
            )?;
            succeed(
                Command::new(self.python_program("python")?).args([converter, &weights, &partial]),
            )?;
            std::fs::rename(partial, &model)?;
        }
        Ok(model)
    }

    /// One of the Python servers in `xtask/servers`.
    pub fn python_service(&self, script: &str, folder: &Path) -> Result<Service> {
        let mut command = Command::new(self.python_program("python")?);
        command.arg(repository().join("xtask/servers").join(script));
        Service::start(folder, |port| command.arg(port.to_string()), |_| true)
    }
}

impl Service {
    /// It runs in `folder` and logs there. `is_ready` is asked about its log once its port is open.
    pub fn start<'c>(
        folder: &Path,
        command: impl FnOnce(u16) -> &'c mut Command,
        is_ready: impl Fn(&str) -> bool,
    ) -> Result<Service> {
        Service::start_at(None, folder, command, is_ready)
    }

    pub fn start_at<'c>(
        port: Option<u16>,
        folder: &Path,
        command: impl FnOnce(u16) -> &'c mut Command,
        is_ready: impl Fn(&str) -> bool,
    ) -> Result<Service> {
        let port = TcpListener::bind(("127.0.0.1", port.unwrap_or(0)))?.local_addr()?.port();
        let path = folder.join(format!("service-{port}.log"));
        let log = File::create(&path)?;
        let command = command(port)
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log);
        let (mut service, started) = (Service { child: command.spawn()?, port }, Instant::now());
        loop {
            let log = String::from_utf8_lossy(&std::fs::read(&path)?).into_owned();
            if TcpStream::connect(("127.0.0.1", port)).is_ok() && is_ready(&log) {
                return Ok(service);
            }
            ensure!(
                service.child.try_wait()?.is_none() && started.elapsed() < LONGEST_START,
                "{command:?} did not start:\n{log}"
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }
}

impl Drop for Service {
    /// It is asked first, so that it can end its own children.
    fn drop(&mut self) {
        let _ = rustix::process::kill_process(
            rustix::process::Pid::from_child(&self.child),
            rustix::process::Signal::TERM,
        );
        let _ = self.child.wait();
    }
}

pub fn succeed(command: &mut Command) -> Result<()> {
    let output =
        command.output().with_context(|| format!("cannot start {:?}", command.get_program()))?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
    Ok(())
}
