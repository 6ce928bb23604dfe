//! What a run can measure.

/// The figures of one section share a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Section {
    Write,
    Read,
    Brokers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cli::bench) struct Figure {
    pub(super) section: Section,
    /// Its name in JSON.
    pub(super) key: &'static str,
    pub(super) heading: &'static str,
}

macro_rules! figures {
    ($($section:ident { $($name:ident $key:literal $heading:literal,)* })*) => {
        $($(pub(in crate::cli::bench) const $name: Figure =
            Figure { section: Section::$section, key: $key, heading: $heading };)*)*

        pub(super) const ALL: &[Figure] = &[$($($name,)*)*];
    };
}

figures! {
    Write {
        WRITE_TIME "write_s" "Write (s)",
        RECORD_RATE "records_per_s" "Records/s",
        BYTE_RATE "mib_per_s" "MiB/s",
        REQUEST_RATE "requests_per_s" "Requests/s",
        BATCH_SIZE "batch_bytes" "Batch (B)",
        P50 "p50_ms" "p50 (ms)",
        P99 "p99_ms" "p99 (ms)",
        P999 "p99_9_ms" "p99.9 (ms)",
        SLOWEST "max_ms" "Max (ms)",
        WRITE_CPU "broker_cpu_us_per_request" "Broker CPU (µs/request)",
        BROKER_LOAD "broker_cpu_percent" "Broker CPU (%)",
        OWN_LOAD "bench_cpu_percent" "Bench CPU (%)",
    }
    Read {
        READ_TIME "read_s" "Read (s)",
        READ_RECORD_RATE "read_records_per_s" "Read records/s",
        READ_BYTE_RATE "read_mib_per_s" "Read MiB/s",
        FETCH_RATE "fetches_per_s" "Fetches/s",
        FETCH_P99 "fetch_p99_ms" "Fetch p99 (ms)",
        READ_CPU "broker_cpu_us_per_fetch" "Broker CPU (µs/fetch)",
        DELIVERY_P50 "delivery_p50_ms" "Delivery p50 (ms)",
        DELIVERY_P99 "delivery_p99_ms" "Delivery p99 (ms)",
        VERIFIED "verified_records" "Verified",
        LOST "lost_records" "Lost",
        REPEATED "repeated_records" "Repeated",
    }
    Brokers {
        CREATE "create_s" "Create (s)",
        MEMORY "resident_mib" "Memory (MiB/node)",
        REPLICATED "replicated_mib" "Replicated (MiB)",
        IDLE_LOAD "idle_cpu_percent" "Idle CPU (%/node)",
        FAILOVER "failover_s" "Failover (s)",
        REJOIN "rejoin_s" "Rejoin (s)",
        RECOVERY "restart_after_kill_s" "Restart after kill (s)",
        RESTART "restart_s" "Restart (s)",
        DELETE "delete_s" "Delete (s)",
    }
}

#[derive(Clone, Debug, Default)]
pub(in crate::cli::bench) struct Figures(Vec<(Figure, f64)>);

impl Figures {
    /// A rate over no time, or a mean of nothing, is left out.
    pub(in crate::cli::bench) fn set(&mut self, figure: Figure, value: f64) {
        self.0.retain(|(known, _)| *known != figure);
        self.0.extend(value.is_finite().then_some((figure, value)));
    }

    pub(in crate::cli::bench) fn get(&self, figure: Figure) -> Option<f64> {
        self.0.iter().find(|(known, _)| *known == figure).map(|(_, value)| *value)
    }

    pub(in crate::cli::bench) fn set_medians(&mut self, rounds: &[Self]) {
        for &figure in ALL {
            let mut values: Vec<_> = rounds.iter().filter_map(|round| round.get(figure)).collect();
            values.sort_by(f64::total_cmp);
            if !values.is_empty() {
                self.set(figure, f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2]));
            }
        }
    }
}

/// Three digits or more, with thousands apart.
pub(super) fn rounded(value: f64) -> String {
    match value {
        _ if value.fract() == 0.0 || value >= 100.0 => indicatif::HumanCount(value.round() as u64).to_string(),
        10.0.. => format!("{value:.1}"),
        1.0.. => format!("{value:.2}"),
        _ => format!("{value:.3}"),
    }
}
