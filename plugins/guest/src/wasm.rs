//! A plugin as a wasm component.

use crate::host::{HttpRequest, HttpResponse};

pub mod bindings {
    wit_bindgen::generate!({ world: "plugin", pub_export_macro: true });
}

use bindings::aios::plugin::host;
pub(crate) use host::{log, read_file, variable, write_file};

pub use bindings::exports::aios::plugin::guest::{Failure, Guest, Request};

pub(crate) fn fetch(
    HttpRequest { method, url, headers, body }: HttpRequest,
) -> Result<HttpResponse, String> {
    let host::HttpResponse { status, headers, body } =
        host::fetch(&host::HttpRequest { method, url, headers, body })?;
    Ok(HttpResponse { status, headers, body })
}

pub fn enter(
    request: Request,
    serve: impl FnOnce(crate::Call, &[u8]) -> crate::Result<String>,
) -> Result<String, Failure> {
    // A panic ends in a trap, which has no words.
    std::panic::set_hook(Box::new(|panic| log(&panic.to_string())));
    let Request { task, attempt, idempotency_key, input } = request;
    let served = serve(crate::Call { task, attempt, idempotency_key }, input.as_bytes());
    served.map_err(|crate::Failure { message, permanent }| Failure { message, permanent })
}

#[doc(hidden)]
#[macro_export]
macro_rules! entry {
    ($function:expr) => {
        struct AiosPlugin;

        impl $crate::wasm::Guest for AiosPlugin {
            fn call(request: $crate::wasm::Request) -> ::core::result::Result<String, $crate::wasm::Failure> {
                $crate::wasm::enter(request, |call, input| $crate::serve(AIOS_MANIFEST, call, input, $function))
            }
        }

        $crate::wasm::bindings::export!(AiosPlugin with_types_in $crate::wasm::bindings);
    };
}
