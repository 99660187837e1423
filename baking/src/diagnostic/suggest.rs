//! Hints for a name that matched nothing.
//!
//! A search for the nearest name costs far more than the error did. Where there can be many names, and many errors, a
//! [`Help`] only says what to search; most are never shown, and [`Searches`] bounds the work for the rest.

use std::sync::Arc;

use foldhash::HashMap;

/// How many names are listed when none is near.
const MOST_LISTED: usize = 16;
/// How many names one scene's searches look through, in all. The search that crosses it is the last.
const BUDGET: usize = 200_000;
/// However many names there are, this many errors get a search.
const LEAST_SEARCHES: usize = 3;

/// Names to choose the nearest from.
#[derive(Debug, Default)]
pub struct Candidates(Vec<Candidate>);

#[derive(Debug)]
struct Candidate {
    name: String,
    lower_case: String,
    length: usize,
    /// A bit for each character that it has, modulo 64.
    characters: u64,
}

impl Candidate {
    fn new(name: &str) -> Self {
        let lower_case = name.to_lowercase();
        let characters = lower_case.chars().fold(0, |bits, c| bits | 1 << (u32::from(c) % 64));
        Self { name: name.into(), length: lower_case.chars().count(), lower_case, characters }
    }

    /// A number of edits that the distance between the two cannot be less than. It is quick, and rules out most.
    fn least_distance(&self, other: &Self) -> usize {
        let only_ours = (self.characters & !other.characters).count_ones();
        let only_theirs = (other.characters & !self.characters).count_ones();
        self.length.abs_diff(other.length).max(only_ours.max(only_theirs) as usize)
    }
}

impl Candidates {
    pub fn new(names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self(names.into_iter().map(|name| Candidate::new(name.as_ref())).collect())
    }

    /// Suggests the nearest, if one is near. Of several, it takes the first in order of name.
    fn suggest(&self, name: &str) -> Option<String> {
        // Comparing takes time in the square of the length.
        if name.len() > 512 {
            return None;
        }
        let wanted = Candidate::new(name);
        let mut tolerance = wanted.length.div_ceil(3).min(8);
        let mut nearest: Option<&str> = None;
        for candidate in &self.0 {
            if candidate.least_distance(&wanted) > tolerance {
                continue;
            }
            let distance = strsim::osa_distance(&wanted.lower_case, &candidate.lower_case);
            if distance < tolerance || (distance == tolerance && nearest.is_none_or(|other| *candidate.name < *other)) {
                tolerance = distance;
                nearest = Some(&candidate.name);
            }
        }
        nearest.map(|nearest| format!("did you mean `{nearest}`?"))
    }

    /// Lists the first few.
    pub fn listing(&self) -> Option<String> {
        let mut listed: Vec<_> = self.0.iter().take(MOST_LISTED).map(|each| format!("`{}`", each.name)).collect();
        if self.0.len() > MOST_LISTED {
            listed.push("…".into());
        }
        (!listed.is_empty()).then(|| format!("expected one of {}", listed.join(", ")))
    }
}

/// Suggests the nearest of a few candidates, if one is near.
pub fn did_you_mean(name: &str, candidates: impl IntoIterator<Item: AsRef<str>>) -> Option<String> {
    Candidates::new(candidates).suggest(name)
}

/// Suggests the nearest of a few candidates, or else lists them.
pub fn one_of(name: &str, candidates: impl IntoIterator<Item: AsRef<str>>) -> Option<String> {
    let candidates = Candidates::new(candidates);
    candidates.suggest(name).or_else(|| candidates.listing())
}

/// What to do about a problem.
#[derive(Clone, Debug, Default)]
pub struct Help {
    /// A name, and where to look for one like it.
    search: Option<(String, Arc<Candidates>)>,
    /// What to say if that finds nothing.
    text: Option<String>,
    is_text_kept: bool,
}

impl Help {
    pub fn nearest(name: &str, among: &Arc<Candidates>, otherwise: impl Into<Option<String>>) -> Self {
        Self { search: Some((name.into(), among.clone())), text: otherwise.into(), is_text_kept: false }
    }

    /// For a name whose right spelling is known.
    pub fn replacing(name: &str, right: &str) -> Self {
        Self::nearest(name, &Arc::default(), format!("did you mean `{right}`?"))
    }

    /// With advice that follows any suggestion, rather than giving way to it.
    pub fn and(self, advice: String) -> Self {
        Self { text: Some(advice), is_text_kept: true, ..self }
    }

    /// The name that matched nothing.
    pub fn misspelt(&self) -> Option<String> {
        self.search.as_ref().map(|(name, _)| name.clone())
    }

    /// For a help that stands alone.
    pub fn into_text(self) -> Option<String> {
        Searches::default().text_of(self)
    }
}

impl From<Option<String>> for Help {
    fn from(text: Option<String>) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<String> for Help {
    fn from(text: String) -> Self {
        Some(text).into()
    }
}

impl From<&str> for Help {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// The searches for one scene's problems.
#[derive(Default)]
pub struct Searches {
    /// By the name and the address of the candidates, which the value keeps from being reused.
    done: HashMap<(String, usize), (Option<String>, Arc<Candidates>)>,
    spent: usize,
}

impl Searches {
    pub fn text_of(&mut self, help: Help) -> Option<String> {
        let Some((name, among)) = help.search else { return help.text };
        let key = (name, Arc::as_ptr(&among).addr());
        if !self.done.contains_key(&key) && (self.spent < BUDGET || self.done.len() < LEAST_SEARCHES) {
            self.spent += among.0.len();
            self.done.insert(key.clone(), (among.suggest(&key.0), among));
        }
        match (self.done.get(&key).and_then(|(suggestion, _)| suggestion.clone()), help.text) {
            (Some(suggestion), Some(text)) if help.is_text_kept => Some(format!("{suggestion} Or {text}")),
            (suggestion, text) => suggestion.or(text),
        }
    }
}
