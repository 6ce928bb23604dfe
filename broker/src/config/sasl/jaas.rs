//! The syntax of JAAS, in a setting's value or in a file. No error quotes the text, where any word may be a password.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::str::Chars;

use super::{Login, Mechanism};
use crate::config::Password;

pub(super) const PLAIN_MODULE: &str = "org.apache.kafka.common.security.plain.PlainLoginModule";
pub(super) const SCRAM_MODULE: &str = "org.apache.kafka.common.security.scram.ScramLoginModule";
const FLAGS: [&str; 4] = ["required", "requisite", "sufficient", "optional"];

/// `CLASS FLAG NAME=VALUE ...;`
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Module {
    pub class: String,
    pub options: BTreeMap<String, Password>,
}

#[derive(PartialEq, Eq)]
enum Token {
    /// A word, or what stood in quotes.
    Text(String),
    Sign(char),
    End,
}

struct Tokens<'a> {
    rest: Peekable<Chars<'a>>,
    line: usize,
    is_file: bool,
}

/// The `sasl.jaas.config` with which a client logs in.
pub(crate) fn login_line(mechanism: Mechanism, name: &str, password: &str) -> String {
    let module = if mechanism == Mechanism::Plain { PLAIN_MODULE } else { SCRAM_MODULE };
    let quoted = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n").replace('\r', r"\r");
    format!(r#"{module} required username="{}" password="{}";"#, quoted(name), quoted(password))
}

/// The one module that a `sasl.jaas.config` holds.
pub(super) fn parse_line(text: &str) -> Result<Module, String> {
    let mut tokens = Tokens::new(text, false);
    let first = tokens.next()?;
    let module = tokens.module(first)?;
    match tokens.next()? {
        Token::End => Ok(module),
        _ => Err(tokens.expected("nothing after the ';' of the one login module")),
    }
}

/// The modules of each `NAME { ... };`.
pub(super) fn parse_file(text: &str) -> Result<BTreeMap<String, Vec<Module>>, String> {
    let (mut tokens, mut sections) = (Tokens::new(text, true), BTreeMap::new());
    loop {
        let name = match tokens.next()? {
            Token::End => return Ok(sections),
            Token::Text(name) if sections.contains_key(&name) => return Err(tokens.expected("a new section's name")),
            Token::Text(name) => name,
            Token::Sign(_) => return Err(tokens.expected("a section's name, such as KafkaServer")),
        };
        tokens.sign('{', "'{' after a section's name")?;
        let mut modules = Vec::new();
        loop {
            match tokens.next()? {
                Token::Sign('}') => break,
                first => modules.push(tokens.module(first)?),
            }
        }
        tokens.sign(';', "';' after a section's '}'")?;
        sections.insert(name, modules);
    }
}

impl Module {
    /// Refuses all but the two that klamm stands in for.
    pub(super) fn known(self) -> Result<Self, String> {
        let is_known = [PLAIN_MODULE, SCRAM_MODULE].contains(&&*self.class);
        is_known.then_some(self).ok_or_else(|| format!("a login module is neither {PLAIN_MODULE} nor {SCRAM_MODULE}"))
    }

    pub(super) fn login(&self, mechanism: Mechanism) -> Option<Login> {
        let (user, password) = (self.options.get("username")?, self.options.get("password")?);
        Some(Login { mechanism, user: user.reveal().into(), password: password.clone() })
    }
}

impl Login {
    /// From a Java client's `sasl.jaas.config`.
    pub(super) fn from_jaas(mechanism: Mechanism, line: &str) -> Result<Self, String> {
        parse_line(line)?.known()?.login(mechanism).ok_or_else(|| "it needs a username and a password".into())
    }
}

impl<'a> Tokens<'a> {
    fn new(text: &'a str, is_file: bool) -> Self {
        Self { rest: text.chars().peekable(), line: 1, is_file }
    }

    fn module(&mut self, first: Token) -> Result<Module, String> {
        let Token::Text(class) = first else { return Err(self.expected("the class of a login module")) };
        if !matches!(self.next()?, Token::Text(flag) if FLAGS.contains(&&*flag.to_lowercase())) {
            return Err(self.expected("the word 'required' after the class of the login module"));
        }
        let mut options = BTreeMap::new();
        loop {
            let name = match self.next()? {
                Token::Sign(';') => return Ok(Module { class, options }),
                Token::Text(name) => name,
                _ => return Err(self.expected("an option, or the ';' that ends a login module")),
            };
            self.sign('=', "'=' after an option's name")?;
            let Token::Text(value) = self.next()? else { return Err(self.expected("a value in quotes after '='")) };
            options.insert(name, value.as_str().into());
        }
    }

    fn sign(&mut self, sign: char, what: &str) -> Result<(), String> {
        if self.next()? == Token::Sign(sign) { Ok(()) } else { Err(self.expected(what)) }
    }

    fn expected(&self, what: &str) -> String {
        if self.is_file { format!("expected {what}, on line {}", self.line) } else { format!("expected {what}") }
    }

    fn next(&mut self) -> Result<Token, String> {
        let is_of_word = |it: &char| !it.is_whitespace() && (it.is_alphanumeric() || "._-$".contains(*it));
        loop {
            match self.advance() {
                None => return Ok(Token::End),
                Some(blank) if blank.is_whitespace() => {}
                Some('/') if self.rest.next_if_eq(&'*').is_some() => self.skip_block_comment(),
                Some('/') => while self.rest.next_if(|it| !matches!(it, '\r' | '\n')).is_some() {},
                Some(quote @ ('"' | '\'')) => return self.quoted(quote).map(Token::Text),
                Some(first) if is_of_word(&first) => {
                    let rest = std::iter::from_fn(|| self.rest.next_if(is_of_word));
                    return Ok(Token::Text([first].into_iter().chain(rest).collect()));
                }
                Some(sign) => return Ok(Token::Sign(sign)),
            }
        }
    }

    fn advance(&mut self) -> Option<char> {
        self.rest.next().inspect(|&character| self.line += usize::from(character == '\n'))
    }

    fn skip_block_comment(&mut self) {
        while self.advance().is_some_and(|character| character != '*' || self.rest.next_if_eq(&'/').is_none()) {}
    }

    fn quoted(&mut self, quote: char) -> Result<String, String> {
        let mut text = String::new();
        loop {
            match self.rest.next() {
                None | Some('\r' | '\n') => return Err(self.expected("a closing quote")),
                Some('\\') => text.extend(self.escaped()),
                Some(character) if character == quote => return Ok(text),
                Some(character) => text.push(character),
            }
        }
    }

    /// What follows a backslash, by the rules of Java's `StreamTokenizer`.
    fn escaped(&mut self) -> Option<char> {
        Some(match self.advance()? {
            first @ '0'..='7' => {
                let more = std::iter::from_fn(|| self.rest.next_if(|it| it.is_digit(8)));
                let digits = [first].into_iter().chain(more.take(if first <= '3' { 2 } else { 1 }));
                char::from(digits.fold(0, |code, digit| code * 8 + (digit as u8 - b'0')))
            }
            'a' => '\x07',
            'b' => '\x08',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            other => other,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn options(module: &Module) -> Vec<(&str, &str)> {
        module.options.iter().map(|(name, value)| (&**name, value.reveal())).collect()
    }

    #[test]
    fn a_line_has_quotes_escapes_and_comments() {
        let line = r#" a.B$C REQUIRED /* x="y" */ a = "q\"\\\101\t;//" b='"' "user_a b"=wo-rd_1 ; // the end"#;
        let module = parse_line(line).unwrap();
        assert_eq!(module.class, "a.B$C");
        assert_eq!(options(&module), [("a", "q\"\\A\t;//"), ("b", "\""), ("user_a b", "wo-rd_1")]);
    }

    #[test]
    fn a_file_has_sections_of_modules() {
        let text = "// Users\r\nKafkaServer {\r\n A required x=\"1\";\r\n B optional;\r\n};\r\nClient { };\r\n";
        let sections = parse_file(text).unwrap();
        assert_eq!((sections["KafkaServer"].len(), sections["Client"].len()), (2, 0));
        assert_eq!(options(&sections["KafkaServer"][0]), [("x", "1")]);
        let error = parse_file(&text.replace("optional;", "optional")).unwrap_err();
        assert_eq!(error, "expected an option, or the ';' that ends a login module, on line 5");
    }

    #[test]
    fn errors_quote_nothing() {
        for line in [
            "",
            "hunter2",
            "A hunter2;",
            "A required password=\"hunter2\"",
            "A required password=\"hunter2;",
            "A required password=one hunter2;",
            "A required password=one#hunter2;",
            "A required hunter2=;",
            "A required; hunter2 required;",
        ] {
            let error = parse_line(line).unwrap_err();
            assert!(error.starts_with("expected ") && !error.contains("hunter2"), "{line}: {error}");
        }
    }

    proptest! {
        #[test]
        fn any_login_survives_its_quotes(name in "(?s).*", password in "(\\PC|[\r\n\"\\\\])*") {
            let module = parse_line(&login_line(Mechanism::Plain, &name, &password)).unwrap();
            prop_assert_eq!(options(&module), [("password", &*password), ("username", &*name)]);
        }
    }
}
