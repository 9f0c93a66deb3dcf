//! Decides the system calls that the filter leaves to the tracer: those that start or name another process.
//!
//! Each decision rests on the call's registers alone, which no other thread can change meanwhile.

use libc::*;

use super::Tree;
use crate::syscalls::PRETENDED;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Offspring {
    Thread,
    Process,
    /// A process that uses its parent's memory until it calls `exec`, as after `vfork`.
    Borrower,
}

pub(super) enum Decision {
    Allow,
    /// Allows the call if the limit leaves room.
    Start(Offspring),
    /// Skips the call, and gives it this result.
    Return(c_int),
}

pub(super) fn decide(tree: &mut Tree, number: c_long, arguments: [u64; 6]) -> Decision {
    // The kernel reads only the low half of an id or of `clone`'s flags.
    let (first, second) = (arguments[0] as c_int, arguments[1] as c_int);
    let allow_if = |is_allowed, errno: c_int| match is_allowed {
        true => Decision::Allow,
        false => Decision::Return(-errno),
    };
    #[expect(non_upper_case_globals, reason = "libc names them so")]
    match number {
        SYS_clone => offspring(first).map_or(Decision::Return(-ENOSYS), Decision::Start),
        #[cfg(target_arch = "x86_64")]
        SYS_fork => Decision::Start(Offspring::Process),
        #[cfg(target_arch = "x86_64")]
        SYS_vfork => Decision::Start(Offspring::Borrower),
        // To the run, no other process exists. 0 is the caller's own group, and -1 would be every process.
        SYS_kill if first == 0 => Decision::Allow,
        SYS_kill if first < -1 => {
            tree.forget_zombies();
            allow_if(tree.has_group(first.wrapping_neg()), ESRCH)
        }
        SYS_kill | SYS_tgkill | SYS_rt_sigqueueinfo | SYS_rt_tgsigqueueinfo => {
            tree.forget_zombies();
            allow_if(tree.has_member(first), ESRCH)
        }
        // The kernel lets a process move only itself and its children.
        SYS_setpgid => {
            tree.forget_zombies();
            let is_own = second == 0 || tree.has_member(second) || tree.has_group(second);
            allow_if(is_own, EPERM)
        }
        // Landlock does not govern a file's times, so they stay as they are. `touch` fails unless this seems to work.
        SYS_utimensat if arguments[1] == 0 => Decision::Return(0),
        _ if PRETENDED.contains(&number) => Decision::Return(0),
        _ => Decision::Return(-ENOSYS),
    }
}

/// What `clone` starts with these flags. `None` for all but the three that libc uses, and so for `CLONE_UNTRACED`,
/// `CLONE_PARENT` and namespaces.
fn offspring(flags: c_int) -> Option<Offspring> {
    const BOOKKEEPING: c_int =
        CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;
    const THREAD: c_int =
        CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
    const BORROWER: c_int = CLONE_VM | CLONE_VFORK | SIGCHLD;
    match flags & !BOOKKEEPING {
        THREAD => Some(Offspring::Thread),
        SIGCHLD => Some(Offspring::Process),
        BORROWER => Some(Offspring::Borrower),
        _ => None,
    }
}
