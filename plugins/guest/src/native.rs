//! A plugin as a native library: the C ABI, which both sides take from here, and the guest's end.
//!
//! Each side only lends its memory to the other, so the two need not share an allocator.

use std::cell::Cell;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::host::{HttpRequest, HttpResponse};
use crate::{Call, Failure};

/// Its number is the API's major version.
pub const ENTRY_NAME: &str = "aios_plugin_call_1";

/// `call` is a [`Call`] in JSON. The plugin ends by asking for `SUCCEED`, `FAIL` or `FAIL_FOR_GOOD`.
pub type Entry = unsafe extern "C" fn(call: Bytes, input: Bytes, host: Host);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Host {
    pub context: *mut c_void,
    /// Only on the call's own thread, and during the call.
    pub ask: unsafe extern "C" fn(
        context: *mut c_void,
        what: u32,
        text: Bytes,
        content: Bytes,
    ) -> Answer,
}

/// Its bytes last until the next `ask`. If it is not `ok`, `text` says why.
#[repr(C)]
pub struct Answer {
    pub ok: bool,
    pub text: Bytes,
    pub content: Bytes,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bytes {
    data: *const u8,
    length: usize,
}

pub const SUCCEED: u32 = 0;
pub const FAIL: u32 = 1;
pub const FAIL_FOR_GOOD: u32 = 2;
pub const LOG: u32 = 3;
pub const VARIABLE: u32 = 4;
pub const READ_FILE: u32 = 5;
pub const WRITE_FILE: u32 = 6;
pub const FETCH: u32 = 7;

impl Bytes {
    pub fn of(bytes: &[u8]) -> Bytes {
        Bytes { data: bytes.as_ptr(), length: bytes.len() }
    }

    /// # Safety
    /// The other side must still be lending them for all of `'b`.
    pub unsafe fn get<'b>(self) -> &'b [u8] {
        // SAFETY: the caller's promise. C may give a null pointer for no bytes.
        if self.length == 0 {
            &[]
        } else {
            unsafe { std::slice::from_raw_parts(self.data, self.length) }
        }
    }
}

thread_local!(static HOST: Cell<Option<Host>> = const { Cell::new(None) });

fn ask(what: u32, text: &str, content: &[u8]) -> Result<(String, Vec<u8>), String> {
    let host =
        HOST.get().ok_or("aios can be asked only during a call, on the call's own thread")?;
    // SAFETY: `HOST` is set only during a call on this thread, and the answer is copied at once.
    unsafe {
        let answer = (host.ask)(host.context, what, Bytes::of(text.as_bytes()), Bytes::of(content));
        let text = String::from_utf8_lossy(answer.text.get()).into_owned();
        if answer.ok { Ok((text, answer.content.get().to_vec())) } else { Err(text) }
    }
}

/// With no aios to take it, as in a plugin's own tests, it goes to stderr.
pub(crate) fn log(line: &str) {
    if ask(LOG, line, &[]).is_err() {
        eprintln!("{line}");
    }
}

pub(crate) fn variable(name: &str) -> Result<String, String> {
    ask(VARIABLE, name, &[]).map(|(value, _)| value)
}

pub(crate) fn read_file(path: &str) -> Result<Vec<u8>, String> {
    ask(READ_FILE, path, &[]).map(|(_, content)| content)
}

pub(crate) fn write_file(path: &str, content: &[u8]) -> Result<(), String> {
    ask(WRITE_FILE, path, content).map(drop)
}

pub(crate) fn fetch(request: HttpRequest) -> Result<HttpResponse, String> {
    let head = serde_json::to_string(&request).map_err(|error| error.to_string())?;
    let (head, body) = ask(FETCH, &head, &request.body)?;
    Ok(HttpResponse { body, ..serde_json::from_str(&head).map_err(|error| error.to_string())? })
}

/// # Safety
/// The arguments must be those that aios gave to the [`Entry`] that is running.
pub unsafe fn enter(
    call: Bytes,
    input: Bytes,
    host: Host,
    serve: impl FnOnce(Call, &[u8]) -> crate::Result<String>,
) {
    HOST.set(Some(host));
    // SAFETY: aios lends both for the whole call.
    let (call, input) = unsafe { (call.get(), input.get()) };
    let served = catch_unwind(AssertUnwindSafe(|| serve(serde_json::from_slice(call)?, input)));
    let (what, text) = match served {
        Ok(Ok(output)) => (SUCCEED, output),
        Ok(Err(Failure { message, permanent })) => {
            (if permanent { FAIL_FOR_GOOD } else { FAIL }, message)
        }
        Err(panic) => {
            let words = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref().copied());
            (FAIL, format!("the plugin panicked: {}", words.unwrap_or("with no message")))
        }
    };
    let _ = ask(what, &text, &[]);
    HOST.set(None);
}

#[doc(hidden)]
#[macro_export]
macro_rules! entry {
    ($function:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn aios_plugin_call_1(
            call: $crate::native::Bytes,
            input: $crate::native::Bytes,
            host: $crate::native::Host,
        ) {
            let serve = |call, input: &[u8]| $crate::serve(AIOS_MANIFEST, call, input, $function);
            // SAFETY: they are passed on as aios gave them.
            unsafe { $crate::native::enter(call, input, host, serve) }
        }
    };
}
