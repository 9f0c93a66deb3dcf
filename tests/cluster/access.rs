//! Every route, with every sort of token.

use std::collections::BTreeSet;

use proofmark_model::Digest;
use proofmark_proto::v1::batches_client::BatchesClient;
use proofmark_proto::v1::blobs_client::BlobsClient;
use proofmark_proto::v1::cluster_client::ClusterClient;
use proofmark_proto::v1::work_client::WorkClient;
use proofmark_proto::{Client, OWNER_HEADER, v1};
use proofmark_testbed::http::ask;
use proofmark_testbed::{Cluster, Site, eventually};
use tokio_stream::{empty, once};
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request, Status};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;

use crate::{SUM, write_course};

pub const TOKENS: [(&str, &str); 3] = [
    ("PROOFMARK_TOKEN", "for-operators"),
    ("PROOFMARK_WORKER_TOKEN", "for-workers"),
    ("PROOFMARK_COURSE_TOKENS", "own=for-own,other=for-other"),
];

fn url(cluster: &Cluster) -> String {
    format!("http://{}", cluster.coordinator.address("gRPC"))
}

fn channel(cluster: &Cluster) -> Channel {
    Endpoint::from_shared(url(cluster)).unwrap().connect_lazy()
}

/// Makes each call of the API about `batch`, and gives its code. `Purge` comes last.
async fn call_all(
    cluster: &Cluster,
    token: Option<&str>,
    owner: Option<&str>,
    batch: &v1::Batch,
) -> Vec<(&'static str, Code)> {
    let signed = InterceptedService::new(channel(cluster), |mut request: Request<()>| {
        let bearer = token.map(|token| format!("Bearer {token}"));
        for (name, value) in [("authorization", bearer.as_deref()), (OWNER_HEADER, owner)] {
            value.map(|value| request.metadata_mut().insert(name, value.parse().unwrap()));
        }
        Ok(request)
    });
    let (mut batches, mut blobs) = (
        BatchesClient::new(signed.clone()),
        BlobsClient::new(signed.clone()),
    );
    let (mut survey, mut work) = (
        ClusterClient::new(signed.clone()),
        WorkClient::new(signed.clone()),
    );
    let (id, plan) = (|| batch.id.clone(), || batch.plan.clone());
    let digests = || v1::Digests {
        digests: vec![plan()],
    };
    let worker = v1::Worker {
        state: v1::WorkerState::Gone.into(),
        ..Default::default()
    };
    let result = Some(v1::Document {
        content: Some(v1::document::Content::Digest(plan())),
    });
    let listing = ServerReflectionRequest {
        message_request: Some(MessageRequest::ListServices(String::new())),
        ..Default::default()
    };
    macro_rules! codes {
        ($($name:literal: $call:expr,)*) => {
            vec![$(($name, $call.await.map_or_else(|status: Status| status.code(), |_| Code::Ok)),)*]
        };
    }
    codes! {
        "Reflection": ServerReflectionClient::new(signed).server_reflection_info(once(listing)),
        "Blobs/FindMissing": blobs.find_missing(digests()),
        "Blobs/Get": async { blobs.get(digests()).await?.into_inner().message().await },
        "Blobs/Put": blobs.put(empty()),
        "Work/Heartbeat": work.heartbeat(worker),
        "Work/Claim": work.claim(v1::ClaimRequest::default()),
        "Work/Renew": work.renew(v1::RenewRequest::default()),
        "Work/Complete": work.complete(v1::CompleteRequest { result, ..Default::default() }),
        "Work/Fail": work.fail(v1::FailRequest::default()),
        "Work/Release": work.release(v1::ReleaseRequest::default()),
        "Work/PutBlobs": work.put_blobs(empty()),
        "Cluster/Survey": survey.survey(v1::SurveyRequest { batch: id() }),
        "Batches/List": batches.list(v1::ListRequest::default()),
        "Batches/Submit": batches.submit(v1::SubmitRequest { plan: plan(), ..Default::default() }),
        "Batches/Get": batches.get(v1::GetRequest { batch: id() }),
        "Batches/ListResults": batches.list_results(v1::ListResultsRequest { batch: id(), kind: 1, offset: 0 }),
        "Batches/Replace": batches.replace(v1::ReplaceRequest { batch: id(), learner: "eve".into(), ..Default::default() }),
        "Batches/Cancel": batches.cancel(v1::CancelRequest { batch: id() }),
        "Batches/Purge": batches.purge(v1::PurgeRequest { batch: id() }),
    }
}

/// An earlier version's client sent a plan and results, in fields that are now dropped, and named no learner.
#[tokio::test]
async fn replace_takes_nothing_but_a_learner() {
    let cluster = Cluster::start();
    write_course(&cluster, 0);
    let _worker = cluster.worker();
    let printed = cluster.succeed("submit course --jobs test --out before");
    let batch = printed.lines().next().unwrap();
    let mut batches = BatchesClient::new(channel(&cluster));
    let mut replace = async |learner: &str, entries: &[&str]| {
        let request = v1::ReplaceRequest {
            batch: batch.into(),
            learner: learner.into(),
            roster_entries: entries.iter().map(|&entry| entry.into()).collect(),
        };
        let answer = batches.replace(request).await;
        answer
            .map(|it| it.get_ref().restarts)
            .map_err(|it| it.code())
    };
    assert_eq!(replace("", &[]).await, Err(Code::InvalidArgument));
    assert_eq!(replace("ana", &["{"]).await, Err(Code::InvalidArgument));
    assert_eq!(replace("nobody", &[]).await, Ok(0));
    assert_eq!(replace("ana", &[]).await, Ok(1));
    assert_eq!(replace("ana", &[]).await, Ok(1));
    cluster.succeed(&format!("export {batch} --out after"));
    let [before, after] = ["before", "after"].map(|out| crate::rows(&cluster, out));
    assert_eq!(after, before[1..]);
}

/// As the .proto files list them.
fn declared_calls() -> BTreeSet<String> {
    let (mut calls, mut service) = (BTreeSet::from(["Reflection".into()]), String::new());
    for file in std::fs::read_dir("proto/proto/proofmark/v1").unwrap() {
        for line in std::fs::read_to_string(file.unwrap().path())
            .unwrap()
            .lines()
        {
            match Vec::from_iter(line.trim().split([' ', '(']))[..] {
                ["service", name, ..] => service = name.into(),
                ["rpc", name, ..] => _ = calls.insert(format!("{service}/{name}")),
                _ => {}
            }
        }
    }
    calls
}

#[tokio::test]
async fn each_call_takes_only_the_tokens_that_it_is_for() {
    let cluster = Cluster::with(&TOKENS);
    write_course(&cluster, 0);
    let client = |token| {
        Client::new(&url(&cluster), None)
            .unwrap()
            .with_token(Some(token))
            .unwrap()
    };
    type Expected = fn(&str) -> Code;
    let grader: Expected = |call| {
        if call.starts_with("Work/") {
            Code::PermissionDenied
        } else {
            Code::Ok
        }
    };
    let cases: [(_, _, Expected); _] = [
        (None, None, |_| Code::Unauthenticated),
        (Some("for-ow"), None, |_| Code::Unauthenticated),
        (Some("for-owns"), Some("own"), |_| Code::Unauthenticated),
        (Some("for-other"), Some("own"), |_| Code::PermissionDenied),
        (Some("for-other"), None, |call| match call {
            "Reflection" | "Blobs/FindMissing" | "Blobs/Put" | "Batches/List" => Code::Ok,
            _ if call.starts_with("Work/") => Code::PermissionDenied,
            _ => Code::NotFound,
        }),
        (Some("for-workers"), Some("own"), |call| match call {
            "Reflection" | "Blobs/FindMissing" | "Blobs/Get" => Code::Ok,
            _ if call.starts_with("Work/") => Code::Ok,
            _ => Code::PermissionDenied,
        }),
        (Some("for-own"), None, grader),
        (Some("for-operators"), Some("own"), grader),
    ];
    for (token, owner, expected) in cases {
        let id = cluster.succeed("submit course --jobs test --token for-own --key k");
        let batch = client("for-own").status(id.trim()).await.unwrap();
        let (other, plan) = (client("for-other"), batch.plan);
        assert!(
            other.list(None, 0).await.unwrap().is_empty()
                && other.survey(None).await.unwrap().batches.is_empty()
        );
        assert_eq!(
            other
                .download(&[plan, Digest::of(SUM.as_bytes())])
                .await
                .unwrap_err()
                .code(),
            Code::NotFound
        );

        let codes = call_all(&cluster, token, owner, &batch.into()).await;
        assert_eq!(
            BTreeSet::from_iter(codes.iter().map(|(call, _)| call.to_string())),
            declared_calls()
        );
        for (call, code) in codes {
            assert_eq!(code, expected(call), "{call} with {token:?} for {owner:?}");
        }
    }
    for reason in ["token", "role"] {
        assert!(
            cluster.metric(&format!(
                "proofmark_requests_refused_total{{reason=\"{reason}\"}}"
            )) > 0.0
        );
    }
    cluster.refuse("worker --token for-own", "refuses this worker");
}

#[tokio::test]
async fn health_needs_no_token_and_follows_redis() {
    let cluster = Cluster::with(&TOKENS);
    let request = tonic_health::pb::HealthCheckRequest::default();
    let mut changes = HealthClient::new(channel(&cluster))
        .watch(request)
        .await
        .unwrap()
        .into_inner();
    assert_eq!(
        changes.message().await.unwrap().unwrap().status(),
        ServingStatus::Serving
    );
    drop(cluster.redis);
    while changes.message().await.unwrap().unwrap().status() == ServingStatus::Serving {}
}

#[test]
fn each_http_route_takes_only_the_tokens_that_it_is_for() {
    let cluster = Cluster::with(&TOKENS);
    write_course(&cluster, 0);
    let _worker = cluster.spawn("worker --token for-workers");
    let printed = cluster.succeed("submit course --jobs test --owner own --out out");
    let batch = printed.lines().next().unwrap();
    let solution = serde_json::json!({"learner": "zoe", "files": {"a.c": SUM}}).to_string();
    let form = format!(
        "--b\r\nContent-Disposition: form-data; name=\"submissions\"; filename=\"a.c\"\r\n\r\n{SUM}\r\n--b--\r\n"
    );
    let send = |route: &str, headers: &[&str]| {
        let (kind, body) = match route.contains("/api/") {
            true => ("Content-Type: application/json", &solution),
            false => ("Content-Type: multipart/form-data; boundary=b", &form),
        };
        ask(
            &cluster.http,
            route,
            &[headers, &[kind, "Idempotency-Key: k"]].concat(),
            body,
        )
    };
    let (own, other) = (
        "Authorization: Bearer for-own",
        "Authorization: Bearer for-other",
    );
    let hand_in = format!("POST /api/v1/batches/{batch}/submissions?wait=60");
    eventually("it is graded", || send(&hand_in, &[own]).status == 200);
    let id = send(&hand_in, &[own]).json()["id"]
        .as_str()
        .unwrap()
        .to_owned();

    for (route, to_its_course, to_another) in [
        ("GET /".into(), 200, 200),
        ("POST /batches".into(), 400, 400),
        (format!("GET /batches/{batch}"), 200, 404),
        (format!("GET /batches/{batch}/report/grades.csv"), 200, 404),
        (format!("POST /batches/{batch}/submissions"), 303, 404),
        (hand_in, 200, 404),
        (format!("GET /api/v1/submissions/{id}"), 200, 404),
        ("GET /api/v1/nothing".into(), 404, 404),
        ("DELETE /api/v1/learners/nobody".into(), 200, 200),
    ] {
        for (headers, status) in [
            (&[own][..], to_its_course),
            // `me:for-own` in Base64.
            (&["Authorization: Basic bWU6Zm9yLW93bg=="], to_its_course),
            (&["Authorization: Bearer for-operators"], to_its_course),
            (&[other], to_another),
            (&[other, "Proofmark-Owner: own"], 403),
            (&["Authorization: Bearer for-workers"], 403),
            (&["Authorization: Bearer for-ow"], 401),
            (&[], 401),
        ] {
            assert_eq!(
                send(&route, headers).status,
                status,
                "{route} with {headers:?}"
            );
        }
    }
    let erased =
        |token| send("DELETE /api/v1/learners/zoe", &[token]).json()["batches"][0]["batch"].clone();
    assert_eq!(
        [erased(other), erased(own)],
        [serde_json::Value::Null, id.into()]
    );
}

#[test]
fn a_course_is_held_to_its_rate_and_to_the_size_of_a_batch() {
    let limits = [
        ("PROOFMARK_RATE", "2"),
        ("PROOFMARK_MAX_SUBMISSIONS", "6"),
        ("PROOFMARK_MAX_BATCH_MIB", "1"),
    ];
    let cluster = Cluster::with(&[TOKENS, limits].concat());
    let front = |token: &str| {
        ask(
            &cluster.http,
            "GET /",
            &[&format!("Authorization: Bearer {token}")],
            "",
        )
    };
    let refusal = (0..5000)
        .map(|_| front("for-own"))
        .find(|answer| answer.status != 200)
        .unwrap();
    assert!(refusal.status == 429 && refusal.head.contains("retry-after: 1"));
    assert_eq!(front("for-other").status, 200);

    write_course(&cluster, 0);
    // A command waits for its turn.
    cluster.succeed("submit course --token for-own");
    cluster.write("course/sum/tests/1.in", &"1 1\n".repeat(1 << 18));
    cluster.refuse("submit course", "more than the 1 MiB");
    write_course(&cluster, 1);
    cluster.refuse(
        "submit course",
        "has 7 submissions, and this cluster takes 6",
    );
}

#[test]
fn a_mistake_in_the_config_file_shows_no_token() {
    let site = Site::new();
    for text in [
        "rate = 1\ntoken = 9fSECRET\n",
        "rate = 1\ncourse_tokens = [\"a=SECRET\", \"b=SECRET\"",
    ] {
        site.write("coordinator.toml", text);
        let mut coordinator = site.spawn("coordinator --config coordinator.toml");
        assert!(!coordinator.wait().success());
        let said = coordinator.stderr();
        assert!(
            said.contains("line 2") && !said.contains("SECRET"),
            "{said}"
        );
    }
}
