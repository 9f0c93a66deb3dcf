//! Who may see the pages. A browser sends the token as a password, and must not be steered here by another site.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::header::{
    AUTHORIZATION, CONTENT_LENGTH, HOST, ORIGIN, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS,
    X_FRAME_OPTIONS,
};
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use proofmark_coordinator::Access;

use super::{refusal, upload};

/// As gRPC has it. The user name is ignored.
fn as_bearer(header: &str) -> Option<Vec<u8>> {
    let Some(encoded) = header.strip_prefix("Basic ") else {
        return Some(header.into());
    };
    let pair = BASE64_STANDARD.decode(encoded).ok()?;
    Some([b"Bearer ", pair.splitn(2, |&byte| byte == b':').nth(1)?].concat())
}

fn is_loopback(host: &str) -> Option<bool> {
    let authority: Authority = host.parse().ok()?;
    Some(
        authority.host() == "localhost"
            || authority
                .host()
                .trim_matches(['[', ']'])
                .parse::<IpAddr>()
                .ok()?
                .is_loopback(),
    )
}

pub(super) async fn guard(State(access): State<Access>, request: Request, next: Next) -> Response {
    let refused = {
        let header = |name| {
            request
                .headers()
                .get(name)
                .and_then(|value| value.to_str().ok())
        };
        let host = header(HOST).unwrap_or_default();
        let is_foreign = header(ORIGIN).is_some_and(|origin| {
            origin
                .split_once("://")
                .is_none_or(|(_, other)| other != host)
        });
        let is_large = header(CONTENT_LENGTH)
            .and_then(|length| length.parse::<u64>().ok())
            .is_some_and(|length| length > upload::MOST_MIB << 20);
        match () {
            () if !access.admits(header(AUTHORIZATION).and_then(as_bearer).as_deref()) => Some((
                StatusCode::UNAUTHORIZED,
                "give the coordinator's token as the password".into(),
            )),
            // Another site's name can be made to resolve to loopback.
            () if access.admits(None) && !host.is_empty() && is_loopback(host) != Some(true) => {
                Some((
                    StatusCode::FORBIDDEN,
                    "without a token, the pages answer only as localhost".into(),
                ))
            }
            () if is_foreign && request.method() != Method::GET => {
                Some((StatusCode::FORBIDDEN, "the form is another site's".into()))
            }
            () if is_large => Some(upload::too_large()),
            () => None,
        }
    };
    match refused {
        Some((status @ StatusCode::UNAUTHORIZED, message)) => (
            [(WWW_AUTHENTICATE, r#"Basic realm="proofmark""#)],
            refusal(status, message),
        )
            .into_response(),
        Some((status, message)) => refusal(status, message),
        None => (
            [
                (X_CONTENT_TYPE_OPTIONS, "nosniff"),
                (X_FRAME_OPTIONS, "DENY"),
            ],
            next.run(request).await,
        )
            .into_response(),
    }
}
