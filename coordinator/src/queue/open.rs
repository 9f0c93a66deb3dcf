//! Connects to Redis, and checks its version, its eviction policy and the format of its data.

use std::collections::HashMap;
use std::sync::Once;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use backon::Retryable;
use proofmark_proto::{BACKOFF, KEEPALIVE, fresh_id};
use quick_cache::sync::Cache;
use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::io::tcp::TcpSettings;
use redis::io::tcp::socket2::TcpKeepalive;
use redis::{InfoDict, IntoConnectionInfo, TlsCertificates};

use super::{Queue, Time, leases, plans, scripts};
use crate::metrics::Metrics;
use crate::{OpenError, QueueError, Settings};

/// The version of the layout of keys and values in Redis.
const FORMAT: u32 = 2;

const OLDEST_REDIS: u32 = 7;
const START_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

fn client(settings: &Settings) -> Result<redis::Client, OpenError> {
    let tcp = TcpSettings::default()
        .set_nodelay(true)
        .set_keepalive(TcpKeepalive::new().with_time(KEEPALIVE))
        .set_user_timeout(ANSWER_TIMEOUT);
    let address = settings
        .redis
        .trim()
        .into_connection_info()
        .map_err(|_| OpenError::Url)?;
    let mut login = address.redis_settings().clone();
    if let Some(password) = &settings.redis_password {
        login = login.set_password(password.trim());
    }
    let address = address.set_tcp_settings(tcp).set_redis_settings(login);
    let Some(authority) = settings.redis_authority.clone() else {
        return redis::Client::open(address).map_err(|_| OpenError::Url);
    };
    let certificates = TlsCertificates {
        client_tls: None,
        root_cert: Some(authority),
    };
    redis::Client::build_with_tls(address, certificates).map_err(OpenError::Tls)
}

impl Queue {
    /// Like `open`, but waits a while for a Redis that may be starting at the same moment.
    pub async fn open_patiently(settings: Settings) -> Result<Self, OpenError> {
        let (began, warning) = (Instant::now(), Once::new());
        let is_retried = |error: &OpenError| match error {
            OpenError::Queue(QueueError::Unavailable(cause)) if began.elapsed() < START_TIMEOUT => {
                warning.call_once(|| tracing::warn!("waiting for Redis: {cause}"));
                true
            }
            _ => false,
        };
        let open = || Self::open(settings.clone());
        open.retry(BACKOFF).when(is_retried).await
    }

    pub async fn open(settings: Settings) -> Result<Self, OpenError> {
        let client = client(&settings)?;
        // During an outage calls fail at once, and their callers try again.
        let config = ConnectionManagerConfig::new()
            .set_number_of_retries(0)
            .set_connection_timeout(Some(CONNECT_TIMEOUT))
            .set_response_timeout(Some(ANSWER_TIMEOUT));
        let redis = ConnectionManager::new_with_config(client.clone(), config).await;
        let queue = Self {
            client,
            redis: redis.map_err(QueueError::from)?,
            settings,
            name: fresh_id(),
            outages: AtomicU64::new(0),
            plans: plans::cache(),
            granted: Cache::new(leases::CACHED_LEASES),
            metrics: Metrics::new(),
        };

        let version = queue.info("server", "redis_version").await?;
        let major = version.split('.').next().and_then(|text| text.parse().ok());
        if major < Some(OLDEST_REDIS) {
            return Err(OpenError::Version(version));
        }
        queue.check_eviction().await?;
        let mut format = scripts::FORMAT.at(Time::Redis);
        let found: String = queue.run(format.arg(FORMAT)).await?;
        if found != FORMAT.to_string() {
            let known = FORMAT;
            return Err(OpenError::Format { found, known });
        }
        Ok(queue)
    }

    /// Whether Redis reports that it syncs every acknowledged write. Some hosts hide `CONFIG`, and
    /// then this is false.
    pub async fn is_durable(&self) -> bool {
        let mut command = redis::cmd("CONFIG");
        command.arg(&["GET", "appendonly", "appendfsync"]);
        let settings: HashMap<String, String> = self.query(&command).await.unwrap_or_default();
        let is = |name: &str, value: &str| settings.get(name).is_some_and(|found| found == value);
        is("appendonly", "yes") && is("appendfsync", "always")
    }

    /// The bytes that Redis uses, and its `maxmemory`.
    pub(crate) async fn memory(&self) -> Result<(u64, u64), QueueError> {
        let info: InfoDict = self.query(redis::cmd("INFO").arg("memory")).await?;
        Ok(["used_memory", "maxmemory"]
            .map(|field| info.get(field).unwrap_or(0))
            .into())
    }

    pub(super) async fn check_eviction(&self) -> Result<(), QueueError> {
        let policy = self.info("memory", "maxmemory_policy").await?;
        if policy != "noeviction" {
            return Err(QueueError::Evicting(policy));
        }
        Ok(())
    }

    async fn info(&self, section: &str, field: &str) -> Result<String, QueueError> {
        let info: InfoDict = self.query(redis::cmd("INFO").arg(section)).await?;
        Ok(info.get(field).unwrap_or_else(|| "unknown".into()))
    }
}
