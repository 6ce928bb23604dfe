//! What the HTTP port of the real binary tells: health, metrics and advice.

mod advice;
mod limits;
mod port;
mod prometheus;
mod scene;
mod series;
