//! [`Run`]: items that are parsed apart from the text around them.
//!
//! What valid items mean depends only on their text, and on whether they stand among values, fields or a map's entries. So they can
//! be parsed by another thread, or again after an edit, and be spliced in. That does not hold for recovery from an error, which
//! looks at the whole text, so a run has no errors but bad escapes.

use super::{Open, Parser, Reading};
use crate::record::{Key, Kind, Literal, Record};
use crate::{Error, ErrorKind, Options};

pub(crate) struct Run {
    pub start: usize,
    /// What its first item was taken to stand among.
    reading: Reading,
    /// Just after a comma; or else at the bracket that closes the container that it started in.
    pub end: usize,
    pub is_at_closer: bool,
    /// The first stands in for the container that it started in.
    records: Vec<Record>,
    pub literals: Vec<Literal>,
    pub bad_escapes: Vec<Error>,
    /// The brackets that are open at its end, from that container inwards.
    open: Vec<Open>,
}

impl Run {
    /// Parses from an item at `start`, until its container closes or a comma ends at `pause` or beyond. Brackets may nest `depth`
    /// further. If there is an error, this gives its position.
    pub fn parse(text: &str, start: usize, reading: Reading, pause: usize, depth: usize) -> Result<Self, usize> {
        let mut parser = Parser::new(text, Options::default().depth_limit(depth).error_limit(1));
        parser.records.push(Record::new(Key::none(0), 0, start, Kind::Tuple, 0, 0));
        parser.innermost = Open { record: 0, reading, closer: Open::UNKNOWN_CLOSER };
        let paused_at = parser.run(start, pause);
        if let Some(error) = parser.errors.iter().find(|error| error.kind != ErrorKind::BadEscape) {
            return Err(error.span.start);
        }
        let end = paused_at.or(parser.unknown_closer_at).ok_or(start)?;
        let Parser { records, literals, errors, outer: mut open, innermost, .. } = parser;
        open.push(innermost);
        Ok(Self {
            start,
            reading,
            end,
            is_at_closer: paused_at.is_none(),
            records,
            literals,
            bad_escapes: errors,
            open,
        })
    }

    /// Whether it ends in the container that it started in.
    pub fn is_balanced(&self) -> bool {
        self.open.len() == 1
    }

    /// Whether it started as [`Reading::Undecided`], and found fields.
    pub fn found_fields(&self) -> bool {
        self.records[0].kind == Kind::Struct
    }

    /// Its records, for a tree in which this many literals come before them.
    pub fn records(&self, earlier_literals: usize) -> impl ExactSizeIterator<Item = Record> {
        self.records[1..].iter().map(move |record| match record.kind {
            Kind::Literal => record.with_data(record.data + earlier_literals as u32),
            _ => *record,
        })
    }
}

impl Parser<'_> {
    /// Takes a run that starts where this parser has paused, as if it had parsed that text. The run's brackets nest no more than
    /// `depth`. Gives where to go on, unless the run does not fit.
    pub fn adopt(&mut self, mut run: Run, depth: usize) -> Option<usize> {
        let fits = run.reading == self.innermost.reading && self.outer.len() + depth <= self.depth_limit;
        if !fits || self.errors.len() >= self.error_limit {
            return None;
        }
        // The run's first record is left out.
        let shift = self.records.len() as u32 - 1;
        self.records.extend(run.records(self.literals.len()));
        self.literals.append(&mut run.literals);
        for error in run.bad_escapes {
            self.note(error.kind, error.span);
        }
        // At the closer, the parser goes on as it would after a trailing comma.
        if !run.is_at_closer {
            self.innermost.reading = run.open[0].reading;
        }
        for open in &run.open[1..] {
            self.outer.push(self.innermost);
            self.innermost = Open { record: open.record + shift, ..*open };
        }
        Some(run.end)
    }
}
