//! Which requests are traced.

use crate::api::Call;
use crate::api::table::APIS;
use crate::faults::rules::{Part, choose};

const FIELDS: [&str; 5] = ["api", "client-id", "group", "node", "topic"];
const ALL: &str = "all";

/// Conditions such as `api=Produce` and `client-id!=probe`. Several values for one field are alternatives.
#[derive(Debug)]
pub(crate) struct Filter(Vec<Condition>);

#[derive(Debug)]
struct Condition {
    field: &'static str,
    value: String,
    excludes: bool,
}

impl Filter {
    pub(crate) fn parse(conditions: &[String]) -> Result<Self, String> {
        let conditions = conditions.iter().filter(|text| !text.is_empty() && *text != ALL);
        conditions.map(|text| Condition::parse(text)).collect::<Result<_, _>>().map(Self)
    }

    /// By what is known apart from the body. klamm's own requests would drown the rest, so they must be asked for.
    pub(super) fn admits(&self, api: &str, call: &Call<'_>, is_own: bool) -> bool {
        self.allows("api", Some(api))
            && self.allows("client-id", Some(call.client_id))
            && self.allows("node", Some(&call.broker.node.node_id.to_string()))
            && !(is_own && self.allows("client-id", None))
    }

    pub(super) fn wants(&self, part: Part<'_>) -> bool {
        self.allows("topic", part.topic) && self.allows("group", part.group)
    }

    fn allows(&self, field: &str, value: Option<&str>) -> bool {
        let values = |excludes| {
            self.0.iter().filter(move |it| it.field == field && it.excludes == excludes).map(|it| Some(&*it.value))
        };
        (values(false).next().is_none() || values(false).any(|it| it == value)) && values(true).all(|it| it != value)
    }
}

impl Condition {
    fn parse(text: &str) -> Result<Self, String> {
        let (field, value) =
            text.split_once('=').ok_or_else(|| format!("{text:?} is neither FIELD=VALUE, FIELD!=VALUE nor {ALL}"))?;
        let (field, excludes) = field.strip_suffix('!').map_or((field, false), |field| (field, true));
        let (field, value) = (choose("field", field.trim(), FIELDS.into_iter())?, value.trim());
        let value = match field {
            "api" => choose("API", value, APIS.iter().map(|api| api.name))?.into(),
            "node" => value.parse::<i32>().map_err(|_| format!("{value:?} is no node id"))?.to_string(),
            "topic" | "group" if excludes => {
                return Err(format!("{field} takes only =, since a request can name many"));
            }
            _ => value.into(),
        };
        Ok(Self { field, value, excludes })
    }
}
