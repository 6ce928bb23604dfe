//! What a sweep can vary, and one choice of all of it.

use std::fmt;
use std::str::FromStr;

use clap::{Args, ValueEnum};

use crate::cli::codec::Codec;

/// Declares the axes: each is an option that takes a list, and a field of [`Point`].
macro_rules! axes {
    ($($(#[$attribute:meta])* $name:ident: $type:ty = $default:literal,)*) => {
        #[derive(Debug, Args)]
        #[command(next_help_heading = "Axes, each of which takes a list such as 10,1k,1M; every combination is run")]
        pub(super) struct Axes {$(
            #[arg(long, value_delimiter = ',', default_value = $default, value_name = "N", num_args = 1)]
            $(#[$attribute])*
            pub $name: Vec<$type>,
        )*}

        #[derive(Clone, Debug, Default, PartialEq)]
        pub(super) struct Point {
            $(pub $name: $type,)*
        }

        impl Axes {
            pub(super) fn count(&self) -> usize {
                1usize$(.saturating_mul(self.$name.len()))*
            }

            pub(super) fn combinations(&self) -> Vec<Point> {
                let points = vec![Point::default()];
                $(let points: Vec<_> = points
                    .iter()
                    .flat_map(|point| self.$name.iter().map(|&$name| Point { $name, ..point.clone() }))
                    .collect();)*
                points
            }
        }

        impl Point {
            /// Each axis by name, with its value here.
            pub(super) fn values(&self) -> Vec<(&'static str, String)> {
                vec![$((stringify!($name), self.$name.to_string())),*]
            }
        }
    };
}

axes! {
    /// Partitions of each topic
    partitions: Count<1, 100_000_000> = "4",
    /// Topics
    topics: Count<1, 1_000_000> = "1",
    /// Replicas of each partition; with --failover the default is 3
    #[arg(default_value_if("failover", "true", "3"))]
    replicas: Count<1, 64> = "1",
    /// Nodes to start; 0 is as many as there are replicas
    #[arg(conflicts_with = "bootstrap_server")]
    brokers: Count<0, 64> = "0",
    /// Their num.replica.fetchers
    #[arg(conflicts_with = "bootstrap_server")]
    fetchers: Count<1, 1024> = "1",
    /// What they add to each round trip between them; only klamm can
    #[arg(conflicts_with_all = ["bootstrap_server", "kafka_classpath"])]
    link_delay_ms: Count<0, 200> = "0",
    /// Producers, among which the partitions are shared out
    producers: Count<1, 10_000> = "1",
    /// Consumers, likewise
    consumers: Count<1, 10_000> = "1",
    /// Records a second, of all producers together; 0 is as fast as possible
    rate: Count<0, 1_000_000_000> = "0",
    /// Bytes in a record's value
    record_size: Count<0, 100_000_000> = "100",
    /// The most bytes in a batch, before compression; it holds at least one record
    batch_size: Count<1, 100_000_000> = "16384",
    /// The most bytes in a request, before compression; it holds at least one batch
    request_size: Count<1, 100_000_000> = "1048576",
    /// How long a batch waits to be filled, at a fixed rate
    linger_ms: Count<0, 60_000> = "0",
    /// Requests that await their replies, on each connection
    in_flight: Count<1, 1000> = "5",
    /// Who must have a record before it is acknowledged
    #[arg(value_name = "ACKS")]
    acks: Acks = "all",
    /// As in Java, it needs acks=all and at most 5 requests in flight, and is off otherwise
    #[arg(value_name = "BOOL")]
    idempotence: bool = "true",
    /// The producers' codec
    #[arg(value_name = "CODEC")]
    compression: Codec = "none",
    /// How records are spread over partitions
    #[arg(value_name = "HOW")]
    partitioning: Partitioning = "sticky",
}

impl Point {
    /// The partitions of all topics.
    pub(super) fn places(&self) -> u64 {
        u64::from(self.topics.0) * u64::from(self.partitions.0)
    }
}

/// A whole number within bounds, which may end in `k` or `M`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Count<const MIN: u32, const MAX: u32>(pub u32);

impl<const MIN: u32, const MAX: u32> FromStr for Count<MIN, MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.trim().replace('_', "").replace(['k', 'K'], "000").replace('M', "000000");
        let count = digits.parse().ok().filter(|count| (MIN..=MAX).contains(count));
        count.map(Self).ok_or_else(|| format!("expected a whole number from {MIN} to {MAX}, such as 500, 20k or 1M"))
    }
}

impl<const MIN: u32, const MAX: u32> fmt::Display for Count<MIN, MAX> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Acks {
    #[value(name = "0")]
    None = 0,
    #[value(name = "1")]
    Leader = 1,
    #[default]
    All = -1,
}

impl Acks {
    pub(super) fn is_all(self) -> bool {
        self == Self::All
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Partitioning {
    /// A batch's worth to each partition in turn
    #[default]
    Sticky,
    /// Each record has a key and goes to any partition, as well-spread keys do
    Keyed,
    /// One record to each partition in turn
    RoundRobin,
}

macro_rules! display_as_typed {
    ($($choice:ty),*) => {$(
        impl fmt::Display for $choice {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.to_possible_value().unwrap_or_default().get_name())
            }
        }
    )*};
}

display_as_typed!(Acks, Codec, Partitioning);
