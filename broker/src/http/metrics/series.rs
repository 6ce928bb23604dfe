//! What a series is, and the notation of the table of them.

use std::time::Duration;

use crate::stats::Histogram;

pub(super) struct Series<S> {
    pub name: &'static str,
    help: &'static str,
    pub read: Read<S>,
}

/// `None` is left out.
pub(super) type Sample = Option<f64>;

pub(super) enum Read<S> {
    One(fn(&S) -> Sample),
    /// A sample for each value of one more label.
    ByLabel(&'static str, fn(&S) -> Vec<(String, Sample)>),
    Histogram(fn(&S) -> &Histogram),
}

impl<S> Series<S> {
    pub(super) const fn new(name: &'static str, help: &'static str, read: Read<S>) -> Self {
        Self { name, help, read }
    }

    pub(super) fn help(&self) -> &'static str {
        self.help.trim_start()
    }

    pub(super) fn kind(&self) -> &'static str {
        match self.read {
            Read::Histogram(_) => "histogram",
            _ if self.name.ends_with("_total") => "counter",
            _ => "gauge",
        }
    }
}

/// What can be a sample. Prometheus keeps every value as a float, and times in seconds.
pub(super) trait Value {
    fn sample(self) -> Sample;
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Value for $number {
            fn sample(self) -> Sample {
                Some(self as f64)
            }
        }
    )*};
}

numbers!(i32, i64, u64, usize, f64);

impl Value for bool {
    fn sample(self) -> Sample {
        Some(self.into())
    }
}

impl Value for Duration {
    fn sample(self) -> Sample {
        Some(self.as_secs_f64())
    }
}

impl<T: Value> Value for Option<T> {
    fn sample(self) -> Sample {
        self?.sample()
    }
}

/// A table of the series about one kind of subject. Each row has a line of help, a name, and its value.
macro_rules! series {
    ($table:ident, |$it:ident: $subject:ty| $(#[doc = $help:literal] $name:literal $($form:ident $($label:literal)?)? => $value:expr;)*) => {
        pub(super) const $table: &[Series<$subject>] =
            &[$(Series::new($name, $help, series!(@read $it $($form $($label)?)?, $value)),)*];
    };
    (@read $it:ident, $value:expr) => {
        Read::One(|$it| $value.sample())
    };
    (@read $it:ident by $label:literal, $pairs:expr) => {
        Read::ByLabel($label, |$it| $pairs.into_iter().map(|(key, value)| (key.to_string(), value.sample())).collect())
    };
    (@read $it:ident histogram, $histogram:expr) => {
        Read::Histogram(|$it| &$histogram)
    };
}

pub(super) use series;
