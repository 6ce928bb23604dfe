// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 48 DescribeClientQuotas: DescribeClientQuotasRequest => DescribeClientQuotasResponse, 0..=1, flexible 1 }

structs! {
    DescribeClientQuotasRequest {
        components: Vec<ComponentData> [0..],
        strict: bool [0..],
    }
    ComponentData {
        entity_type: String [0..],
        match_type: i8 [0..],
        r#match: Option<String> [0..] = Some(String::default()),
    }
    DescribeClientQuotasResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
        entries: Option<Vec<EntryData>> [0..] = Some(Vec::default()),
    }
    EntryData {
        entity: Vec<EntityData> [0..],
        values: Vec<ValueData> [0..],
    }
    EntityData {
        entity_type: String [0..],
        entity_name: Option<String> [0..] = Some(String::default()),
    }
    ValueData {
        key: String [0..],
        value: f64 [0..],
    }
}
