//! Setting and removing client quotas.

use std::collections::BTreeMap;

use klamm_protocol::{ApiError, ErrorCode};

use super::Command;
use crate::metadata::{EntityName, Image, QuotaEntity, QuotaKind, Quotas};
use crate::stored::stored_struct;

pub(super) const MAX_QUOTAS: usize = 100_000;
const MAX_NAME_BYTES: usize = 1024;

/// Changes some of one entity's quotas, and keeps its others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AlterQuotas {
    pub entity: QuotaEntity,
    /// Bytes a second. 0 removes the quota.
    pub rates: BTreeMap<QuotaKind, u64>,
}

stored_struct!(AlterQuotas { entity, rates: map });

impl AlterQuotas {
    fn applied_to(&self, quotas: &Quotas) -> Result<Quotas, ApiError> {
        let is_too_long = |name: &EntityName| matches!(name, EntityName::Named(name) if name.len() > MAX_NAME_BYTES);
        if is_too_long(&self.entity.user) || is_too_long(&self.entity.client_id) {
            let message = format!("The user and client id of a quota cannot be longer than {MAX_NAME_BYTES} bytes.");
            return Err(ErrorCode::INVALID_REQUEST.because(message));
        }
        let mut altered = quotas.0.clone();
        for (&kind, &rate) in &self.rates {
            let key = (self.entity.clone(), kind);
            if rate == 0 {
                altered.remove(&key)
            } else {
                altered.insert(key, rate)
            };
        }
        if altered.len() > MAX_QUOTAS {
            let message = format!("A cluster cannot have more than {MAX_QUOTAS} quotas. One default covers many.");
            return Err(ErrorCode::POLICY_VIOLATION.because(message));
        }
        Ok(Quotas(altered))
    }
}

impl Command for AlterQuotas {
    type Outcome = ();

    fn check(&self, image: &Image) -> Result<(), ApiError> {
        self.applied_to(&image.quotas).map(drop)
    }

    fn apply(&self, image: &mut Image) -> Result<(), ApiError> {
        image.quotas = self.applied_to(&image.quotas)?;
        Ok(())
    }
}

/// Removes them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClearQuotas;

stored_struct!(ClearQuotas {});

impl Command for ClearQuotas {
    type Outcome = ();

    fn apply(&self, image: &mut Image) -> Result<(), ApiError> {
        image.quotas = Quotas::default();
        Ok(())
    }
}
