//! Links the binary at a fixed address. Relocating its tables would take a third of a hook's time.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let is_chosen = ["relocation-model", "crt-static"].iter().any(|it| flags.contains(it));
    if env::var("TARGET").is_ok_and(|it| it == "x86_64-unknown-linux-gnu") && !is_chosen {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
