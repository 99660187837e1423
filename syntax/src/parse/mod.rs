//! The parser: one loop over the text, with a stack of the brackets that are open.
//!
//! This file has the path that valid text takes. Whatever that path does not expect goes to `recover`, which names the mistake
//! and says where to go on. Between two items the parser's whole state is its stack, so it can pause after a comma, and can
//! start at any item if it is given the stack.

mod blank;
mod recover;
mod run;
mod scalar;
mod threads;

pub(crate) use run::Run;

use crate::record::{Key, Kind, LONGEST_NAME, Literal, Record};
use crate::skim::{self, byte_at};
use crate::{Error, ErrorKind, Options};

/// What the parser is reading, directly within the innermost bracket.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    /// No bracket is open.
    Root,
    /// The first item in round brackets, which decides between `Values` and `Fields`.
    Undecided,
    Values,
    Fields,
    MapKey,
    MapValue,
}

/// A bracket that is open.
#[derive(Clone, Copy)]
pub(crate) struct Open {
    /// The index of its record, whose end and count of descendants are not known yet.
    pub record: u32,
    pub reading: Reading,
    pub closer: u8,
}

impl Open {
    /// Its closer is a byte that UTF-8 never has.
    pub const ROOT: Self = Self { record: 0, reading: Reading::Root, closer: 0xff };
    /// So is this, which is the closer of the container that a [`Run`] starts in.
    const UNKNOWN_CLOSER: u8 = 0xfe;
}

/// What comes next, and where.
#[derive(Clone, Copy)]
enum Next {
    Item(usize),
    /// What follows a value: a comma, a closing bracket, or a map's colon.
    Separator(usize),
    End,
}

pub(crate) struct Parser<'t> {
    text: &'t str,
    depth_limit: usize,
    /// How many `errors` there may be.
    error_limit: usize,
    pub records: Vec<Record>,
    pub literals: Vec<Literal>,
    pub errors: Vec<Error>,
    innermost: Open,
    /// What is around `innermost`, starting with the root. Its length is the depth.
    outer: Vec<Open>,
    /// Where the container that a [`Run`] starts in has turned out to close.
    unknown_closer_at: Option<usize>,
    recovery: recover::State,
}

impl<'t> Parser<'t> {
    pub fn new(text: &'t str, options: Options) -> Self {
        Self {
            text,
            depth_limit: options.depth_limit,
            error_limit: options.error_limit,
            records: Vec::new(),
            literals: Vec::new(),
            errors: Vec::new(),
            innermost: Open::ROOT,
            outer: Vec::new(),
            unknown_closer_at: None,
            recovery: recover::State::new(text),
        }
    }

    /// Makes room for the records that this much text usually has.
    pub fn reserve(&mut self, text_len: usize) {
        // A huge text may be one string, so beyond this, room is made as it is needed.
        const MOST: usize = 1 << 22;
        self.records.reserve((text_len / 7).min(MOST));
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        byte_at(self.text, at)
    }

    /// Passes the byte order mark and the attributes. It gives `None` if the text is too large to go on with.
    pub fn begin(&mut self) -> Option<usize> {
        if u32::try_from(self.text.len()).is_err() {
            self.report(ErrorKind::TooLarge, 0..0);
            self.push_invalid(Key::none(0), 0, 0);
            return None;
        }
        let start = if self.text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        Some(self.skip_attributes(start))
    }

    /// Parses from an item at `at` to the end, and gives `None`; or pauses just after the first comma that ends at `pause` or
    /// beyond, and gives that position.
    pub fn run(&mut self, mut at: usize, pause: usize) -> Option<usize> {
        loop {
            if self.errors.len() >= self.error_limit {
                self.stop_at(at);
                return None;
            }
            let mut next = self.item(at);
            at = loop {
                let value_end = match next {
                    Next::Item(at) => break at,
                    Next::Separator(value_end) => value_end,
                    Next::End => return None,
                };
                let at = self.skip_blank(value_end);
                let byte = self.byte(at);
                next = match self.innermost.reading {
                    Reading::Values | Reading::Fields | Reading::MapValue if byte == b',' => {
                        if self.innermost.reading == Reading::MapValue {
                            self.innermost.reading = Reading::MapKey;
                        }
                        if at + 1 >= pause {
                            return Some(at + 1);
                        }
                        break at + 1;
                    }
                    Reading::MapKey => self.map_colon(at),
                    _ if byte == self.innermost.closer => {
                        self.close(at + 1);
                        Next::Separator(at + 1)
                    }
                    Reading::Root if at == self.text.len() => Next::End,
                    _ => self.recover_separator(value_end, at),
                };
            };
        }
    }

    /// Reads an item, or the start of one that has brackets. There may be none, at the end of a container.
    #[inline(always)]
    fn item(&mut self, at: usize) -> Next {
        let mut at = self.skip_blank(at);
        // A 0 is the end of the text, as any in the text has been skipped.
        if matches!(self.byte(at), b')' | b']' | b'}' | 0) {
            match self.innermost.reading {
                Reading::Root | Reading::MapValue => return self.missing_value(Key::none(at), at),
                // As if an entry had just ended, so that no colon is expected.
                Reading::MapKey => self.innermost.reading = Reading::MapValue,
                Reading::Undecided => self.innermost.reading = Reading::Values,
                Reading::Values | Reading::Fields => {}
            }
            return Next::Separator(at);
        }
        let mut key = Key::none(at);
        if matches!(self.innermost.reading, Reading::Fields | Reading::Undecided) {
            let key_end = skim::word_end(self.text, at);
            let colon = if self.byte(key_end) == b':' { key_end } else { skim::skip_blank(self.text, key_end) };
            if key_end > at && self.byte(colon) == b':' {
                if self.innermost.reading == Reading::Undecided {
                    self.expect_fields();
                }
                key.len = self.name_len(at, key_end);
                at = self.skip_blank(colon + 1);
            } else if self.innermost.reading == Reading::Undecided {
                self.innermost.reading = Reading::Values;
            } else {
                (key, at) = self.recover_key(at);
            }
        }
        self.value(key, at)
    }

    #[inline(always)]
    fn expect_fields(&mut self) {
        self.innermost.reading = Reading::Fields;
        self.records[self.innermost.record as usize].kind = Kind::Struct;
    }

    #[inline(always)]
    fn value(&mut self, key: Key, at: usize) -> Next {
        match self.byte(at) {
            b'0'..=b'9' | b'-' => Next::Separator(self.number(key, at)),
            b'(' => self.open(key, at, 0, at, Kind::Tuple),
            b'[' => self.open(key, at, 0, at, Kind::List),
            b'{' => self.open(key, at, 0, at, Kind::Map),
            b'"' => Next::Separator(self.string(key, at)),
            _ => self.word(key, at),
        }
    }

    /// Reads a value that starts with a name, or else one of the rare kinds.
    #[inline(always)]
    fn word(&mut self, key: Key, start: usize) -> Next {
        let end = skim::word_end(self.text, start);
        if end == start || matches!(self.byte(end), b'"' | b'\'' | b'#') {
            return self.rare_value(key, start);
        }
        let kind = match &self.text.as_bytes()[start..end] {
            b"true" => Kind::True,
            b"false" => Kind::False,
            word if skim::is_number_word(word) => return Next::Separator(self.rare_number(key, start)),
            _ => Kind::Name,
        };
        let name_len = self.name_len(start, end);
        let next = if self.byte(end) == b'(' { end } else { skim::skip_blank(self.text, end) };
        if kind == Kind::Name && self.byte(next) == b'(' {
            return self.open(key, start, name_len, next, Kind::Tuple);
        }
        self.records.push(Record::new(key, start, end, kind, 0, name_len));
        Next::Separator(end)
    }

    /// The length to record for a name, which is 0 if it is too long.
    #[inline(always)]
    fn name_len(&mut self, start: usize, end: usize) -> usize {
        if end - start > LONGEST_NAME && self.report_if_too_long(start, end) { 0 } else { end - start }
    }

    #[inline(always)]
    fn open(&mut self, key: Key, start: usize, name_len: usize, bracket: usize, kind: Kind) -> Next {
        if self.outer.len() >= self.depth_limit {
            return self.skip_too_deep(key, start, bracket);
        }
        let (reading, closer) = match kind {
            Kind::List => (Reading::Values, b']'),
            Kind::Map => (Reading::MapKey, b'}'),
            _ => (Reading::Undecided, b')'),
        };
        self.outer.push(self.innermost);
        self.innermost = Open { record: self.records.len() as u32, reading, closer };
        self.records.push(Record::new(key, start, bracket + 1, kind, 0, name_len));
        Next::Item(bracket + 1)
    }

    #[inline(always)]
    fn close(&mut self, end: usize) {
        let index = self.innermost.record as usize;
        let descendants = self.records.len() - index - 1;
        let record = &mut self.records[index];
        record.end = end as u32;
        record.data = descendants as u32;
        self.innermost = self.outer.pop().unwrap_or(Open::ROOT);
    }

    #[inline]
    fn map_colon(&mut self, at: usize) -> Next {
        self.innermost.reading = Reading::MapValue;
        Next::Item(if self.byte(at) == b':' { at + 1 } else { self.recover_colon(at) })
    }
}
