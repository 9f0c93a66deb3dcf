//! Checks at startup that each profile confines, using files and a loopback socket made for the
//! purpose.

use std::ffi::CString;
use std::fs::{self, Permissions};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use crate::spawn::{Payload, Probe};
use crate::{Command, During, Ending, Executable, Limits, Profile, Sandbox, SandboxError, watch};

const LIMITS: Limits = Limits {
    cpu: Duration::from_secs(5),
    memory_bytes: 256 << 20,
    output_bytes: 0,
    disk_bytes: 1 << 20,
    processes: 1,
};

pub(crate) fn run(sandbox: &Sandbox) -> Result<(), SandboxError> {
    let step = "prepare its self-test";
    // The child's user owns these files, so only the confinement can deny it access.
    let outside = sandbox.folder()?;
    outside.write("file", b"").during(step)?;
    fs::set_permissions(outside.path().join("file"), Permissions::from_mode(0o600)).during(step)?;
    let path =
        |name| CString::new(outside.path().join(name).into_os_string().into_vec()).during(step);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok();
    let port = listener
        .as_ref()
        .and_then(|listener| Some(listener.local_addr().ok()?.port()));
    let executable = Executable::current()?;

    let alone = Profile::ALL.map(|profile| (profile, 1));
    for (profile, processes) in alone.into_iter().chain([(Profile::Program, 2)]) {
        let probe = Probe {
            outside_file: path("file")?,
            outside_new_file: path("new")?,
            port,
            may_fork: profile == Profile::Compiler,
        };
        let command = Command {
            profile,
            executable: &executable,
            argv: &[],
            folder: &sandbox.folder()?,
            stdin: &[],
            limits: Limits {
                processes,
                ..LIMITS
            },
        };
        let breach = match watch::run(sandbox, &command, Payload::Probe(&probe))?.ending {
            Ending::Exited(0) => continue,
            Ending::Exited(status) => Probe::BREACHES.get(usize::from(status) - 1).copied(),
            _ => None,
        };
        return Err(SandboxError::Breached(
            breach.unwrap_or("did not survive the self-test"),
        ));
    }
    Ok(())
}
