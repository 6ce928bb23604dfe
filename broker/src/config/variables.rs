//! The names of environment variables, as Kafka's container images turn them into the names of settings.

use super::keys;

/// What Kafka's scripts, the JVM and Kubernetes put after `KAFKA_`, in names that are not settings.
const FOREIGN_NAMES: &[&str] = &["DEBUG", "HOME", "LOG", "OPTS", "VERSION"];
const FOREIGN_PREFIXES: &[&str] = &["GC_LOG_", "HEAP_", "JMX_", "JVM_", "LOG4J_", "PORT", "SERVICE_", "TOOLS_LOG4J_"];

/// The setting that a variable names, if it names one.
pub(super) fn setting_name(variable: &str) -> Option<String> {
    if matches!(variable, "CLUSTER_ID" | "KAFKA_CLUSTER_ID" | "KAFKA_KRAFT_CLUSTER_ID") {
        return Some(keys::CLUSTER_ID.name().into());
    }
    let name = variable.strip_prefix("KAFKA_CFG_").or_else(|| variable.strip_prefix("KAFKA_"))?;
    if FOREIGN_NAMES.contains(&name) || FOREIGN_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        return None;
    }
    Some(name.to_lowercase().replace('_', ".").replace("...", "-").replace("..", "_"))
}
