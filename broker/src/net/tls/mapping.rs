//! `ssl.principal.mapping.rules`: from a certificate's subject to a user's name.

use regex_automata::meta::Regex;
use regex_automata::util::captures::Captures;

pub(super) struct Rules(Vec<Rule>);

enum Rule {
    Default,
    Replace { whole: Regex, anywhere: Regex, replacement: String, case: Option<fn(&str) -> String> },
}

impl Rules {
    /// Each is `DEFAULT` or `RULE:pattern/replacement/`, with `L` or `U` after it to change the case.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let (mut rules, mut rest) = (Vec::new(), text);
        loop {
            rest = rest.trim_start_matches(|it: char| it == ',' || it.is_whitespace());
            if rest.is_empty() {
                return Ok(Self(rules));
            }
            let malformed = format!("expected DEFAULT or RULE:pattern/replacement/[LU], found {rest:?}");
            if let Some(after) = rest.strip_prefix("DEFAULT") {
                rules.push(Rule::Default);
                rest = after;
                continue;
            }
            let (pattern, after) = rest.strip_prefix("RULE:").and_then(up_to_slash).ok_or(&malformed)?;
            let (replacement, after) = up_to_slash(after).ok_or(&malformed)?;
            let case: Option<fn(&str) -> String> = match after.chars().next() {
                Some('L') => Some(str::to_lowercase),
                Some('U') => Some(str::to_uppercase),
                _ => None,
            };
            let compile = |source: &str| {
                let built = Regex::builder().configure(Regex::config().auto_prefilter(false)).build(source);
                built.map_err(|_| {
                    format!("the pattern {pattern:?} is malformed, or uses look-around or back-references")
                })
            };
            let (anywhere, whole) = (compile(pattern)?, compile(&format!(r"\A(?:{pattern})\z"))?);
            rules.push(Rule::Replace { whole, anywhere, replacement: replacement.into(), case });
            // Kafka skips whatever else stands before the comma.
            rest = after.split_once(',').map_or("", |(_, rest)| rest);
        }
    }

    /// By the first rule that matches the whole subject. Within it, as in Kafka, every match is replaced.
    pub(super) fn apply(&self, subject: &str) -> Option<String> {
        self.0.iter().find_map(|rule| {
            let Rule::Replace { whole, anywhere, replacement, case } = rule else { return Some(subject.into()) };
            whole.is_match(subject).then(|| {
                let (mut name, mut copied) = (String::new(), 0);
                for captures in anywhere.captures_iter(subject) {
                    let Some(found) = captures.get_match() else { continue };
                    name.push_str(&subject[copied..found.start()]);
                    expand(replacement, subject, &captures, &mut name);
                    copied = found.end();
                }
                name.push_str(&subject[copied..]);
                case.map(|change| change(&name)).unwrap_or(name)
            })
        })
    }
}

/// Splits at the first slash that no backslash escapes.
fn up_to_slash(text: &str) -> Option<(&str, &str)> {
    let mut is_escaped = false;
    text.split_once(|character| {
        let ends = character == '/' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        ends
    })
}

/// A `$` takes as many digits as still name a group, and with none it stands for itself.
fn expand(replacement: &str, subject: &str, captures: &Captures, name: &mut String) {
    let mut characters = replacement.chars();
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        let digits = rest.bytes().take_while(|byte| character == '$' && byte.is_ascii_digit()).count();
        let group = |len: usize| rest[..len].parse().ok().filter(|&it| it < captures.group_len()).map(|it| (it, len));
        match (1..=digits).rev().find_map(group) {
            Some((group, len)) => {
                name.push_str(captures.get_group(group).map_or("", |span| &subject[span]));
                characters = rest[len..].chars();
            }
            None if character == '\\' => name.extend(characters.next()),
            None => name.push(character),
        }
    }
}
