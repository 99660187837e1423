//! Numbers, strings and characters.

use super::{Next, Parser};
use crate::node::POWERS_OF_TEN;
use crate::record::{Key, Kind, Literal, Record};
use crate::{ErrorKind, literal, skim};

impl Parser<'_> {
    /// Reads a number, and gives its end. Most are short decimals, whose digits fit in the record.
    #[inline(always)]
    pub(super) fn number(&mut self, key: Key, start: usize) -> usize {
        let is_negative = self.byte(start) == b'-';
        let first_digit = start + usize::from(is_negative);
        let mut digits = 0;
        let point = self.append_digits(first_digit, &mut digits);
        let has_point = self.byte(point) == b'.';
        let end = if has_point { self.append_digits(point + 1, &mut digits) } else { point };

        // The bound on the length also means that `digits` has not wrapped.
        let is_short = end - first_digit < POWERS_OF_TEN.len() && digits <= i32::MAX as u64;
        let is_whole_token = matches!(self.byte(end), b',' | b')' | b']' | b'}' | b':' | b' ' | b'\n' | b'\r');
        if point == first_digit || !is_short || !is_whole_token {
            return self.rare_number(key, start);
        }
        let (kind, data, decimals) = if has_point {
            (if is_negative { Kind::NegativeDecimal } else { Kind::Decimal }, digits as u32, end - point - 1)
        } else {
            (Kind::Integer, if is_negative { (digits as u32).wrapping_neg() } else { digits as u32 }, 0)
        };
        self.records.push(Record::new(key, start, end, kind, data, decimals));
        end
    }

    /// Gives the end of the digits.
    #[inline(always)]
    fn append_digits(&self, mut at: usize, digits: &mut u64) -> usize {
        while let digit @ b'0'..=b'9' = self.byte(at) {
            *digits = digits.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            at += 1;
        }
        at
    }

    #[inline(never)]
    pub(super) fn rare_number(&mut self, key: Key, start: usize) -> usize {
        let end = skim::number_end(self.text, start);
        match literal::number_or_range(&self.text[start..end]) {
            Some(number) => self.push_literal(key, start, end, number),
            None => {
                self.report(ErrorKind::BadNumber, start..end);
                self.push_invalid(key, start, end);
            }
        }
        end
    }

    /// Reads a string in plain quotes, and gives its end.
    #[inline(always)]
    pub(super) fn string(&mut self, key: Key, start: usize) -> usize {
        let Some((end, has_escape)) = skim::string_end(self.text, start) else {
            return self.recover_unclosed_string(key, start);
        };
        if has_escape {
            self.push_escaped(key, start, end);
        } else {
            self.records.push(Record::new(key, start, end, Kind::Text, 1, 0));
        }
        end
    }

    #[inline(never)]
    fn push_escaped(&mut self, key: Key, start: usize, end: usize) {
        let decoded = literal::any(&self.text[start..end]);
        if decoded.is_none() {
            self.note(ErrorKind::BadEscape, start..end);
        }
        self.push_literal(key, start, end, decoded.unwrap_or(Literal::BadEscape));
    }

    /// Reads a raw string, bytes, a character or a number with an unusual start; or else what is no value.
    #[inline(never)]
    pub(super) fn rare_value(&mut self, key: Key, start: usize) -> Next {
        if let Some(quote) = skim::prefixed_quote(self.text, start) {
            return Next::Separator(self.prefixed_string(key, start, quote));
        }
        match self.text.as_bytes()[start..] {
            [b'+' | b'.', ..] | [b'b', b'\'', ..] => return Next::Separator(self.rare_number(key, start)),
            [b'\'', ..] => {
                if let Some(end) = skim::char_end(self.text, start) {
                    self.push_escaped(key, start, end);
                    return Next::Separator(end);
                }
            }
            _ => {}
        }
        self.recover_value(key, start)
    }

    fn prefixed_string(&mut self, key: Key, start: usize, quote: usize) -> usize {
        let Some(end) = skim::any_string_end(self.text, quote) else {
            return self.recover_unclosed_string(key, start);
        };
        if self.byte(start) == b'b' {
            self.push_escaped(key, start, end);
        } else {
            self.records.push(Record::new(key, start, end, Kind::Text, (quote + 1 - start) as u32, 0));
        }
        end
    }

    fn push_literal(&mut self, key: Key, start: usize, end: usize, literal: Literal) {
        self.records.push(Record::new(key, start, end, Kind::Literal, self.literals.len() as u32, 0));
        self.literals.push(literal);
    }

    pub(super) fn push_invalid(&mut self, key: Key, start: usize, end: usize) {
        self.records.push(Record::new(key, start, end, Kind::Invalid, 0, 0));
    }
}
