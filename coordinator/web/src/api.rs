//! The JSON API for a MOOC platform: one learner's solution in, and the student's view of its result out.
//!
//! Each solution is a batch of its own, on an assignment of an earlier batch.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::extract::rejection::{JsonRejection, PathRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Extension, Json, Router};
use proofmark_course::load_files;
use proofmark_plan::JobKind;
use proofmark_proto::blocking::{self, Fetched, Remote, Step};
use proofmark_proto::{BatchState, BatchStatus, Order};
use proofmark_report::{StudentView, student_view};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use crate::{Failure, Site, Visitor, plan_from};

const MOST_MIB: usize = 4;
const LONGEST_KEY: usize = 255;
const LONGEST_WAIT_SECONDS: u64 = 60;
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

pub(crate) fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route("/batches/{batch}/submissions", post(hand_in))
        .route("/submissions/{id}", get(look))
        .route("/learners/{learner}", delete(erase))
        .fallback(async || Failure::new(StatusCode::NOT_FOUND, "there is no such route"))
        .layer(DefaultBodyLimit::max(MOST_MIB << 20))
}

pub(crate) fn refuse(failure: Failure) -> Response {
    failure.into_response()
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (
            self.status,
            Json(serde_json::json!({ "error": self.message })),
        )
            .into_response()
    }
}

macro_rules! rejections {
    ($($rejection:ty),*) => {$(
        impl From<$rejection> for Failure {
            fn from(rejection: $rejection) -> Self {
                match rejection.status() {
                    status @ StatusCode::PAYLOAD_TOO_LARGE => Self::new(status, format!("the body is larger than {MOST_MIB} MiB")),
                    status => Self::new(status, rejection.body_text()),
                }
            }
        }
    )*};
}

rejections!(JsonRejection, PathRejection, QueryRejection);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Solution {
    learner: String,
    /// May be left out if the batch has only one.
    assignment: Option<String>,
    /// The text of each file, by its name.
    files: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Patience {
    /// The most seconds to wait for the final result.
    #[serde(default)]
    wait: u64,
}

#[derive(Serialize)]
struct Reply {
    id: String,
    /// `provisional` or `final`.
    state: &'static str,
    result: StudentView,
}

async fn hand_in(
    State(site): State<Arc<Site>>,
    Extension(visitor): Extension<Visitor>,
    batch: Result<Path<String>, PathRejection>,
    patience: Result<Query<Patience>, QueryRejection>,
    headers: HeaderMap,
    solution: Result<Json<Solution>, JsonRejection>,
) -> Result<impl IntoResponse, Failure> {
    let (Path(batch), Query(patience), Json(solution)) = (batch?, patience?, solution?);
    let key = headers
        .get("idempotency-key")
        .and_then(|key| key.to_str().ok());
    let Some(key) = key
        .filter(|key| (1..=LONGEST_KEY).contains(&key.len()))
        .map(String::from)
    else {
        let message = format!(
            "give an Idempotency-Key of up to {LONGEST_KEY} ASCII characters, a new one for each solution"
        );
        return Err(Failure::new(StatusCode::BAD_REQUEST, message));
    };
    let shared = site.clone();
    let started = visitor.blocking(StatusCode::UNPROCESSABLE_ENTITY, move |remote| {
        let (remote, parent) = remote.at(&batch)?;
        solution.start(&shared, &remote, parent, key)
    });
    let id = started.await?.id;
    let location = format!("/api/v1/submissions/{id}");
    Ok((
        [(LOCATION, location)],
        reply(&site, visitor, id, patience).await?,
    ))
}

impl Solution {
    fn start(
        self,
        site: &Site,
        remote: &Remote,
        parent: BatchStatus,
        key: String,
    ) -> Result<BatchStatus> {
        ensure!(!self.files.is_empty(), "`files` is empty");
        let (template, blobs) = (site.template(remote, &parent)?, remote.blobs());
        let files = self.files.into_iter();
        let files = files.map(|(name, text)| (name, text.into_bytes()));
        let plan = plan_from(
            &template,
            self.assignment.as_deref(),
            &blobs,
            |assignment| {
                let (submission, register) =
                    load_files(&self.learner, files, assignment, &blobs).context("`learner`")?;
                Ok((vec![submission], register))
            },
        )?;
        remote.upload(&plan, &blobs, async |client, plan| {
            let order = Order {
                learner: Some(self.learner.clone()),
                parent: Some(parent.id.clone()),
                ..Order::new(key.clone(), plan)
            };
            client.submit(&order).await
        })
    }
}

async fn look(
    State(site): State<Arc<Site>>,
    Extension(visitor): Extension<Visitor>,
    id: Result<Path<String>, PathRejection>,
    patience: Result<Query<Patience>, QueryRejection>,
) -> Result<impl IntoResponse, Failure> {
    reply(&site, visitor, id?.0, patience?.0).await
}

async fn reply(
    site: &Site,
    visitor: Visitor,
    id: String,
    patience: Patience,
) -> Result<(StatusCode, Json<Reply>), Failure> {
    let deadline = Instant::now() + Duration::from_secs(patience.wait.min(LONGEST_WAIT_SECONDS));
    while Instant::now() < deadline
        && !*site.stopping.borrow()
        && visitor
            .client
            .status(&id)
            .await
            .is_ok_and(|status| status.state == BatchState::Running)
    {
        sleep(BETWEEN_LOOKS).await;
    }
    let (state, result) = visitor
        .blocking(StatusCode::NOT_FOUND, {
            let id = id.clone();
            move |remote| view(remote, &id)
        })
        .await?;
    let (status, state) = match state {
        BatchState::Running => (StatusCode::ACCEPTED, "provisional"),
        BatchState::Finished => (StatusCode::OK, "final"),
        BatchState::Cancelled => {
            let message = "the grading of this solution was cancelled; hand it in under a new key";
            return Err(Failure::new(StatusCode::GONE, message));
        }
    };
    Ok((status, Json(Reply { id, state, result })))
}

fn view(remote: Remote, id: &str) -> Result<(BatchState, StudentView)> {
    let (remote, mut status) = remote.at(id)?;
    let (blobs, mut fetched) = (remote.blobs(), Fetched::default());
    ensure!(
        status.submissions == 1,
        "batch {id} is not one learner's solution"
    );
    while !fetched.catch_up(&remote, &status, &JobKind::ALL)? {
        status = remote.call(async |client| client.status(id).await)?;
    }
    let plan = remote.plan(&status)?;
    let mut row = plan
        .rows(&fetched.results, &blobs)?
        .pop()
        .context("the solution has been erased")?;
    row.provenance.tools.extend(status.toolchain);
    let assignment_metadata = plan.assignment_metadata(&fetched.results, &blobs)?;
    let metadata = assignment_metadata
        .iter()
        .find(|metadata| metadata.name == row.assignment)
        .context("the assignment is gone")?;
    Ok((
        status.state,
        student_view(&row, metadata, plan.options(), &blobs)?,
    ))
}

#[derive(Serialize)]
struct Erasure {
    batches: Vec<Step>,
}

async fn erase(
    Extension(visitor): Extension<Visitor>,
    learner: Result<Path<String>, PathRejection>,
) -> Result<Json<Erasure>, Failure> {
    let Path(learner) = learner?;
    let erased = visitor.blocking(StatusCode::INTERNAL_SERVER_ERROR, move |remote| {
        blocking::erase(&remote, &learner)
    });
    erased.await.map(|batches| Json(Erasure { batches }))
}
