//! The flags that name a coordinator, and a course or a batch on it.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use proofmark_proto::blocking::Remote;
use proofmark_proto::{BatchStatus, Client, Owner, tls};

pub const DEFAULT_COORDINATOR: &str = "127.0.0.1:7410";

#[derive(clap::Args, Clone)]
pub struct Address {
    /// The coordinator's gRPC address, with https:// for TLS
    #[arg(long, value_name = "URL", env = "PROOFMARK_COORDINATOR")]
    #[arg(default_value = DEFAULT_COORDINATOR)]
    pub coordinator: String,
    /// A course's token or the operators', if the coordinator has any
    #[arg(long, env = "PROOFMARK_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// The authority behind the coordinator's certificate, in PEM [default: the system's]
    #[arg(long, value_name = "FILE", env = "PROOFMARK_TLS_CA")]
    pub tls_ca: Option<PathBuf>,
}

impl Address {
    /// Needs a tokio runtime.
    pub fn client(&self) -> Result<Client> {
        let authority = tls::read("tls-ca", self.tls_ca.as_deref())?;
        Ok(Client::new(&self.coordinator, authority.as_deref())?
            .with_token(self.token.as_deref())?)
    }

    pub fn open(&self) -> Result<Remote> {
        Remote::new(&self.coordinator, || self.client())
    }
}

/// A course on a cluster.
#[derive(clap::Args)]
pub struct Course {
    /// With the operators' token: the course to act for, whose token then sees the batch
    #[arg(long, value_name = "COURSE", env = "PROOFMARK_OWNER")]
    owner: Option<Owner>,
    #[command(flatten)]
    address: Address,
}

impl Course {
    pub fn open(self) -> Result<Remote> {
        Ok(self
            .address
            .open()?
            .acting_for(self.owner.unwrap_or_default()))
    }
}

/// A batch on a cluster.
#[derive(clap::Args)]
pub struct Target {
    /// The id that `submit` printed
    pub batch: String,
    #[command(flatten)]
    pub address: Address,
}

impl Target {
    pub fn open(&self) -> Result<(Remote, BatchStatus)> {
        self.address.open()?.at(&self.batch)
    }
}

/// Prints the batch's id.
pub fn announce(BatchStatus { id, .. }: &BatchStatus) -> Result<()> {
    writeln!(io::stdout(), "{id}").with_context(|| format!("cannot print the id of batch {id}"))
}
