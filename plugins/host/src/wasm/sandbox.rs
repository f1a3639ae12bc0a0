//! What one instance may use, and why it was ended.

use aios_plugin::host::{HttpRequest, HttpResponse};
use aios_plugin_api::Failure;
use wasmtime::{ResourceLimiter, Trap};

use super::bindings::aios::plugin::host;
use crate::grants::Grants;

pub struct Sandbox {
    grants: Grants,
    /// Over all of the instance's memories and tables.
    bytes_in_use: usize,
    has_run_out_of_memory: bool,
}

impl Sandbox {
    pub fn new(grants: Grants) -> Sandbox {
        Sandbox { grants, bytes_in_use: 0, has_run_out_of_memory: false }
    }

    pub fn must_stop(&self) -> bool {
        self.grants.time_left().is_zero() || self.grants.supervisor.is_stopped()
    }

    pub fn explain(&self, error: &wasmtime::Error) -> Failure {
        let (label, settings) = (&self.grants.slot.label, &self.grants.slot.settings);
        let raise = |key| format!("to allow more, set `{key}` in its table in aios.toml");
        Failure::transient(match error.downcast_ref() {
            _ if self.has_run_out_of_memory => {
                return Failure::permanent(format!(
                    "{label} needs more than {} MiB of memory; {}",
                    settings.memory_mib,
                    raise("memory_mib")
                ));
            }
            Some(Trap::Interrupt) => {
                format!("{label} ran for more than {:?}; {}", settings.timeout, raise("timeout"))
            }
            Some(Trap::StackOverflow) => format!("{label} overflowed its stack"),
            // A Rust panic is in the log by now.
            _ => format!(
                "{label} crashed ({})\n{}",
                error.root_cause(),
                self.grants.supervisor.last_lines()
            )
            .trim_end()
            .to_owned(),
        })
    }

    fn take(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.bytes_in_use = self.bytes_in_use.saturating_add(bytes);
        self.has_run_out_of_memory = self.bytes_in_use > self.grants.slot.settings.memory();
        if self.has_run_out_of_memory {
            Err(wasmtime::Error::msg("out of memory"))
        } else {
            Ok(true)
        }
    }
}

impl ResourceLimiter for Sandbox {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.take(desired - current)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.take((desired - current).saturating_mul(size_of::<usize>()))
    }
}

impl host::Host for Sandbox {
    fn log(&mut self, line: String) {
        self.grants.log(&line);
    }

    fn variable(&mut self, name: String) -> Result<String, String> {
        self.grants.variable(&name)
    }

    fn read_file(&mut self, path: String) -> Result<Vec<u8>, String> {
        self.grants.read_file(&path)
    }

    fn write_file(&mut self, path: String, content: Vec<u8>) -> Result<(), String> {
        self.grants.write_file(&path, &content)
    }

    fn fetch(
        &mut self,
        host::HttpRequest { method, url, headers, body }: host::HttpRequest,
    ) -> Result<host::HttpResponse, String> {
        let HttpResponse { status, headers, body } =
            self.grants.fetch(HttpRequest { method, url, headers, body })?;
        Ok(host::HttpResponse { status, headers, body })
    }
}
