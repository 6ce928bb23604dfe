//! Turns specs into the notation of `protocol/src/messages/schema.rs`.

use anyhow::{Context, Result};
use heck::ToSnakeCase;

use super::spec::{Field, Spec};

/// Arrays that can hold every partition of the cluster, and so are produced while they are encoded.
const STREAMED: &[&str] = &["DescribeConfigsResult", "MetadataResponseTopic", "MetadataResponsePartition"];

pub(super) fn api(name: &str, request: &Spec, response: &Spec) -> Result<String> {
    let key = request.api_key.context("a request has no key")?;
    let head = format!("{key} {name}: {} => {}, {}", request.name, response.name, versions(request)?);
    let mut asked = declarations(request);
    let answered = declarations(response);
    // A request and its response may each define a struct of one name: the same one twice, or two that differ.
    let mut shared: Vec<_> = answered.iter().filter(|(name, _)| asked.iter().any(|(other, _)| other == name)).collect();
    if shared.iter().all(|declaration| asked.contains(declaration)) {
        asked.retain(|declaration| !shared.contains(&declaration));
        shared.clear();
    }
    for (name, _) in shared {
        for (_, text) in &mut asked {
            *text = text.replace(&format!(" {name} {{"), &format!(" Asked{name} {{"));
            *text = text.replace(&format!("<{name}>"), &format!("<Asked{name}>"));
        }
    }
    Ok(format!("api! {{ {head} }}\n\n{}", structs(asked.into_iter().chain(answered))))
}

pub(super) fn embedded(specs: &[Spec]) -> Result<String> {
    let heads = specs.iter().map(|spec| Ok(format!("message! {{ {}, {} }}\n", spec.name, versions(spec)?)));
    Ok(format!("{}\n{}", heads.collect::<Result<String>>()?, structs(specs.iter().flat_map(declarations))))
}

fn versions(spec: &Spec) -> Result<String> {
    let (first, last) = spec.valid_versions.first.zip(spec.valid_versions.last).context("a message has no versions")?;
    let flexible = spec.flexible_versions.first.map(|first| format!(", flexible {first}"));
    Ok(format!("{first}..={}{}", last - i16::from(spec.latest_version_unstable), flexible.unwrap_or_default()))
}

/// A struct's name, and its text.
type Declaration = (String, String);

fn structs(declarations: impl Iterator<Item = Declaration>) -> String {
    format!("structs! {{\n{}}}\n", declarations.map(|(_, text)| text).collect::<String>())
}

fn declarations(spec: &Spec) -> Vec<Declaration> {
    let mut declarations = Vec::new();
    declare(&spec.name, &spec.fields, &mut declarations);
    for common in &spec.common_structs {
        declare(&common.name, &common.fields, &mut declarations);
    }
    declarations
}

fn declare(name: &str, fields: &[Field], declarations: &mut Vec<Declaration>) {
    let mut in_order: Vec<_> = fields.iter().collect();
    in_order.sort_by_key(|field| field.tag);
    let lines: String = in_order.into_iter().map(|field| format!("        {},\n", line(field))).collect();
    declarations.push((name.to_owned(), format!("    {name} {{\n{lines}    }}\n")));
    for field in fields {
        if let Some(inner) = &field.fields {
            declare(field.kind.trim_start_matches("[]"), inner, declarations);
        }
    }
}

fn line(field: &Field) -> String {
    let tag = field.tag.map(|tag| format!("#{tag} ")).unwrap_or_default();
    let name = if field.name == "Match" { "r#match".into() } else { field.name.to_snake_case() };
    let versions = field.versions.or(field.tagged_versions);
    let first = versions.and_then(|versions| versions.first).unwrap_or_default();
    let last = versions.and_then(|versions| versions.last).map(|last| format!("={last}")).unwrap_or_default();
    let plain = plain_type(field);
    let default = field.default.as_ref().map(|value| value.to_string().trim_matches('"').to_lowercase());

    let Some(nullable_from) = field.nullable_versions.and_then(|versions| versions.first) else {
        let default = match default.as_deref() {
            None | Some("" | "0" | "false") => String::new(),
            Some(value) if plain.starts_with(char::is_uppercase) => format!(" = {plain}({value})"),
            Some(value) => format!(" = {value}"),
        };
        return format!("{tag}{name}: {plain} [{first}..{last}]{default}");
    };
    if field.tag.is_some() && field.fields.is_some() && !field.kind.starts_with("[]") {
        return format!(
            "{tag}{name}: TaggedStruct<{plain}> [{first}..{last}] = TaggedStruct(Some({plain}::default()))"
        );
    }
    let nullable = if nullable_from > first { format!(" nullable {nullable_from}") } else { String::new() };
    let empty = plain.split('<').next().unwrap_or_default();
    let default =
        if default.as_deref() == Some("null") { String::new() } else { format!(" = Some({empty}::default())") };
    format!("{tag}{name}: Option<{plain}> [{first}..{last}]{nullable}{default}")
}

fn plain_type(field: &Field) -> String {
    match field.kind.strip_prefix("[]") {
        Some(element) if STREAMED.contains(&element) => format!("Streamed<{element}>"),
        Some(element) => format!("Vec<{}>", element_type(element, field)),
        None => element_type(&field.kind, field).to_owned(),
    }
}

/// The specs know few kinds of ids, so a field's name says the rest.
fn element_type<'a>(kind: &'a str, field: &Field) -> &'a str {
    let name = field.name.to_snake_case();
    let ends = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
    match kind {
        "int16" if ends(&["error_code"]) => "ErrorCode",
        "int16" if ends(&["producer_epoch"]) => "ProducerEpoch",
        "int32" if field.entity_type.as_deref() == Some("brokerId") || name == "node_id" => "NodeId",
        "int32" if ends(&["leader_epoch", "fetched_epoch"]) => "LeaderEpoch",
        // A leader's epoch may be unknown, and a group's never is.
        "int32" if name == "epoch" && field.default.is_some() => "LeaderEpoch",
        "int32" if ends(&["partition_index", "partition_indexes", "partition_ids"]) => "PartitionIndex",
        "int32" if matches!(name.as_str(), "index" | "partition" | "partition_id" | "partitions") => "PartitionIndex",
        "int64" if ends(&["producer_id"]) => "ProducerId",
        "int64" if ends(&["offset", "watermark"]) => "Offset",
        "int64" if ends(&["timestamp", "timestamp_ms", "append_time_ms", "start_time_ms"]) => "Timestamp",
        "uuid" if ends(&["topic_id"]) => "TopicId",
        "int8" => "i8",
        "uint16" => "u16",
        "int16" => "i16",
        "int32" => "i32",
        "int64" => "i64",
        "float64" => "f64",
        "uuid" => "Uuid",
        "string" => "String",
        "bytes" => "Bytes",
        "records" => "Records",
        other => other,
    }
}
