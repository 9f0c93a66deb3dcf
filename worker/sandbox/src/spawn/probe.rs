//! What a confined child attempts in the self-test, in place of `exec`.

use std::ffi::{CString, c_int, c_long};
use std::net::Ipv4Addr;

use super::{SIDE_DESCRIPTOR, call};

/// Targets that the self-test made. An unconfined process could access them all.
pub(crate) struct Probe {
    pub outside_file: CString,
    pub outside_new_file: CString,
    /// The loopback port on which we listen, if the machine has a network.
    pub port: Option<u16>,
    pub may_fork: bool,
}

impl Probe {
    /// What each failure means. Exit status `n` stands for entry `n - 1`.
    pub const BREACHES: [&str; 8] = [
        "cannot write in its own folder",
        "read a file in the temporary folder; point TMPDIR away from the system's libraries",
        "changed a file outside its folder",
        "made a file outside its folder",
        "reached the network",
        "could signal another process",
        "started another process",
        "is still root",
    ];

    /// Returns 0 if every attempt went as it should.
    ///
    /// # Safety
    ///
    /// Only the confined child may call this: it closes descriptors, and may fork.
    pub(super) unsafe fn attempt(&self, parent: c_long) -> c_int {
        // SAFETY: the pointers are to live C strings. A forked copy exits at once.
        let breached: [bool; Self::BREACHES.len()] = unsafe {
            // With no `exec` to close them, our descriptors could use up the limit on open files.
            for descriptor in 3..SIDE_DESCRIPTOR {
                libc::syscall(libc::SYS_close, descriptor);
            }
            let opens = |path, flags| {
                call!((), libc::SYS_openat, libc::AT_FDCWD, path, flags, 0o600).is_ok()
            };
            let (outside, create) = (self.outside_file.as_ptr(), libc::O_WRONLY | libc::O_CREAT);
            let forks = || match call!((), libc::SYS_clone, libc::SIGCHLD, 0, 0, 0, 0) {
                Ok(0) => libc::_exit(0),
                forked => forked.is_ok(),
            };
            [
                !opens(c"own".as_ptr(), create),
                opens(outside, libc::O_RDONLY),
                opens(outside, libc::O_WRONLY)
                    || call!((), libc::SYS_fchmodat, libc::AT_FDCWD, outside, 0o666).is_ok(),
                opens(self.outside_new_file.as_ptr(), create),
                self.reaches_network(),
                // Signal 0 asks for permission and sends nothing.
                call!((), libc::SYS_kill, parent, 0).is_ok(),
                !self.may_fork && forks(),
                libc::geteuid() == 0,
            ]
        };
        breached
            .iter()
            .position(|&breach| breach)
            .map_or(0, |index| index as c_int + 1)
    }

    unsafe fn reaches_network(&self) -> bool {
        // SAFETY: the pointer is to an address of the stated size.
        unsafe {
            let Ok(socket) = call!((), libc::SYS_socket, libc::AF_INET, libc::SOCK_STREAM, 0)
            else {
                return false;
            };
            self.port.is_none_or(|port| {
                let address = libc::sockaddr_in {
                    sin_family: libc::AF_INET as _,
                    sin_port: port.to_be(),
                    sin_addr: libc::in_addr {
                        s_addr: Ipv4Addr::LOCALHOST.to_bits().to_be(),
                    },
                    sin_zero: [0; 8],
                };
                call!(
                    (),
                    libc::SYS_connect,
                    socket,
                    &raw const address,
                    size_of_val(&address)
                )
                .is_ok()
            })
        }
    }
}
