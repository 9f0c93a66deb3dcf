//! The coordinator's pages and its JSON API. They are one more client of its gRPC services, and call
//! them with the token of each request, so those alone decide who sees which batch.

mod api;
mod failure;
mod guard;
mod pages;
mod reports;
mod upload;
mod visitor;

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::{Router, middleware};
use proofmark_coordinator::Access;
use proofmark_course::{Assignment, Register, Submission};
use proofmark_model::{Blobs, Digest};
use proofmark_plan::{Plan, Template};
use proofmark_proto::blocking::Remote;
use proofmark_proto::{BatchStatus, Client, Owner};
use quick_cache::sync::Cache;
use tokio::sync::watch;

use failure::Failure;
use guard::Guard;
use reports::Reports;
use visitor::Visitor;

const KEPT_TEMPLATES: usize = 256;

struct Site {
    stopping: watch::Receiver<bool>,
    reports: Arc<Reports>,
    /// A cache keyed by plan. Reading a large plan for each learner would cost more than grading their work.
    templates: Cache<(Owner, Digest), Arc<Template>>,
}

/// Needs a tokio runtime. `client` reaches this coordinator.
pub fn routes(client: Client, access: Access, stopping: watch::Receiver<bool>) -> Router {
    let threads = Arc::default();
    let site = Site {
        stopping,
        reports: Reports::new(),
        templates: Cache::new(KEPT_TEMPLATES),
    };
    let guarded = |routes: Router<_>, refuse| {
        let guard = Guard {
            client: client.clone(),
            access: access.clone(),
            threads: Arc::clone(&threads),
            refuse,
        };
        routes.layer(middleware::from_fn_with_state(guard, guard::guard))
    };
    guarded(pages::routes(), pages::refuse)
        .nest("/api/v1", guarded(api::routes(), api::refuse))
        .with_state(Arc::new(site))
}

impl Site {
    fn template(&self, remote: &Remote, batch: &BatchStatus) -> Result<Arc<Template>> {
        self.templates
            .get_or_insert_with(&(batch.owner.clone(), batch.plan), || {
                Ok(Arc::new(remote.plan(batch)?.template(&remote.blobs())?))
            })
    }
}

/// A plan for the submissions that `load` gives, on the assignment that is `wanted`, or else the only one.
fn plan_from(
    template: &Template,
    wanted: Option<&str>,
    blobs: &dyn Blobs,
    load: impl FnOnce(&Assignment) -> Result<(Vec<Submission>, Register)>,
) -> Result<Plan> {
    let names = template.assignments();
    let name = wanted.or(names
        .first()
        .filter(|_| names.len() == 1)
        .map(String::as_str));
    let unknown = || {
        format!(
            "`assignment` must be one of the batch's: {}",
            names.join(", ")
        )
    };
    let name = name.with_context(unknown)?;
    let (submissions, register) = load(template.assignment(name).with_context(unknown)?)?;
    template
        .plan(name, submissions, register, blobs)?
        .with_context(unknown)
}
