//! The one request that is klamm's own: a controller asks whether the broker that registered is still the one at its
//! address. ApiVersions does not list it.

use std::ops::RangeInclusive;

use crate::Uuid;
use crate::messages::{ApiKey, Message, Request};
use crate::wire::{DecodeError, Reader, Wire, Writer};

pub struct IdentifyRequest;

pub struct IdentifyResponse {
    pub incarnation: Uuid,
}

impl Request for IdentifyRequest {
    /// Far from Kafka's keys.
    const KEY: ApiKey = ApiKey(31_000);
    const NAME: &'static str = "Identify";
    type Response = IdentifyResponse;
}

impl Message for IdentifyRequest {
    const VERSIONS: RangeInclusive<i16> = 0..=0;
    const FIRST_FLEXIBLE_VERSION: Option<i16> = None;
}

impl Message for IdentifyResponse {
    const VERSIONS: RangeInclusive<i16> = IdentifyRequest::VERSIONS;
    const FIRST_FLEXIBLE_VERSION: Option<i16> = None;
}

impl Wire for IdentifyRequest {
    fn encode(&self, _: &mut Writer) {}

    fn decode(_: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self)
    }
}

impl Wire for IdentifyResponse {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&self.incarnation);
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self { incarnation: reader.get()? })
    }
}
