//! A certificate's subject as Java prints it, which is what ACLs and mapping rules are written against.

use std::fmt::Write;

use x509_parser::asn1_rs::{Tag, ToDer};
use x509_parser::x509::AttributeTypeAndValue;

use super::identity;

/// All that RFC 2253 has a word for. The others, e-mail addresses among them, are printed in numbers.
const KEYWORDS: [(&str, &str); 9] = [
    ("2.5.4.3", "CN"),
    ("2.5.4.6", "C"),
    ("2.5.4.7", "L"),
    ("2.5.4.8", "ST"),
    ("2.5.4.9", "STREET"),
    ("2.5.4.10", "O"),
    ("2.5.4.11", "OU"),
    ("0.9.2342.19200300.100.1.1", "UID"),
    ("0.9.2342.19200300.100.1.25", "DC"),
];

pub(super) fn subject(certificate: &[u8]) -> Option<String> {
    let certificate = identity::parse(certificate)?;
    let mut parts = Vec::new();
    for part in certificate.subject().iter() {
        parts.push(part.iter().map(attribute).collect::<Option<Vec<_>>>()?.join("+"));
    }
    parts.reverse();
    Some(parts.join(","))
}

fn attribute(attribute: &AttributeTypeAndValue) -> Option<String> {
    let (oid, value) = (attribute.attr_type().to_id_string(), attribute.attr_value());
    let keyword = KEYWORDS.iter().find(|(known, _)| *known == oid).map(|(_, keyword)| *keyword);
    let text = match value.tag() {
        Tag::Utf8String | Tag::PrintableString | Tag::Ia5String | Tag::GeneralString => {
            String::from_utf8(value.data.into()).ok()
        }
        Tag::T61String => Some(value.data.iter().copied().map(char::from).collect()),
        Tag::BmpString => {
            encoding_rs::UTF_16BE.decode_without_bom_handling_and_without_replacement(value.data).map(String::from)
        }
        _ => None,
    };
    if let Some((keyword, text)) = keyword.zip(text) {
        return Some(format!("{keyword}={}", escaped(&text)));
    }
    let mut printed = format!("{}=#", keyword.unwrap_or(&oid));
    value.to_der_vec().ok()?.iter().try_for_each(|byte| write!(printed, "{byte:02x}")).ok()?;
    Some(printed)
}

fn escaped(text: &str) -> String {
    const BLANKS: [char; 2] = [' ', '\r'];
    let inner = text.len() - text.trim_start_matches(BLANKS).len()..text.trim_end_matches(BLANKS).len();
    let mut escaped = String::new();
    for (position, character) in text.char_indices() {
        match character {
            '\0' => escaped.push_str("\\00"),
            _ if ",=+<>#;\"\\".contains(character) || !inner.contains(&position) => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}
