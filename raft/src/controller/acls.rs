//! Creating and deleting ACLs.

use klamm_protocol::{ApiError, ErrorCode};

use super::Command;
use crate::metadata::Image;
use crate::metadata::acl::{Acl, AclFilter};
use crate::stored::stored_struct;

/// How much a cluster may hold, and so the most that one deletion may report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AclLimits {
    pub count: u32,
    /// Of names, principals and hosts.
    pub text_bytes: u32,
}

stored_struct!(AclLimits { count, text_bytes });

impl AclLimits {
    pub const STANDARD: Self = Self { count: 500_000, text_bytes: 64 << 20 };

    fn admit(self, count: usize, text_bytes: usize) -> bool {
        count <= self.count as usize && text_bytes <= self.text_bytes as usize
    }
}

/// Creates all of them or none. One that exists already is no error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CreateAcls {
    pub acls: Vec<Acl>,
    pub limits: AclLimits,
}

stored_struct!(CreateAcls { acls, limits });

impl Command for CreateAcls {
    type Outcome = ();

    fn check(&self, image: &Image) -> Result<(), ApiError> {
        self.apply(&mut image.clone())
    }

    fn apply(&self, image: &mut Image) -> Result<(), ApiError> {
        let mut acls = image.acls.clone();
        for acl in &self.acls {
            acl.check()?;
            acls.insert(acl.clone());
            if acls.len() > image.acls.len() && !self.limits.admit(acls.len(), acls.text_bytes()) {
                let AclLimits { count, text_bytes } = self.limits;
                let message = format!("A cluster holds at most {count} ACLs, with {text_bytes} bytes of text in all.");
                return Err(ErrorCode::POLICY_VIOLATION.because(message));
            }
        }
        image.acls = acls;
        Ok(())
    }
}

/// Deletes what any of the filters matches. It gives what each one matched, whether or not another did too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeleteAcls {
    pub filters: Vec<AclFilter>,
    pub limits: AclLimits,
}

stored_struct!(DeleteAcls { filters, limits });

/// A filter without a name looks at every ACL. One command may do that this often in a full cluster.
const FULL_SCANS: usize = 20;

impl Command for DeleteAcls {
    type Outcome = Vec<Vec<Acl>>;

    fn apply(&self, image: &mut Image) -> Result<Vec<Vec<Acl>>, ApiError> {
        let (mut looks, mut count, mut text_bytes) = (0, 0, 0);
        let mut matches = vec![Vec::new(); self.filters.len()];
        for (filter, matched) in self.filters.iter().zip(&mut matches) {
            for acl in image.acls.candidates(filter) {
                looks += 1;
                if filter.matches(acl) {
                    (count, text_bytes) = (count + 1, text_bytes + acl.text_bytes());
                    matched.push(acl.clone());
                }
                if looks > FULL_SCANS * self.limits.count as usize || !self.limits.admit(count, text_bytes) {
                    let message = "The filters cover too many ACLs between them. Send fewer at a time.";
                    return Err(ErrorCode::INVALID_REQUEST.because(message));
                }
            }
        }
        matches.iter().flatten().for_each(|acl| image.acls.remove(acl));
        Ok(matches)
    }
}
