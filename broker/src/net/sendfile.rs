//! From the page cache to a socket without a copy, as Linux allows.

use std::io;
use std::ops::Range;
use std::os::fd::BorrowedFd;

use rustix::net::SendFlags;
use tokio::io::Interest;
use tokio::net::TcpStream;

use super::budget::Holder;

/// Sends `head`, and then a range of `file`.
pub(super) async fn send(
    stream: &TcpStream,
    mut head: &[u8],
    file: BorrowedFd<'_>,
    range: Range<u64>,
    holder: &Holder,
) -> io::Result<()> {
    while !head.is_empty() {
        // Held back for the file's bytes, the head does not wake the client on its own.
        let flags = SendFlags::MORE | SendFlags::NOSIGNAL;
        let sent = stream.async_io(Interest::WRITABLE, || Ok(rustix::net::send(stream, head, flags)?)).await?;
        holder.moved(sent);
        head = &head[sent..];
    }
    let mut position = range.start;
    while position < range.end {
        let len = (range.end - position) as usize;
        let send = || Ok(rustix::fs::sendfile(stream, file, Some(&mut position), len)?);
        let sent = stream.async_io(Interest::WRITABLE, send).await?;
        holder.moved(sent);
        if sent == 0 {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "a segment file is shorter than its log says"));
        }
    }
    Ok(())
}
