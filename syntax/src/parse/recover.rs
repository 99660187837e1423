//! Naming a mistake, and going on from it in the way that causes the fewest further errors.
//!
//! Each step consumes text, closes a bracket, or changes the state so that the next step must. A step that reads text again
//! draws on [`State::rereading_left`]. So the time stays linear, whatever the text.

use std::ops::Range;

use super::{Next, Open, Parser, Reading};
use crate::record::{Key, Kind, LONGEST_NAME};
use crate::skim::{self, Brackets, char_at, line_end};
use crate::{Error, ErrorKind};

const CURLY_QUOTES: [char; 7] = ['“', '”', '„', '‘', '’', '«', '»'];
const DASHES: [char; 3] = ['−', '–', '—'];
/// How many brackets in a row may be taken to lack their closers.
const MOST_MISSING_CLOSERS: usize = 8;

pub(super) struct State {
    /// An error that is found before this position follows from the last one, and is not reported.
    quiet_before: usize,
    /// How many more brackets open than close, in the whole text as it has been mended so far. It is counted at first need.
    surplus: Option<isize>,
    rereading_left: usize,
    pub is_in_conflict: bool,
}

impl State {
    pub fn new(text: &str) -> Self {
        Self { quiet_before: 0, surplus: None, rereading_left: text.len().saturating_mul(4), is_in_conflict: false }
    }
}

impl Parser<'_> {
    /// Records an error that does not disturb the parse.
    #[cold]
    pub(super) fn note(&mut self, kind: ErrorKind, span: Range<usize>) {
        if self.errors.len() >= self.error_limit {
            return;
        }
        if kind == ErrorKind::BadEscape {
            self.error_limit = self.error_limit.saturating_add(1);
        }
        self.errors.push(Error { kind, span });
    }

    /// Takes back the errors in the string at `span` and after it, as that text will be read again.
    fn forget_errors_from_string(&mut self, span: Range<usize>) {
        while let Some(error) = self.errors.pop_if(|error| error.span.start >= span.end) {
            self.recovery.is_in_conflict &= error.kind != ErrorKind::MergeConflict;
        }
        if self.errors.pop_if(|error| error.kind == ErrorKind::BadEscape && error.span == span).is_some() {
            self.error_limit -= 1;
        }
    }

    /// Ends the tree at `at`, as there are too many errors to go on.
    #[cold]
    pub(super) fn stop_at(&mut self, at: usize) {
        if matches!(self.innermost.reading, Reading::Root | Reading::MapValue) {
            self.push_invalid(Key::none(at), at, at);
        }
        while self.innermost.reading != Reading::Root {
            self.close(at);
            if self.innermost.reading == Reading::MapKey {
                self.push_invalid(Key::none(at), at, at);
            }
        }
    }

    /// Records an error, unless it follows from the last.
    #[cold]
    pub(super) fn report(&mut self, kind: ErrorKind, span: Range<usize>) {
        self.report_from(span.start, kind, span);
    }

    /// As `report`, for an error that is found at one place and shown at another.
    fn report_from(&mut self, found_at: usize, kind: ErrorKind, span: Range<usize>) {
        if found_at >= self.recovery.quiet_before {
            self.recovery.quiet_before = found_at + 1;
            self.note(kind, span);
        }
    }

    fn stay_quiet_through(&mut self, at: usize) {
        self.recovery.quiet_before = self.recovery.quiet_before.max(at + 1);
    }

    /// Skips the rest of the text, and says no more about it.
    pub(super) fn give_up(&mut self) -> usize {
        self.stay_quiet_through(self.text.len());
        self.text.len()
    }

    fn may_reread(&mut self, len: usize) -> bool {
        self.recovery.rereading_left = self.recovery.rereading_left.saturating_sub(len);
        self.recovery.rereading_left > 0
    }

    /// Where the next token is. This counts as rereading, as what seems a long comment here may not be skipped as one later.
    fn peek(&mut self, at: usize) -> usize {
        let next = if self.may_reread(0) { skim::skip_blank(self.text, at) } else { at };
        self.may_reread(next - at);
        next
    }

    /// What to point at: the word, number or short string at `at`, or else one character.
    fn token(&self, at: usize) -> Range<usize> {
        const LONGEST: usize = 256;
        let near = &self.text[..self.text.floor_char_boundary(at + LONGEST)];
        let end = match self.byte(at) {
            b'"' => skim::string_end(near, at).map_or(at, |(end, _)| end),
            _ => skim::word_end(near, at).max(skim::number_end(near, at)),
        };
        at..end.max(self.text.ceil_char_boundary(at + 1))
    }

    /// Whether, from `at` on, the text has too few closing brackets (above 0) or too many (below).
    fn surplus(&mut self, at: usize) -> isize {
        *self.recovery.surplus.get_or_insert_with(|| {
            self.outer.len() as isize + Brackets::new(self.text, at).map(|bracket| bracket.step).sum::<isize>()
        })
    }

    fn innermost_bracket(&self) -> Range<usize> {
        // An open container's record ends just after its opening bracket.
        let end = self.records[self.innermost.record as usize].end as usize;
        end - 1..end
    }

    /// Closes the innermost bracket, whose closer is taken to be missing at `at`.
    fn close_unclosed(&mut self, at: usize) {
        self.recovery.surplus = self.recovery.surplus.map(|surplus| surplus - 1);
        self.close(at);
    }

    /// The first closing bracket, not far from `at`, that was not opened after it.
    fn nearby_closer(&mut self, at: usize) -> Option<u8> {
        const REACH: usize = 512;
        if !self.may_reread(0) {
            return None;
        }
        let mut depth = 0;
        let closer = Brackets::new(&self.text[..self.text.floor_char_boundary(at + REACH)], at).find(|bracket| {
            depth += bracket.step;
            depth < 0
        });
        self.may_reread(closer.as_ref().map_or(REACH.min(self.text.len() - at), |closer| closer.at - at));
        Some(self.byte(closer?.at))
    }

    /// What comes before `at` on its line, if that is only a usual amount of white space.
    fn indentation(&self, at: usize) -> Option<&[u8]> {
        const MOST: usize = 256;
        let before = &self.text.as_bytes()[at.saturating_sub(MOST)..at];
        let last = before.iter().rposition(|byte| !matches!(byte, b' ' | b'\t'))?;
        (before[last] == b'\n').then(|| &before[last + 1..])
    }

    /// Whether the item at `at` is written as a sibling of the innermost container: it starts alike, and directly below.
    fn lines_up_with_innermost(&self, at: usize) -> bool {
        let start = self.records[self.innermost.record as usize].start as usize;
        self.byte(at) == self.byte(start)
            && self.indentation(at).is_some_and(|own| Some(own) == self.indentation(start))
    }

    /// For an item at `at` that does not fit the innermost bracket: if it fits the next one out, and the text lacks a closer,
    /// reports the innermost as unclosed.
    fn report_if_unclosed(&mut self, at: usize, fits: Reading) -> bool {
        let Some(outer) = self.outer.last().copied().filter(|outer| outer.reading == fits) else { return false };
        // A string that lacks a quote upsets the count, so it is not trusted over a closer that can only be the innermost's.
        let is_one_short = self.surplus(at) > 0
            && (outer.closer == self.innermost.closer || self.nearby_closer(at) != Some(self.innermost.closer));
        // An extra bracket elsewhere hides a missing one from the count.
        let is_unclosed = is_one_short || self.lines_up_with_innermost(at);
        if is_unclosed {
            self.report_from(at, ErrorKind::UnclosedBracket, self.innermost_bracket());
        }
        is_unclosed
    }

    #[cold]
    pub(super) fn report_if_too_long(&mut self, start: usize, end: usize) -> bool {
        let is_too_long = self.text[start..end].trim_start_matches("r#").len() > LONGEST_NAME;
        if is_too_long {
            self.report(ErrorKind::NameTooLong, start..end);
        }
        is_too_long
    }

    #[cold]
    pub(super) fn skip_too_deep(&mut self, key: Key, start: usize, bracket: usize) -> Next {
        self.report(ErrorKind::TooDeep, self.token(start));
        let end = skim::value_end(self.text, bracket).unwrap_or_else(|| self.give_up());
        self.push_invalid(key, start, end);
        Next::Separator(end)
    }

    #[cold]
    pub(super) fn missing_value(&mut self, key: Key, at: usize) -> Next {
        match char_at(self.text, at) {
            Some(found) => self.report(ErrorKind::MissingValue(found), at..at + 1),
            None if self.innermost.reading == Reading::Root => self.report_from(at, ErrorKind::Empty, 0..0),
            // The bracket that is still open is reported next.
            None => {}
        }
        self.push_invalid(key, at, at);
        Next::Separator(at)
    }

    /// Where a value should start, none does.
    #[cold]
    pub(super) fn recover_value(&mut self, key: Key, start: usize) -> Next {
        let word_end = skim::word_end(self.text, start);
        let (culprit, found) = match char_at(self.text, word_end) {
            Some(found) if word_end > start => (word_end, found),
            None | Some(',' | ')' | ']' | '}') => return self.missing_value(key, start),
            Some(found) => (start, found),
        };
        let after = culprit + found.len_utf8();
        let (kind, end) = match found {
            _ if CURLY_QUOTES.contains(&found) => (ErrorKind::CurlyQuote, self.misquoted_end(after)),
            _ if DASHES.contains(&found) => (ErrorKind::TypographicDash, self.junk_end(after)),
            '\'' if culprit == start => (ErrorKind::SingleQuotes, self.misquoted_end(after)),
            _ => (ErrorKind::Unexpected(found), self.junk_end(after)),
        };
        self.report(kind, culprit..if kind == ErrorKind::SingleQuotes { end } else { after });
        self.push_invalid(key, start, end);
        let next = self.peek(end);
        self.stay_quiet_through(next);
        Next::Separator(end)
    }

    /// The end of text in the wrong quotes: the next quote of any kind on the line.
    fn misquoted_end(&self, from: usize) -> usize {
        let stop = self.text[from..].match_indices(|c| CURLY_QUOTES.contains(&c) || "'\"\n".contains(c)).next();
        match stop {
            Some((len, quote)) if quote != "\n" => from + len + quote.len(),
            _ => self.junk_end(from),
        }
    }

    fn junk_end(&self, from: usize) -> usize {
        let len = self.text[from..].find(|c: char| c.is_whitespace() || ",()[]{}".contains(c));
        len.map_or(self.text.len(), |len| from + len)
    }

    /// Where a string that lacks its closing quote was most likely meant to end.
    fn likely_string_end(&self, start: usize, limit: usize) -> Option<usize> {
        Some(start + self.text[start..limit].find([',', ')', ']', '}', '\r', '\n'])?)
    }

    #[cold]
    pub(super) fn recover_unclosed_string(&mut self, key: Key, start: usize) -> usize {
        let line = self.text[start..line_end(self.text, start)].trim_end_matches('\r');
        self.report(ErrorKind::UnclosedString, start..start + line.len());
        let end = match self.likely_string_end(start, self.text.len()) {
            Some(end) if self.may_reread(self.text.len() - start) => end,
            _ => self.give_up(),
        };
        self.push_invalid(key, start, end);
        end
    }

    /// Among fields, the item at `at` does not start with `name:`. Gives its key, and where its value starts.
    #[cold]
    pub(super) fn recover_key(&mut self, at: usize) -> (Key, usize) {
        let token = self.token(at);
        let word_end = skim::word_end(self.text, at);
        let after_word = self.peek(word_end);
        let is_value = word_end == at || matches!(self.byte(after_word), b'(' | b',' | b')' | b']');
        if is_value && self.byte(at) != b',' && self.report_if_unclosed(at, Reading::Values) {
            self.close_unclosed(at);
            return (Key::none(at), at);
        }
        if word_end > at {
            let colon = self.skip_blank(word_end);
            let key = Key { start: at, len: self.name_len(at, word_end) };
            let value = if self.byte(colon) == b':' { colon + 1 } else { self.recover_colon(colon) };
            return (key, self.skip_blank(value));
        }
        let after_token = self.peek(token.end);
        match (&self.text.as_bytes()[..at], self.byte(at)) {
            (_, b'"') if self.byte(after_token) == b':' => {
                self.report(ErrorKind::QuotedFieldName, token);
                let value = self.skip_blank(after_token + 1);
                return (Key::none(value), value);
            }
            ([.., b'0'..=b'9', b','], b'0'..=b'9') => self.report_from(at, ErrorKind::DecimalComma, at - 1..at),
            _ if self.starts_value(at) => self.report(ErrorKind::MissingFieldName, token),
            // Reading it as a value gives the better message.
            _ => {}
        }
        (Key::none(at), at)
    }

    fn starts_value(&self, at: usize) -> bool {
        matches!(self.byte(at), b'0'..=b'9' | b'-' | b'+' | b'.' | b'"' | b'\'' | b'(' | b'[' | b'{')
            || skim::word_end(self.text, at) > at
    }

    /// There is no colon at `at`. Gives where the value may start.
    #[cold]
    pub(super) fn recover_colon(&mut self, at: usize) -> usize {
        if at < self.text.len() {
            self.report(ErrorKind::MissingColon, self.token(at));
        }
        match self.text.as_bytes()[at..] {
            [b'=', b'>', ..] => at + 2,
            [b'=' | b';', ..] => at + 1,
            _ => at,
        }
    }

    /// What is at `at` cannot follow the value that ends at `value_end`.
    #[cold]
    pub(super) fn recover_separator(&mut self, value_end: usize, at: usize) -> Next {
        let Some(found) = char_at(self.text, at) else {
            self.report_from(at, ErrorKind::UnclosedAtEnd, self.innermost_bracket());
            self.close(at);
            return Next::Separator(at);
        };
        // The value, if it has no brackets.
        let scalar = self.records.last().filter(|last| last.end as usize == value_end && !last.kind.is_container());
        let (kind, start) = scalar.map_or((Kind::Invalid, at), |scalar| (scalar.kind, scalar.start as usize));
        let is_braced_name = kind == Kind::Name && found == '{';
        if self.innermost.reading == Reading::Root {
            let kind = if is_braced_name { ErrorKind::BracesAfterName } else { ErrorKind::TrailingText };
            self.report(kind, self.token(at));
            return Next::End;
        }
        if matches!(found, ')' | ']' | '}') {
            if self.innermost.closer == Open::UNKNOWN_CLOSER {
                self.unknown_closer_at = Some(at);
                return Next::End;
            }
            return self.recover_closer(at, found);
        }
        let is_string = matches!(kind, Kind::Text | Kind::Literal) && self.byte(start) == b'"';
        if is_string && let Some(end) = self.recover_run_on_string(start, value_end, at) {
            return Next::Separator(end);
        }
        if self.innermost.reading == Reading::MapValue {
            self.innermost.reading = Reading::MapKey;
        }
        if kind == Kind::Name && !is_braced_name && self.reread_as_field(start, at) {
            return Next::Item(start);
        }
        match found {
            ':' if self.innermost.reading == Reading::Values && kind == Kind::Name => {
                self.report_from(at, ErrorKind::FieldAmongValues, start..value_end);
            }
            ':' if self.innermost.closer == b')' && is_string => {
                self.report_from(at, ErrorKind::QuotedFieldName, start..value_end);
            }
            ':' | ';' | '=' => self.report(ErrorKind::Unexpected(found), at..at + 1),
            _ => {
                if is_braced_name {
                    self.report(ErrorKind::BracesAfterName, at..at + 1);
                } else if self.starts_value(at) {
                    self.report_from(at, ErrorKind::MissingComma, value_end..value_end);
                }
                return Next::Item(at);
            }
        }
        if found != ';' {
            let next = self.peek(at + 1);
            self.stay_quiet_through(next);
        }
        Next::Item(at + 1)
    }

    /// The last value is a name at `start`, with no comma at `at`. If it was meant as a field's name, takes it back.
    fn reread_as_field(&mut self, start: usize, at: usize) -> bool {
        if self.innermost.reading != Reading::Values || !self.may_reread(at - start) {
            return false;
        }
        let is_first = self.innermost.closer == b')' && self.innermost.record as usize + 2 == self.records.len();
        if is_first && (self.byte(start).is_ascii_lowercase() || matches!(self.byte(at), b'=' | b':')) {
            self.records.pop();
            self.expect_fields();
        } else if self.byte(at) == b':' && self.report_if_unclosed(at, Reading::Fields) {
            self.records.pop();
            self.close_unclosed(start);
        } else {
            return false;
        }
        true
    }

    /// The last value is a string, with no comma at `at`. If the string seems to lack its closing quote, so that it has ended
    /// at the next string's opening one, gives the end that was meant.
    fn recover_run_on_string(&mut self, start: usize, end: usize, at: usize) -> Option<usize> {
        let kind = if self.text[start..end].contains('\n') {
            ErrorKind::RunOnString
        } else if at == end && !matches!(self.byte(at), b':' | b';') {
            ErrorKind::TextAfterString
        } else {
            return None;
        };
        let Some(likely_end) = self.likely_string_end(start, end).filter(|_| self.may_reread(at - start)) else {
            self.report(kind, start..start + 1);
            self.stay_quiet_through(at);
            return None;
        };
        self.forget_errors_from_string(start..end);
        self.report(kind, start..start + 1);
        let record = self.records.last_mut()?;
        if record.kind == Kind::Literal {
            self.literals.pop();
        }
        record.kind = Kind::Invalid;
        record.end = likely_end as u32;
        Some(likely_end)
    }

    /// The wrong closing bracket is at `at`. The count of brackets tells whether one is missing, one is extra, or neither.
    fn recover_closer(&mut self, at: usize, found: char) -> Next {
        let expected = char::from(self.innermost.closer);
        self.report(ErrorKind::WrongBracket { expected, found }, at..at + 1);
        let surplus = self.surplus(at);
        let closes_another =
            self.outer.iter().rev().take(MOST_MISSING_CLOSERS).any(|outer| char::from(outer.closer) == found);
        if surplus > 0 && closes_another {
            self.close_unclosed(at);
            return Next::Separator(at);
        }
        if surplus < 0 {
            self.recovery.surplus = Some(surplus + 1);
        } else {
            self.close(at + 1);
        }
        Next::Separator(at + 1)
    }
}
