//! One HTTP request, written by hand.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Answer {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("{}", self.body))
    }
}

pub fn ask(address: &str, request: &str, headers: &[&str], body: &str) -> Answer {
    over(TcpStream::connect(address).unwrap(), request, headers, body).unwrap()
}

pub fn over(
    mut stream: impl Read + Write,
    request: &str,
    headers: &[&str],
    body: &str,
) -> Option<Answer> {
    let headers = String::from_iter(
        headers
            .iter()
            .filter(|it| !it.is_empty())
            .map(|header| format!("{header}\r\n")),
    );
    let text = format!(
        "{request} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}",
        body.len()
    );
    // A server may refuse before it has read everything.
    stream.write_all(text.as_bytes()).ok();
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).ok();
    let (head, body) = str::from_utf8(&answer).ok()?.split_once("\r\n\r\n")?;
    Some(Answer {
        status: head.split(' ').nth(1)?.parse().ok()?,
        head: head.into(),
        body: body.into(),
    })
}

/// The status and the body.
pub fn get(address: &str, route: &str) -> (u16, String) {
    let answer = ask(address, &format!("GET {route}"), &[], "");
    (answer.status, answer.body)
}

/// The sum of the series that begin with `prefix`.
pub fn metric(address: &str, prefix: &str) -> f64 {
    let (_, text) = get(address, "/metrics");
    let series = text.lines().filter(|line| line.starts_with(prefix));
    let values = series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap());
    values.reduce(|a, b| a + b).unwrap_or(f64::NAN)
}
