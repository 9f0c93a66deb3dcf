//! Checks each of the sandbox's requirements separately, so that one failure does not hide the
//! next.

use landlock::{LandlockStatus, RestrictSelf};
use rustix::fs::{Access, Mode, access, chmod};

use crate::paths::{NO_LANDLOCK, own_libraries};
use crate::{Account, During, Executable, Folder, SandboxError, require_room};

/// Succeeds if this process can find its own binary and libraries.
pub fn require_proc() -> Result<(), SandboxError> {
    own_libraries()?;
    Executable::current().map(drop)
}

/// The kernel's Landlock ABI version. Any version is enough.
pub fn landlock_abi() -> Result<i32, SandboxError> {
    // With no flag set, this restricts nothing.
    let status = RestrictSelf::default().no_new_privs(false).apply();
    match status.map(|status| status.landlock) {
        Ok(LandlockStatus::Available {
            effective_abi,
            kernel_abi,
        }) => Ok(kernel_abi.unwrap_or(effective_abi as i32)),
        _ => Err(SandboxError::Unsupported(NO_LANDLOCK.into())),
    }
}

/// Succeeds if the temporary folder has room, takes a file, and would let it be executed.
pub fn require_temporary_folder() -> Result<(), SandboxError> {
    let step = "write in the temporary folder (set TMPDIR to a folder that you can write in)";
    let folder = Folder::new(None, Account::default()).during(step)?;
    require_room()?;
    folder.write("program", b"").during(step)?;
    let program = folder.path().join("program");
    chmod(&program, Mode::RWXU).during(step)?;
    access(&program, Access::EXEC_OK).during(
        "execute a file in the temporary folder (set TMPDIR to a folder that is not mounted noexec)",
    )
}
