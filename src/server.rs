//! What the coordinator and the worker share: a config file, a log, signals and addresses.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::process;

use anyhow::{Context, Result, anyhow};
use config::{Config, File, FileFormat};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

#[derive(clap::Args)]
pub struct Args<Settings: clap::Args> {
    /// A TOML file with any of the other flags as keys
    #[arg(long, value_name = "FILE", env = "PROOFMARK_CONFIG")]
    config: Option<PathBuf>,
    // These come from flags and environment variables, which override the file.
    #[command(flatten)]
    pub flags: Settings,
}

impl<Settings: clap::Args + DeserializeOwned + Default> Args<Settings> {
    pub fn file(&self) -> Result<Settings> {
        let Some(path) = self.config.as_deref() else {
            return Ok(Settings::default());
        };
        Config::builder()
            .add_source(File::from(path).format(FileFormat::Toml))
            .build()
            .and_then(Config::try_deserialize)
            .map_err(|error| {
                // The parser quotes the faulty line, which may hold a token.
                let (text, is_quote) = (error.to_string(), |line: &str| {
                    line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit())
                        .starts_with('|')
                });
                let lines: Vec<_> = text.lines().filter(|line| !is_quote(line)).collect();
                anyhow!("{}: {}", path.display(), lines.join(": "))
            })
    }
}

/// Reads a list in a config file, written as an array or as in its flag.
pub fn list<'de, D: Deserializer<'de>>(file: D) -> Result<Option<Vec<String>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list, such as [\"a\", \"b\"]")]
    enum List {
        Array(Vec<String>),
        AsInTheFlag(String),
    }
    Ok(Some(match List::deserialize(file)? {
        List::Array(items) => items,
        List::AsInTheFlag(items) => items.split(',').map(Into::into).collect(),
    }))
}

#[derive(Clone, Copy, Default, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogFormat {
    #[default]
    Text,
    /// One object a line
    Json,
}

/// Runs a server, and hands it a flag that the first SIGTERM or SIGINT raises. A second one ends
/// the process.
pub fn run(
    format: LogFormat,
    server: impl AsyncFnOnce(watch::Receiver<bool>) -> Result<()>,
) -> Result<()> {
    let log = tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    match format {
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
                tracing::info!("stopping after the work at hand; a second signal stops at once");
            }
        });
        server(stopping).await
    })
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
