//! The memory allocator, and its settings.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// They must come before the first allocation, which is made before `main`. The allocator's own
/// switches would be inherited by every script.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
#[used]
// SAFETY: the loader calls it once, and it only stores numbers.
#[unsafe(link_section = ".init_array")]
static SETTINGS: extern "C" fn() = {
    const LEAVE_ALL_TO_THE_SYSTEM: std::ffi::c_long = 2;

    extern "C" fn set() {
        // Clearing a huge page can take a virtual machine longer than a whole command does.
        mimalloc::option_set_enabled(mimalloc::sys::mi_option_allow_thp, false);
        mimalloc::option_set(mimalloc::sys::mi_option_destroy_on_exit, LEAVE_ALL_TO_THE_SYSTEM);
    }
    set
};
