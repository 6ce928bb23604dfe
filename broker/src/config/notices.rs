//! What a start says about settings that it accepts but does not act on. Values are left out: they may be secrets.

use tracing::{info, warn};

use super::{Mechanism, Settings, broker, keys, setting::Scope};

pub(super) fn log_unused(settings: &Settings) {
    for (name, given) in &settings.given {
        let origin = &given.origin;
        match (broker::find(name), keys::topic_row(name)) {
            (Some(setting), _) if setting.name == keys::SASL_JAAS_CONFIG.name() && !names_a_mechanism(name) => {
                warn!(
                    "ignoring {name:?} ({origin}), as Kafka does; name it listener.name.LISTENER.MECHANISM.{}",
                    setting.name
                )
            }
            (Some(setting), _) if setting.inert => {
                info!("the Kafka setting {name:?} ({origin}) has no effect on klamm")
            }
            (Some(_), _) => {}
            (None, Some(row)) if row.scope != Scope::Topic => {
                warn!("ignoring {name:?} ({origin}), which is a topic setting; on a broker its name is {}", row.name);
            }
            (None, _) => warn!("ignoring {name:?} ({origin}), which is not a broker setting of Kafka 4.4 or klamm"),
        }
    }
}

fn names_a_mechanism(setting: &str) -> bool {
    Mechanism::ALL.iter().any(|mechanism| setting.contains(&format!(".{}.sasl.", mechanism.name().to_lowercase())))
}
