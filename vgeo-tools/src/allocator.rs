//! Tunes the allocator so that the process's resident memory stays close to the `--memory` budget.

/// Makes the allocator return freed blocks to the system, unless they are small compared with a thread's share of
/// `memory`.
///
/// By default, glibc keeps blocks of up to 32 MiB in a heap for each thread, and a conversion can outgrow its budget by
/// half. Returning them all costs a tenth more time. On other systems this does nothing.
pub fn keep_within(memory: u64) {
    let largest_kept = (memory / rayon::current_num_threads() as u64 / 128).clamp(128 << 10, 16 << 20) as i32;
    return_blocks_from(largest_kept);
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "the allocator has no other interface")]
fn return_blocks_from(bytes: i32) {
    // SAFETY: `mallopt` takes two integers, and both settings are within their documented ranges.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, bytes);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * bytes);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn return_blocks_from(_: i32) {}
