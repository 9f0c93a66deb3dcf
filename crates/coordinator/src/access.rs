//! Who may call: anyone on loopback, or whoever holds the token.

use std::net::SocketAddr;

use tonic::service::Interceptor;
use tonic::{Request, Status};

/// Keeps the token's hash, whose comparison takes the same time whatever was sent.
#[derive(Clone)]
pub struct Access(Option<blake3::Hash>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum AccessError {
    #[error(
        "{0} is not a loopback address, so the coordinator needs a token; set PROOFMARK_TOKEN here \
         and for every worker and client"
    )]
    Exposed(SocketAddr),
    #[error("the token must be printable ASCII, and not empty")]
    Token,
}

impl Access {
    /// For a coordinator that is about to bind `addresses`.
    pub fn new(addresses: &[SocketAddr], token: Option<&str>) -> Result<Self, AccessError> {
        let Some(token) = token.map(str::trim) else {
            let exposed = |address: &&SocketAddr| !address.ip().to_canonical().is_loopback();
            let exposed = addresses.iter().find(exposed);
            return exposed.map_or(Ok(Self(None)), |&at| Err(AccessError::Exposed(at)));
        };
        if token.is_empty() || !token.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return Err(AccessError::Token);
        }
        let header = format!("Bearer {token}");
        Ok(Self(Some(blake3::hash(header.as_bytes()))))
    }

    /// `authorization` is a request's header of that name.
    pub fn admits(&self, authorization: Option<&[u8]>) -> bool {
        self.0.is_none() || self.0 == authorization.map(blake3::hash)
    }
}

impl Interceptor for Access {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        let header = request.metadata().get("authorization");
        if !self.admits(header.map(|header| header.as_bytes())) {
            return Err(Status::unauthenticated(
                "the token is missing or wrong; set PROOFMARK_TOKEN to the coordinator's",
            ));
        }
        Ok(request)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(address: &str, token: Option<&str>) -> Option<AccessError> {
        let addresses = ["127.0.0.1:1", address].map(|text| text.parse().unwrap());
        Access::new(&addresses, token).err()
    }

    #[test]
    fn only_loopback_goes_without_a_token() {
        for address in ["127.9.9.9:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
            assert_eq!(refusal(address, None), None);
        }
        for address in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1"] {
            let exposed = AccessError::Exposed(address.parse().unwrap());
            assert_eq!(refusal(address, None), Some(exposed));
            assert_eq!(refusal(address, Some(" \n")), Some(AccessError::Token));
            assert_eq!(refusal(address, Some("secret\n")), None);
        }
    }
}
