//! Named assets: blobs that are known by their files' paths, and not by their contents.
//!
//! An asset is two blobs: its value, and an *entry*, which has the path and refers to the value. An entry's hash starts with the hash of
//! the path, so an [`AssetRef`] is an ordinary reference to the entry. All that stores, counts and copies blobs then serves assets too,
//! and assets can refer to each other in circles.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::sync::{Arc, LazyLock, OnceLock, Weak};

use crate::blob::{BlobData, BlobType, Cursor, SharedBytes, Writer};
use crate::handles::short_hash;
use crate::{Blob, Field, StructType, Type, TypeError};

/// A reference to the file at one path, read as a `T`. Unlike a [`BlobRef`](crate::BlobRef), it stays the same when the file is edited.
///
/// Designers write `Asset("items/axe.ron")`, and `World::asset` reads it.
#[repr(transparent)]
pub struct AssetRef<T>(u64, PhantomData<fn() -> T>);

impl<T> AssetRef<T> {
    /// The reference to the file at this path under the scenes folder, such as `items/axe.ron`.
    pub fn of(path: &str) -> Self {
        Self::from_bits(short_hash(blake3::hash(path.as_bytes()).as_bytes()))
    }
}

crate::handles::typed_handle!(
    AssetRef,
    to_bits: "The hash of the path.",
    from_bits: "Reading through a mistyped reference is an error."
);

/// What a field that refers to an asset expects of it. Images do not store this, so a type can lead back to itself through an asset,
/// and a component does not change when its assets' type does.
#[derive(Clone, Debug)]
pub struct AssetType {
    name: String,
    target: Target,
}

#[derive(Clone, Debug)]
enum Target {
    Rust(fn() -> Result<Arc<BlobType>, TypeError>),
    /// It is filled in once every declaration has been read. The declarations own it, as it may contain this very reference.
    Declared(Weak<OnceLock<Arc<BlobType>>>),
}

#[doc(hidden)]
impl AssetType {
    pub fn of<T: Blob>() -> Self {
        let name = std::any::type_name::<T>();
        let name = if name.contains('<') { name } else { name.rsplit("::").next().unwrap_or(name) };
        Self { name: name.into(), target: Target::Rust(BlobType::of::<T>) }
    }

    /// `name` is the target as a declaration spells it.
    pub fn declared(name: String, target: &Arc<OnceLock<Arc<BlobType>>>) -> Self {
        Self { name, target: Target::Declared(Arc::downgrade(target)) }
    }

    /// As an image has it.
    pub fn unknown() -> Self {
        Self { name: "..".into(), target: Target::Declared(Weak::new()) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn target(&self) -> Result<Arc<BlobType>, TypeError> {
        match &self.target {
            Target::Rust(describe) => describe(),
            Target::Declared(cell) => {
                let known = cell.upgrade().and_then(|cell| cell.get().cloned());
                known.ok_or_else(|| TypeError::new(format!("the asset's type, `{}`, has errors", self.name)))
            }
        }
    }
}

const PATH_AT: usize = 8;
const KIND_AT: usize = 16;
const VALUE_AT: usize = 24;

/// No other blob has this type, as no declared or derived field can have a `$` in its name.
pub(crate) static ENTRY_FIELDS: LazyLock<Arc<Type>> = LazyLock::new(|| {
    let fields = vec![
        Field::new("$asset", Type::U64),
        Field::new("path", Type::String),
        Field::new("kind", Type::String),
        Field::new("value", Type::Blob(Arc::new(StructType::new("", Vec::new()).into()))),
    ];
    Arc::new(StructType::new("", fields).into())
});

static ENTRY_TYPE: LazyLock<Arc<BlobType>> =
    LazyLock::new(|| BlobType::new(Type::clone(&ENTRY_FIELDS)).expect("an entry's type is a valid blob's"));

/// The contents of an asset's entry.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct AssetEntry<'a> {
    pub path: &'a str,
    /// The name of its type, if that has one.
    pub kind: &'a str,
    /// The id of the blob that has its value.
    pub value: u64,
}

impl<'a> AssetEntry<'a> {
    /// `None` for any other blob.
    #[inline]
    pub fn of(blob: &'a BlobData) -> Option<Self> {
        let value = Self::value_of(blob)?;
        let text = |offset| str::from_utf8(Cursor::root(blob.bytes()).offset(offset).string()).unwrap_or_default();
        Some(Self { path: text(PATH_AT), kind: text(KIND_AT), value })
    }

    #[inline]
    pub fn value_of(blob: &BlobData) -> Option<u64> {
        blob.ty().is_asset_entry().then(|| Cursor::root(blob.bytes()).offset(VALUE_AT).read())
    }

    pub fn to_blob(self) -> Result<BlobData, TypeError> {
        let ty = &*ENTRY_TYPE;
        let mut writer = Writer::new(ty.ty().size() as usize);
        writer.put(0, &AssetRef::<()>::of(self.path).to_bits().to_le_bytes());
        writer.string(PATH_AT, self.path.as_bytes());
        writer.string(KIND_AT, self.kind.as_bytes());
        writer.put(VALUE_AT, &self.value.to_le_bytes());
        let bytes = writer.finish();
        BlobData::new(ty.clone(), ty.hash_of(&bytes), SharedBytes::copy_of(&bytes))
    }
}
