//! All of a cluster's ACLs, in an order that takes a question straight to those that concern it.

use std::iter;
use std::net::IpAddr;
use std::ops::Bound::{Included, Unbounded};
use std::sync::Arc;

use imbl::OrdMap;
use imbl::ordmap::RangedIter;
use imbl::shared_ptr::DefaultSharedPtr;
use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use smallvec::SmallVec;

use super::binding::{ANY_USER, WILDCARD};
use super::host::Hosts;
use super::{Acl, AclFilter, Operation, PatternFilter, PatternType, Permission, Resource, ResourceType};
use crate::stored::{get_each, put_each};

/// Cloning takes constant time. A ruling takes a few searches for each pattern that the resource fits, however many
/// other patterns and principals there are.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Acls {
    entries: OrdMap<Arc<[u8]>, Arc<Entry>>,
    text_bytes: usize,
}

#[derive(Debug, PartialEq, Eq)]
struct Entry {
    acl: Acl,
    hosts: Option<Hosts>,
}

/// Who asks.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub principal: &'a str,
    pub host: IpAddr,
}

/// Of several, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ruling {
    /// The resource has no ACL at all, for anyone.
    NoAcl,
    NotAllowed,
    Allowed,
    Denied,
}

/// An ACL's fields in a row, or the first few of them.
#[derive(Clone)]
struct Key(SmallVec<[u8; 128]>);

/// Ends a text. It is no part of any, and greater than all that is, so a name comes after those that it is a prefix of.
const END: u8 = 0xff;

impl Key {
    fn new(resource_type: ResourceType, pattern_type: PatternType) -> Self {
        Self(SmallVec::from_slice(&[resource_type as u8, pattern_type as u8]))
    }

    fn and(&self, text: impl AsRef<[u8]>) -> Self {
        let mut bytes = SmallVec::from_slice(&self.0);
        bytes.extend_from_slice(text.as_ref());
        bytes.push(END);
        Self(bytes)
    }

    fn of(acl: &Acl) -> Self {
        let mut key = Self::new(acl.resource_type, acl.pattern_type).and(&acl.name).and(&acl.principal).and(&acl.host);
        key.0.extend([acl.operation as u8, acl.permission as u8]);
        key
    }
}

impl Entry {
    fn concerns(&self, subject: Subject<'_>, operation: Operation) -> bool {
        self.acl.covers(operation) && self.hosts.is_some_and(|hosts| hosts.contains(subject.host))
    }
}

impl Acls {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Of all names, principals and hosts together.
    pub fn text_bytes(&self) -> usize {
        self.text_bytes
    }

    /// Whether neither has changed since one was cloned from the other. It takes constant time.
    pub fn is_shared_with(&self, other: &Self) -> bool {
        self.entries.ptr_eq(&other.entries)
    }

    pub fn contains(&self, acl: &Acl) -> bool {
        self.entries.contains_key(&Key::of(acl).0[..])
    }

    /// Does nothing if it is there.
    pub fn insert(&mut self, acl: Acl) {
        if !self.contains(&acl) {
            self.text_bytes += acl.text_bytes();
            self.entries.insert(Key::of(&acl).0[..].into(), Arc::new(Entry { hosts: Hosts::parse(&acl.host), acl }));
        }
    }

    pub fn remove(&mut self, acl: &Acl) {
        if self.entries.remove(&Key::of(acl).0[..]).is_some() {
            self.text_bytes -= acl.text_bytes();
        }
    }

    /// Those of one pattern are next to each other.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Acl> {
        self.entries.values().map(|entry| &entry.acl)
    }

    /// All that a filter matches, among as few others as its name and principal allow for.
    pub fn candidates<'a>(&'a self, filter: &AclFilter) -> impl Iterator<Item = &'a Acl> + use<'a> {
        let mut keys = Vec::new();
        for &resource_type in filter.resource_type.as_ref().map_or(ResourceType::ALL, std::slice::from_ref) {
            let sections = PatternType::ALL.iter().map(|&pattern_type| Key::new(resource_type, pattern_type));
            match &filter.name {
                None => keys.extend(sections),
                Some(name) if filter.pattern == PatternFilter::Match => {
                    keys.extend(self.patterns(Resource { resource_type, name }))
                }
                Some(name) => keys.extend(sections.map(|section| section.and(name))),
            }
        }
        if let (Some(_), Some(principal)) = (&filter.name, &filter.principal) {
            keys.iter_mut().for_each(|key| *key = key.and(principal));
        }
        keys.into_iter().flat_map(|key| self.under(key)).map(|entry| &entry.acl)
    }

    pub fn rule(&self, subject: Subject<'_>, operation: Operation, resource: Resource<'_>) -> Ruling {
        let rulings = self.patterns(resource).map(|pattern| self.rule_by(&pattern, subject, operation));
        rulings.max().unwrap_or(Ruling::NoAcl)
    }

    /// Whether an ACL allows the operation on some resource of this type, which no other ACL takes back.
    pub fn allows_any(&self, subject: Subject<'_>, operation: Operation, resource_type: ResourceType) -> bool {
        let is_denied_by = |pattern: Key| self.rule_by(&pattern, subject, operation) == Ruling::Denied;
        let is_void = |acl: &Acl| {
            let resource = Resource { resource_type, name: &acl.name };
            match acl.pattern_type {
                PatternType::Literal => self.patterns(resource).any(is_denied_by),
                PatternType::Prefixed => self.prefixes(resource).any(is_denied_by),
            }
        };
        let all = PatternType::ALL.iter().flat_map(|&pattern_type| self.under(Key::new(resource_type, pattern_type)));
        !is_denied_by(Key::new(resource_type, PatternType::Literal).and(WILDCARD))
            && all
                .filter(|entry| [subject.principal, ANY_USER].contains(&&*entry.acl.principal))
                .filter(|entry| entry.acl.permission == Permission::Allow && entry.concerns(subject, operation))
                .any(|entry| !is_void(&entry.acl))
    }

    /// By one pattern that has ACLs.
    fn rule_by(&self, pattern: &Key, subject: Subject<'_>, operation: Operation) -> Ruling {
        let theirs = [subject.principal, ANY_USER].into_iter().flat_map(|principal| self.under(pattern.and(principal)));
        let rulings =
            theirs.filter(|entry| entry.concerns(subject, operation)).map(|entry| match entry.acl.permission {
                Permission::Allow => Ruling::Allowed,
                Permission::Deny => Ruling::Denied,
            });
        rulings.max().unwrap_or(Ruling::NotAllowed)
    }

    /// The patterns that have ACLs, and that a resource fits.
    fn patterns(&self, resource: Resource<'_>) -> impl Iterator<Item = Key> {
        let literals = Key::new(resource.resource_type, PatternType::Literal);
        let names = iter::once(WILDCARD).chain((resource.name != WILDCARD).then_some(resource.name));
        let literals = names.map(move |name| literals.and(name));
        literals.filter(|key| self.under(key.clone()).next().is_some()).chain(self.prefixes(resource))
    }

    /// Longest first. The next name in the order shows how much of the resource's name can still be a pattern.
    fn prefixes(&self, resource: Resource<'_>) -> impl Iterator<Item = Key> {
        let (section, mut rest) = (Key::new(resource.resource_type, PatternType::Prefixed), resource.name.as_bytes());
        iter::from_fn(move || {
            while !rest.is_empty() {
                let next = self.onward(&section.and(rest)).next().filter(|(key, _)| key.starts_with(&section.0));
                let name = next?.1.acl.name.as_bytes();
                rest = &rest[..iter::zip(rest, name).take_while(|(ours, theirs)| ours == theirs).count()];
                if rest.len() == name.len() {
                    rest = rest.split_last()?.1;
                    return Some(section.and(name));
                }
            }
            None
        })
    }

    fn onward(&self, first: &Key) -> RangedIter<'_, Arc<[u8]>, Arc<Entry>, DefaultSharedPtr> {
        self.entries.range::<_, [u8]>((Included(&first.0[..]), Unbounded))
    }

    fn under(&self, start: Key) -> impl Iterator<Item = &Entry> {
        self.onward(&start).take_while(move |(key, _)| key.starts_with(&start.0)).map(|(_, entry)| &**entry)
    }
}

impl Wire for Acls {
    fn encode(&self, writer: &mut Writer) {
        put_each(writer, self.iter(), Writer::put);
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let mut acls = Self::default();
        get_each(reader, |reader| reader.get().map(|acl| acls.insert(acl))).map(|()| acls)
    }
}
