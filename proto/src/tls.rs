//! Certificates and keys, from their files.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tls_listener::rustls::TlsAcceptor;

/// A server's TLS certificate and key.
pub struct Identity {
    pub grpc: tonic::transport::Identity,
    pub http: TlsAcceptor,
}

impl Identity {
    pub fn load(certificate: Option<&Path>, key: Option<&Path>) -> Result<Option<Self>> {
        let (chain, path) = match (read("tls-cert", certificate)?, key) {
            (Some(chain), Some(path)) => (chain, path),
            (None, None) => return Ok(None),
            _ => bail!("TLS needs both --tls-cert and --tls-key"),
        };
        let place = || format!("--tls-key: {}", path.display());
        let key = fs::read(path).with_context(place)?;
        let parsed = PrivateKeyDer::from_pem_slice(&key).ok();
        let parsed = parsed
            .context("it holds no private key in PEM without a passphrase")
            .with_context(place)?;
        #[expect(
            deprecated,
            reason = "gRPC and Redis use ring too, which builds far quicker"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(
                CertificateDer::pem_slice_iter(&chain).flatten().collect(),
                parsed,
            )
            .context("--tls-cert and --tls-key do not belong together")?;
        Ok(Some(Self {
            grpc: tonic::transport::Identity::from_pem(chain, key),
            http: Arc::new(config).into(),
        }))
    }
}

/// The certificates that a flag names, in PEM.
pub fn read(flag: &str, path: Option<&Path>) -> Result<Option<Vec<u8>>> {
    let Some(path) = path else { return Ok(None) };
    let place = format!("--{flag}: {}", path.display());
    let pem = fs::read(path).context(place.clone())?;
    let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem).collect();
    ensure!(
        certificates.is_ok_and(|all| !all.is_empty()),
        "{place}: it holds no certificate in PEM, which begins with `-----BEGIN CERTIFICATE-----`"
    );
    Ok(Some(pem))
}
