//! A started child, and its status and resource usage once it is reaped.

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

pub(crate) struct Reaped {
    pub status: ExitStatus,
    /// The CPU time, including that of the children that it waited for.
    pub cpu: Duration,
    /// An upper bound on its resident memory.
    pub peak_bytes: u64,
}

/// The CPU time of all a process's threads so far.
pub(crate) fn process_cpu(id: c_int) -> io::Result<Duration> {
    let mut clock = 0;
    // SAFETY: `timespec` is plain numbers, and both pointers are to live values.
    let time = unsafe {
        let mut time: libc::timespec = mem::zeroed();
        match libc::clock_getcpuclockid(id, &mut clock) {
            0 if libc::clock_gettime(clock, &mut time) == 0 => time,
            0 => return Err(io::Error::last_os_error()),
            errno => return Err(io::Error::from_raw_os_error(errno)),
        }
    };
    Ok(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

impl Child {
    /// Kills what is left of the process group, and reaps the leader. The leader's id cannot be
    /// reused before that.
    pub fn reap(&mut self) -> io::Result<Reaped> {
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
            // If we are a container's first process, we inherit the group's orphans and must reap
            // them.
            while libc::waitpid(-self.id, ptr::null_mut(), 0) > 0 {}
            usage
        };
        let duration =
            |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        // `ru_maxrss` includes our own peak from before `exec`. The page faults, at one page each,
        // give a second bound.
        let faulted =
            (usage.ru_minflt + usage.ru_majflt) as u64 * rustix::param::page_size() as u64;
        Ok(Reaped {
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
