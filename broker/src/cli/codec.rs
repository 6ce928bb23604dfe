//! The values of `--compression`.

use clap::ValueEnum;
use klamm_protocol::records::Compression;

/// In the order of [`Compression::ALL`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Codec {
    #[default]
    None,
    Gzip,
    Snappy,
    Lz4,
    Zstd,
}

impl From<Codec> for Compression {
    fn from(codec: Codec) -> Self {
        Self::ALL[codec as usize]
    }
}
