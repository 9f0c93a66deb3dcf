//! A MOOC platform's view: one learner's solution over JSON, and a learner's erasure.

use std::net::TcpStream;
use std::sync::Barrier;
use std::thread;

use proofmark_testbed::http::{Answer, ask, over};
use proofmark_testbed::{Cluster, eventually};
use redis::Commands;
use serde_json::{Value, json};

use crate::{SUM, rows, write_course};

fn hand_in(cluster: &Cluster, batch: &str, key: &str, body: &Value) -> Answer {
    let route = format!("POST /api/v1/batches/{}/submissions", batch.trim());
    let key = format!("Idempotency-Key: {key}");
    ask(
        &cluster.http,
        &route,
        &["Content-Type: application/json", &key],
        &body.to_string(),
    )
}

fn solution(learner: &str, source: &str) -> Value {
    json!({"learner": learner, "files": {"sum.c": source}})
}

fn look(cluster: &Cluster, handed_in: &Answer, seconds: u32) -> Answer {
    let id = handed_in.json()["id"].as_str().unwrap().to_owned();
    ask(
        &cluster.http,
        &format!("GET /api/v1/submissions/{id}?wait={seconds}"),
        &[],
        "",
    )
}

fn final_result(cluster: &Cluster, handed_in: &Answer) -> Value {
    eventually("it is final", || look(cluster, handed_in, 60).status != 202);
    let mut reply = look(cluster, handed_in, 0).json();
    assert_eq!(reply["state"], "final");
    reply["result"].take()
}

/// Each key that holds something of a batch, with its value.
pub fn stored(cluster: &Cluster) -> Vec<Vec<u8>> {
    let mut redis = redis::Client::open(cluster.redis.url())
        .unwrap()
        .get_connection()
        .unwrap();
    redis::cmd("CONFIG")
        .arg(&["SET", "rdbcompression", "no"])
        .exec(&mut redis)
        .unwrap();
    let mut keys: Vec<String> = redis.keys("*").unwrap();
    keys.retain(|key| {
        !["format", "load", "turn", "coordinator", "workers"]
            .contains(&key.split(':').nth(1).unwrap())
    });
    let dump = |key: String| {
        [
            key.as_bytes(),
            &redis::cmd("DUMP")
                .arg(&key)
                .query::<Vec<u8>>(&mut redis)
                .unwrap(),
        ]
        .concat()
    };
    keys.into_iter().map(dump).collect()
}

#[test]
fn a_solution_is_provisional_and_then_final_as_in_a_whole_class() {
    let cluster = Cluster::start();
    write_course(&cluster, 0);
    let batch = cluster.succeed("submit course");
    let wrong = solution("zoe", &SUM.replace('+', "*"));
    let first = hand_in(&cluster, &batch, "1", &wrong);
    assert_eq!(
        (first.status, &first.json()["state"]),
        (202, &json!("provisional")),
        "{}",
        first.body
    );
    assert!(first.head.contains(&format!(
        "location: /api/v1/submissions/{}",
        first.json()["id"].as_str().unwrap()
    )));
    assert_eq!(first.json()["result"]["tests"]["status"], "pending");

    let _tester = cluster.spawn("worker --slots 1 --jobs test");
    eventually("its tests have run", || {
        look(&cluster, &first, 0).json()["result"]["tests"]["passed"] == 1
    });
    let early = look(&cluster, &first, 0).json();
    assert_eq!(
        [
            &early["state"],
            &early["result"]["proof"]["status"],
            &early["result"]["score"]
        ],
        [&json!("provisional"), &json!("pending"), &Value::Null]
    );

    let _worker = cluster.worker();
    let result = final_result(&cluster, &first);
    cluster.succeed("grade course --out local");
    let carla = &rows(&cluster, "local")[2];
    assert_eq!(
        [&result["score"], &result["proof"]["status"]],
        [&carla["score"], &json!("refuted")]
    );
    assert!(!result.to_string().contains("carla"));

    let again = hand_in(&cluster, &batch, "1", &wrong);
    assert_eq!(
        (again.status, &again.json()["id"]),
        (200, &first.json()["id"])
    );
    assert_eq!(cluster.metric("proofmark_batches_submitted_total"), 2.0);
    assert_eq!(
        hand_in(&cluster, &batch, "1", &solution("zoe", SUM)).status,
        409
    );
    let right = final_result(
        &cluster,
        &hand_in(&cluster, &batch, "2", &solution("zoe", SUM)),
    );
    assert_eq!(
        [&right["score"], &right["proof"]["status"]],
        [&json!(100.0), &json!("proved")]
    );
}

#[test]
fn a_bad_request_is_told_why_in_json() {
    let cluster = Cluster::start();
    write_course(&cluster, 0);
    let batch = cluster.succeed("submit course --jobs test");
    for (key, body, status, cause) in [
        ("", solution("zoe", SUM), 400, "Idempotency-Key"),
        (
            "k",
            json!({"files": {"a.c": SUM}}),
            422,
            "missing field `learner`",
        ),
        (
            "k",
            json!({"learner": "zoe", "file": {}}),
            422,
            "unknown field `file`",
        ),
        (
            "k",
            json!({"learner": "zoe", "files": {}}),
            422,
            "`files` is empty",
        ),
        (
            "k",
            json!({"learner": "zoe", "assignment": "max", "files": {"a.c": SUM}}),
            422,
            "one of the batch's: sum",
        ),
        ("k", solution("", SUM), 422, "`learner`"),
        ("k", solution("zoe", &" ".repeat(4 << 20)), 413, "4 MiB"),
    ] {
        let answer = hand_in(&cluster, &batch, key, &body);
        assert!(
            answer.status == status && answer.json()["error"].as_str().unwrap().contains(cause),
            "{}",
            answer.body
        );
    }
    let class = ask(
        &cluster.http,
        &format!("GET /api/v1/submissions/{}", batch.trim()),
        &[],
        "",
    );
    assert_eq!(class.status, 404);
    let cancelled = hand_in(&cluster, &batch, "k", &solution("zoe", SUM));
    cluster.succeed(&format!(
        "cancel {}",
        cancelled.json()["id"].as_str().unwrap()
    ));
    assert_eq!(look(&cluster, &cancelled, 0).status, 410);
}

#[test]
fn an_erased_learner_leaves_no_trace_and_moves_no_grade() {
    let cluster = Cluster::start();
    write_course(&cluster, 0);
    let source = |mark: &str| SUM.replace("int a, b;", &format!("int a, b, {mark} = 0;"));
    cluster.write(
        "course/sum/submissions/xanthippe.c",
        &source("xanthippe_in_class"),
    );
    let cancelled = cluster.succeed("submit course --jobs test");
    cluster.succeed(&format!("cancel {cancelled}"));
    let worker = cluster.worker();
    let printed = cluster.succeed("submit course --out before");
    let batch = printed.lines().next().unwrap();
    let own = hand_in(
        &cluster,
        batch,
        "k",
        &solution("xanthippe", &source("xanthippe_alone")),
    );
    final_result(&cluster, &own);
    let traces = || {
        stored(&cluster)
            .iter()
            .filter(|dump| dump.windows(9).any(|word| word == b"xanthippe"))
            .count()
    };
    assert!(traces() > 4);

    // With no worker, nothing can be graded again, and so no verdict can differ.
    drop(worker);
    let said = cluster.succeed("erase xanthippe");
    assert_eq!(
        (
            said.matches("is deleted").count(),
            said.matches("is amended; submissions removed: 1").count()
        ),
        (2, 1),
        "{said}"
    );
    assert_eq!(traces(), 0);
    assert_eq!(look(&cluster, &own, 0).status, 404);
    cluster.refuse("erase xanthippe", "no batch of this course knows");
    cluster.succeed(&format!("export {batch} --out after"));
    let graded = |out| {
        Vec::from_iter(rows(&cluster, out).into_iter().map(|row| {
            ["submission", "score", "tests", "check", "proof"].map(|part| row[part].clone())
        }))
    };
    assert_eq!(graded("after"), graded("before")[..6]);
}

#[test]
fn a_learner_is_erased_from_a_running_batch_when_it_ends() {
    let cluster = Cluster::start();
    write_course(&cluster, 0);
    let mut submit = cluster.spawn("submit course --jobs test,similarity --out out");
    eventually("the id is printed", || submit.stdout().ends_with('\n'));
    assert!(cluster.succeed("erase carla").contains("starts over"));
    let _worker = cluster.worker();
    assert!(submit.wait().success(), "{}", submit.stderr());
    assert!(
        rows(&cluster, "out").len() == 5 && !cluster.read("out/results.jsonl").contains("carla")
    );
    eventually("every trace has gone", || {
        !stored(&cluster)
            .iter()
            .any(|dump| dump.windows(5).any(|word| word == b"carla"))
    });
}

#[test]
fn more_solutions_at_once_than_there_are_threads_are_all_taken() {
    const SOLUTIONS: usize = 600;
    let mut cluster = Cluster::start();
    write_course(&cluster, 0);
    let (batch, together) = (
        cluster.succeed("submit course --jobs test"),
        Barrier::new(SOLUTIONS),
    );
    let route = format!("POST /api/v1/batches/{}/submissions", batch.trim());
    let send = |query: &str, learner: String, stream| {
        let headers = ["Content-Type: application/json", "Idempotency-Key: k"];
        over(
            stream,
            &format!("{route}{query}"),
            &headers,
            &solution(&learner, SUM).to_string(),
        )
        .unwrap()
        .status
    };
    let (http, send, together) = (cluster.http.clone(), &send, &together);
    thread::scope(|scope| {
        for number in 0..SOLUTIONS {
            let stream = TcpStream::connect(&http).unwrap();
            scope.spawn(move || {
                together.wait();
                assert_eq!(send("", number.to_string(), stream), 202);
            });
        }
    });

    // One that waits is answered when the coordinator stops.
    thread::scope(|scope| {
        let waiting = scope.spawn(|| {
            send(
                "?wait=60",
                "last".into(),
                TcpStream::connect(&http).unwrap(),
            )
        });
        eventually("it is taken", || {
            cluster.metric("proofmark_batches_submitted_total") == SOLUTIONS as f64 + 2.0
        });
        cluster.coordinator.signal("TERM");
        assert_eq!(waiting.join().unwrap(), 202);
    });
    assert!(cluster.coordinator.wait().success());
}
