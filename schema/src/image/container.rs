//! The checksummed header that a manifest and an image start with.

use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use bincode::{Decode, Encode};

use super::FORMAT_VERSION;

/// A blake3 hash.
pub type Hash = [u8; 32];

/// Why bytes are not the file that they should be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    #[error("{0}")]
    Damaged(String),
    #[error("it was baked by a newer Subscene ({0}); update the game, or bake with this version")]
    Newer(String),
}

impl FormatError {
    pub fn new(cause: impl Into<String>) -> Self {
        Self::Damaged(cause.into())
    }
}

pub fn require(holds: bool, cause: &str) -> Result<(), FormatError> {
    if holds { Ok(()) } else { Err(FormatError::new(cause)) }
}

/// bincode allocates what a length claims before reading it, so a damaged length needs a ceiling.
pub(super) const CONFIG: Configuration<LittleEndian, Varint, Limit<{ 1 << 30 }>> =
    bincode::config::standard().with_limit();

pub fn encode(value: &impl Encode) -> Vec<u8> {
    bincode::encode_to_vec(value, bincode::config::standard()).expect("plain records always encode into memory")
}

pub fn decode<T: Decode<()>>(bytes: &[u8]) -> Result<T, FormatError> {
    match bincode::decode_from_slice(bytes, CONFIG) {
        Ok((value, read)) if read == bytes.len() => Ok(value),
        Ok(_) => Err(FormatError::new("its metadata has trailing bytes")),
        Err(bincode::error::DecodeError::LimitExceeded) => {
            Err(FormatError::new("its metadata cannot be read: it claims more than the limit of 1 GiB"))
        }
        Err(error) => Err(FormatError::new(format!("its metadata cannot be read: {error}"))),
    }
}

/// Lower-case hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A record behind a header whose checksum is right.
pub struct Sealed<'a> {
    pub version: u32,
    /// The record, to be decoded.
    pub body: &'a [u8],
    /// The hash of the header's other fields and the record.
    pub checksum: Hash,
    /// Bytes taken by the header and the record.
    pub len: usize,
}

const FIELDS_BYTES: usize = 24;
/// The header ends with the checksum, so it alone tells one file from another.
pub const HEADER_BYTES: usize = FIELDS_BYTES + 32;

fn checksum(fields: &[u8], body: &[u8]) -> Hash {
    blake3::Hasher::new().update(fields).update(body).finalize().into()
}

impl<'a> Sealed<'a> {
    /// The header and the record, and their checksum.
    pub fn seal(magic: &[u8; 8], record: &impl Encode) -> (Vec<u8>, Hash) {
        Self::seal_as(magic, FORMAT_VERSION, record)
    }

    /// The same for a kind of file that has versions of its own.
    pub fn seal_as(magic: &[u8; 8], version: u32, record: &impl Encode) -> (Vec<u8>, Hash) {
        let body = encode(record);
        let version = version.to_le_bytes();
        let flags = [0; 4];
        let len = (body.len() as u64).to_le_bytes();
        let fields = [&magic[..], &version, &flags, &len].concat();
        let checksum = checksum(&fields, &body);
        ([&fields[..], &checksum, &body].concat(), checksum)
    }

    pub fn open(magic: &[u8; 8], file: &'a [u8]) -> Result<Self, FormatError> {
        Self::open_up_to(magic, FORMAT_VERSION, file)
    }

    pub fn open_up_to(magic: &[u8; 8], newest: u32, file: &'a [u8]) -> Result<Self, FormatError> {
        let truncated = || FormatError::new("it is truncated");
        let (header, rest) = file.split_at_checked(HEADER_BYTES).ok_or_else(truncated)?;
        let (fields, stored) = header.split_at(FIELDS_BYTES);
        if !fields.starts_with(magic) {
            return Err(FormatError::new("it does not start as such a file does"));
        }
        let [_, _, version, flags]: [u32; 4] = bytemuck::pod_read_unaligned(&fields[..16]);
        if version > newest {
            return Err(FormatError::Newer(format!("format {version}, and this one reads up to {newest}")));
        }
        let len = usize::try_from(bytemuck::pod_read_unaligned::<u64>(&fields[16..])).ok();
        let body = len.and_then(|len| rest.get(..len)).ok_or_else(truncated)?;
        let checksum = checksum(fields, body);
        if checksum != stored || version == 0 {
            return Err(FormatError::new("its checksum is wrong"));
        }
        if flags != 0 {
            return Err(FormatError::Newer(format!("it needs the features {flags:#x}")));
        }
        Ok(Self { version, body, checksum, len: HEADER_BYTES + body.len() })
    }
}
