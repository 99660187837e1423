//! [`Fields`]: some of a component's fields.
//!
//! A *field* here is a leaf: as in an override, only structs are taken apart. A buffer is one field, because once its length has
//! changed, nothing says which element is which.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use subscene_schema::{Entity, Layout, Type};

#[derive(Clone)]
pub struct Fields {
    pub layout: Arc<Layout>,
    /// Positions among the layout's leaves, rising.
    pub numbers: SmallVec<[u16; 8]>,
    /// Their values, end to end.
    pub bytes: SmallVec<[u8; 32]>,
}

#[derive(Clone, Copy)]
pub struct Leaf<'t> {
    pub offset: usize,
    pub ty: &'t Type,
}

impl Leaf<'_> {
    pub fn range(self) -> Range<usize> {
        self.offset..self.offset + self.ty.size() as usize
    }
}

fn leaves(ty: &Type) -> SmallVec<[Leaf<'_>; 8]> {
    fn collect<'t>(leaf: Leaf<'t>, all: &mut SmallVec<[Leaf<'t>; 8]>) {
        let Type::Struct(ty) = leaf.ty else { return all.push(leaf) };
        for field in &ty.fields {
            collect(Leaf { offset: leaf.offset + field.offset as usize, ty: &field.ty }, all);
        }
    }
    let mut all = SmallVec::new();
    collect(Leaf { offset: 0, ty }, &mut all);
    all
}

/// A leaf of an old type, and what it has become.
pub struct Successor<'t> {
    pub path: String,
    pub old: &'t Type,
    pub new: Option<Leaf<'t>>,
}

/// One for each leaf of `old`. Fields are matched by name or alias.
pub fn successors<'t>(old: &'t Type, new: &'t Type) -> Vec<Successor<'t>> {
    fn collect<'t>(path: String, old: &'t Type, new: Option<Leaf<'t>>, all: &mut Vec<Successor<'t>>) {
        let Type::Struct(old) = old else { return all.push(Successor { path, old, new }) };
        let (start, heirs) = match new {
            Some(Leaf { offset, ty: Type::Struct(new) }) => (offset, &new.fields[..]),
            _ => (0, &[][..]),
        };
        for field in &old.fields {
            let heir =
                heirs.iter().find(|heir| heir.predecessor(&old.fields).is_some_and(|was| was.name == field.name));
            let heir = heir.map(|heir| Leaf { offset: start + heir.offset as usize, ty: &heir.ty });
            collect(format!("{path}.{}", field.name), &field.ty, heir, all);
        }
    }
    let mut all = Vec::new();
    collect(String::new(), old, Some(Leaf { offset: 0, ty: new }), &mut all);
    all
}

impl Fields {
    /// The fields of `value` that differ from `base`'s, or all of them.
    pub fn differing(layout: &Arc<Layout>, value: &[u8], base: Option<&[u8]>) -> Self {
        let mut fields = Self { layout: layout.clone(), numbers: SmallVec::new(), bytes: SmallVec::new() };
        for (number, range) in Self::ranges(layout, value.len()).enumerate() {
            let is_same = match base {
                Some(base) => base.len() == value.len() && base[range.clone()] == value[range.clone()],
                None => false,
            };
            if !is_same {
                fields.numbers.push(number as u16);
                fields.bytes.extend_from_slice(&value[range]);
            }
        }
        fields
    }

    /// Whether the bytes are valid values of those fields. Every other method takes that for granted.
    pub fn is_valid(&self) -> bool {
        let layout = &self.layout;
        let ranges: SmallVec<[_; 8]> = Self::ranges(layout, self.bytes.len()).collect();
        let lens = self.numbers.iter().map(|number| ranges.get(usize::from(*number)).map(Range::len));
        let is_value = |value: &[u8]| value.len() == layout.size() && layout.is_valid(value);
        self.numbers.is_sorted_by(|a, b| a < b)
            && lens.sum::<Option<usize>>() == Some(self.bytes.len())
            && self.whole().chunks(layout.size().max(1)).all(is_value)
    }

    fn ranges(layout: &Layout, buffer_len: usize) -> impl Iterator<Item = Range<usize>> {
        let buffer = layout.buffer_shape().map(|_| 0..buffer_len);
        let leaves = if buffer.is_some() { SmallVec::new() } else { leaves(layout.ty()) };
        buffer.into_iter().chain(leaves.into_iter().map(Leaf::range))
    }

    /// Each field's number, its place in a value, and its bytes.
    pub fn each(&self) -> impl Iterator<Item = (usize, Range<usize>, &[u8])> {
        let ranges: SmallVec<[_; 8]> = Self::ranges(&self.layout, self.bytes.len()).collect();
        let mut rest = &self.bytes[..];
        self.numbers.iter().map(move |number| {
            let range = ranges[usize::from(*number)].clone();
            let (bytes, after) = rest.split_at(range.len());
            rest = after;
            (usize::from(*number), range, bytes)
        })
    }

    /// Puts them in a value of the same layout.
    pub fn write_to(&self, value: &mut Vec<u8>) {
        for (_, range, bytes) in self.each() {
            if self.layout.buffer_shape().is_some() {
                value.resize(bytes.len(), 0);
            }
            value[range].copy_from_slice(bytes);
        }
    }

    /// A value, or a buffer's elements, in which the other fields are blank.
    pub fn whole(&self) -> Vec<u8> {
        let mut value = Vec::new();
        if self.layout.buffer_shape().is_none() {
            value.resize(self.layout.size(), 0);
            self.layout.ty().write_default(&mut value);
        }
        self.write_to(&mut value);
        value
    }

    pub fn map_entities(&mut self, mut map: impl FnMut(Entity) -> Entity) {
        if !self.layout.has_entities() {
            return;
        }
        let mut whole = self.whole();
        for value in whole.chunks_exact_mut(self.layout.size()) {
            self.layout.map_entities(value, &mut map);
        }
        self.bytes = self.each().flat_map(|(_, range, _)| &whole[range]).copied().collect();
    }

    /// The blobs and assets that they refer to.
    pub fn blobs(&self) -> Vec<u64> {
        if !self.layout.has_blobs() {
            return Vec::new();
        }
        let whole = self.whole();
        let values = whole.chunks_exact(self.layout.size());
        values.flat_map(|value| self.layout.blobs_in(value)).map(|(id, _)| id).filter(|id| *id != 0).collect()
    }
}
