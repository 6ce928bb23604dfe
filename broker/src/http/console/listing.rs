//! One page of a list that can be long.

use std::ops::Range;

use serde::{Deserialize, Serialize};

const PAGE_ROWS: usize = 50;

#[derive(Deserialize)]
pub(super) struct Paging {
    #[serde(default)]
    pub skip: usize,
    #[serde(default)]
    search: String,
}

#[derive(Serialize)]
pub(super) struct Listing<T> {
    total: usize,
    skip: usize,
    limit: usize,
    pub rows: Vec<T>,
}

impl Paging {
    /// Whether a name holds the search, in either case.
    pub(super) fn matcher(&self) -> impl Fn(&str) -> bool + use<> {
        let search = self.search.trim().to_lowercase();
        move |name| name.to_lowercase().contains(&search)
    }
}

impl<T> Listing<T> {
    pub(super) fn of(mut all: Vec<T>, skip: usize) -> Self {
        Self::made(all.len(), skip, |page| all.drain(page).collect())
    }

    /// Past the end it gives the last page, since a list can shrink under a link.
    pub(super) fn made(total: usize, skip: usize, rows: impl FnOnce(Range<usize>) -> Vec<T>) -> Self {
        let skip = if skip < total { skip } else { total.saturating_sub(1) / PAGE_ROWS * PAGE_ROWS };
        Self { total, skip, limit: PAGE_ROWS, rows: rows(skip..total.min(skip + PAGE_ROWS)) }
    }

    pub(super) fn with_rows<U>(&self, rows: Vec<U>) -> Listing<U> {
        Listing { total: self.total, skip: self.skip, limit: self.limit, rows }
    }
}
