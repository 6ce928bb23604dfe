//! Which topics a session's client may read.

use std::sync::Arc;

use klamm_protocol::ErrorCode;
use klamm_raft::metadata::acl::{Operation, Resource};

use crate::access::Rights;
use crate::replica::{TopicRef, View};

#[derive(Default)]
pub(super) struct Permit {
    rights: Rights,
    /// The rights differ from those under which the quiet partitions were last looked at.
    has_changed: bool,
    /// A topic's partitions mostly follow each other, and then share a ruling.
    last: Option<(Arc<TopicRef>, Result<(), ErrorCode>)>,
}

impl Permit {
    /// The next request may come under other ACLs, or from another host.
    pub(super) fn renew(&mut self, rights: Rights) {
        self.has_changed |= !self.rights.is_same_as(&rights);
        (self.rights, self.last) = (rights, None);
    }

    /// Says whether every partition needs a new look.
    pub(super) fn follow(&mut self, view: &View) -> bool {
        self.last = None;
        self.rights.follow(view.image.acls()) | std::mem::take(&mut self.has_changed)
    }

    #[inline]
    pub(super) fn check(&mut self, topic: &Arc<TopicRef>, view: &View) -> Result<(), ErrorCode> {
        if self.rights.limited().is_none() {
            return Ok(());
        }
        if let Some((_, verdict)) = self.last.as_ref().filter(|(judged, _)| Arc::ptr_eq(judged, topic)) {
            return *verdict;
        }
        let name = match &**topic {
            TopicRef::Name(name) => Some(&**name),
            TopicRef::Id(id) => view.image.topic_by_id(*id).map(|topic| &*topic.name),
        };
        // An id that this view lacks leads to no records.
        let verdict = name.map_or(Ok(()), |name| self.rights.demand(Operation::Read, Resource::topic(name)));
        self.last.insert((topic.clone(), verdict)).1
    }
}
