//! Authentication by token, the roles of callers, and each course's rate limit.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::sync::Arc;

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{IntCounterVec, Opts};
use proofmark_proto::{Owner, RETRY_AFTER};
use tonic::Status;

/// A course may send a burst of this many seconds' worth of calls.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(10).unwrap();

#[derive(Default)]
pub struct Tokens {
    pub operator: Option<String>,
    /// The workers' token. If there is none, workers use the operator's token.
    pub worker: Option<String>,
    /// Entries of the form `COURSE=TOKEN`. A course may have several tokens.
    pub courses: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    Operator { may_work: bool },
    Worker,
    Course(Owner),
}

impl Caller {
    pub fn may_work(&self) -> bool {
        matches!(self, Self::Worker | Self::Operator { may_work: true })
    }

    /// Whether the caller may start batches and see them.
    pub fn may_grade(&self) -> bool {
        *self != Self::Worker
    }

    pub fn sees(&self, owner: &Owner) -> bool {
        match self {
            Self::Course(own) => own == owner,
            Self::Operator { .. } | Self::Worker => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the token is missing or wrong; set PROOFMARK_TOKEN to one of the coordinator's")]
    Token,
    #[error("this token does not allow that; workers, operators and each course have their own")]
    Role,
    #[error("this course calls more often than the coordinator's --rate allows; wait a second")]
    Rate,
}

impl Refusal {
    fn name(self) -> &'static str {
        match self {
            Self::Token => "token",
            Self::Role => "role",
            Self::Rate => "rate",
        }
    }
}

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Token => Self::unauthenticated(refusal.to_string()),
            Refusal::Role => Self::permission_denied(refusal.to_string()),
            Refusal::Rate => {
                let mut status = Self::resource_exhausted(refusal.to_string());
                status.metadata_mut().insert(RETRY_AFTER, 1.into());
                status
            }
        }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum AccessError {
    #[error(
        "{0} is not a loopback address, so the coordinator needs a token; set PROOFMARK_TOKEN here \
         and for every worker and client"
    )]
    Exposed(SocketAddr),
    #[error("the token of {0} must be printable ASCII, and not empty")]
    Token(String),
    #[error("two tokens are equal; give workers, operators and each course their own")]
    Shared,
    #[error("tokens for workers or courses need one for operators too; set PROOFMARK_TOKEN")]
    NoOperator,
    #[error(
        "entry {0} of --course-tokens is not COURSE=TOKEN; put commas between entries, and give a course \
         a name of up to 64 letters, digits, `-`, `_` and `.`"
    )]
    Course(usize),
}

#[derive(Clone)]
pub struct Access {
    /// Keyed by the hash of the `authorization` header, so that the time of a lookup reveals
    /// nothing about a token. If the map is empty, every caller is an operator.
    callers: Arc<HashMap<blake3::Hash, Caller>>,
    rate: Option<Arc<DefaultKeyedRateLimiter<Owner>>>,
    refusals: IntCounterVec,
}

impl Access {
    /// For a coordinator that is about to bind `addresses`. Each course gets `rate` calls a second.
    pub fn new(
        addresses: &[SocketAddr],
        tokens: &Tokens,
        rate: Option<NonZeroU32>,
    ) -> Result<Self, AccessError> {
        let may_work = tokens.worker.is_none();
        let mut given = Vec::new();
        given.extend(
            tokens
                .operator
                .as_deref()
                .map(|token| (token, Caller::Operator { may_work })),
        );
        given.extend(
            tokens
                .worker
                .as_deref()
                .map(|token| (token, Caller::Worker)),
        );
        let courses = tokens
            .courses
            .iter()
            .flat_map(|entries| entries.lines())
            .enumerate();
        for (index, entry) in courses.filter(|(_, entry)| !entry.trim().is_empty()) {
            given.push(course(entry).ok_or(AccessError::Course(index + 1))?);
        }
        if tokens.operator.is_none() {
            let exposed = |address: &&SocketAddr| !address.ip().to_canonical().is_loopback();
            if !given.is_empty() {
                return Err(AccessError::NoOperator);
            } else if let Some(&address) = addresses.iter().find(exposed) {
                return Err(AccessError::Exposed(address));
            }
        }

        let mut callers = HashMap::new();
        for (token, caller) in given {
            let token = token.trim();
            if token.is_empty() || !token.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
                return Err(AccessError::Token(match caller {
                    Caller::Operator { .. } => "--token".into(),
                    Caller::Worker => "--worker-token".into(),
                    Caller::Course(owner) => format!("course {owner}"),
                }));
            }
            if callers
                .insert(blake3::hash(format!("Bearer {token}").as_bytes()), caller)
                .is_some()
            {
                return Err(AccessError::Shared);
            }
        }
        let quota = |rate| Quota::per_second(rate).allow_burst(BURST_SECONDS.saturating_mul(rate));
        let refusals = Opts::new(
            "proofmark_requests_refused_total",
            "Calls and requests that were not let in",
        );
        let refusals =
            IntCounterVec::new(refusals, &["reason"]).expect("its names are well formed");
        for refusal in [Refusal::Token, Refusal::Role, Refusal::Rate] {
            refusals.with_label_values(&[refusal.name()]);
        }
        Ok(Self {
            callers: callers.into(),
            rate: rate.map(|rate| RateLimiter::keyed(quota(rate)).into()),
            refusals,
        })
    }

    /// A copy without the rate limit, for calls on behalf of a request that was already counted.
    pub fn unmetered(&self) -> Self {
        Self {
            rate: None,
            ..self.clone()
        }
    }

    /// Whether calls need no token.
    pub fn is_open(&self) -> bool {
        self.callers.is_empty()
    }

    /// Identifies the caller by its `authorization` header, and checks its role and its rate.
    pub fn admit(
        &self,
        authorization: Option<&[u8]>,
        is_allowed: impl FnOnce(&Caller) -> bool,
    ) -> Result<Caller, Refusal> {
        let caller = match self.is_open() {
            true => Some(&Caller::Operator { may_work: true }),
            false => authorization.and_then(|header| self.callers.get(&blake3::hash(header))),
        };
        let refusal = match (caller, &self.rate) {
            (None, _) => Refusal::Token,
            (Some(caller), _) if !is_allowed(caller) => Refusal::Role,
            (Some(Caller::Course(owner)), Some(rate)) if rate.check_key(owner).is_err() => {
                Refusal::Rate
            }
            (Some(caller), _) => return Ok(caller.clone()),
        };
        self.refusals.with_label_values(&[refusal.name()]).inc();
        Err(refusal)
    }

    pub fn metrics(&self) -> Vec<MetricFamily> {
        self.refusals.collect()
    }
}

fn course(entry: &str) -> Option<(&str, Caller)> {
    let (name, token) = entry.split_once('=')?;
    let owner: Owner = name.trim().parse().ok()?;
    let is_one = !token.trim().contains(char::is_whitespace);
    (is_one && owner != Owner::default()).then_some((token, Caller::Course(owner)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn access(
        address: &str,
        operator: Option<&str>,
        courses: &[&str],
    ) -> Result<Access, AccessError> {
        let tokens = Tokens {
            operator: operator.map(Into::into),
            worker: None,
            courses: courses.iter().map(|&entry| entry.into()).collect(),
        };
        let addresses = ["127.0.0.1:1", address].map(|text| text.parse().unwrap());
        Access::new(&addresses, &tokens, NonZeroU32::new(1))
    }

    #[test]
    fn only_loopback_goes_without_a_token() {
        for address in ["127.9.9.9:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
            assert_eq!(access(address, None, &[]).err(), None);
        }
        for address in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1"] {
            let exposed = AccessError::Exposed(address.parse().unwrap());
            assert_eq!(access(address, None, &[]).err(), Some(exposed));
            assert_eq!(
                access(address, Some(" \n"), &[]).err(),
                Some(AccessError::Token("--token".into()))
            );
            assert_eq!(access(address, Some("secret\n"), &[]).err(), None);
        }
    }

    #[test]
    fn a_list_of_tokens_is_unambiguous_or_refused() {
        for (operator, courses, error) in [
            (Some("o"), &[" a = x== ", "a=y", "b=z\n", ""][..], None),
            (None, &["a=x"], Some(AccessError::NoOperator)),
            (Some("o"), &["a=o"], Some(AccessError::Shared)),
            (Some("o"), &["a=x", "b=x"], Some(AccessError::Shared)),
            (
                Some("o"),
                &["a="],
                Some(AccessError::Token("course a".into())),
            ),
            (Some("o"), &["a=x\r\nb=y\r\n"], None),
            (Some("o"), &["a=x b=y"], Some(AccessError::Course(1))),
            (Some("o"), &["a=x", "y"], Some(AccessError::Course(2))),
            (Some("o"), &["=x"], Some(AccessError::Course(1))),
            (Some("o"), &["a:b=x"], Some(AccessError::Course(1))),
        ] {
            assert_eq!(
                access("[::1]:1", operator, courses).err(),
                error,
                "{courses:?}"
            );
        }
    }

    #[test]
    fn a_course_uses_up_only_its_own_rate() {
        let access = access("[::1]:1", Some("o"), &["a=x", "b=y"]).unwrap();
        let admit = |access: &Access, header: &str| access.admit(Some(header.as_bytes()), |_| true);
        let admitted = (0..10_000).take_while(|_| admit(&access, "Bearer x").is_ok());
        assert!((10..10_000).contains(&admitted.count()));
        assert_eq!(
            admit(&access, "Bearer y"),
            Ok(Caller::Course("b".parse().unwrap()))
        );
        assert!((0..100).all(|_| admit(&access, "Bearer o").is_ok()));
        assert!((0..100).all(|_| admit(&access.unmetered(), "Bearer x").is_ok()));
    }
}
