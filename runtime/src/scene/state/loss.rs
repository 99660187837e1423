//! [`Loss`]: state that could not be kept, or applied.

use std::fmt;

use subscene_schema::names::escape;

/// Something that a game did, and that could not be saved or brought back.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Loss {
    /// What it concerns, such as `town: Mill/Sails`, or a type or an asset.
    pub subject: String,
    /// What is lost, and why.
    pub cause: String,
}

impl Loss {
    pub(crate) fn new(subject: impl Into<String>, cause: impl ToString) -> Self {
        Self { subject: subject.into(), cause: cause.to_string() }
    }

    pub(crate) fn of_move(subject: String) -> Self {
        Self::new(subject, "the section that it was moved to is no longer there, so the move is undone")
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", escape(&self.subject), escape(&self.cause))
    }
}
