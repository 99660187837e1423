//! What can be wrong with a text, in the words of someone who writes RON by hand.

use std::fmt;
use std::ops::Range;

use crate::record::LONGEST_NAME;

/// A mistake in a text. It displays as its message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// What is wrong.
    pub kind: ErrorKind,
    /// The bytes to point at. It is empty where something is missing.
    pub span: Range<usize>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is nothing but white space and comments.
    Empty,
    /// The text is 4 GiB or more.
    TooLarge,
    /// Brackets are nested beyond [`Options::depth_limit`](crate::Options::depth_limit).
    TooDeep,
    /// A name has more than 1,024 bytes.
    NameTooLong,
    /// A line such as `<<<<<<< HEAD`.
    MergeConflict,
    /// A `#![..]` that RON does not have.
    BadAttribute,
    /// Such as `“`.
    CurlyQuote,
    /// Such as `–`.
    TypographicDash,
    /// Such as a no-break space.
    InvisibleCharacter(char),
    /// A `/*` with no `*/`.
    UnclosedComment,
    /// A string with no closing quote.
    UnclosedString,
    /// A string that ends on a later line, where no string can end.
    RunOnString,
    /// A string with more text directly after it.
    TextAfterString,
    /// A `\` that starts no escape, as in a Windows path.
    BadEscape,
    /// `'text'`.
    SingleQuotes,
    /// Such as `1.2.3` or `256u8`.
    BadNumber,
    /// `(scale: 1,5)`.
    DecimalComma,
    /// A bracket that is open when the text ends.
    UnclosedAtEnd,
    /// A bracket that is followed by what can only belong outside it.
    UnclosedBracket,
    /// `[1, 2)`.
    WrongBracket {
        /// What would close the innermost bracket.
        expected: char,
        /// What is written.
        found: char,
    },
    /// There is more than one value.
    TrailingText,
    /// `[1 2]`.
    MissingComma,
    /// `(scale 2)`.
    MissingColon,
    /// `(scale: )`. It has the character that stands where the value should.
    MissingValue(char),
    /// `(scale: 2, 3)`.
    MissingFieldName,
    /// `("scale": 2)`.
    QuotedFieldName,
    /// `[scale: 2]`.
    FieldAmongValues,
    /// `Lamp { on: true }`.
    BracesAfterName,
    /// A character that has no meaning where it is.
    Unexpected(char),
}

impl Error {
    /// Advice on mending it, if the message is not enough.
    pub fn help(&self) -> Option<&'static str> {
        Some(match self.kind {
            ErrorKind::MergeConflict => "keep one side, and delete the marker lines",
            ErrorKind::BadAttribute => "an attribute looks like `#![enable(implicit_some)]`",
            ErrorKind::CurlyQuote => "use a straight `\"`",
            ErrorKind::TypographicDash => "use a plain `-`",
            ErrorKind::InvisibleCharacter(_) => "delete it, or use a plain space",
            ErrorKind::UnclosedComment => "end it with `*/`; each `/*` inside it needs one too",
            ErrorKind::RunOnString => "is its closing quote missing?",
            ErrorKind::TextAfterString => "is its closing quote, or a comma, missing?",
            ErrorKind::BadEscape => "write `\\\\` for a backslash",
            ErrorKind::DecimalComma => "write numbers with a point, as in `1.5`",
            ErrorKind::TrailingText => "is there one bracket too many above?",
            ErrorKind::FieldAmongValues => "fields go in round brackets, where each value has a name",
            ErrorKind::BracesAfterName => "fields go in round brackets: `Name(field: value)`",
            ErrorKind::Unexpected('#') => "a comment starts with `//`, and text goes in double quotes",
            ErrorKind::Unexpected(';') => "items are separated by commas",
            _ => return None,
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            ErrorKind::Empty => write!(f, "this file is empty"),
            ErrorKind::TooLarge => write!(f, "this file is too large: the limit is 4 GiB"),
            ErrorKind::TooDeep => write!(f, "this is nested too deeply"),
            ErrorKind::NameTooLong => write!(f, "this name is too long: the limit is {LONGEST_NAME} bytes"),
            ErrorKind::MergeConflict => write!(f, "this file has an unresolved merge conflict"),
            ErrorKind::BadAttribute => write!(f, "this is not an attribute that RON has"),
            ErrorKind::CurlyQuote => write!(f, "this is a curly quote"),
            ErrorKind::TypographicDash => write!(f, "this is a typographic dash"),
            ErrorKind::InvisibleCharacter(found) => write!(f, "this is an invisible character, U+{:04X}", found as u32),
            ErrorKind::UnclosedComment => write!(f, "this comment is never closed"),
            ErrorKind::UnclosedString => write!(f, "this string is never closed"),
            ErrorKind::RunOnString => write!(f, "this string runs on to a later line"),
            ErrorKind::TextAfterString => write!(f, "this string is followed by more text"),
            ErrorKind::BadEscape => write!(f, "this string has a `\\` that starts no escape"),
            ErrorKind::SingleQuotes => write!(f, "text goes in double quotes"),
            ErrorKind::BadNumber => write!(f, "this is not a valid number"),
            ErrorKind::DecimalComma => write!(f, "this looks like a decimal comma"),
            ErrorKind::UnclosedAtEnd => write!(f, "this bracket is never closed: the file ends first"),
            ErrorKind::UnclosedBracket => write!(f, "this bracket is never closed"),
            ErrorKind::WrongBracket { expected, found } => write!(f, "expected `{expected}`, but found `{found}`"),
            ErrorKind::TrailingText => write!(f, "there is more text after the closing bracket"),
            ErrorKind::MissingComma => write!(f, "a comma is missing here"),
            ErrorKind::MissingColon => write!(f, "expected `:` between a name and its value"),
            ErrorKind::MissingValue(found) => write!(f, "expected a value, but found `{found}`"),
            ErrorKind::MissingFieldName => write!(f, "expected a field, as in `name: value`"),
            ErrorKind::QuotedFieldName => write!(f, "a field's name has no quotes"),
            ErrorKind::FieldAmongValues => write!(f, "this is a field, among values that have no names"),
            ErrorKind::BracesAfterName => write!(f, "unexpected `{{`"),
            ErrorKind::Unexpected(found) => write!(f, "unexpected `{found}`"),
        }
    }
}

impl std::error::Error for Error {}
