//! The pages for a teacher: upload, progress and the report.

use std::fs;
use std::path::Component;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::extract::{DefaultBodyLimit, Multipart, Path, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use proofmark_plan::Plan;
use proofmark_proto::BatchState;
use proofmark_proto::blocking::Remote;
use proofmark_report::Portal;

use crate::upload::{self, Form};
use crate::{Failure, Site, Visitor};

pub(crate) fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route("/", get(async || page(&Portal::Upload)))
        .route("/batches", post(upload_course))
        .route("/batches/{batch}", get(progress))
        .route("/batches/{batch}/submissions", post(upload_submission))
        .route("/batches/{batch}/report/{*file}", get(report))
        .layer(DefaultBodyLimit::max((upload::MOST_MIB << 20) as usize))
}

fn page(portal: &Portal) -> Response {
    match portal.render() {
        Ok(text) => Html(text).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

pub(crate) fn refuse(Failure { status, message }: Failure) -> Response {
    (status, page(&Portal::Refusal { message })).into_response()
}

/// Starts a batch from a form, and goes on to its page.
async fn accept(
    visitor: Visitor,
    form: Multipart,
    start: impl FnOnce(Form, Remote) -> Result<String> + Send + 'static,
) -> Result<Redirect, Failure> {
    let form = Form::receive(form).await?;
    let batch = visitor
        .blocking(StatusCode::BAD_REQUEST, |remote| start(form, remote))
        .await?;
    Ok(Redirect::to(&format!("/batches/{batch}")))
}

async fn upload_course(Extension(visitor): Extension<Visitor>, form: Multipart) -> Response {
    let accepted = accept(visitor, form, |form, remote| form.start_course(&remote)).await;
    accepted.map_or_else(refuse, IntoResponse::into_response)
}

async fn upload_submission(
    State(site): State<Arc<Site>>,
    Extension(visitor): Extension<Visitor>,
    Path(batch): Path<String>,
    form: Multipart,
) -> Response {
    let start = move |form: Form, remote: Remote| {
        let (remote, batch) = remote.at(&batch)?;
        form.start_submission(&remote, &*site.template(&remote, &batch)?)
    };
    accept(visitor, form, start)
        .await
        .map_or_else(refuse, IntoResponse::into_response)
}

async fn progress(
    State(site): State<Arc<Site>>,
    Extension(visitor): Extension<Visitor>,
    Path(batch): Path<String>,
) -> Response {
    let shown = visitor.blocking(StatusCode::NOT_FOUND, move |remote| {
        let (remote, status) = remote.at(&batch)?;
        let is_finished = status.state == BatchState::Finished;
        let template = is_finished
            .then(|| site.template(&remote, &status))
            .transpose()?;
        let lone = (is_finished && status.submissions == 1)
            .then(|| remote.plan(&status))
            .transpose()?;
        Ok(page(&Portal::Batch {
            state: status.state.name(),
            seconds_left: status
                .progress
                .eta(status.elapsed)
                .map(|left| left.as_secs()),
            is_waiting: status.running == 0,
            assignments: template
                .map(|template| template.assignments())
                .unwrap_or_default(),
            feedback: lone
                .as_ref()
                .and_then(Plan::only_submission)
                .map(|(assignment, id)| proofmark_report::page_name(assignment, id)),
            id: status.id,
            course: status.course,
            submissions: status.submissions,
            progress: status.progress,
        }))
    });
    shown.await.unwrap_or_else(refuse)
}

async fn report(
    State(site): State<Arc<Site>>,
    Extension(visitor): Extension<Visitor>,
    Path((batch, file)): Path<(String, String)>,
) -> Response {
    let shown = visitor.blocking(StatusCode::NOT_FOUND, move |remote| {
        let (remote, batch) = remote.at(&batch)?;
        let (folder, path) = (
            site.reports.get(&remote, &batch)?,
            std::path::Path::new(&file),
        );
        let is_inside = path
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        let bytes = is_inside
            .then(|| fs::read(folder.path().join(path)).ok())
            .flatten()
            .context("the report has no such file")?;
        let kind = match file.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("js") => "text/javascript; charset=utf-8",
            Some("csv") => "text/csv; charset=utf-8",
            _ => "text/plain; charset=utf-8",
        };
        Ok(([(CONTENT_TYPE, kind)], bytes).into_response())
    });
    shown.await.unwrap_or_else(refuse)
}
