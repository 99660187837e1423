//! [`Layout`]: the one description of a baked component, and what follows from it.

use std::ops::Range;
use std::sync::Arc;

use crate::image::CHUNK_BYTES;
use crate::types::JudgeBlob;
use crate::{BufferShape, Entity, Kind, StructType, Type, TypeError};

/// A baked component as data: its stable name, its kind, and the name, offset and type of each field.
///
/// For a buffer, the fields are those of one element. The methods that take bytes expect one value or element, and
/// panic if given fewer than [`size`](Self::size).
#[derive(Clone, Debug)]
pub struct Layout {
    name: String,
    kind: Kind,
    enableable: bool,
    ty: Type,
    size: usize,
    align: usize,
    /// The bytes that are not padding.
    data: Vec<Range<usize>>,
    entities: Vec<usize>,
    blobs: Vec<(usize, Arc<Type>)>,
    /// Each `bool` and enum, with the values that it may take.
    tags: Vec<(usize, Box<[bool; 256]>)>,
}

impl Layout {
    /// Checks a component's description. `ty` is a struct or a fieldless enum.
    pub fn new(name: impl Into<String>, kind: Kind, enableable: bool, ty: Type) -> Result<Self, TypeError> {
        ty.check_plain()?;
        let refuse = |cause: &str| Err(TypeError::new(cause));
        match kind {
            Kind::Sparse => return refuse("a sparse component cannot be baked"),
            Kind::Shared | Kind::Chunk if enableable => {
                return refuse("only plain components and buffers are enableable");
            }
            Kind::Buffer { .. } if ty.size() == 0 => return refuse("a buffer's element needs a field"),
            _ if !matches!(ty, Type::Struct(_) | Type::Enum(_)) => return refuse("a component is a struct or an enum"),
            _ => {}
        }
        let name = name.into();
        let mut layout = Self {
            name,
            kind,
            enableable,
            ty: ty.clone(),
            size: ty.size() as usize,
            align: ty.align() as usize,
            data: vec![],
            entities: vec![],
            blobs: vec![],
            tags: vec![],
        };
        let size = layout.stored().0.max(layout.size());
        if size > CHUNK_BYTES {
            return refuse(&format!("it takes {size} bytes, and the limit is a chunk's {CHUNK_BYTES}; use a blob"));
        }
        layout.survey(&ty, 0);
        Ok(layout)
    }

    #[doc(hidden)]
    pub fn derived(spec: &crate::ComponentSpec, ty: Type) -> Self {
        // The macro has ruled out all but absurd nesting, which is a fault in the program, not in its input.
        Self::new(spec.name, spec.kind, spec.enableable, ty)
            .unwrap_or_else(|error| panic!("`{}` cannot be a baked component: {error}", spec.name))
    }

    fn survey(&mut self, ty: &Type, at: usize) {
        let mut allow = |values: &mut dyn Iterator<Item = u8>| {
            let mut allowed = Box::new([false; 256]);
            for value in values {
                allowed[usize::from(value)] = true;
            }
            self.tags.push((at, allowed));
        };
        let mut size = ty.size() as usize;
        match ty {
            Type::Struct(ty) => {
                return ty.fields.iter().for_each(|field| self.survey(&field.ty, at + field.offset as usize));
            }
            Type::Array(element, count) => {
                return (0..*count as usize).for_each(|i| self.survey(element, at + i * element.size() as usize));
            }
            Type::Bool => allow(&mut (0..2)),
            Type::Enum(ty) => {
                allow(&mut ty.variants.iter().map(|variant| variant.tag));
                size = 1;
            }
            Type::Entity => self.entities.push(at),
            Type::Blob(inner) => self.blobs.push((at, inner.clone())),
            _ => {}
        }
        match self.data.last_mut() {
            Some(run) if run.end == at => run.end += size,
            _ => self.data.push(at..at + size),
        }
    }

    /// The stable name. Subscene's own are qualified, as in `subscene::Parent`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name without its qualifier.
    pub fn short_name(&self) -> &str {
        self.name.rsplit("::").next().unwrap_or_default()
    }

    /// Where its values live.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Whether it can be switched off without a structural change.
    #[inline]
    pub fn is_enableable(&self) -> bool {
        self.enableable
    }

    /// The type of one value or buffer element.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// The same, if it is a struct.
    pub fn as_struct(&self) -> Option<&StructType> {
        if let Type::Struct(ty) = &self.ty { Some(ty) } else { None }
    }

    /// Bytes in one value or buffer element.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// Checks that bytes `baked` with another layout can be used as this one, with no conversion.
    pub fn matches(&self, baked: &Layout) -> Result<(), TypeError> {
        self.matches_with(baked, &mut Type::matches)
    }

    /// The same, but `judge` decides whether each `BlobRef`'s target will do. It is given ours, and then the baked one.
    #[doc(hidden)]
    pub fn matches_with(&self, baked: &Layout, judge: JudgeBlob<'_>) -> Result<(), TypeError> {
        self.ty.matches_with(&baked.ty, judge)?;
        let kind = |layout: &Self| format!("{:?}{}", layout.kind, if layout.enableable { ", enableable" } else { "" });
        if (self.kind, self.enableable) != (baked.kind, baked.enableable) {
            return Err(TypeError::new(format!("baked as {}, but the code has {}", kind(baked), kind(self))));
        }
        Ok(())
    }

    /// Whether every `bool` and enum in `value` is in range.
    #[inline]
    pub fn is_valid(&self, value: &[u8]) -> bool {
        self.tags.iter().all(|(at, allowed)| allowed[usize::from(value[*at])])
    }

    /// Whether a value holds any entity.
    #[inline]
    pub fn has_entities(&self) -> bool {
        !self.entity_offsets().is_empty()
    }

    /// Replaces each entity in `value`, null ones too.
    #[inline]
    pub fn map_entities(&self, value: &mut [u8], mut map: impl FnMut(Entity) -> Entity) {
        for &at in &self.entities {
            let field = &mut value[at..at + 8];
            field.copy_from_slice(&map(Entity::from_bits(bytemuck::pod_read_unaligned(field))).to_bits().to_le_bytes());
        }
    }

    /// The short hash and expected type of each blob that `value` refers to.
    pub fn blobs_in<'a>(&'a self, value: &'a [u8]) -> impl Iterator<Item = (u64, &'a Type)> {
        let read = |(at, ty): &'a (usize, Arc<Type>)| (bytemuck::pod_read_unaligned(&value[*at..at + 8]), &**ty);
        self.blobs.iter().map(read).filter(|(bits, _)| *bits != 0)
    }
}

/// What storage needs.
#[doc(hidden)]
impl Layout {
    #[inline]
    pub fn buffer_shape(&self) -> Option<BufferShape> {
        let Kind::Buffer { capacity } = self.kind else { return None };
        Some(BufferShape::new(self.size(), self.align, capacity as usize))
    }

    /// The size and alignment of one stored value; for a buffer, its header and inline elements.
    #[inline]
    pub fn stored(&self) -> (usize, usize) {
        self.buffer_shape().map_or((self.size, self.align), |shape| (shape.size(), shape.align()))
    }

    #[inline]
    pub fn data_ranges(&self) -> &[Range<usize>] {
        &self.data
    }

    #[inline]
    pub fn entity_offsets(&self) -> &[usize] {
        &self.entities
    }

    pub fn blob_offsets(&self) -> impl ExactSizeIterator<Item = usize> {
        self.blobs.iter().map(|(at, _)| *at)
    }

    /// Whether some bytes are not a valid value.
    pub fn needs_validation(&self) -> bool {
        !self.tags.is_empty()
    }
}
