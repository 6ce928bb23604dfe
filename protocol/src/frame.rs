//! What surrounds a message on a connection: its size, and a request or response header.

use crate::messages::api_versions::ApiVersionsRequest;
use crate::messages::{ApiKey, Message, Request};
use crate::wire::{DecodeError, Format, Reader, Writer};

/// The part of a request's header that is the same in every API and version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestHeader {
    pub key: ApiKey,
    pub version: i16,
    pub correlation_id: i32,
    /// Empty where the client sent null.
    pub client_id: String,
}

impl RequestHeader {
    /// Reads the start of a frame whose size has been taken off.
    pub fn read(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        // The client id keeps its old form in flexible versions.
        reader.set_format(Format::default());
        Ok(Self {
            key: ApiKey(reader.get()?),
            version: reader.get()?,
            correlation_id: reader.get()?,
            client_id: reader.get::<Option<String>>()?.unwrap_or_default(),
        })
    }
}

/// Reads what follows a [`RequestHeader`]. As in Kafka, bytes after the request's end are ignored.
pub fn read_request<R: Request>(version: i16, reader: &mut Reader<'_>) -> Result<R, DecodeError> {
    reader.set_format(R::format(version));
    reader.tagged_fields(|_, _| Ok(()))?;
    reader.get()
}

/// Writes a whole frame.
pub fn write_request<R: Request>(version: i16, correlation_id: i32, client_id: &str, request: &R, writer: &mut Writer) {
    writer.put_sized(|writer| {
        writer.set_format(Format::default());
        writer.put(&R::KEY.0);
        writer.put(&version);
        writer.put(&correlation_id);
        writer.put_str(client_id);
        if R::format(version).flexible {
            writer.put_unsigned_varint(0);
        }
        request.write(version, writer);
    });
}

/// Reads a frame whose size has been taken off, and gives its correlation id too.
pub fn read_response<R: Request>(version: i16, reader: &mut Reader<'_>) -> Result<(i32, R::Response), DecodeError> {
    reader.set_format(response_header_format::<R>(version));
    let correlation_id = reader.get()?;
    reader.tagged_fields(|_, _| Ok(()))?;
    Ok((correlation_id, R::Response::read(version, reader)?))
}

/// Writes a whole frame.
pub fn write_response<R: Request>(version: i16, correlation_id: i32, response: &R::Response, writer: &mut Writer) {
    writer.put_sized(|writer| {
        writer.put(&correlation_id);
        if response_header_format::<R>(version).flexible {
            writer.put_unsigned_varint(0);
        }
        response.write(version, writer);
    });
}

/// A client reads the reply to ApiVersions before it knows what the broker speaks, so that header never changes.
fn response_header_format<R: Request>(version: i16) -> Format {
    if R::KEY == ApiVersionsRequest::KEY { Format::default() } else { R::format(version) }
}
