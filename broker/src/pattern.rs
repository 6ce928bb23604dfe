//! A regular expression in RE2's syntax, which must match the whole of a name, such as a topic's.
//!
//! The regex crates read a close relative of that syntax, so a pattern is first respelled where the two differ.

use std::fmt::Write;

use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

/// Room for several hundred names as alternatives. It also bounds the time that one match can take.
const MAX_COMPILED_BYTES: usize = 1 << 20;

/// Classes that reach beyond ASCII. Each can take milliseconds to build, before the size of the result is known.
const MAX_WIDE_CLASSES: usize = 16;

/// RE2's limit for `x{n,m}`.
const MAX_REPEATS: u32 = 1000;

const NAMED_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper", "word",
    "xdigit",
];

pub(crate) struct Pattern {
    source: String,
    regex: Regex,
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Pattern {
    /// The error says what is wrong.
    pub(crate) fn compile(source: &str) -> Result<Self, &'static str> {
        let whole = format!(r"\A(?:{})\z", respell(source)?);
        let config = Regex::config().nfa_size_limit(Some(MAX_COMPILED_BYTES)).auto_prefilter(false);
        let built = Regex::builder().configure(config).syntax(syntax::Config::new().octal(true)).build(&whole);
        let regex = built.map_err(|error| error.size_limit().map_or("it is malformed", |_| "it is too large"))?;
        Ok(Self { source: source.to_owned(), regex })
    }

    pub(crate) fn source(&self) -> &str {
        &self.source
    }

    pub(crate) fn size_bytes(&self) -> usize {
        2 * self.source.len() + self.regex.memory_usage()
    }

    /// The test holds the engine's scratch space, so a pattern at rest has none.
    pub(crate) fn matcher(&self) -> impl FnMut(&str) -> bool {
        let mut cache = self.regex.create_cache();
        move |name| self.regex.search_half_with(&mut cache, &Input::new(name)).is_some()
    }
}

fn respell(source: &str) -> Result<String, &'static str> {
    let mut respelling = Respelling { rest: source, out: String::new(), wide_classes: 0 };
    let (mut depth, mut after_repeat) = (0_usize, false);
    while let Some(first) = respelling.peek() {
        let is_repeat = respelling.repeat()?;
        if is_repeat && after_repeat {
            return Err("a repetition is repeated");
        }
        after_repeat = is_repeat;
        match first {
            _ if is_repeat => {}
            '(' => depth += respelling.group()?,
            ')' => {
                depth = depth.checked_sub(1).ok_or("a parenthesis closes nothing")?;
                respelling.copy(1);
            }
            '[' => respelling.class()?,
            '.' | '^' | '$' | '|' => respelling.copy(1),
            _ if respelling.rest.starts_with(r"\Q") => respelling.quoted(),
            _ => respelling.atom()?,
        }
    }
    if respelling.wide_classes > MAX_WIDE_CLASSES {
        return Err("it has too many classes that reach beyond ASCII");
    }
    Ok(respelling.out)
}

struct Respelling<'a> {
    rest: &'a str,
    out: String,
    wide_classes: usize,
}

impl Respelling<'_> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn replace(&mut self, bytes: usize, with: &str) {
        self.out.push_str(with);
        self.rest = &self.rest[bytes..];
    }

    fn copy(&mut self, bytes: usize) {
        self.replace(bytes, &self.rest[..bytes]);
    }

    /// By its number, which means the same everywhere.
    fn literal(&mut self, character: char) {
        write!(self.out, r"\x{{{:x}}}", u32::from(character)).expect("a string takes any text");
    }

    /// Says whether a repetition came next. A brace that opens none is a literal.
    fn repeat(&mut self) -> Result<bool, &'static str> {
        let bytes = match self.peek() {
            Some('*' | '+' | '?') => 1,
            Some('{') => {
                let after = self.rest[1..].trim_start_matches(|it: char| it.is_ascii_digit() || it == ',');
                let counts = &self.rest[1..self.rest.len() - after.len()];
                let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
                if !after.starts_with('}') || least.is_empty() || most.contains(',') {
                    return Ok(false);
                }
                if [least, most].iter().any(|it| !it.is_empty() && !it.parse().is_ok_and(|n: u32| n <= MAX_REPEATS)) {
                    return Err("a repetition's count is over 1000");
                }
                counts.len() + 2
            }
            _ => return Ok(false),
        };
        let lazy = usize::from(self.rest[bytes..].starts_with('?'));
        self.copy(bytes + lazy);
        Ok(true)
    }

    /// Returns how many groups it opened: none for flags alone, as in `(?i)`.
    fn group(&mut self) -> Result<usize, &'static str> {
        let Some(rest) = self.rest.strip_prefix("(?") else {
            self.replace(1, "(?:");
            return Ok(1);
        };
        let is_named = rest.starts_with("P<") || rest.starts_with('<');
        let after = match rest.split_once('<').filter(|_| is_named) {
            Some((_, name)) => name.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || it == '_'),
            None => rest.trim_start_matches(['i', 'm', 's', 'U', '-']),
        };
        let bytes = self.rest.len() - after.len() + 1;
        match (after.chars().next(), is_named) {
            (Some('>'), true) => self.replace(bytes, "(?:"),
            (Some(':' | ')'), false) => self.copy(bytes),
            _ => return Err("a group is of a kind that RE2 does not have"),
        }
        Ok(usize::from(!after.starts_with(')')))
    }

    /// RE2's classes do not nest and have no operators, and a dash that makes no range is itself.
    fn class(&mut self) -> Result<(), &'static str> {
        let from = self.rest;
        self.copy(if self.rest.starts_with("[^") { 2 } else { 1 });
        loop {
            let is_set = self.rest.strip_prefix('\\').is_some_and(|it| it.starts_with(|c| "dDsSwWpP".contains(c)));
            match self.named_class() {
                Some(name) if NAMED_CLASSES.contains(&name.trim_start_matches('^')) => self.copy(name.len() + 4),
                Some(_) => return Err("a class has an unknown name"),
                None if is_set => self.atom()?,
                None => {
                    self.atom()?;
                    if self.rest.starts_with('-') && !self.rest.starts_with("-]") {
                        self.copy(1);
                        self.atom()?;
                    }
                }
            }
            if self.rest.starts_with(']') {
                self.copy(1);
                let class = &from[..from.len() - self.rest.len()];
                let is_wide =
                    !class.is_ascii() || [r"\x{", r"\D", r"\S", r"\W", "[:^"].iter().any(|it| class.contains(it));
                self.wide_classes += usize::from(is_wide);
                return Ok(());
            }
        }
    }

    /// The name in `[:name:]`, if that comes next.
    fn named_class(&self) -> Option<&str> {
        let rest = self.rest.strip_prefix("[:")?;
        let after = rest.trim_start_matches(|it: char| it.is_ascii_alphabetic() || it == '^');
        after.starts_with(":]").then(|| &rest[..rest.len() - after.len()])
    }

    /// From `\Q` to `\E`, or to the end.
    fn quoted(&mut self) {
        let (text, rest) = self.rest[2..].split_once(r"\E").unwrap_or((&self.rest[2..], ""));
        text.chars().for_each(|character| self.literal(character));
        self.rest = rest;
    }

    /// One character, or one escape.
    fn atom(&mut self) -> Result<(), &'static str> {
        let mut characters = self.rest.chars();
        let (first, second, third) = (characters.next(), characters.next(), characters.next());
        let escaped = match first.ok_or("a class is not closed")? {
            '\\' => second.ok_or("it ends in a backslash")?,
            plain => {
                self.literal(plain);
                self.rest = &self.rest[plain.len_utf8()..];
                return Ok(());
            }
        };
        self.wide_classes += usize::from(matches!(escaped, 'p' | 'P'));
        match escaped {
            'd' => self.replace(2, "[[:digit:]]"),
            'D' => self.replace(2, "[[:^digit:]]"),
            's' => self.replace(2, "[[:space:]]"),
            'S' => self.replace(2, "[[:^space:]]"),
            'w' => self.replace(2, "[[:word:]]"),
            'W' => self.replace(2, "[[:^word:]]"),
            'b' => self.replace(2, r"(?-u:\b)"),
            'B' => self.replace(2, r"(?-u:\B)"),
            'p' if self.rest[2..].starts_with("{^") => self.braced(4, r"\P{")?,
            'P' if self.rest[2..].starts_with("{^") => self.braced(4, r"\p{")?,
            'p' | 'P' | 'x' if third == Some('{') => self.braced(3, &self.rest[..3])?,
            'p' | 'P' if third.is_some_and(|it| it.is_ascii_alphabetic()) => self.copy(3),
            'x' if self.rest.get(2..4).is_some_and(|it| it.bytes().all(|it| it.is_ascii_hexdigit())) => self.copy(4),
            'A' | 'z' | 'a' | 'f' | 'n' | 'r' | 't' | 'v' => self.copy(2),
            // One digit alone would refer back to a group.
            '0'..='7' if escaped == '0' || matches!(third, Some('0'..='7')) => {
                self.copy(1 + self.rest[1..].bytes().take(3).take_while(|it| matches!(it, b'0'..=b'7')).count());
            }
            _ if escaped.is_ascii() && !escaped.is_ascii_alphanumeric() => {
                self.literal(escaped);
                self.rest = &self.rest[2..];
            }
            _ => return Err("an escape is not one of RE2's"),
        }
        Ok(())
    }

    /// Replaces the opening of an escape, and copies the rest up to its closing brace.
    fn braced(&mut self, bytes: usize, opening: &str) -> Result<(), &'static str> {
        self.replace(bytes, opening);
        self.copy(self.rest.find('}').ok_or("a brace is not closed")? + 1);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    const PIECES: &str = r"a é 1 , : | * ? ( ) (? (?i (?P< > [ [: :] ] { } \ \Q \E \x \x{ \p \p{ \p{^";

    #[test]
    fn matches_whole_names_as_re2_does() {
        let cases = [
            ("orders", "orders", "orders-eu"),
            ("a|ab", "ab", "abc"),
            ("z.rich", "zürich", "zuerich"),
            ("^logs\\..*$", "logs.web", "logs-web"),
            (r"[\w-.]+", "a-b.c_1", ""),
            (r"[^\d]+", "ab", "a1"),
            (r"[a-c-e]", "-", "d"),
            (r"[a&&b]", "a", "c"),
            (r"[]a[]", "a", "b"),
            (r"[[:upper:]_]\pL\p{^Lu}", "Aab", "AaB"),
            (r"\Qa.b\E.*", "a.b1", "a-b1"),
            (r"\Qa.b", "a.b", "a-b"),
            (r"(?i)ab(?-i:c)", "ABc", "ABC"),
            (r"(?P<one>a)(?<two>b)+?", "abb", "a"),
            (r"a{2,3}b{2}c{1,}", "aabbc", "abbc"),
            (r"a{,2}|b", "b", "a"),
            (r"\x61\x{62}\143\b\-\_", "abc-_", "abc"),
            (r".{1,249}", "a", ""),
        ];
        for (source, name, other) in cases {
            let pattern = Pattern::compile(source).unwrap_or_else(|reason| panic!("{source}: {reason}"));
            assert_eq!([name, other].map(pattern.matcher()), [true, false], "{source}");
        }
    }

    #[test]
    fn refuses_what_re2_refuses() {
        let sources =
            r"( a)(b [a [b-a] [[:no:]] * a** a*+ a{2}{3} a{1001} a{3,2} (?=a) (?<!a)b (?x)a (a)\1 \h \u0061 \p{No a\";
        for source in sources.split(' ') {
            assert!(Pattern::compile(source).is_err(), "{source}");
        }
    }

    #[test]
    fn bounds_the_compiled_size() {
        assert_eq!(Pattern::compile("((a{1000}){1000}){1000}").err(), Some("it is too large"));
        let names: Vec<_> = (0..500).map(|number| format!("{number}-orders-of-a-tenant")).collect();
        assert!(Pattern::compile(&names.join("|")).unwrap().matcher()("499-orders-of-a-tenant"));
    }

    #[test]
    fn bounds_the_classes_that_are_slow_to_build() {
        for class in [r"\p{Any}", r"[\x00-\x{10ffff}]", r"[a\W]", "[a-\u{10ffff}]"] {
            let refusal = Pattern::compile(&format!("(?i){}", class.repeat(50))).err();
            assert_eq!(refusal, Some("it has too many classes that reach beyond ASCII"), "{class}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(2000))]

        /// No piece here stands for a space, so only a pattern that had slipped its anchors could match.
        #[test]
        fn any_text_is_refused_or_stays_anchored(pieces in vec(select(PIECES.split(' ').collect::<Vec<_>>()), 0..8)) {
            if let Ok(pattern) = Pattern::compile(&pieces.concat()) {
                prop_assert!(!pattern.matcher()(" a "));
            }
        }
    }
}
