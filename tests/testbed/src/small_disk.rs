//! A small tmpfs to fill, in a mount namespace that lasts as long as the process that holds it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

#[derive(Clone, Copy, Debug)]
pub enum Lack {
    Bytes,
    Inodes,
}

pub struct SmallDisk {
    holder: Child,
    path: PathBuf,
    _mount_point: TempDir,
}

impl SmallDisk {
    pub fn new(mib: u32) -> Self {
        let mount_point = TempDir::new().unwrap();
        let mut unshare = Command::new("unshare");
        // Root needs no user namespace, and could not give files to `nobody` in one.
        if mount_point.path().metadata().unwrap().uid() != 0 {
            unshare.arg("--map-root-user");
        }
        let script = format!(
            "mount -t tmpfs -o size={mib}m,nr_inodes=6000 small \"$0\" && echo mounted && exec cat"
        );
        let mut holder = unshare
            .args(["--mount", "sh", "-c", &script])
            .arg(mount_point.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("the tests of a full disk need `unshare`");
        let said = BufReader::new(holder.stdout.take().unwrap()).lines().next();
        assert!(
            said.is_some(),
            "the tests of a full disk mount a tmpfs, which takes root or user namespaces"
        );
        let inside = mount_point.path().canonicalize().unwrap();
        Self {
            path: format!("/proc/{}/root{}", holder.id(), inside.display()).into(),
            holder,
            _mount_point: mount_point,
        }
    }

    /// Leads to it from outside the namespace.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes until the kernel refuses. The room comes back when the result is dropped.
    pub fn fill(&self, lack: Lack) -> TempDir {
        let ballast = TempDir::new_in(&self.path).unwrap();
        let file = |number: u32| ballast.path().join(number.to_string());
        let refusal = match lack {
            Lack::Bytes => {
                let (mut file, block) = (File::create(file(0)).unwrap(), vec![0; 1 << 20]);
                (0..1024).find_map(|_| file.write_all(&block).err())
            }
            Lack::Inodes => (0..6000).find_map(|number| fs::write(file(number), "").err()),
        };
        assert_eq!(refusal.unwrap().kind(), ErrorKind::StorageFull);
        ballast
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        self.holder.kill().ok();
        self.holder.wait().ok();
    }
}
