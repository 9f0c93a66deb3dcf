//! The coordinator's pages: an upload in the browser, and what they refuse.

use std::io::{Read, Write};
use std::net::TcpStream;

use proofmark_testbed::{Cluster, assert_holds};

use super::browser::Browser;
use super::{RIGHT, printing, write_zip, zipped};

/// The status and the whole answer.
fn ask(address: &str, request: &str, headers: &str, body: &[u8]) -> (u16, String) {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    let length = if headers.contains("Content-Length") {
        String::new()
    } else {
        format!("Content-Length: {}\r\n", body.len())
    };
    stream
        .write_all(
            &[
                format!("{request} HTTP/1.0\r\n{headers}{length}\r\n").as_bytes(),
                body,
            ]
            .concat(),
        )
        .unwrap();
    stream.read_to_string(&mut answer).unwrap();
    (answer.split(' ').nth(1).unwrap().parse().unwrap(), answer)
}

fn upload(address: &str, archive: &[u8]) -> (u16, String) {
    let start =
        b"--b\r\nContent-Disposition: form-data; name=\"course\"; filename=\"../c.zip\"\r\n\r\n";
    ask(
        address,
        "POST /batches",
        "Content-Type: multipart/form-data; boundary=b\r\n",
        &[start, archive, b"\r\n--b--\r\n"].concat(),
    )
}

#[test]
fn an_assignment_and_then_one_submission_are_uploaded_and_graded_in_a_browser() {
    let (cluster, mut browser) = (Cluster::start(), Browser::start());
    let settings = b"[budget]\ncheck = 0.05\nproof = 0.3\n";
    write_zip(
        &cluster,
        "sum.zip",
        &[
            ("sum/reference.c", RIGHT.as_bytes()),
            ("sum/tests/1.in", b"1 2\n"),
            ("sum/assignment.toml", settings),
            ("__MACOSX/._sum", b""),
        ],
    );
    write_zip(
        &cluster,
        "export.zip",
        &[
            ("doejane_1_5_a.c", RIGHT.as_bytes()),
            ("<b>kim_2_6_a.c", b"?"),
        ],
    );
    browser.open(&format!("http://{}/", cluster.http));
    browser.choose_files("#course", &[&cluster.path("sum.zip")]);
    browser.choose_files("#submissions", &[&cluster.path("export.zip")]);
    browser.follow("form button");
    browser
        .wait_for("$('#state')?.parentElement.innerText.includes('running, waiting for a worker')");
    let _worker = cluster.worker();
    browser.wait_for("$('#report')");
    let batch = browser
        .run("location.pathname")
        .as_str()
        .unwrap()
        .to_owned();
    let fetch = |file: &str| {
        ask(
            &cluster.http,
            &format!("GET {batch}/report/{file}"),
            "",
            b"",
        )
    };
    assert_holds(
        &fetch("grades.csv").1,
        &["text/csv", "sum,doejane_1,100.0", "sum,<b>kim_2,0.0"],
    );
    assert_eq!(
        ["nothing.html", "..%2f..%2fetc/passwd"].map(|file| fetch(file).0),
        [404; 2]
    );
    browser.follow("#report");
    assert_eq!(browser.text(".row summary span").trim(), "<b>kim_2");

    cluster.write("late.c", &printing("a - b"));
    browser.open(&format!("http://{}{batch}", cluster.http));
    browser.choose_files("#submissions", &[&cluster.path("late.c")]);
    browser.follow("form button");
    browser.wait_for("$('#feedback')");
    browser.follow("#feedback");
    assert_holds(
        &browser.text("body"),
        &["sum: 0.00 of 100", "-1↵", "late.c"],
    );
}

#[test]
fn bad_uploads_and_other_sites_are_refused() {
    let cluster = Cluster::start();
    let http = &cluster.http;
    let with_settings = |text: &str| {
        zipped(&[
            ("reference.c", RIGHT.as_bytes()),
            ("assignment.toml", text.as_bytes()),
        ])
    };
    for (archive, cause) in [
        (b"text".to_vec(), "not a sound zip or tar archive"),
        (zipped(&[("../reference.c", b"")]), "leads out of it"),
        (
            with_settings("[limit]"),
            "<pre>c&#x2f;assignment.toml:1: unknown key",
        ),
        (
            with_settings("[output]\nchecker = '../c/reference.c'"),
            "must lie in the assignment",
        ),
    ] {
        let (status, answer) = upload(http, &archive);
        assert_eq!(status, 400);
        assert_holds(&answer, &[cause]);
    }
    assert_eq!(
        ask(http, "POST /batches", "Content-Length: 999999999\r\n", b"").0,
        413
    );
    assert_eq!(
        ask(
            http,
            "POST /batches",
            &format!("Host: {http}\r\nOrigin: http://other.test\r\n"),
            b""
        )
        .0,
        403
    );
    assert_eq!(ask(http, "GET /", "Host: other.test\r\n", b"").0, 403);
    assert_eq!(ask(http, "GET /batches/none", "", b"").0, 404);

    let guarded =
        cluster.spawn("coordinator --listen 127.0.0.1:0 --http 127.0.0.1:0 --token sesame");
    let http = guarded.address("HTTP");
    for route in [
        "GET /",
        "POST /batches",
        "GET /batches/b",
        "POST /batches/b/submissions",
        "GET /batches/b/report/index.html",
    ] {
        assert_eq!(
            ["", "Authorization: Bearer other\r\n"].map(|header| ask(&http, route, header, b"").0),
            [401; 2],
            "{route}"
        );
    }
    // `me:sesame` in Base64.
    assert_eq!(
        ask(
            &http,
            "GET /batches/b",
            "Authorization: Basic bWU6c2VzYW1l\r\n",
            b""
        )
        .0,
        404
    );
    assert_eq!(ask(&http, "GET /healthz", "", b"").0, 200);
}
