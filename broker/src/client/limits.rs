//! What a topic's settings say about the records that it takes. The broker has the last word.

use super::Kafka;

/// Larger batches gain nothing, and Kafka's default refuses them.
const MAX_BATCH_BYTES: usize = 1 << 20;

pub(super) struct Limits {
    pub max_message_bytes: usize,
    /// What a batch is filled to.
    pub batch_bytes: usize,
    needs_key: bool,
    max_behind_ms: i64,
    max_ahead_ms: i64,
}

impl Limits {
    /// A user who may write need not be allowed to read the settings, so without them it goes by none.
    pub(super) async fn of(kafka: &Kafka, topic: &str) -> Self {
        let configs = kafka.topic_configs(topic).await.unwrap_or_default();
        let text = |key: &str| configs.get(key).and_then(|config| config.value.as_deref()).unwrap_or_default();
        let stamps_itself = text("message.timestamp.type") == "LogAppendTime";
        let leeway = |key| text(key).parse().ok().filter(|_| !stamps_itself).unwrap_or(i64::MAX);
        let bytes = |key| text(key).parse().unwrap_or(usize::MAX);
        let room = MAX_BATCH_BYTES.min(bytes("max.message.bytes")).min(bytes("segment.bytes"));
        Self {
            max_message_bytes: bytes("max.message.bytes"),
            // Every codec makes random bytes a little longer, and the broker may apply one too.
            batch_bytes: (room - room / 64).saturating_sub(64),
            needs_key: text("cleanup.policy").contains("compact"),
            max_behind_ms: leeway("message.timestamp.before.max.ms"),
            max_ahead_ms: leeway("message.timestamp.after.max.ms"),
        }
    }

    pub(super) fn allow(&self, batch_bytes: usize, has_key: bool, ahead_ms: i64) -> bool {
        let is_timely = ahead_ms <= self.max_ahead_ms && ahead_ms.saturating_neg() <= self.max_behind_ms;
        batch_bytes <= self.batch_bytes && (has_key || !self.needs_key) && is_timely
    }
}
