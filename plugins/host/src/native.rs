//! The host's end of the C ABI. A native plugin is trusted: it can do all that the runner can.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::path::Path;

use aios_plugin::Call;
use aios_plugin::host::HttpRequest;
use aios_plugin::native::{self as abi, Answer, Bytes, Entry};
use aios_plugin_api::Failure;

use crate::grants::Grants;

pub struct Library(Entry);

/// The state of one call.
struct Context {
    grants: Grants,
    result: Result<String, Failure>,
    /// The last answer, whose bytes the plugin may still be reading.
    lent: (String, Vec<u8>),
}

impl Library {
    pub fn load(path: &Path) -> Result<Library, String> {
        let explain = |error: libloading::Error| {
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
        };
        // SAFETY: `aios.toml` vouches for the library, and the symbol's name fixes its type.
        unsafe {
            // It is never unloaded, as a call that was given up on may still be running in it.
            let library = Box::leak(Box::new(libloading::Library::new(path).map_err(explain)?));
            Ok(Library(*library.get::<Entry>(abi::ENTRY_NAME).map_err(explain)?))
        }
    }

    pub fn call(&self, call: &Call, input: &str, grants: Grants) -> Result<String, Failure> {
        let call =
            serde_json::to_vec(call).map_err(|error| Failure::permanent(error.to_string()))?;
        let result = Err(Failure::permanent(format!("{} gave no result", grants.slot.label)));
        let mut context = Context { grants, result, lent: Default::default() };
        let host = abi::Host { context: (&raw mut context).cast(), ask };
        // SAFETY: all that is lent outlives the call.
        unsafe { self.0(Bytes::of(&call), Bytes::of(input.as_bytes()), host) };
        context.result
    }
}

unsafe extern "C" fn ask(context: *mut c_void, what: u32, text: Bytes, content: Bytes) -> Answer {
    // SAFETY: the ABI has the plugin ask only during its call and on its thread, and lend its bytes.
    let (context, text, content) =
        unsafe { (&mut *context.cast::<Context>(), text.get(), content.get()) };
    let answer = context.answer(what, String::from_utf8_lossy(text).into_owned(), content);
    let ok = answer.is_ok();
    context.lent = answer.unwrap_or_else(|why| (why, Vec::new()));
    Answer { ok, text: Bytes::of(context.lent.0.as_bytes()), content: Bytes::of(&context.lent.1) }
}

impl Context {
    fn answer(
        &mut self,
        what: u32,
        text: String,
        content: &[u8],
    ) -> Result<(String, Vec<u8>), String> {
        match what {
            abi::SUCCEED => self.result = Ok(text),
            abi::FAIL => self.result = Err(Failure::transient(text)),
            abi::FAIL_FOR_GOOD => self.result = Err(Failure::permanent(text)),
            abi::LOG => self.grants.log(&text),
            abi::WRITE_FILE => self.grants.write_file(&text, content)?,
            abi::VARIABLE => return Ok((self.grants.variable(&text)?, Vec::new())),
            abi::READ_FILE => return Ok((String::new(), self.grants.read_file(&text)?)),
            abi::FETCH => {
                let head = serde_json::from_str(&text).map_err(|error| error.to_string())?;
                let response = self.grants.fetch(HttpRequest { body: content.to_vec(), ..head })?;
                return Ok((
                    serde_json::to_string(&response).map_err(|error| error.to_string())?,
                    response.body,
                ));
            }
            _ => return Err(format!("this aios does not know request {what}; upgrade aios")),
        }
        Ok(Default::default())
    }
}
