//! The list from which a prefab or a model is chosen.

use subscene_baking::editing::SourcePath;

const MOST_SHOWN: usize = 12;

pub struct Palette {
    files: Vec<SourcePath>,
    filter: String,
    /// Among those that match.
    position: usize,
}

impl Palette {
    pub fn new(files: Vec<SourcePath>) -> Self {
        Self { files, filter: String::new(), position: 0 }
    }

    fn matching(&self) -> impl Iterator<Item = &SourcePath> {
        let filter = self.filter.to_lowercase();
        self.files
            .iter()
            .filter(move |file| filter.split_whitespace().all(|word| file.as_str().to_lowercase().contains(word)))
    }

    pub fn chosen(&self) -> Option<&SourcePath> {
        self.matching().nth(self.position)
    }

    pub fn type_in(&mut self, character: char) {
        self.filter.push(character);
        self.position = 0;
    }

    pub fn erase(&mut self) {
        self.filter.pop();
        self.position = 0;
    }

    pub fn step(&mut self, by: isize) {
        self.position = self.position.saturating_add_signed(by).min(self.matching().count().saturating_sub(1));
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("Place: {}_", self.filter)];
        let first = (self.position + 1).saturating_sub(MOST_SHOWN);
        for (position, file) in self.matching().enumerate().skip(first).take(MOST_SHOWN) {
            lines.push(format!("{} {file}", if position == self.position { ">" } else { "  " }));
        }
        lines
    }
}
