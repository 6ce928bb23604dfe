// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 49 AlterClientQuotas: AlterClientQuotasRequest => AlterClientQuotasResponse, 0..=1, flexible 1 }

structs! {
    AlterClientQuotasRequest {
        entries: Vec<AskedEntryData> [0..],
        validate_only: bool [0..],
    }
    AskedEntryData {
        entity: Vec<AskedEntityData> [0..],
        ops: Vec<OpData> [0..],
    }
    AskedEntityData {
        entity_type: String [0..],
        entity_name: Option<String> [0..] = Some(String::default()),
    }
    OpData {
        key: String [0..],
        value: f64 [0..],
        remove: bool [0..],
    }
    AlterClientQuotasResponse {
        throttle_time_ms: i32 [0..],
        entries: Vec<EntryData> [0..],
    }
    EntryData {
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
        entity: Vec<EntityData> [0..],
    }
    EntityData {
        entity_type: String [0..],
        entity_name: Option<String> [0..] = Some(String::default()),
    }
}
