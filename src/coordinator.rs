//! `proofmark coordinator`: the server through which all access to the queue goes.

mod settings;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use prometheus::proto::MetricFamily;
use proofmark_coordinator::{Access, Listeners, Queue};
use proofmark_proto::Client;
use proofmark_proto::monitoring::{self, Observed};

use crate::server;
use settings::{Settings, Setup};

/// How long open requests get to finish once the coordinator is told to stop.
const GRACE: Duration = Duration::from_secs(5);

pub type Args = server::Args<Settings>;

pub fn run(args: Args) -> Result<ExitCode> {
    let Setup {
        listen,
        http,
        identity,
        access,
        queue,
        log_format,
    } = Setup::new(args.file()?, args.flags)?;
    server::run(log_format, async |stopping| {
        let queue = Queue::open_patiently(queue).await;
        let queue = Arc::new(queue.context("cannot use the Redis that --redis names")?);
        if !queue.is_durable().await {
            tracing::warn!(
                "Redis can lose accepted batches in a crash unless it has \
                 `appendonly yes` and `appendfsync always`"
            );
        }
        let (client, pipes) = Client::in_process();
        let listener = server::bind("gRPC", listen).await?;
        let observed = Arc::new(Coordinator(queue.clone(), access.clone()));
        let routes = proofmark_web::routes(client, access.clone(), stopping.clone());
        let mut stop = stopping.clone();
        let pages = monitoring::spawn(
            server::bind("HTTP", http).await?,
            identity.as_ref(),
            observed,
            routes,
            async move {
                stop.wait_for(|&stop| stop)
                    .await
                    .map(drop)
                    .unwrap_or_default()
            },
        );
        let listeners = Listeners {
            listener,
            identity: identity.map(|identity| identity.grpc),
            pipes,
        };
        proofmark_coordinator::serve(queue, listeners, access, stopping).await?;
        tokio::time::timeout(GRACE, pages).await.ok();
        Ok(())
    })?;
    Ok(ExitCode::SUCCESS)
}

struct Coordinator(Arc<Queue>, Access);

impl Observed for Coordinator {
    async fn metrics(&self) -> Vec<MetricFamily> {
        [self.0.metrics().await, self.1.metrics()].concat()
    }

    async fn is_ready(&self) -> bool {
        self.0.ping().await.is_ok()
    }
}
