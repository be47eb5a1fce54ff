//! How much memory there is, and allocation that fails with an error.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::error::{Error, Result};

/// A need this small is not worth reading the system's memory files for.
const NEGLIGIBLE: f64 = 32e6;

/// The bytes that this process can still take, or infinity where `need` plainly fits.
pub fn available(need: f64) -> f64 {
    let address_limit = address_space_limit();
    if need < NEGLIGIBLE && address_limit.is_none() {
        return f64::INFINITY;
    }
    let Ok(mut system) = System::new() else { return f64::INFINITY };
    system.refresh_memory();
    let mut bytes = system.available_memory();
    if let Ok(pid) = sysinfo::get_current_pid() {
        let details = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, details);
        if let Some(process) = system.process(pid) {
            // A cgroup's usage includes page cache, which gives way. Only its resident set does not.
            for group in [process.cgroup_limits(), system.cgroup_limits()].into_iter().flatten() {
                bytes = bytes.min(group.total_memory.saturating_sub(group.rss));
            }
            if let Some(limit) = address_limit {
                // Vectors hold more address space than they touch, and running out of it aborts.
                let free = limit.saturating_sub(process.virtual_memory() + (2 << 20));
                bytes = bytes.min(free / 5 * 4);
            }
        }
    }
    bytes as f64
}

/// `RLIMIT_AS`, where one is set.
pub fn address_space_limit() -> Option<u64> {
    #[cfg(target_os = "linux")]
    {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` is a valid place for the answer.
        let known = unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) } == 0;
        if known && limit.rlim_cur != libc::RLIM_INFINITY {
            return Some(limit.rlim_cur as _);
        }
    }
    None
}

/// The memory that one call may add to the process.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    /// The caller's `memory_limit`.
    pub limit: Option<f64>,
    /// What the call has taken already, to convert its input.
    pub spent: f64,
}

impl Budget {
    /// The bytes left for a job that would like `wanted`.
    pub fn room(&self, wanted: f64) -> f64 {
        let allowed = self.limit.map_or(f64::INFINITY, |limit| limit - self.spent);
        allowed.min(available(wanted.min(allowed)))
    }

    /// Refuses `work` before it starts if its `bytes` do not fit. Returns the bytes to spare.
    pub fn reserve(&self, bytes: f64, work: &str) -> Result<f64> {
        let room = self.room(bytes);
        if bytes <= room { Ok(room - bytes) } else { Err(self.refusal(work, bytes, room, "")) }
    }

    pub fn refusal(&self, work: &str, bytes: f64, room: f64, advice: &str) -> Error {
        let (need, have) = (format_bytes(bytes + self.spent), format_bytes(room + self.spent));
        let shortage = match self.limit {
            Some(limit) if limit - self.spent <= room => format!("the limit is {have}"),
            _ => format!("{have} is available"),
        };
        Error::Memory(format!("{work} needs {need}, and {shortage}.{advice}"))
    }
}

/// A zeroed vector, for sizes that may be more than the system will give.
pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| {
        let size = format_bytes(len as f64 * size_of::<T>() as f64);
        Error::Memory(format!("could not allocate {size}. Pass a memory_limit that fits."))
    })
}

pub fn format_bytes(bytes: f64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let (size, unit) = units.into_iter().find(|unit| bytes >= unit.0).unwrap_or((1.0, "bytes"));
    format!("{} {unit}", (bytes.max(0.0) / size * 10.0).round() / 10.0)
}

/// A count with commas between its thousands.
pub fn format_count(count: usize) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", format_count(count / 1000), count % 1000),
    }
}

/// The largest count below `too_many` that `fits`, or 0.
pub fn most_that_fit(mut too_many: usize, fits: impl Fn(usize) -> bool) -> usize {
    let mut most = 0;
    while too_many - most > 1 {
        let middle = most.midpoint(too_many);
        if fits(middle) { most = middle } else { too_many = middle }
    }
    most
}

/// Asks the C library to hand its free memory back to the system, which it otherwise keeps after a
/// job of many small allocations.
pub fn release() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Drops a value of very many small allocations on another thread, so that an interrupted call
/// need not wait for it. If no thread can start, it is dropped here.
pub fn discard(value: impl Send + 'static) {
    let _ = std::thread::Builder::new().spawn(move || {
        drop(value);
        release();
    });
}
