//! [`BlobData`]: one blob's type, bytes and hash, known to agree with each other.

use std::any::TypeId;
use std::collections::HashMap;
use std::ops::{Deref, Range};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError, RwLock, Weak};

use super::validate::validate;
use super::{Blob, Converted, Cursor, Migration, Writer};
use crate::handles::short_hash;
use crate::{PrefabId, Type, TypeError};

/// Owned bytes aligned to 16, as blobs need.
pub struct AlignedBytes {
    blocks: Vec<Block>,
    len: usize,
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(16))]
struct Block([u8; 16]);

impl From<&[u8]> for AlignedBytes {
    fn from(bytes: &[u8]) -> Self {
        let mut blocks = vec![Block([0; 16]); bytes.len().div_ceil(16)];
        bytemuck::cast_slice_mut(&mut blocks)[..bytes.len()].copy_from_slice(bytes);
        Self { blocks, len: bytes.len() }
    }
}

impl AsRef<[u8]> for AlignedBytes {
    fn as_ref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.blocks)[..self.len]
    }
}

/// A range of bytes that keeps its owner, such as a mapping, alive.
#[derive(Clone)]
pub struct SharedBytes {
    owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
    range: Range<usize>,
}

impl SharedBytes {
    /// `owner` must be aligned to 16.
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { range: 0..owner.as_ref().len(), owner: Arc::new(owner) }
    }

    /// Bytes that `owner` does not give until they are first read. They must then be `len` long, and aligned to 16.
    pub fn lazy(len: usize, owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { range: 0..len, owner: Arc::new(owner) }
    }

    /// It reads nothing.
    pub fn len(&self) -> usize {
        self.range.len()
    }

    pub fn is_empty(&self) -> bool {
        self.range.is_empty()
    }

    pub fn copy_of(bytes: &[u8]) -> Self {
        Self::new(AlignedBytes::from(bytes))
    }

    /// Part of these bytes, if it is in bounds.
    pub fn slice(&self, start: u64, len: u64) -> Option<Self> {
        let start = usize::try_from(start).ok()?.checked_add(self.range.start)?;
        let end = start.checked_add(usize::try_from(len).ok()?).filter(|end| *end <= self.range.end)?;
        Some(Self { owner: self.owner.clone(), range: start..end })
    }

    /// Whether these bytes keep others alive.
    pub fn is_part(&self) -> bool {
        self.range.len() < (*self.owner).as_ref().len()
    }
}

impl Deref for SharedBytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &(*self.owner).as_ref()[self.range.clone()]
    }
}

/// A checked blob type, with the hash of its structure.
#[derive(Debug)]
pub struct BlobType {
    ty: Type,
    hash: [u8; 32],
    is_asset_entry: bool,
    /// The first Rust type that was found to match, which spares later reads the comparison.
    rust_type: OnceLock<TypeId>,
    /// By the hash of the type that each leads to.
    migrations: Mutex<Vec<([u8; 32], Arc<Migration>)>>,
}

impl BlobType {
    pub fn new(ty: Type) -> Result<Arc<Self>, TypeError> {
        ty.check_blob()?;
        let hash = blake3::hash(&crate::image::encode(&ty.to_parts())).into();
        let is_asset_entry = crate::asset::ENTRY_FIELDS.matches(&ty).is_ok();
        Ok(Arc::new(Self { ty, hash, is_asset_entry, rust_type: OnceLock::new(), migrations: Mutex::default() }))
    }

    pub fn of<T: Blob>() -> Result<Arc<Self>, TypeError> {
        static KNOWN: LazyLock<RwLock<HashMap<TypeId, Arc<BlobType>>>> = LazyLock::new(RwLock::default);
        if let Some(known) = KNOWN.read().unwrap_or_else(PoisonError::into_inner).get(&TypeId::of::<T>()) {
            return Ok(known.clone());
        }
        let ty = Self::new(super::describe::<T>())?;
        KNOWN.write().unwrap_or_else(PoisonError::into_inner).insert(TypeId::of::<T>(), ty.clone());
        Ok(ty)
    }

    pub fn ty(&self) -> &Type {
        &self.ty
    }

    pub fn hash(&self) -> &[u8; 32] {
        &self.hash
    }

    #[inline]
    pub fn is_asset_entry(&self) -> bool {
        self.is_asset_entry
    }

    #[inline]
    fn is<T: Blob>(&self) -> bool {
        self.rust_type.get() == Some(&TypeId::of::<T>()) || {
            let matches = Self::of::<T>().is_ok_and(|other| other.hash == self.hash);
            if matches {
                self.rust_type.get_or_init(TypeId::of::<T>);
            }
            matches
        }
    }

    fn migration_to(&self, target: &Self) -> Result<Arc<Migration>, TypeError> {
        let migrations = || self.migrations.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, known)) = migrations().iter().find(|(hash, _)| *hash == target.hash) {
            return Ok(known.clone());
        }
        // Outside the lock, as it runs the game's `Default`s.
        let migration = Arc::new(Migration::new(&self.ty, &target.ty)?);
        migrations().push((target.hash, migration.clone()));
        Ok(migration)
    }

    /// The content hash of a blob of this type. That of an asset's entry starts as the entry does, with the hash of the path.
    pub fn hash_of(&self, bytes: &[u8]) -> [u8; 32] {
        let mut hash: [u8; 32] = blake3::Hasher::new().update(&self.hash).update(bytes).finalize().into();
        if let Some(path_hash) = bytes.first_chunk::<8>().filter(|_| self.is_asset_entry) {
            hash[..8].copy_from_slice(path_hash);
        }
        hash
    }
}

/// One blob, whose bytes are valid for its type.
#[derive(Clone)]
pub struct BlobData {
    ty: Arc<BlobType>,
    hash: [u8; 32],
    bytes: SharedBytes,
    blobs: Arc<[u64]>,
    prefabs: Arc<[PrefabId]>,
    /// Empty unless the blob is older than the code.
    forms: Forms,
}

/// A blob's values as later types. Two types that were once alike can grow apart, so there may be several. The list only grows,
/// and needs no `&mut` to do so, so views can borrow from it.
type Forms = OnceLock<Box<Form>>;

#[derive(Clone)]
struct Form {
    converted: Arc<Converted>,
    next: Forms,
}

/// Gives a blob back, with no second reading or checking, for as long as something else keeps its bytes.
pub struct WeakBlob {
    /// The blob, with no bytes.
    rest: BlobData,
    owner: Weak<dyn AsRef<[u8]> + Send + Sync>,
    range: Range<usize>,
}

impl WeakBlob {
    pub fn of(blob: &BlobData) -> Self {
        Self {
            rest: BlobData { bytes: SharedBytes::copy_of(&[]), forms: Forms::new(), ..blob.clone() },
            owner: Arc::downgrade(&blob.bytes.owner),
            range: blob.bytes.range.clone(),
        }
    }

    pub fn upgrade(&self) -> Option<BlobData> {
        let bytes = SharedBytes { owner: self.owner.upgrade()?, range: self.range.clone() };
        Some(BlobData { bytes, ..self.rest.clone() })
    }
}

impl BlobData {
    pub fn of<T: Blob>(value: &T) -> Result<Self, TypeError> {
        let ty = BlobType::of::<T>()?;
        let mut writer = Writer::new(T::SIZE);
        value.write(&mut writer, 0);
        let bytes = writer.finish();
        Self::new(ty.clone(), ty.hash_of(&bytes), SharedBytes::copy_of(&bytes))
    }

    /// Validates `bytes`, and takes `hash` on trust.
    pub fn new(ty: Arc<BlobType>, hash: [u8; 32], bytes: SharedBytes) -> Result<Self, TypeError> {
        if u32::try_from(bytes.len()).is_err() {
            return Err(TypeError::new("a blob is limited to 4 GiB"));
        }
        if !bytes.as_ptr().addr().is_multiple_of(16) {
            return Err(TypeError::new("the blob is not aligned to 16 bytes"));
        }
        let mut blobs = Vec::new();
        let mut prefabs = Vec::new();
        validate(&ty.ty, &bytes, &mut |ty, bits| match ty {
            Type::PrefabId => prefabs.push(PrefabId::from_bits(bits)),
            _ => blobs.push(bits),
        })?;
        Ok(Self { ty, hash, bytes, blobs: blobs.into(), prefabs: prefabs.into(), forms: Forms::new() })
    }

    /// A blob that was validated earlier, and refers to nothing. Its bytes are not read. If they are not valid after all, its views
    /// give wrong values; they have no `unsafe` code that could do worse.
    pub fn trusted(ty: Arc<BlobType>, hash: [u8; 32], bytes: SharedBytes) -> Self {
        Self { ty, hash, bytes, blobs: Arc::default(), prefabs: Arc::default(), forms: Forms::new() }
    }

    /// The bits of a `BlobRef` to the blob with this hash.
    pub fn id_of(hash: &[u8; 32]) -> u64 {
        short_hash(hash)
    }

    pub fn lists(&self) -> Vec<crate::image::Table> {
        super::validate::lists(&self.ty.ty, &self.bytes)
    }

    pub fn id(&self) -> u64 {
        Self::id_of(&self.hash)
    }

    pub fn hash(&self) -> &[u8; 32] {
        &self.hash
    }

    pub fn ty(&self) -> &Arc<BlobType> {
        &self.ty
    }

    pub fn bytes(&self) -> &SharedBytes {
        &self.bytes
    }

    /// Why a world or a scene cannot have both this and another blob with the same id.
    pub fn clash_with(&self, other: &Self) -> String {
        match crate::AssetEntry::of(self).zip(crate::AssetEntry::of(other)) {
            Some((one, other)) if one.path == other.path => {
                format!("`{}` is used as an asset of two different types; an asset has one", one.path)
            }
            _ => "two different blobs have the same short hash; change either slightly".into(),
        }
    }

    /// The blobs that this one refers to.
    pub fn blobs(&self) -> &[u64] {
        &self.blobs
    }

    /// The templates that this one refers to.
    pub fn prefabs(&self) -> &[PrefabId] {
        &self.prefabs
    }

    /// The same blob in memory of its own, so that it keeps no image mapped.
    pub fn detached(&self) -> Self {
        Self { bytes: SharedBytes::copy_of(&self.bytes), ..self.clone() }
    }

    /// `None` if the blob is not a `T`, and has no form that is.
    #[inline]
    pub fn view<T: Blob>(&self) -> Option<T::View<'_>> {
        let is_known = self.ty.rust_type.get() == Some(&TypeId::of::<T>());
        let bytes = if is_known { &self.bytes } else { self.bytes_as::<T>()? };
        Some(T::view(Cursor::root(bytes)))
    }

    #[cold]
    fn bytes_as<T: Blob>(&self) -> Option<&SharedBytes> {
        let form = self.forms().find(|form| form.ty.is::<T>());
        form.map(|form| &form.bytes).or_else(|| self.ty.is::<T>().then_some(&self.bytes))
    }

    /// Its value as a later form of its type.
    pub fn convert(&self, target: &Arc<BlobType>) -> Result<Arc<Converted>, TypeError> {
        self.ty.migration_to(target)?.run(&self.bytes, target).map(Arc::new)
    }

    /// The conversions that have been added.
    pub fn forms(&self) -> impl Iterator<Item = &Arc<Converted>> {
        std::iter::successors(self.forms.get(), |form| form.next.get()).map(|form| &form.converted)
    }

    /// Lets [`view`](Self::view) read a conversion of this blob, unless it has one to that type already.
    pub fn add_form(&self, converted: &Arc<Converted>) {
        let mut slot = &self.forms;
        loop {
            let form = slot.get_or_init(|| Box::new(Form { converted: converted.clone(), next: Forms::new() }));
            if form.converted.ty.hash == converted.ty.hash {
                return;
            }
            slot = &form.next;
        }
    }
}
