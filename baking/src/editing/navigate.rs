//! Going to a definition, and finding references.

use super::Location;
use super::analysis::Analysis;
use super::mentions::{Mention, Symbol};
use crate::log::Spot;
use crate::path::SourcePath;
use crate::project::Workspace;
use crate::report::Error;

impl Location {
    pub(super) fn of(spot: Spot<'_>) -> Self {
        Self { file: spot.document.path.clone(), span: spot.start as usize..spot.end as usize }
    }
}

impl Workspace {
    /// Where the thing under the cursor is written. What a plugin defines has no such place.
    pub fn definition(&mut self, file: &SourcePath, offset: usize) -> Result<Option<Location>, Error> {
        self.analyse(|analysis| {
            let mention = analysis.mention_at(&analysis.walk_for(file), file, offset)?;
            analysis.home_of(&mention.symbol)
        })
    }

    /// Every place in the project that names the thing under the cursor. On the name that a file starts with, that is the file.
    pub fn references(
        &mut self,
        file: &SourcePath,
        offset: usize,
        with_definition: bool,
    ) -> Result<Vec<Location>, Error> {
        self.analyse(|analysis| {
            let Some(symbol) = analysis.symbol_at(file, offset) else { return Vec::new() };
            let mut mentions = analysis.mentions_of(&analysis.walk_all(), &symbol);
            mentions.retain(|mention| with_definition || !mention.is_definition);
            let mut locations: Vec<_> = mentions.iter().map(Mention::location).collect();
            locations.sort_by_key(|location| (location.file.clone(), location.span.start));
            locations.dedup();
            locations
        })
    }
}

impl<'s> Analysis<'s> {
    fn symbol_at(&self, file: &SourcePath, offset: usize) -> Option<Symbol<'s>> {
        if let Some(mention) = self.mention_at(&self.walk_for(file), file, offset) {
            return Some(mention.symbol);
        }
        let is_at_start = offset <= self.document(file)?.root().node().name_span().end;
        is_at_start.then(|| Symbol::File(file.clone()))
    }

    fn home_of(&self, symbol: &Symbol<'s>) -> Option<Location> {
        let spot = match symbol {
            Symbol::File(path) => {
                return self.folder().locate(path).ok().map(|_| Location { file: path.clone(), span: 0..0 });
            }
            Symbol::Object(written) => written.home,
            Symbol::Declared(name) => self.catalog().declarations[name].0.spot(),
            Symbol::Member(member) => self.forms.member(*member).declared?.name.spot(),
            Symbol::Entry(_) => return None,
        };
        Some(Location::of(spot))
    }
}
