//! The HTTP status and message of a request that is not served.

use std::fmt::Display;

use axum::http::StatusCode;
use proofmark_model::BlobError;
use proofmark_proto::CallError;
use tonic::Code;

#[derive(Debug)]
pub struct Failure {
    pub status: StatusCode,
    pub message: String,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Display) -> Self {
        Self {
            status,
            message: message.to_string(),
        }
    }

    pub fn of(error: &anyhow::Error, otherwise: StatusCode) -> Self {
        let is_outage = |cause: &(dyn std::error::Error + 'static)| {
            matches!(cause.downcast_ref(), Some(BlobError::Unavailable(_)))
                || cause.downcast_ref().is_some_and(CallError::is_outage)
        };
        let status = match error.downcast_ref().map(CallError::code) {
            _ if error.chain().any(is_outage) => StatusCode::SERVICE_UNAVAILABLE,
            Some(Code::NotFound) => StatusCode::NOT_FOUND,
            Some(Code::AlreadyExists) => StatusCode::CONFLICT,
            Some(Code::OutOfRange) => StatusCode::PAYLOAD_TOO_LARGE,
            Some(Code::ResourceExhausted | Code::FailedPrecondition) => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            _ => otherwise,
        };
        Self::new(status, format_args!("{error:#}"))
    }
}
