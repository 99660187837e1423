//! [`Layout`]: the one description of a baked component, and what follows from it.

mod survey;

use std::sync::Arc;

#[doc(hidden)]
pub use survey::Slot;
use survey::{Choice, Survey};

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
    survey: Survey,
    aliases: &'static [&'static str],
}

impl Layout {
    /// Checks a component's description. `ty` is a struct or an enum.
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
            survey: Survey::default(),
            aliases: &[],
        };
        let size = layout.stored().0.max(layout.size());
        if size > CHUNK_BYTES {
            return refuse(&format!("it takes {size} bytes, and the limit is a chunk's {CHUNK_BYTES}; use a blob"));
        }
        layout.survey = Survey::of(&ty)?;
        Ok(layout)
    }

    #[doc(hidden)]
    pub fn derived(spec: &crate::ComponentSpec, ty: Type) -> Self {
        // The macro has ruled out all but absurd nesting, which is a fault in the program, not in its input.
        Self::new(spec.name, spec.kind, spec.enableable, ty)
            .unwrap_or_else(|error| panic!("`{}` cannot be a baked component: {error}", spec.name))
            .with_aliases(spec.aliases)
    }

    #[doc(hidden)]
    pub fn with_aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// The component's former names.
    #[doc(hidden)]
    pub fn aliases(&self) -> &'static [&'static str] {
        self.aliases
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

    /// Whether every `bool`, enum and short string in `value` is in range.
    #[inline]
    pub fn is_valid(&self, value: &[u8]) -> bool {
        let is_met = |(slot, rule): &(Slot, survey::Rule)| {
            !self.is_in(*slot, value) || rule.allows(&value[slot.offset..][..slot.len])
        };
        self.survey.rules.iter().all(is_met)
    }

    /// Whether a value can hold an entity.
    #[inline]
    pub fn has_entities(&self) -> bool {
        !self.survey.entities.is_empty()
    }

    /// Replaces each entity in `value`, null ones too.
    #[inline]
    pub fn map_entities(&self, value: &mut [u8], mut map: impl FnMut(Entity) -> Entity) {
        for slot in &self.survey.entities {
            if self.is_in(*slot, value) {
                let field = &mut value[slot.offset..slot.offset + 8];
                let entity = map(Entity::from_bits(bytemuck::pod_read_unaligned(field)));
                field.copy_from_slice(&entity.to_bits().to_le_bytes());
            }
        }
    }

    /// The short hash and expected type of each blob that `value` refers to. For an asset, that is the blob which has its path.
    pub fn blobs_in<'a>(&'a self, value: &'a [u8]) -> impl Iterator<Item = (u64, &'a Type)> {
        let read = |(slot, ty): &'a (Slot, Arc<Type>)| Some((self.blob_at(*slot, value)?, &**ty));
        self.survey.blobs.iter().filter_map(read)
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

    /// The bytes that are not padding, in all variants.
    #[inline]
    pub fn data_slots(&self) -> &[Slot] {
        &self.survey.data
    }

    #[inline]
    pub fn entity_slots(&self) -> &[Slot] {
        &self.survey.entities
    }

    pub fn blob_slots(&self) -> impl Iterator<Item = Slot> {
        self.survey.blobs.iter().map(|(slot, _)| *slot)
    }

    /// Whether a value can refer to a blob or an asset.
    #[inline]
    pub fn has_blobs(&self) -> bool {
        !self.survey.blobs.is_empty()
    }

    /// Whether it has an enum with data, so that values differ in which slots they have.
    #[inline]
    pub fn has_variants(&self) -> bool {
        !self.survey.choices.is_empty()
    }

    /// Whether a value has a slot. `tag_at` is only given the offsets of tags that the value has, so it never meets padding.
    #[inline]
    pub fn has_slot(&self, slot: Slot, tag_at: impl Fn(usize) -> u8) -> bool {
        slot.choice.is_none_or(|choice| self.has_choice(choice, &tag_at))
    }

    fn has_choice(&self, choice: u32, tag_at: &dyn Fn(usize) -> u8) -> bool {
        let Choice { tag, variant } = self.survey.choices[choice as usize];
        tag.choice.is_none_or(|outer| self.has_choice(outer, tag_at)) && tag_at(tag.offset) == variant
    }

    #[inline]
    pub fn is_in(&self, slot: Slot, value: &[u8]) -> bool {
        self.has_slot(slot, |offset| value[offset])
    }

    /// The reference in one of the blob slots, unless it is null or in another variant.
    #[inline]
    pub fn blob_at(&self, slot: Slot, value: &[u8]) -> Option<u64> {
        let bits = bytemuck::pod_read_unaligned(&value[slot.offset..slot.offset + 8]);
        (bits != 0 && self.is_in(slot, value)).then_some(bits)
    }

    /// Whether some bytes are not a valid value.
    pub fn needs_validation(&self) -> bool {
        !self.survey.rules.is_empty()
    }
}
