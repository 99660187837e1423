//! [`Layer`]: a value as written in one place, and the ways of expecting something of it.

use std::ops::Range;

use smallvec::SmallVec;

use crate::diagnostic::one_of;
use crate::log::{Log, Problem, ScopeId, Spot};
use crate::path::{FileKind, SourcePath};
use crate::syntax::{Document, Shape, Syntax};

#[derive(Clone, Copy)]
pub struct Layer<'s> {
    pub syntax: Syntax<'s>,
    /// The instance that it was reached through, which is where its object paths start.
    pub scope: ScopeId,
}

/// Innermost first.
pub type Layers<'s> = SmallVec<[Layer<'s>; 2]>;

impl<'s> Layer<'s> {
    /// A whole document that belongs to no scene.
    pub fn root_of(document: &'s Document) -> Self {
        Self { syntax: document.root(), scope: ScopeId::NONE }
    }

    #[inline(always)]
    pub fn shape(self) -> Shape<'s> {
        self.syntax.shape()
    }

    #[inline]
    pub fn name(self) -> &'s str {
        self.syntax.name()
    }

    #[inline]
    pub fn key(self) -> &'s str {
        self.syntax.key()
    }

    #[inline]
    pub fn items(self) -> impl Iterator<Item = Layer<'s>> + Clone + use<'s> {
        self.syntax.items().map(move |syntax| Layer { syntax, ..self })
    }

    pub fn entries(self) -> impl Iterator<Item = (Layer<'s>, Layer<'s>)> + Clone + use<'s> {
        self.items().step_by(2).zip(self.items().skip(1).step_by(2))
    }

    #[inline]
    pub fn field(self, key: &str) -> Option<Layer<'s>> {
        self.items().find(|item| item.key() == key)
    }

    /// What a field of an object or of a scene says. An exporter writes an optional one as `Some(x)`, or as `None` to omit it.
    #[inline]
    pub fn given(self) -> Option<Layer<'s>> {
        match self.name() {
            "None" if self.shape() == Shape::Name => None,
            "Some" => {
                let inner = self.only_item().unwrap_or(self);
                Some(Layer { syntax: inner.syntax.with_key_of(self.syntax), ..self })
            }
            _ => Some(self),
        }
    }

    /// An object's fields, as they are [`given`](Self::given).
    #[inline]
    pub fn given_fields(self) -> impl Iterator<Item = Layer<'s>> + Clone + use<'s> {
        self.items().filter_map(Layer::given)
    }

    /// One of an object's fields, as it is [`given`](Self::given).
    #[inline]
    pub fn given_field(self, key: &str) -> Option<Layer<'s>> {
        self.field(key)?.given()
    }

    fn span(self, span: Range<u32>) -> Spot<'s> {
        Spot { document: self.syntax.document, start: span.start, end: span.end, scope: self.scope }
    }

    pub fn spot(self) -> Spot<'s> {
        self.span(self.syntax.span())
    }

    /// The name that it starts with, or else its first character.
    pub fn head(self) -> Spot<'s> {
        let name = self.syntax.name_span();
        self.span(name.start..name.end.max(name.start + 1))
    }

    pub fn key_spot(self) -> Spot<'s> {
        self.span(self.syntax.key_span())
    }

    pub fn error(self, message: impl Into<String>) -> Problem<'s> {
        self.spot().error(message)
    }

    #[cold]
    pub fn expected(self, what: &str) -> Problem<'s> {
        let found = match (self.shape(), self.name()) {
            (Shape::Text(_) | Shape::BadEscape, _) => "text in quotes".into(),
            (Shape::List, _) => "a list".into(),
            (Shape::Map, _) => "a map in `{ }`".into(),
            (Shape::Struct, "") => "fields in `( )`".into(),
            (Shape::Tuple, "") => "values in `( )`".into(),
            (Shape::Struct | Shape::Tuple, name) => format!("`{name}(..)`"),
            _ => format!("`{}`", self.syntax.source()),
        };
        self.error(format!("expected {what}, but found {found}"))
    }

    pub fn bool(self) -> Result<bool, Problem<'s>> {
        if let Shape::Bool(value) = self.shape() { Ok(value) } else { Err(self.expected("`true` or `false`")) }
    }

    #[inline]
    pub fn text(self) -> Result<&'s str, Problem<'s>> {
        match self.shape() {
            Shape::Text(text) => Ok(text),
            Shape::BadEscape => {
                Err(self.error("this string has a `\\` that starts no escape").help("write `\\\\` for a backslash"))
            }
            _ => Err(self.expected("text in quotes")),
        }
    }

    /// Whether it is in quotes, be it text or a path.
    pub fn is_string(self) -> bool {
        matches!(self.shape(), Shape::Text(_) | Shape::BadEscape)
    }

    /// A name, with quotes or without.
    pub fn word(self) -> Result<&'s str, Problem<'s>> {
        if self.shape() == Shape::Name { Ok(self.name()) } else { self.text() }
    }

    /// The elements of a list, in either kind of bracket.
    #[inline(always)]
    pub fn list(self) -> Result<impl Iterator<Item = Layer<'s>> + Clone + use<'s>, Problem<'s>> {
        match (self.shape(), self.name()) {
            (Shape::List, _) | (Shape::Tuple, "") => Ok(self.items()),
            _ => Err(self.expected("a list in `[ ]`")),
        }
    }

    /// The entries of a map.
    pub fn map(self) -> Result<impl Iterator<Item = (Layer<'s>, Layer<'s>)> + Clone + use<'s>, Problem<'s>> {
        if self.shape() == Shape::Map { Ok(self.entries()) } else { Err(self.expected("a map in `{ }`")) }
    }

    /// Whether it is `Name`, `Name()` or `()`.
    #[inline]
    pub fn is_bare(self) -> bool {
        matches!(self.shape(), Shape::Name | Shape::Tuple) && !self.syntax.has_items()
    }

    pub fn is_null(self) -> bool {
        self.shape() == Shape::Name && self.name() == "Null"
    }

    /// The `x` of `Name(x)` or `(x)`.
    pub fn only_item(self) -> Option<Layer<'s>> {
        self.items().next().filter(|_| self.shape() == Shape::Tuple && self.items().nth(1).is_none())
    }

    /// The `x` of `name(x)`.
    #[inline]
    pub fn call(self, name: &str) -> Option<Layer<'s>> {
        if self.name() == name { self.only_item() } else { None }
    }

    /// The file that this string names.
    pub fn path(self) -> Result<SourcePath, Problem<'s>> {
        Ok(self.syntax.document.path.resolve(self.path_text()?))
    }

    /// This string, read as a path. Only here may a `\` be what it seems.
    pub fn path_text(self) -> Result<&'s str, Problem<'s>> {
        let text = match self.shape() {
            // In `"models\oak.glb"` the designer meant no escape, and in `"models\tree.glb"` no tab.
            Shape::BadEscape => self.syntax.source().trim_matches('"'),
            Shape::Text(text) if text.contains(char::is_control) => self.syntax.source().trim_matches('"'),
            _ => self.text()?,
        };
        if text.is_empty() { Err(self.error("this path is empty")) } else { Ok(text) }
    }

    /// Checks that this is a whole file of the kind that its name says.
    pub fn check_wrapper(self, kind: FileKind) -> Result<(), Problem<'s>> {
        let wrapper = kind.wrapper();
        let suffix = kind.suffix();
        if self.name() == wrapper || (self.name().is_empty() && matches!(self.shape(), Shape::Struct | Shape::Tuple)) {
            return Ok(());
        }
        let other = FileKind::ALL.into_iter().find(|other| other.wrapper() == self.name());
        let help = other.map(|other| format!("a `{}(..)` belongs in a `*{}` file", other.wrapper(), other.suffix()));
        Err(self.head().error(format!("a `*{suffix}` file holds `{wrapper}(..)`")).help(help))
    }

    /// Calls `each` with the position in `known` of each field's name, and reports the fields that are unknown or
    /// repeated. `owner` describes what has the fields.
    #[inline]
    pub fn fields<'k>(
        self,
        owner: &dyn Fn() -> String,
        known: impl Iterator<Item = (usize, &'k str)> + Clone,
        log: &mut Log<'s>,
        mut each: impl FnMut(usize, Layer<'s>),
    ) {
        if self.shape() != Shape::Struct && !self.is_bare() {
            let example = known.clone().next().map_or(String::new(), |(_, name)| format!("{name}: .."));
            return log.push(self.expected(&format!("the fields of {}, as in `({example})`", owner())));
        }
        let mut seen = SmallVec::<[usize; 16]>::new();
        for item in self.items() {
            let key = item.key();
            match known.clone().find(|(_, name)| *name == key) {
                Some((position, _)) if seen.contains(&position) => {
                    log.push(item.key_spot().error(format!("`{key}` is given twice")))
                }
                Some((position, _)) => {
                    seen.push(position);
                    each(position, item);
                }
                None => {
                    let help = one_of(key, known.clone().map(|(_, name)| name));
                    log.push(item.key_spot().error(format!("{} has no field `{key}`", owner())).help(help));
                }
            }
        }
    }

    /// The value of each of `names`, with unknown and repeated fields reported.
    #[inline]
    pub fn named_fields<const N: usize>(
        self,
        owner: &str,
        names: [&str; N],
        log: &mut Log<'s>,
    ) -> [Option<Layer<'s>>; N] {
        let mut values = [None; N];
        self.fields(&|| owner.into(), names.iter().copied().enumerate(), log, |position, value| {
            values[position] = Some(value)
        });
        values
    }
}
