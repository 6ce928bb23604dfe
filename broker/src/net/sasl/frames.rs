//! Frames before authentication. They are small, draw on no budget, and no byte beyond their end is read.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::env::Socket;

/// The size of the next frame, as its sender claims.
pub(super) async fn read_size(socket: &mut dyn Socket) -> io::Result<u32> {
    socket.read_u32().await
}

/// Memory follows the bytes that arrive.
pub(super) async fn read_body(socket: &mut dyn Socket, size: u32) -> io::Result<Vec<u8>> {
    let mut frame = Vec::new();
    let len = socket.take(size.into()).read_to_end(&mut frame).await?;
    if len == size as usize { Ok(frame) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// `frame` has its size in front.
pub(super) async fn write(socket: &mut dyn Socket, frame: &[u8]) -> io::Result<()> {
    socket.write_all(frame).await?;
    socket.flush().await
}
