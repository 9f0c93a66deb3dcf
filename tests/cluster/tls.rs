//! TLS for gRPC, HTTP and Redis.

use std::net::TcpStream;
use std::sync::Arc;

use proofmark_testbed::{RedisServer, Site, eventually, free_address, http};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::{rows, write_course};

/// Writes `NAME-ca.pem`, and `NAME.pem` and `NAME.key` for these hosts.
fn certify(site: &Site, name: &str, hosts: &[String]) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, name);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(hosts)
        .unwrap()
        .signed_by(&key, &authority)
        .unwrap();
    site.write(&format!("{name}-ca.pem"), &authority.pem());
    site.write(&format!("{name}.pem"), &certificate.pem());
    site.write(&format!("{name}.key"), &key.serialize_pem());
}

fn https_status(site: &Site, address: &str, route: &str) -> Option<u16> {
    let mut roots = RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_file(site.path("ours-ca.pem")).unwrap())
        .unwrap();
    #[expect(deprecated, reason = "the servers use ring")]
    let provider = rustls::crypto::ring::default_provider();
    let config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let connection =
        ClientConnection::new(Arc::new(config), ServerName::try_from("127.0.0.1").unwrap());
    let stream = StreamOwned::new(connection.unwrap(), TcpStream::connect(address).unwrap());
    http::over(stream, &format!("GET {route}"), &[], "").map(|answer| answer.status)
}

#[test]
fn a_batch_is_graded_with_tls_on_every_connection() {
    let (site, secure) = (Site::new(), free_address());
    certify(
        &site,
        "ours",
        &["127.0.0.1".into(), secure.ip().to_string()],
    );
    certify(&site, "theirs", &["127.0.0.1".into()]);
    let file = |name| site.path(name).display().to_string();
    let (port, certificate, key) = (
        secure.port().to_string(),
        file("ours.pem"),
        file("ours.key"),
    );
    let _redis = RedisServer::start_at(
        secure,
        &[
            ["--port", "0"],
            ["--tls-port", &port],
            ["--tls-cert-file", &certificate],
            ["--tls-key-file", &key],
            ["--tls-auth-clients", "no"],
            ["--requirepass", "p@ss/word"],
        ]
        .concat(),
    );
    let identity = "--tls-cert ours.pem --tls-key ours.key --http 127.0.0.1:0";
    let command = format!("coordinator --redis rediss://{secure} --listen 127.0.0.1:0 {identity}");
    let mut misled = site.spawn(&format!(
        "{command} --redis-ca theirs-ca.pem --redis-password p@ss/word"
    ));
    let coordinator = site.spawn(&format!(
        "{command} --redis-ca ours-ca.pem --redis-password p@ss/word"
    ));
    let (grpc, pages) = (coordinator.address("gRPC"), coordinator.address("HTTP"));
    let mut strangers = [
        format!("https://{grpc} --tls-ca theirs-ca.pem"),
        // Another name for loopback, which needs no /etc/hosts.
        format!(
            "https://{} --tls-ca ours-ca.pem",
            grpc.replace("127.0.0.1", "0.0.0.0")
        ),
        format!("http://{grpc}"),
    ]
    .map(|address| site.spawn(&format!("status --coordinator {address}")));

    let trusting = format!("--coordinator https://{grpc} --tls-ca ours-ca.pem");
    let worker = site.spawn(&format!("worker {trusting} {identity}"));
    write_course(&site, 0);
    let printed = site.succeed(&format!("submit course --jobs test --out out {trusting}"));
    assert_eq!(rows(&site, "out").len(), 6);
    let report = format!(
        "/batches/{}/report/grades.csv",
        printed.lines().next().unwrap()
    );
    assert_eq!(https_status(&site, &pages, &report), Some(200));
    eventually("the worker is ready", || {
        https_status(&site, &worker.address("HTTP"), "/readyz") == Some(200)
    });
    assert!(http::over(TcpStream::connect(&pages).unwrap(), "GET /healthz", &[], "").is_none());

    for (stranger, cause) in
        strangers
            .iter_mut()
            .zip(["UnknownIssuer", "not valid for name", "does not serve"])
    {
        assert!(
            !stranger.wait().success() && stranger.stderr().contains(cause),
            "{}",
            stranger.stderr()
        );
    }
    assert!(
        !misled.wait().success() && misled.stderr().contains("UnknownIssuer"),
        "{}",
        misled.stderr()
    );
    for (arguments, message) in [
        ("coordinator --tls-cert ours.pem", "needs both"),
        (
            "coordinator --tls-cert ours.key --tls-key ours.pem",
            "--tls-cert: ours.key: it holds no certificate",
        ),
        (
            "coordinator --tls-cert ours.pem --tls-key ours.pem",
            "--tls-key: ours.pem: it holds no private key",
        ),
        (
            "coordinator --tls-cert ours.pem --tls-key theirs.key",
            "do not belong together",
        ),
        (
            &format!("coordinator --redis redis://{secure} --redis-ca ours-ca.pem"),
            "begins with rediss://",
        ),
        (
            &format!("status --coordinator {grpc} --tls-ca ours-ca.pem"),
            "does not use TLS",
        ),
    ] {
        site.refuse(arguments, message);
    }
}
