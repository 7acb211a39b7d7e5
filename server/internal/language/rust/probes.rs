//! Appends each probe's number, the first time that it runs, to the file that PATCHLANE_PROBES names.
//! It uses only C's library, so that a crate without std stays one.
#![no_std]

use core::ffi::{c_char, c_int, c_void};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

extern "C" {
    fn getenv(name: *const c_char) -> *const c_char;
    fn fopen(path: *const c_char, mode: *const c_char) -> *mut c_void;
    fn fprintf(file: *mut c_void, format: *const c_char, ...) -> c_int;
    fn fclose(file: *mut c_void) -> c_int;
}

const NOT_YET: AtomicBool = AtomicBool::new(false);
static RAN: [AtomicBool; PROBE_COUNT] = [NOT_YET; PROBE_COUNT];

pub fn ran(probe: usize) {
    if RAN[probe].load(Relaxed) {
        return;
    }
    RAN[probe].store(true, Relaxed);
    unsafe {
        let path = getenv("PATCHLANE_PROBES\0".as_ptr().cast());
        if path.is_null() {
            return;
        }
        let file = fopen(path, "a\0".as_ptr().cast());
        if !file.is_null() {
            fprintf(file, "%zu\n\0".as_ptr().cast(), probe);
            fclose(file);
        }
    }
}
