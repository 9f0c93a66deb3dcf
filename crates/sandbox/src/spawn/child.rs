//! A started child, and what is learnt when it is reaped.

use std::ffi::c_int;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;
use std::{io, mem, ptr};

/// The leader of a process group, which is killed and reaped when this is dropped.
pub(crate) struct Child {
    pub id: c_int,
    /// Readable once the process has ended.
    pub ended: OwnedFd,
    pub(super) reaped: bool,
}

pub(crate) struct Remains {
    pub status: ExitStatus,
    /// With that of the children that it waited for.
    pub cpu: Duration,
    /// An upper bound on its resident memory.
    pub peak_bytes: u64,
}

impl Child {
    /// Kills whatever is left of the group. The leader's id stays ours until it is reaped.
    pub fn reap(&mut self) -> io::Result<Remains> {
        self.reaped = true;
        let mut status = 0;
        // SAFETY: `rusage` is plain numbers, and both pointers are to live values.
        let usage = unsafe {
            let mut usage: libc::rusage = mem::zeroed();
            libc::kill(-self.id, libc::SIGKILL);
            while libc::wait4(self.id, &mut status, 0, &mut usage) == -1 {
                let error = io::Error::last_os_error();
                if error.kind() != io::ErrorKind::Interrupted {
                    return Err(error);
                }
            }
            // As a container's first process, we inherit its orphans.
            while libc::waitpid(-self.id, ptr::null_mut(), 0) > 0 {}
            usage
        };
        let duration =
            |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        // The high-water mark includes our own from before `exec`; faults count a page each time.
        let faulted =
            (usage.ru_minflt + usage.ru_majflt) as u64 * rustix::param::page_size() as u64;
        Ok(Remains {
            status: ExitStatus::from_raw(status),
            cpu: duration(usage.ru_utime) + duration(usage.ru_stime),
            peak_bytes: faulted.min(usage.ru_maxrss as u64 * 1024),
        })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.reaped {
            // Another error is already on its way to the caller.
            self.reap().ok();
        }
    }
}
