//! What the two quota APIs call entities and keys.

use klamm_raft::metadata::QuotaKind;

pub(super) const USER: &str = "user";
pub(super) const CLIENT_ID: &str = "client-id";
/// Kafka's third type of entity. No quota here has it.
pub(super) const IP: &str = "ip";

pub(super) const KINDS: [QuotaKind; 2] = [QuotaKind::Produce, QuotaKind::Fetch];

pub(super) fn key(kind: QuotaKind) -> &'static str {
    match kind {
        QuotaKind::Produce => "producer_byte_rate",
        QuotaKind::Fetch => "consumer_byte_rate",
    }
}
