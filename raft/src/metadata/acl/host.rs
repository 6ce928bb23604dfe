//! The addresses that an ACL's host stands for.

use std::net::IpAddr;

use super::binding::WILDCARD;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hosts {
    All,
    /// Those that share their first `bits` with `base`.
    Range {
        base: IpAddr,
        bits: u32,
    },
}

impl Hosts {
    /// `None` for what no client can be, such as a name: as in Kafka, names are never resolved.
    pub(super) fn parse(text: &str) -> Option<Self> {
        if text == WILDCARD {
            return Some(Self::All);
        }
        let Some((base, bits)) = text.split_once('/') else {
            let base = text.parse::<IpAddr>().ok()?.to_canonical();
            return Some(Self::Range { base, bits: number(base).1 });
        };
        let (base, bits) = (base.parse().ok()?, bits.parse().ok().filter(|_| !bits.starts_with('+'))?);
        (bits <= number(base).1).then_some(Self::Range { base, bits })
    }

    pub(super) fn contains(self, address: IpAddr) -> bool {
        let Self::Range { base, bits } = self else { return true };
        // An IPv4 client of a listener on `::` arrives with an IPv6 address.
        let ((base, width), (address, its_width)) = (number(base), number(address.to_canonical()));
        width == its_width && (base ^ address).checked_shr(width - bits).unwrap_or(0) == 0
    }
}

/// An address and its length in bits.
fn number(address: IpAddr) -> (u128, u32) {
    match address {
        IpAddr::V4(address) => (address.to_bits().into(), u32::BITS),
        IpAddr::V6(address) => (address.to_bits(), u128::BITS),
    }
}
