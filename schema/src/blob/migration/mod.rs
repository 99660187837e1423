//! Rewriting a blob that was baked with an older form of its type. Fields and variants are matched by name or alias.
//!
//! `plan` compares the two types once, and leaves a graph of [`Step`]s, with a cycle wherever the types contain themselves. `run`
//! follows that graph over a blob's bytes. A `BlobRef` is copied as it is: a converted blob keeps the reference that it was baked
//! with, so nothing that refers to it has to change.

mod plan;
mod run;
mod signature;

use std::sync::Arc;

pub use signature::Signature;

use super::{BlobType, SharedBytes};
use crate::{Type, TypeError};

/// How to turn blobs of one type into blobs of another.
#[derive(Debug)]
pub struct Migration {
    /// The first is for the blob's root.
    steps: Vec<Step>,
    successions: Vec<(Signature, Signature)>,
    lost_variant: Option<TypeError>,
}

/// A blob's value as another type.
pub struct Converted {
    pub(super) ty: Arc<BlobType>,
    pub(super) bytes: SharedBytes,
    references: Vec<(u64, Arc<BlobType>)>,
}

/// A position in [`Migration::steps`].
type StepId = usize;

/// How to write one value.
#[derive(Debug)]
enum Step {
    Copy(usize),
    /// A number that was not baked, or an empty collection.
    Constant(Vec<u8>),
    Widen(Type, Type),
    /// A `BlobRef`, with its target in the code. That is `None` if it cannot be described apart from the types around it.
    Reference(Option<Arc<BlobType>>),
    /// Text, or a file's bytes.
    Bytes,
    List(Elements),
    Pointer(Elements),
    /// A `Box` that was not baked.
    NewPointer(Elements),
    /// An array's first so many elements were baked, and the rest, up to `len`, are written by `filler`.
    Array {
        elements: Elements,
        baked: usize,
        len: usize,
        filler: Option<StepId>,
    },
    Struct(Vec<Member>),
    /// By baked tag.
    Enum(Vec<(u8, Result<Arm, TypeError>)>),
    /// An enum that was not baked.
    NewEnum(Arm),
}

#[derive(Debug)]
struct Elements {
    step: StepId,
    old_size: usize,
    size: usize,
    align: usize,
}

/// A variant as the code has it.
#[derive(Debug)]
struct Arm {
    name: String,
    tag: u8,
    members: Vec<Member>,
}

/// A field as the code has it.
#[derive(Debug)]
struct Member {
    name: String,
    /// A small blob to read from in place of the baked one: the field's default.
    default: Option<Arc<[u8]>>,
    from: usize,
    to: usize,
    step: StepId,
}

impl Migration {
    /// The baked type and its successor, for the blob itself and for each kind of blob that it can lead to.
    pub fn successions(&self) -> &[(Signature, Signature)] {
        &self.successions
    }

    /// What fails if a blob, or one that it leads to, holds a variant that the code lacks. `None` if there is no such variant.
    pub fn lost_variant(&self) -> Option<&TypeError> {
        self.lost_variant.as_ref()
    }
}

impl Converted {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The blobs that it refers to, each with the type that the code will read it as.
    pub fn references(&self) -> &[(u64, Arc<BlobType>)] {
        &self.references
    }
}
