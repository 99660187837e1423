//! What stands between tokens: white space, comments and attributes, and the mistakes that are best skipped like them.

use super::Parser;
use crate::skim::{self, char_at, line_end};
use crate::{ErrorKind, literal};

/// By byte: whether something to skip may start with it. A table, because the first byte of every token is looked up.
const MAY_BE_SKIPPED: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = matches!(byte as u8, 0..=b' ' | b'/' | b'#' | b'<' | b'=' | b'>' | b'|' | 0x7f..);
        byte += 1;
    }
    table
};

fn is_invisible(c: char) -> bool {
    c.is_whitespace() || c.is_control() || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{feff}')
}

impl Parser<'_> {
    /// The start of the next token, or the end of the text.
    #[inline(always)]
    pub(super) fn skip_blank(&mut self, mut at: usize) -> usize {
        loop {
            let byte = self.byte(at);
            if !MAY_BE_SKIPPED[usize::from(byte)] {
                return at;
            }
            if !matches!(byte, b' ' | b'\t'..=b'\r') {
                let end = self.skip_one_rarity(at);
                if end == at {
                    return at;
                }
                at = end;
                continue;
            }
            at += 1;
            while self.byte(at) == b' ' {
                at += 1;
            }
        }
    }

    /// Gives `at` if there is nothing to skip.
    #[inline(never)]
    fn skip_one_rarity(&mut self, at: usize) -> usize {
        let Some(end) = skim::rare_blank_end(self.text, at) else {
            self.report(ErrorKind::UnclosedComment, at..at + 2);
            return self.give_up();
        };
        match char_at(self.text, at) {
            _ if end > at => end,
            Some('#') if self.is_hash_comment(at) => {
                self.note(ErrorKind::Unexpected('#'), at..at + 1);
                line_end(self.text, at)
            }
            Some('<' | '=' | '>' | '|') if at == 0 || self.byte(at - 1) == b'\n' => self.skip_conflict_marker(at),
            Some(found) if is_invisible(found) => {
                // Indentation that was pasted from a web page is one mistake, and not one for each space.
                let end = self.text.len() - self.text[at..].trim_start_matches(found).len();
                self.note(ErrorKind::InvisibleCharacter(found), at..at + found.len_utf8());
                end
            }
            _ => at,
        }
    }

    /// Whether a `#` starts what would be a comment in other languages, unlike the one in `color: #ff8000`.
    fn is_hash_comment(&self, at: usize) -> bool {
        let before = self.text[..at].trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with('\n') || self.byte(at + 1).is_ascii_whitespace()
    }

    /// Of a conflict's sides only the first is parsed, because together they seldom have balanced brackets.
    fn skip_conflict_marker(&mut self, at: usize) -> usize {
        const MARKER_LEN: usize = 7;
        let marker = self.text.get(at..at + MARKER_LEN).unwrap_or_default();
        if !["<<<<<<<", "|||||||", "=======", ">>>>>>>"].contains(&marker) {
            return at;
        }
        let is_in_conflict = std::mem::replace(&mut self.recovery.is_in_conflict, marker == "<<<<<<<");
        if !is_in_conflict {
            self.note(ErrorKind::MergeConflict, at..at + MARKER_LEN);
        }
        if !is_in_conflict || marker == "<<<<<<<" || marker == ">>>>>>>" {
            return line_end(self.text, at);
        }
        match self.text[at..].find("\n>>>>>>>") {
            Some(len) => line_end(self.text, at + len + 1),
            None => self.give_up(),
        }
    }

    /// The end of the attributes at the top of a file. They change how `ron` reads types, and not what is valid here.
    pub(super) fn skip_attributes(&mut self, mut at: usize) -> usize {
        loop {
            let hash = skim::skip_blank(self.text, at);
            let bang = skim::skip_blank(self.text, hash + 1);
            if self.byte(hash) != b'#' || self.byte(bang) != b'!' {
                return at;
            }
            let bracket = skim::skip_blank(self.text, bang + 1);
            if self.byte(bracket) != b'[' {
                at = line_end(self.text, bang);
            } else if let Some(end) = skim::value_end(self.text, bracket) {
                at = end;
            } else {
                self.report(ErrorKind::UnclosedAtEnd, bracket..bracket + 1);
                return self.give_up();
            }
            if !literal::is_attribute(&self.text[hash..at]) {
                self.note(ErrorKind::BadAttribute, hash..at);
            }
        }
    }
}
