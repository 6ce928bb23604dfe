//! A message as one short line. It is made from the message's `Debug` form, so that no API needs code of its own.

use std::any::Any;
use std::fmt::{self, Debug, Write};

use klamm_protocol::TopicId;
use klamm_raft::metadata::Image;

use super::secrets::concealed;

const MAX_LINE_BYTES: usize = 4096;
/// Of the `Debug` form, in which a byte can take four.
const MAX_SOURCE_BYTES: usize = 16 * MAX_LINE_BYTES;
const MAX_NAME_BYTES: usize = 255;

pub(in crate::api) trait Shown: Any + Debug {}

impl<T: Any + Debug> Shown for T {}

impl dyn Shown {
    pub(super) fn downcast<T: Any>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }
}

/// Fails once it is full, which ends the formatting.
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fitting = text.floor_char_boundary(MAX_SOURCE_BYTES - self.0.len());
        self.0.push_str(&text[..fitting]);
        if fitting == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

pub(super) fn shortened(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME_BYTES)]
}

pub(super) fn describe(message: &dyn Shown, image: &Image) -> String {
    line(concealed(message).as_deref().unwrap_or(message), &|id| {
        image.topic_by_id(id).map(|topic| topic.name.to_string())
    })
}

fn line(message: &dyn Debug, name_of: &dyn Fn(TopicId) -> Option<String>) -> String {
    let mut source = Bounded(String::new());
    let is_whole = write!(source, "{message:?}").is_ok();
    let (mut line, mut rest) = (String::new(), &*source.0);
    while !rest.is_empty() && line.len() <= MAX_LINE_BYTES {
        rest = translate(rest, &mut line, name_of);
    }
    if !is_whole || !rest.is_empty() || line.len() > MAX_LINE_BYTES {
        line.truncate(line.floor_char_boundary(MAX_LINE_BYTES));
        line.push('…');
    }
    line
}

/// Moves one token to the line, and gives what follows it. The names of types go, and bytes are only counted.
fn translate<'a>(source: &'a str, line: &mut String, name_of: &dyn Fn(TopicId) -> Option<String>) -> &'a str {
    let is_in_word = |character: char| character.is_ascii_alphanumeric() || matches!(character, '_' | '-');
    let split_word = |text: &'a str| text.split_at(text.find(|it| !is_in_word(it)).unwrap_or(text.len()));
    let (word, rest) = split_word(source);
    let (text, rest) = match (word, rest.split_at(rest.ceil_char_boundary(1))) {
        ("b", ("\"", content)) => match literal(content) {
            Some((len, rest)) => (format!("{len} bytes"), rest),
            None => (String::new(), ""),
        },
        ("", ("\"", content)) => {
            let rest = literal(content).map_or("", |(_, rest)| rest);
            (source[..source.len() - rest.len()].into(), rest)
        }
        ("Gap", ("(", content)) => (format!("{} bytes", split_word(content).0), split_word(content).1),
        ("TopicId", ("(", content)) => {
            let (id, rest) = split_word(content);
            let text = match id.parse().map(TopicId) {
                Ok(TopicId::NONE) => "null".into(),
                parsed => parsed.ok().and_then(name_of).map_or_else(|| id.into(), |name| format!("{id} ({name})")),
            };
            (text, rest)
        }
        (_, ("(", rest)) | ("", (")", rest)) => (String::new(), rest),
        ("", (" ", rest)) if rest.starts_with('}') => (String::new(), rest),
        ("", (other, rest)) => (other.into(), rest),
        ("None", _) => ("null".into(), rest),
        _ => rest.strip_prefix(" { ").map_or_else(|| (word.into(), rest), |rest| ("{".into(), rest)),
    };
    line.push_str(&text);
    rest
}

/// The number of bytes in a literal whose opening quote is gone, and what follows it. `None` if it was cut off.
fn literal(content: &str) -> Option<(usize, &str)> {
    let (mut rest, mut len) = (content.as_bytes(), 0);
    loop {
        rest = match rest {
            [b'"', rest @ ..] => return Some((len, &content[content.len() - rest.len()..])),
            [b'\\', b'x', _, _, rest @ ..] | [b'\\', _, rest @ ..] | [_, rest @ ..] => rest,
            [] => return None,
        };
        len += 1;
    }
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use klamm_protocol::Uuid;
    use klamm_protocol::messages::metadata::MetadataRequestTopic;
    use klamm_protocol::messages::sync_group::SyncGroupRequestAssignment;

    use super::*;

    fn shown(message: impl Debug) -> String {
        line(&message, &|id| (id.0.0[0] == 1).then(|| "orders".into()))
    }

    #[test]
    fn text_stays_as_it_is_and_bytes_are_counted() {
        let assignment = Bytes::from_static(b"secret\0\xff\"\\\n");
        let message = SyncGroupRequestAssignment { member_id: "Some(é) b\"x\" \x1b\n { ".into(), assignment };
        assert_eq!(shown(message), r#"{member_id: "Some(é) b\"x\" \u{1b}\n { ", assignment: 11 bytes}"#);
    }

    #[test]
    fn a_topic_id_comes_with_its_name() {
        let topics = [0, 1, 255].map(|byte| MetadataRequestTopic { topic_id: TopicId(Uuid([byte; 16])), name: None });
        let expected = "[{topic_id: null, name: null}, {topic_id: AQEBAQEBAQEBAQEBAQEBAQ (orders), name: null}, \
                        {topic_id: _____________________w, name: null}]";
        assert_eq!(shown(topics), expected);
    }

    #[test]
    fn a_line_is_bounded_and_bytes_that_are_cut_off_stay_hidden() {
        assert_eq!(shown(vec![1000; 100_000]).len(), MAX_LINE_BYTES + '…'.len_utf8());
        assert!(shown("é".repeat(100_000)).ends_with("é…"));
        assert_eq!(shown([Bytes::from(vec![b's'; 100_000])]), "[…");
    }
}
