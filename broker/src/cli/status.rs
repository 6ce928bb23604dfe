//! The exit statuses, by which a script tells outcomes apart.

use std::process::ExitCode;

use super::commands::BadLine;
use crate::client::{Missing, Unreachable};

#[derive(Clone, Copy, Debug)]
pub(super) enum Status {
    Success = 0,
    Failure = 1,
    Usage = 2,
    Advice = 3,
    Missing = 4,
    Unreachable = 5,
    BadLine = 6,
}

impl Status {
    pub(super) fn of(failure: &anyhow::Error) -> Self {
        match failure {
            _ if failure.is::<BadLine>() => Self::BadLine,
            _ if failure.is::<Unreachable>() => Self::Unreachable,
            _ if failure.is::<Missing>() => Self::Missing,
            _ => Self::Failure,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}
