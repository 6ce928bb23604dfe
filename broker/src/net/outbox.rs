//! Sending encoded bytes, and filling their gaps from files.

use std::io;
use std::sync::Arc;

use klamm_protocol::wire::Writer;
use klamm_raft::env::Threads;
use klamm_storage::FileRange;
use klamm_storage::disk::Wait;
use tokio::io::AsyncWriteExt;

use super::budget::Holder;
use crate::env::Socket;

/// How much of a file is in memory at once where it has to be copied. More would be mapped and faulted in each time.
const COPY_BYTES: u64 = 64 << 10;
/// Replies are gathered up to about this size before they are sent.
const GATHER_BYTES: usize = 256 << 10;
/// What an open file counts as in the budget, which thereby bounds the descriptors that unread replies hold.
const FILE_BYTES: usize = 64 << 10;

/// Frames that wait to be sent together.
#[derive(Default)]
pub(crate) struct Outbox {
    pub writer: Writer,
    /// What belongs in the writer's gaps, in their order.
    pub files: Vec<FileRange>,
}

impl Outbox {
    pub(crate) fn is_full(&self) -> bool {
        self.writer.as_bytes().len() >= GATHER_BYTES || !self.files.is_empty()
    }

    /// The memory that it takes until it is flushed.
    pub(crate) fn held_bytes(&self) -> usize {
        let for_copying = if self.files.is_empty() { 0 } else { COPY_BYTES as usize };
        self.writer.capacity() + self.files.len() * FILE_BYTES + for_copying
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.writer.append(other.writer);
        self.files.extend(other.files);
    }

    /// After a failure the stream is in the middle of a frame, and must be closed.
    pub(crate) async fn flush(
        &mut self,
        socket: &mut dyn Socket,
        threads: &Arc<dyn Threads>,
        holder: &Holder,
    ) -> io::Result<()> {
        let (bytes, gaps) = (self.writer.as_bytes(), self.writer.gaps());
        assert!(gaps.iter().map(|gap| gap.len as u64).eq(self.files.iter().map(|file| file.len as u64)));
        let mut sent = 0;
        for (gap, range) in gaps.iter().zip(self.files.drain(..)) {
            send_with_file(socket, &bytes[sent..gap.position], &range, threads, holder).await?;
            sent = gap.position;
        }
        send(socket, &bytes[sent..], holder).await?;
        self.writer.clear();
        socket.flush().await
    }
}

async fn send(socket: &mut dyn Socket, mut bytes: &[u8], holder: &Holder) -> io::Result<()> {
    while !bytes.is_empty() {
        let len = socket.write(bytes).await?;
        if len == 0 {
            return Err(io::ErrorKind::WriteZero.into());
        }
        holder.moved(len);
        bytes = &bytes[len..];
    }
    Ok(())
}

async fn send_with_file(
    socket: &mut dyn Socket,
    head: &[u8],
    range: &FileRange,
    threads: &Arc<dyn Threads>,
    holder: &Holder,
) -> io::Result<()> {
    let positions = range.position..range.position + range.len as u64;
    #[cfg(target_os = "linux")]
    if let (Some(stream), Some(file)) = (socket.as_tcp(), range.file.descriptor()) {
        return super::sendfile::send(stream, head, file, positions, holder).await;
    }
    send(socket, head, holder).await?;
    for position in positions.clone().step_by(COPY_BYTES as usize) {
        let len = COPY_BYTES.min(positions.end - position) as usize;
        let chunk = match range.file.read_bytes(position, len, Wait::Never) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                let file = range.file.clone();
                threads.run(move || file.read_bytes(position, len, Wait::Allowed)).await
            }
            cached => cached,
        };
        send(socket, &chunk?, holder).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use klamm_storage::disk::{Disk, PortableDisk};
    use tokio::io::AsyncReadExt;
    use tokio::net::{TcpListener, TcpStream};

    use super::*;
    use crate::env::Host;

    #[test]
    fn without_sendfile_a_range_is_copied_and_a_short_file_is_an_error() {
        let directory = tempfile::tempdir().unwrap();
        let file = PortableDisk.create(&directory.path().join("segment")).unwrap();
        let bytes: Vec<_> = (0..2 * COPY_BYTES + 100).map(|position| (position % 251) as u8).collect();
        file.write_at(&[&bytes], 0).unwrap();
        let range = |position| FileRange { file: file.clone(), position, len: bytes.len() - 10 };
        Host::new(1).unwrap().run(async |env| {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
            let (mut server, _) = listener.accept().await.unwrap();
            let send = async move {
                send_with_file(&mut server, b"head", &range(7), &env.threads, &Holder::new()).await.unwrap();
                send_with_file(&mut server, b"", &range(2 * COPY_BYTES), &env.threads, &Holder::new())
                    .await
                    .unwrap_err()
            };
            let mut received = Vec::new();
            let (error, _) = tokio::join!(send, client.read_to_end(&mut received));
            assert!(received == [b"head", &bytes[7..bytes.len() - 3]].concat());
            assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof);
        });
    }
}
