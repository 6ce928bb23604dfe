//! Setting and deleting SCRAM credentials.

use std::sync::Arc;

use klamm_protocol::{ApiError, ErrorCode};

use super::Command;
use crate::metadata::{Image, ScramCredential, ScramMechanism};
use crate::stored::stored_struct;

/// Gives a user a credential, in place of any earlier one for that mechanism.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetScramCredential {
    pub user: String,
    pub mechanism: ScramMechanism,
    pub credential: ScramCredential,
    /// How many the cluster may hold.
    pub max_credentials: u32,
}

stored_struct!(SetScramCredential { user, mechanism, credential, max_credentials });

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeleteScramCredential {
    pub user: String,
    pub mechanism: ScramMechanism,
}

stored_struct!(DeleteScramCredential { user, mechanism });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClearScramCredentials;

stored_struct!(ClearScramCredentials {});

impl Command for SetScramCredential {
    type Outcome = ();

    fn check(&self, image: &Image) -> Result<(), ApiError> {
        let (held, max) = (&image.scram_credentials, self.max_credentials);
        if held.0.len() >= max as usize && held.get(&self.user, self.mechanism).is_none() {
            let message = format!("The cluster holds {max} SCRAM credentials, and takes no more.");
            return Err(ErrorCode::POLICY_VIOLATION.because(message));
        }
        Ok(())
    }

    fn apply(&self, image: &mut Image) -> Result<(), ApiError> {
        self.check(image)?;
        image
            .scram_credentials
            .0
            .insert((self.user.as_str().into(), self.mechanism), Arc::new(self.credential.clone()));
        Ok(())
    }
}

impl Command for DeleteScramCredential {
    type Outcome = ();

    fn check(&self, image: &Image) -> Result<(), ApiError> {
        let absent =
            || ErrorCode::RESOURCE_NOT_FOUND.because("Attempt to delete a user credential that does not exist");
        image.scram_credentials.get(&self.user, self.mechanism).map(drop).ok_or_else(absent)
    }

    fn apply(&self, image: &mut Image) -> Result<(), ApiError> {
        self.check(image)?;
        image.scram_credentials.0.remove(&(self.user.as_str().into(), self.mechanism));
        Ok(())
    }
}

impl Command for ClearScramCredentials {
    type Outcome = ();

    fn apply(&self, image: &mut Image) -> Result<(), ApiError> {
        image.scram_credentials.0.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored;
    use crate::testing::cluster;

    fn set(user: &str, mechanism: ScramMechanism, iterations: u32) -> SetScramCredential {
        let [salt, stored_key, server_key] = ["salt", "stored", "server"].map(Into::into);
        let credential = ScramCredential { salt, stored_key, server_key, iterations };
        SetScramCredential { user: user.into(), mechanism, credential, max_credentials: 2 }
    }

    #[test]
    fn a_full_cluster_takes_changes_and_no_additions() {
        let mut image = cluster(1);
        set("ann", ScramMechanism::Sha256, 4096).apply(&mut image).unwrap();
        set("ann", ScramMechanism::Sha512, 4096).apply(&mut image).unwrap();
        let bob = set("bob", ScramMechanism::Sha256, 4096);
        assert_eq!(bob.apply(&mut image).unwrap_err().code, ErrorCode::POLICY_VIOLATION);
        set("ann", ScramMechanism::Sha512, 8192).apply(&mut image).unwrap();

        let delete = DeleteScramCredential { user: "ann".into(), mechanism: ScramMechanism::Sha256 };
        delete.apply(&mut image).unwrap();
        assert_eq!(delete.apply(&mut image).unwrap_err().code, ErrorCode::RESOURCE_NOT_FOUND);
        bob.apply(&mut image).unwrap();
        let held = image.scram_credentials().iter().map(|(user, mechanism, it)| (user, mechanism, it.iterations));
        assert!(held.eq([("ann", ScramMechanism::Sha512, 8192), ("bob", ScramMechanism::Sha256, 4096)]));
    }

    #[test]
    fn a_snapshot_holds_credentials_and_printing_shows_no_key() {
        let mut image = cluster(1);
        set("ann", ScramMechanism::Sha512, 4096).apply(&mut image).unwrap();
        assert_eq!(stored::decode(&stored::encode(&image)), Ok(image.clone()));
        assert!(!format!("{image:?}").contains("stored"));
    }
}
