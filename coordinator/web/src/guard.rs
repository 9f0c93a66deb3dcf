//! Authenticates requests. A browser sends the token as a password, and requests that another site makes it send are
//! refused.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{Request, State};
use axum::http::header::{
    AUTHORIZATION, CACHE_CONTROL, CONTENT_LENGTH, HOST, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS,
};
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use proofmark_coordinator::{Access, Caller, Refusal};
use proofmark_proto::{Client, OWNER_HEADER, Owner};

use tokio::sync::Semaphore;

use crate::visitor::THREADS_EACH;
use crate::{Failure, Visitor, upload};

#[derive(Clone)]
pub(crate) struct Guard {
    pub client: Client,
    pub access: Access,
    pub threads: Arc<Mutex<HashMap<Caller, Arc<Semaphore>>>>,
    /// Renders a failure as a page or as JSON.
    pub refuse: fn(Failure) -> Response,
}

/// Hands the request on with its `Visitor`.
pub(crate) async fn guard(
    State(guard): State<Guard>,
    mut request: Request,
    next: Next,
) -> Response {
    let response = match guard.admit(&request) {
        Ok(visitor) => {
            request.extensions_mut().insert(visitor);
            next.run(request).await
        }
        Err(failure) => (guard.refuse)(failure),
    };
    let advice = match response.status() {
        StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, r#"Basic realm="proofmark""#)]),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
            Some([(RETRY_AFTER, "1")])
        }
        _ => None,
    };
    let always = [
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (X_FRAME_OPTIONS, "DENY"),
        (CACHE_CONTROL, "no-store"),
    ];
    (always, advice, response).into_response()
}

impl Guard {
    fn admit(&self, request: &Request) -> Result<Visitor, Failure> {
        let header = |name: &str| {
            request
                .headers()
                .get(name)
                .and_then(|value| value.to_str().ok())
        };
        let token = header(AUTHORIZATION.as_str())
            .and_then(token_in)
            .filter(|_| !self.access.is_open());
        let owner = header(OWNER_HEADER).map(str::parse::<Owner>).transpose();
        let bearer = token.as_ref().map(|token| format!("Bearer {token}"));
        let admitted = self
            .access
            .admit(bearer.as_deref().map(str::as_bytes), |caller| {
                caller.may_grade() && owner.iter().flatten().all(|owner| caller.sees(owner))
            });
        let caller = admitted.map_err(|refusal| match refusal {
            Refusal::Token => Failure::new(
                StatusCode::UNAUTHORIZED,
                "give your course's token as the password, or as a bearer token",
            ),
            Refusal::Role => Failure::new(StatusCode::FORBIDDEN, refusal),
            Refusal::Rate => Failure::new(StatusCode::TOO_MANY_REQUESTS, refusal),
        })?;

        let host = header(HOST.as_str()).unwrap_or_default();
        // This guards against DNS rebinding: another site's name can be made to resolve to loopback.
        if self.access.is_open() && !host.is_empty() && is_loopback(host) != Some(true) {
            return Err(Failure::new(
                StatusCode::FORBIDDEN,
                "without a token, the pages answer only as localhost",
            ));
        }
        let is_foreign = |origin: &str| {
            origin
                .split_once("://")
                .is_none_or(|(_, other)| other != host)
        };
        if request.method() != Method::GET && header(ORIGIN.as_str()).is_some_and(is_foreign) {
            return Err(Failure::new(
                StatusCode::FORBIDDEN,
                "the form is another site's",
            ));
        }
        let length = header(CONTENT_LENGTH.as_str()).and_then(|length| length.parse::<u64>().ok());
        if length > Some(upload::MOST_MIB << 20) {
            return Err(upload::too_large());
        }
        let owner = owner.map_err(|error| Failure::new(StatusCode::BAD_REQUEST, error))?;
        let client = self
            .client
            .acting_for(owner.unwrap_or_default())
            .with_token(token.as_deref());
        let mut threads = self.threads.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(Visitor {
            client: client.map_err(|error| Failure::new(StatusCode::BAD_REQUEST, error))?,
            threads: threads
                .entry(caller)
                .or_insert_with(|| Semaphore::new(THREADS_EACH).into())
                .clone(),
        })
    }
}

/// Extracts the token from an `Authorization` header. A user name is ignored.
fn token_in(authorization: &str) -> Option<String> {
    let (scheme, credentials) = authorization.split_once(' ')?;
    match &*scheme.to_ascii_lowercase() {
        "bearer" => Some(credentials.into()),
        "basic" => {
            let pair = String::from_utf8(BASE64_STANDARD.decode(credentials).ok()?).ok()?;
            Some(pair.split_once(':')?.1.into())
        }
        _ => None,
    }
}

fn is_loopback(host: &str) -> Option<bool> {
    let authority: Authority = host.parse().ok()?;
    let host = authority.host().trim_matches(['[', ']']);
    Some(host == "localhost" || host.parse::<IpAddr>().ok()?.is_loopback())
}
