//! Progress bars, which are drawn only where standard error is a terminal.

use std::os::fd::AsFd;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rustix::fs::{FileType, fstat};

/// It clears itself when dropped.
pub(super) fn bar(length: Option<u64>, template: &str) -> Result<ProgressBar> {
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
    Ok(bar.with_style(ProgressStyle::with_template(template)?).with_finish(ProgressFinish::AndClear))
}

/// `None` for a pipe or a terminal.
pub(super) fn file_length(stream: impl AsFd) -> Option<u64> {
    let status = fstat(stream).ok().filter(|status| FileType::from_raw_mode(status.st_mode).is_file())?;
    status.st_size.try_into().ok()
}
