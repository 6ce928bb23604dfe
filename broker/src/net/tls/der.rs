//! The little of DER that is needed to hand keys and signatures from one library to another.

use pkcs8::der::asn1::AnyRef;
use pkcs8::der::{Decode, Encode, Tag, TagNumber};

/// The members of a SEQUENCE.
pub(super) fn members(der: &[u8]) -> Option<Vec<AnyRef<'_>>> {
    Vec::from_der(der).ok()
}

pub(super) fn sequence(members: &[&[u8]]) -> Option<Vec<u8>> {
    tagged(Tag::Sequence, &members.concat())
}

pub(super) fn octets(bytes: &[u8]) -> Option<Vec<u8>> {
    tagged(Tag::OctetString, bytes)
}

/// `[number] EXPLICIT`
pub(super) fn explicit(number: u32, der: &[u8]) -> Option<Vec<u8>> {
    tagged(Tag::ContextSpecific { constructed: true, number: TagNumber(number) }, der)
}

fn tagged(tag: Tag, contents: &[u8]) -> Option<Vec<u8>> {
    AnyRef::new(tag, contents).and_then(|value| value.to_der()).ok()
}
