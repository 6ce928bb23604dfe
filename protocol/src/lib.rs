//! Kafka's wire messages and record batches.
