//! Turns one typed function into an aios plugin, for wasm or as a native library.
//!
//! ```
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Deserialize)]
//! struct Inputs { text: String }
//!
//! #[derive(Serialize)]
//! struct Outputs { loud: String }
//!
//! fn shout(inputs: Inputs) -> aios_plugin::Result<Outputs> {
//!     Ok(Outputs { loud: inputs.text.to_uppercase() })
//! }
//!
//! aios_plugin::function!(shout);
//! ```

pub mod host;
#[cfg(not(target_arch = "wasm32"))]
#[doc(hidden)]
pub mod native;
mod rules;
#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod wasm;

use std::cell::RefCell;
use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use rules::{Finding, Rule, Verdict};

pub type Result<T> = std::result::Result<T, Failure>;

/// Any error or message turns into one, through `?` or `into()`. The step may then be tried again.
#[derive(Debug)]
pub struct Failure {
    pub message: String,
    pub permanent: bool,
}

impl Failure {
    /// Another try cannot help.
    pub fn permanent(why: impl Display) -> Failure {
        Failure { message: why.to_string(), permanent: true }
    }
}

impl<E: Display> From<E> for Failure {
    fn from(why: E) -> Failure {
        Failure { message: why.to_string(), permanent: false }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Call {
    /// The name of the task, or of the tool.
    pub task: String,
    /// Counts from 1.
    pub attempt: u32,
    /// The same for every try of a step.
    pub idempotency_key: String,
}

thread_local!(static CALL: RefCell<Call> = RefCell::default());

/// The call that is being served.
pub fn call() -> Call {
    CALL.with_borrow(Call::clone)
}

/// Exports a `fn(Inputs) -> Result<Outputs>`, to serve as a step's executor or as a tool.
#[macro_export]
macro_rules! function {
    ($function:path) => {
        $crate::manifest!("function");
        $crate::entry!($function);
    };
}

/// Exports a `fn(Inputs) -> Result<Vec<Finding>>`, to serve as a Clone's heuristics or axioms.
#[macro_export]
macro_rules! rules {
    ($function:path) => {
        $crate::manifest!("rules");
        $crate::entry!(|inputs| -> $crate::Result<Vec<$crate::Finding>> { $function(inputs) });
    };
}

/// The manifest is plain text among the plugin's data, so aios reads it without running anything.
#[doc(hidden)]
#[macro_export]
macro_rules! manifest {
    ($role:literal) => {
        static AIOS_MANIFEST: &str = concat!(
            "aios-plugin-manifest\napi=1.0.0\nrole=",
            $role,
            "\nname=",
            env!("CARGO_PKG_NAME"),
            "\nversion=",
            env!("CARGO_PKG_VERSION"),
            "\n\0"
        );
    };
}

#[doc(hidden)]
pub fn serve<I: DeserializeOwned, O: Serialize>(
    manifest: &str,
    call: Call,
    input: &[u8],
    function: impl FnOnce(I) -> Result<O>,
) -> Result<String> {
    // The linker would drop what nothing uses.
    std::hint::black_box(manifest);
    CALL.set(call);
    let input = serde_json::from_slice(input).map_err(|why| {
        // The place would be in JSON that nobody has seen.
        let why = why.to_string();
        Failure::permanent(format!(
            "the plugin cannot read its inputs: {}",
            why.rsplit_once(" at line ").map_or(&*why, |it| it.0)
        ))
    })?;
    serde_json::to_string(&function(input)?).map_err(Failure::permanent)
}
