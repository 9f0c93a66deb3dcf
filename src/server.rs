//! What the coordinator and the worker share: their common flags, the log, signals and addresses.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::process;

use anyhow::{Context, Result};
use proofmark_proto::tls::Identity;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

#[derive(clap::Args)]
pub struct Server {
    /// A TOML file with any of the other flags as keys
    #[arg(long, value_name = "FILE", env = "PROOFMARK_CONFIG")]
    config: Option<PathBuf>,
    /// The certificate of each port that it serves, in PEM, which turns TLS on
    #[arg(long, value_name = "FILE", env = "PROOFMARK_TLS_CERT")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", env = "PROOFMARK_TLS_KEY")]
    tls_key: Option<PathBuf>,
    /// How the log on standard error is written
    #[arg(long, value_name = "FORMAT", env = "PROOFMARK_LOG_FORMAT")]
    #[arg(default_value = "text")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    /// One object a line
    Json,
}

impl Server {
    pub fn identity(&self) -> Result<Option<Identity>> {
        Identity::load(self.tls_cert.as_deref(), self.tls_key.as_deref())
    }

    /// Runs a server, and hands it a flag that the first SIGTERM or SIGINT raises. A second one ends
    /// the process.
    pub fn run(&self, server: impl AsyncFnOnce(watch::Receiver<bool>) -> Result<()>) -> Result<()> {
        let log = tracing_subscriber::fmt()
            .with_writer(io::stderr)
            .with_target(false)
            .log_internal_errors(false);
        match self.log_format {
            LogFormat::Text => log.init(),
            LogFormat::Json => log.json().flatten_event(true).init(),
        }
        Runtime::new()?.block_on(async {
            let mut terminate = signal(SignalKind::terminate())?;
            let mut interrupt = signal(SignalKind::interrupt())?;
            let (stop, stopping) = watch::channel(false);
            tokio::spawn(async move {
                loop {
                    tokio::select! {
                        _ = terminate.recv() => {}
                        _ = interrupt.recv() => {}
                    }
                    if stop.send_replace(true) {
                        process::exit(1);
                    }
                    tracing::info!(
                        "stopping after the work at hand; a second signal stops at once"
                    );
                }
            });
            server(stopping).await
        })
    }
}

pub fn resolve(flag: &str, address: &str) -> Result<SocketAddr> {
    let found = address.to_socket_addrs().ok();
    found
        .and_then(|mut found| found.next())
        .with_context(|| format!("--{flag}: `{address}` is not an address; write it as HOST:PORT"))
}

/// Binds the address and logs it, since with port 0 the chosen port is not otherwise known.
pub async fn bind(protocol: &str, address: SocketAddr) -> Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    let listener = listener.with_context(|| format!("cannot serve {protocol} on {address}"))?;
    tracing::info!("serving {protocol} on {}", listener.local_addr()?);
    Ok(listener)
}
