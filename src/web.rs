//! The coordinator's pages: upload, progress and the report. They are one more client of its gRPC services.

mod guard;
mod upload;

use std::collections::VecDeque;
use std::fs;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Component;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use axum::extract::{DefaultBodyLimit, Multipart, Path, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Router, middleware};
use proofmark_coordinator::Access;
use proofmark_plan::Plan;
use proofmark_proto::{BatchState, CallError};
use proofmark_report::Portal;
use tempfile::TempDir;

use crate::export;
use crate::remote::{Address, Remote};
use upload::Form;

/// The reports that stay on disk, after they were made from what Redis holds.
const KEPT_REPORTS: usize = 4;

struct Site {
    address: Address,
    reports: Mutex<VecDeque<(String, Arc<TempDir>)>>,
}

/// `grpc` is where this coordinator listens.
pub fn pages(mut grpc: SocketAddr, token: Option<String>, access: Access) -> Router {
    if grpc.ip().is_unspecified() {
        grpc.set_ip(if grpc.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    let site = Site {
        address: Address {
            coordinator: grpc.to_string(),
            token,
        },
        reports: Mutex::default(),
    };
    Router::new()
        .route("/", get(async || page(&Portal::Upload)))
        .route("/batches", post(upload_course))
        .route("/batches/{batch}", get(progress))
        .route("/batches/{batch}/submissions", post(upload_submission))
        .route("/batches/{batch}/report/{*file}", get(report))
        .layer(DefaultBodyLimit::max((upload::MOST_MIB << 20) as usize))
        .layer(middleware::from_fn_with_state(access, guard::guard))
        .with_state(Arc::new(site))
}

fn page(portal: &Portal) -> Response {
    match portal.render() {
        Ok(text) => Html(text).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

fn refusal(status: StatusCode, message: String) -> Response {
    (status, page(&Portal::Refusal { message })).into_response()
}

/// A failure that is no outage gets the status `otherwise`.
async fn answer(
    site: Arc<Site>,
    otherwise: StatusCode,
    work: impl FnOnce(&Site, &Remote) -> Result<Response> + Send + 'static,
) -> Response {
    let done = tokio::task::spawn_blocking(move || work(&site, &Remote::new(&site.address)?)).await;
    match done {
        Ok(Ok(response)) => response,
        Ok(Err(error)) if error.downcast_ref().is_some_and(CallError::is_outage) => {
            refusal(StatusCode::SERVICE_UNAVAILABLE, format!("{error:#}"))
        }
        Ok(Err(error)) => refusal(otherwise, format!("{error:#}")),
        Err(panic) => refusal(StatusCode::INTERNAL_SERVER_ERROR, panic.to_string()),
    }
}

/// Starts a batch from a form, and goes on to its page.
async fn accept(
    site: Arc<Site>,
    form: Multipart,
    start: impl FnOnce(Form, &Remote) -> Result<String> + Send + 'static,
) -> Response {
    match Form::receive(form).await {
        Ok(form) => {
            answer(site, StatusCode::BAD_REQUEST, |_, remote| {
                Ok(Redirect::to(&format!("/batches/{}", start(form, remote)?)).into_response())
            })
            .await
        }
        Err((status, message)) => refusal(status, message),
    }
}

async fn upload_course(State(site): State<Arc<Site>>, form: Multipart) -> Response {
    accept(site, form, Form::start_course).await
}

async fn upload_submission(
    State(site): State<Arc<Site>>,
    Path(batch): Path<String>,
    form: Multipart,
) -> Response {
    accept(site, form, move |form, remote| {
        form.start_submission(remote, &batch)
    })
    .await
}

async fn progress(State(site): State<Arc<Site>>, Path(batch): Path<String>) -> Response {
    answer(site, StatusCode::NOT_FOUND, move |_, remote| {
        let status = remote.call(async |client| client.status(&batch).await)?;
        let plan: Option<Plan> = (status.state == BatchState::Finished)
            .then(|| remote.call(async |client| client.download_json(status.plan).await))
            .transpose()?;
        Ok(page(&Portal::Batch {
            state: status.state.name(),
            seconds_left: status
                .progress
                .eta(status.elapsed)
                .map(|left| left.as_secs()),
            is_waiting: status.running == 0,
            assignments: plan.as_ref().map(Plan::assignments).unwrap_or_default(),
            feedback: plan
                .as_ref()
                .and_then(Plan::only_submission)
                .map(|(assignment, id)| proofmark_report::page_name(assignment, id)),
            id: status.id,
            course: status.course,
            submissions: status.submissions,
            progress: status.progress,
        }))
    })
    .await
}

async fn report(
    State(site): State<Arc<Site>>,
    Path((batch, file)): Path<(String, String)>,
) -> Response {
    answer(site, StatusCode::NOT_FOUND, move |site, remote| {
        let (folder, path) = (site.report(remote, &batch)?, std::path::Path::new(&file));
        let is_inside = path
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        let bytes = is_inside
            .then(|| fs::read(folder.path().join(path)).ok())
            .flatten()
            .context("the report has no such file")?;
        let kind = match file.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("csv") => "text/csv; charset=utf-8",
            _ => "text/plain; charset=utf-8",
        };
        Ok(([(CONTENT_TYPE, kind)], bytes).into_response())
    })
    .await
}

impl Site {
    /// One is made at a time.
    fn report(&self, remote: &Remote, batch: &str) -> Result<Arc<TempDir>> {
        remote.call(async |client| client.status(batch).await)?;
        let mut reports = self.reports.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, folder)) = reports.iter().find(|(id, _)| id == batch) {
            return Ok(folder.clone());
        }
        let (folder, blobs) = (Arc::new(upload::private_folder()?), remote.blobs());
        export::fetch(remote, batch, &blobs)?.write(folder.path(), &blobs)?;
        reports.push_front((batch.into(), folder.clone()));
        reports.truncate(KEPT_REPORTS);
        Ok(folder)
    }
}
