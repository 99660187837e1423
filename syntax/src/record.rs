//! How a tree is stored: one [`Record`] of 20 bytes for each value, in the order of the text.
//!
//! ```text
//! Lamp(color: (1, 0.5), on: true)     0  Struct   data: 4 descendants
//!                                     1  Tuple    data: 2 descendants    key: color
//!                                     2  Integer  data: 1
//!                                     3  Decimal  data: 5, detail: 1
//!                                     4  True                            key: on
//! ```
//!
//! A container is followed by its descendants, so its first item is the next record, and skipping an item is an addition.
//! Commas, comments and white space have no records: they are the text between the records' spans.

/// The most bytes in a name, not counting an `r#`. A record has 12 bits for the length.
pub(crate) const LONGEST_NAME: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Invalid,
    /// `detail` is its length.
    Name,
    True,
    False,
    /// `data` is an `i32`.
    Integer,
    /// `data` is its digits, and `detail` how many of them follow the point.
    Decimal,
    NegativeDecimal,
    /// A string that is what stands between its quotes. `data` is the length of its opening, such as 3 for `r#"`.
    Text,
    /// `data` is its index among the tree's [`Literal`]s.
    Literal,
    // In each container `data` is the count of descendants, and `detail` the length of the name before the bracket.
    Tuple,
    Struct,
    List,
    Map,
}

impl Kind {
    #[inline(always)]
    pub fn is_container(self) -> bool {
        matches!(self, Self::Tuple | Self::Struct | Self::List | Self::Map)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Record {
    /// Where its key starts, or else the same as `start`. It never falls from one record to the next.
    pub item_start: u32,
    pub start: u32,
    pub end: u32,
    pub data: u32,
    pub kind: Kind,
    /// The key's length in the low 12 bits, and the detail in the high 12.
    lengths: [u8; 3],
}

const _: () = assert!(size_of::<Record>() == 20);

/// The name of a field, as it is written.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    pub start: usize,
    pub len: usize,
}

impl Key {
    /// For a value at `start` that is not a field's.
    #[inline(always)]
    pub fn none(start: usize) -> Self {
        Self { start, len: 0 }
    }
}

impl Record {
    #[inline(always)]
    pub fn new(key: Key, start: usize, end: usize, kind: Kind, data: u32, detail: usize) -> Self {
        let [low, middle, high, _] = ((key.len | detail << 12) as u32).to_le_bytes();
        let lengths = [low, middle, high];
        Self { item_start: key.start as u32, start: start as u32, end: end as u32, data, kind, lengths }
    }

    #[inline(always)]
    pub fn with_data(self, data: u32) -> Self {
        Self { data, ..self }
    }

    #[inline(always)]
    pub fn key_len(&self) -> usize {
        usize::from(u16::from_le_bytes([self.lengths[0], self.lengths[1]]) & 0xfff)
    }

    #[inline(always)]
    pub fn detail(&self) -> usize {
        usize::from(u16::from_le_bytes([self.lengths[1], self.lengths[2]]) >> 4)
    }

    #[inline(always)]
    pub fn name_len(&self) -> usize {
        if matches!(self.kind, Kind::Name | Kind::Tuple | Kind::Struct) { self.detail() } else { 0 }
    }

    #[inline(always)]
    pub fn descendants(&self) -> usize {
        if self.kind.is_container() { self.data as usize } else { 0 }
    }
}

/// A value that is too large for a record, or that differs from its spelling.
#[derive(Clone, Debug)]
pub(crate) enum Literal {
    Integer(i128),
    LargeInteger(u128),
    Float(f64),
    Text(Box<str>),
    Char(Box<str>),
    Bytes(Box<[u8]>),
    Range,
    BadEscape,
}
