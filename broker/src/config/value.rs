//! The types of settings, and their values read and printed as Kafka does.

use super::Password;

use std::{collections::BTreeSet, fmt};

/// A setting's type. The numbers are those of DescribeConfigs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Boolean = 1,
    String = 2,
    Int = 3,
    Short = 4,
    Long = 5,
    Double = 6,
    List = 7,
    Class = 8,
    Password = 9,
}

impl Kind {
    pub(super) fn named(name: &str) -> Option<Self> {
        use Kind::*;
        [Boolean, String, Int, Short, Long, Double, List, Class, Password].into_iter().find(|kind| kind.name() == name)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Boolean => "boolean",
            Self::String => "string",
            Self::Int => "int",
            Self::Short => "short",
            Self::Long => "long",
            Self::Double => "double",
            Self::List => "list",
            Self::Class => "class",
            Self::Password => "password",
        }
    }

    /// Reads a value of this type, or says in Kafka's words why the text is none.
    pub(super) fn parse(self, text: &str) -> Result<Value, String> {
        let text = text.trim();
        let number = match self {
            Self::Boolean => {
                let flag = text.to_ascii_lowercase().parse();
                return flag.map(Value::Bool).map_err(|_| "Expected value to be either true or false".into());
            }
            Self::String | Self::Class | Self::Password => return Ok(Value::Text(text.into())),
            Self::List => return Ok(Value::List(split_list(text))),
            Self::Short => text.parse::<i16>().ok().map(i64::from).map(Value::Integer),
            Self::Int => text.parse::<i32>().ok().map(i64::from).map(Value::Integer),
            Self::Long => text.parse().ok().map(Value::Integer),
            Self::Double => text.parse().ok().filter(|number: &f64| !number.is_nan()).map(Value::Double),
        };
        number.ok_or_else(|| format!("Not a number of type {}", self.name().to_uppercase()))
    }
}

/// The items of a comma-separated list, without the spaces around them and without repeats.
pub(super) fn split_list(text: &str) -> Vec<String> {
    if text.trim().is_empty() {
        return Vec::new();
    }
    let mut seen = BTreeSet::new();
    text.split(',').map(str::trim).filter(|item| seen.insert(*item)).map(String::from).collect()
}

/// A setting's value, once read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Unset,
    Bool(bool),
    Integer(i64),
    Double(f64),
    Text(String),
    List(Vec<String>),
}

impl Value {
    /// The value as DescribeConfigs shows it.
    pub(super) fn text(&self) -> Option<String> {
        (*self != Self::Unset).then(|| self.to_string())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unset => Ok(()),
            Self::Bool(flag) => flag.fmt(f),
            Self::Integer(number) => number.fmt(f),
            // Java switches to an exponent outside this range, and always prints a fraction.
            Self::Double(number) if *number == 0.0 || (1e-3..1e7).contains(&number.abs()) => write!(f, "{number:?}"),
            Self::Double(number) => match format!("{number:E}") {
                text if text.contains('.') => f.write_str(&text),
                text => f.write_str(&text.replace('E', ".0E")),
            },
            Self::Text(text) => f.write_str(text),
            Self::List(items) => f.write_str(&items.join(",")),
        }
    }
}

/// A Rust type that a setting can be read as.
pub(crate) trait Typed: Sized {
    const KIND: Kind;

    fn read(value: &Value) -> Option<Self>;
}

macro_rules! typed {
    ($($type:ty: $kind:ident, $pattern:pat => $read:expr;)*) => {$(
        impl Typed for $type {
            const KIND: Kind = Kind::$kind;

            fn read(value: &Value) -> Option<Self> {
                if let $pattern = value { $read } else { None }
            }
        }
    )*};
}

typed! {
    bool: Boolean, Value::Bool(flag) => Some(*flag);
    i16: Short, Value::Integer(number) => (*number).try_into().ok();
    i32: Int, Value::Integer(number) => (*number).try_into().ok();
    i64: Long, Value::Integer(number) => Some(*number);
    f64: Double, Value::Double(number) => Some(*number);
    String: String, Value::Text(text) => Some(text.clone());
    Password: Password, Value::Text(text) => Some(Password(text.clone()));
    Vec<String>: List, Value::List(items) => Some(items.clone());
}

/// A setting that may be left unset. An empty string counts as unset, since variables cannot say it otherwise.
impl<T: Typed> Typed for Option<T> {
    const KIND: Kind = T::KIND;

    fn read(value: &Value) -> Option<Self> {
        Some(if matches!(value, Value::Text(text) if text.is_empty()) { None } else { T::read(value) })
    }
}
