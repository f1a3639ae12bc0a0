//! The memory allocator, and its one setting.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// It must come before the first allocation, which is made before `main`. The allocator's own switch
/// for this would be inherited by every script.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
#[used]
// SAFETY: the loader calls it once, and it only stores a number.
#[unsafe(link_section = ".init_array")]
static ASK_FOR_NO_HUGE_PAGES: extern "C" fn() = {
    /// Clearing one can take a virtual machine longer than a whole command does.
    extern "C" fn ask() {
        mimalloc::option_set_enabled(mimalloc::sys::mi_option_allow_thp, false);
    }
    ask
};
