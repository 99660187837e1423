//! Compressing one block.

use subscene_schema::image::pack::Codec;

use crate::report::Error;

/// How a pack is compressed. The runtime reads them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// It is mapped, as a folder is.
    None,
    /// The quickest to unpack.
    Lz4,
    /// The smallest. Writing it needs the feature `zstd`.
    Zstd {
        /// From 1 to 22. Higher is smaller, and slower only to write.
        level: i32,
    },
}

impl Compression {
    pub(super) fn check(self) -> Result<(), Error> {
        let cause = match self {
            Self::Zstd { .. } if !cfg!(feature = "zstd") => "writing zstd needs the feature `zstd`",
            Self::Zstd { level: ..=0 | 23.. } => "zstd's level must be from 1 to 22",
            _ => return Ok(()),
        };
        Err(Error::Pack(cause.into()))
    }

    /// lz4 sees only 64 KiB back, and a block of this size stays in the processor's cache while its filter is undone.
    pub(super) fn block_bytes(self) -> usize {
        if matches!(self, Self::Zstd { .. }) { 1 << 20 } else { 256 << 10 }
    }

    /// For trying out filters.
    pub(super) fn hasty(self) -> Self {
        if let Self::Zstd { level } = self { Self::Zstd { level: level.min(3) } } else { self }
    }

    pub(super) fn compress(self, bytes: &[u8]) -> (Codec, Vec<u8>) {
        match self {
            Self::Lz4 => (Codec::Lz4, lz4_flex::block::compress(bytes)),
            #[cfg(feature = "zstd")]
            Self::Zstd { level } => (
                Codec::Zstd,
                zstd::bulk::compress(bytes, level).expect("the level has been checked, and there is room"),
            ),
            _ => (Codec::Stored, bytes.into()),
        }
    }
}
