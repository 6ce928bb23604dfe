//! For a socket that wraps another, and changes only how it is read.

/// Implements `AsyncWrite` by one of the fields.
macro_rules! write_through {
    ($outer:ty, $inner:tt) => {
        const _: () = {
            use std::io::{self, IoSlice};
            use std::pin::Pin;
            use std::task::{Context, Poll};

            use tokio::io::AsyncWrite;

            impl AsyncWrite for $outer {
                fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
                    Pin::new(&mut self.$inner).poll_write(cx, bytes)
                }

                fn poll_write_vectored(
                    mut self: Pin<&mut Self>,
                    cx: &mut Context<'_>,
                    slices: &[IoSlice<'_>],
                ) -> Poll<io::Result<usize>> {
                    Pin::new(&mut self.$inner).poll_write_vectored(cx, slices)
                }

                fn is_write_vectored(&self) -> bool {
                    self.$inner.is_write_vectored()
                }

                fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                    Pin::new(&mut self.$inner).poll_flush(cx)
                }

                fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                    Pin::new(&mut self.$inner).poll_shutdown(cx)
                }
            }
        };
    };
}

pub(crate) use write_through;
