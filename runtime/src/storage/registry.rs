//! A world's components, by stable name.

use std::any::TypeId;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use hashbrown::HashTable;
use subscene_schema::{Buffer, Component, Layout, Type, TypeError};

use super::info::{ComponentInfo, RustType};
use crate::blobs::Lineage;
use crate::components::{
    CopiedFrom, Destroyed, Disabled, InstanceOf, LinkedEntityGroup, Prefab, StaysInactive, TemplateReference,
};
use crate::error::Error;

/// A component's number in one world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComponentId(u32);

impl ComponentId {
    /// Stands for a component that the world has never met, and so is on no entity.
    pub(crate) const UNKNOWN: Self = Self(u32::MAX);
    pub(crate) const PREFAB: Self = Self(0);
    pub(crate) const DISABLED: Self = Self(1);
    pub(crate) const DESTROYED: Self = Self(2);
    pub(crate) const LINKED: Self = Self(3);
    pub(crate) const INSTANCE_OF: Self = Self(4);
    pub(crate) const COPIED_FROM: Self = Self(5);
    pub(crate) const TEMPLATE_REFERENCES: Self = Self(6);

    /// Ids count up from 0, so they can index a table.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub struct Registry {
    infos: Vec<Arc<ComponentInfo>>,
    by_name: HashTable<ComponentId>,
    /// Counts Rust types bound late, whose write groups may change what a query matches.
    late_bindings: AtomicU32,
    pub lineage: Arc<Lineage>,
}

/// FNV-1a with a final mix. It is `const` so that a typed lookup hashes nothing at run time.
const fn hash_name(name: &str) -> u64 {
    let bytes = name.as_bytes();
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    let mut index = 0;
    while index < bytes.len() {
        hash = (hash ^ bytes[index] as u64).wrapping_mul(0x100_0000_01b3);
        index += 1;
    }
    (hash ^ (hash >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
}

impl Registry {
    pub(super) fn new() -> Self {
        let mut registry = Self {
            infos: Vec::new(),
            by_name: HashTable::new(),
            late_bindings: AtomicU32::new(0),
            lineage: Arc::default(),
        };
        // In the order of `ComponentId`'s constants.
        registry.insert(ComponentInfo::of_type::<Prefab>());
        registry.insert(ComponentInfo::of_type::<Disabled>());
        registry.insert(ComponentInfo::of_type::<Destroyed>());
        registry.insert(ComponentInfo::of_type::<LinkedEntityGroup>());
        registry.insert(ComponentInfo::of_type::<InstanceOf>());
        registry.insert(ComponentInfo::of_type::<CopiedFrom>());
        registry.insert(ComponentInfo::of_type::<Buffer<TemplateReference>>());
        registry.insert(ComponentInfo::of_type::<StaysInactive>());
        registry
    }

    fn insert(&mut self, info: ComponentInfo) -> ComponentId {
        let id = ComponentId(self.infos.len() as u32);
        let hash = hash_name(&info.name);
        self.infos.push(Arc::new(info));
        self.by_name.insert_unique(hash, id, |id| hash_name(&self.infos[id.index()].name));
        id
    }

    #[inline]
    pub fn info(&self, id: ComponentId) -> &Arc<ComponentInfo> {
        &self.infos[id.index()]
    }

    pub fn infos(&self) -> &[Arc<ComponentInfo>] {
        &self.infos
    }

    pub fn named(&self, name: &str) -> Option<ComponentId> {
        self.by_name.find(hash_name(name), |id| self.info(*id).name == name).copied()
    }

    pub fn late_bindings(&self) -> u32 {
        self.late_bindings.load(Ordering::Relaxed)
    }

    /// The id of `T`, or [`ComponentId::UNKNOWN`]. The first typed use of a loaded component checks its layout.
    #[inline]
    pub fn resolve<T: Component>(&self) -> Result<ComponentId, Error> {
        let is_bound = |id: &ComponentId| self.info(*id).rust.get().is_some_and(|rust| rust.id == TypeId::of::<T>());
        match self.by_name.find(const { hash_name(T::SPEC.name) }, is_bound) {
            Some(id) => Ok(*id),
            None => match self.named(T::SPEC.name) {
                Some(id) => self.bind(id, &RustType::of::<T>()),
                None => Ok(ComponentId::UNKNOWN),
            },
        }
    }

    #[cold]
    fn bind(&self, id: ComponentId, rust: &RustType) -> Result<ComponentId, Error> {
        let info = self.info(id);
        if let (None, Some(baked)) = (info.rust.get(), &info.layout) {
            let ours = rust.layout.filter(|_| !rust.spec.cleanup);
            ours.ok_or_else(never_baked)
                .and_then(|ours| ours.matches_with(baked, &mut |code, baked| self.lineage.admit(code, baked)))
                .map_err(|error| mismatch(baked, error))?;
        }
        let bound = info.rust.get_or_init(|| {
            self.late_bindings.fetch_add(1, Ordering::Relaxed);
            rust.clone()
        });
        if bound.id != rust.id {
            return Err(Error::NameClash { name: rust.spec.name, first: bound.name, second: rust.name });
        }
        Ok(id)
    }

    #[inline]
    pub fn register<T: Component>(&mut self) -> Result<ComponentId, Error> {
        match self.resolve::<T>()? {
            ComponentId::UNKNOWN => Ok(self.insert(ComponentInfo::of_type::<T>())),
            id => Ok(id),
        }
    }

    /// Checks that values of `layout` can be stored as they are, under the id returned if there is one yet.
    pub fn check_layout(&self, layout: &Layout) -> Result<Option<ComponentId>, Error> {
        let Some(id) = self.named(layout.name()) else { return Ok(None) };
        self.info(id).accepts(layout).map(|()| Some(id)).map_err(|error| mismatch(layout, error))
    }

    pub fn register_layout(&mut self, layout: &Arc<Layout>) -> Result<ComponentId, Error> {
        Ok(self.check_layout(layout)?.unwrap_or_else(|| self.insert(ComponentInfo::of_layout(layout.clone()))))
    }

    /// The same for an image's layout, whose blobs may be older than the component's.
    pub fn register_baked(&mut self, layout: &Arc<Layout>) -> Result<ComponentId, Error> {
        let Some(id) = self.named(layout.name()) else { return self.register_layout(layout) };
        let mut judge = |code: &Type, baked: &Type| {
            // The loader has converted the blobs, unless the component was registered while a thread was loading them.
            let is_ready = code.matches(baked).is_ok() || self.lineage.leads(baked, code);
            if is_ready { Ok(()) } else { self.lineage.admit(code, baked) }
        };
        let matched = self.info(id).code_layout().and_then(|ours| ours.matches_with(layout, &mut judge));
        matched.map(|()| id).map_err(|error| mismatch(layout, error))
    }

    /// Gives a component's name to another layout. The old id lives on, for the entities that still have it.
    pub fn supersede(&mut self, old: ComponentId, layout: &Arc<Layout>) -> ComponentId {
        assert!(self.info(old).rust.get().is_none(), "a Rust type's layout cannot change");
        assert!(self.named(layout.name()) == Some(old), "one name would stand for two components");
        if let Ok(entry) = self.by_name.find_entry(hash_name(layout.name()), |id| *id == old) {
            entry.remove();
        }
        self.insert(ComponentInfo::of_layout(layout.clone()))
    }

    /// The components that are known by name.
    pub fn current(&self) -> Vec<Arc<ComponentInfo>> {
        let mut ids: Vec<_> = self.by_name.iter().collect();
        ids.sort_unstable();
        ids.into_iter().map(|id| self.info(*id).clone()).collect()
    }

    /// The id here of a component from any world.
    pub(super) fn import(&mut self, info: &Arc<ComponentInfo>) -> Result<ComponentId, Error> {
        match (self.named(&info.name), info.rust.get(), &info.layout) {
            (None, ..) => Ok(self.insert(ComponentInfo::clone(info))),
            (Some(id), ..) if Arc::ptr_eq(self.info(id), info) => Ok(id),
            (Some(id), Some(rust), _) => self.bind(id, rust),
            (Some(_), None, layout) => {
                self.register_baked(layout.as_ref().expect("a component has a type or a layout"))
            }
        }
    }
}

impl ComponentInfo {
    /// Checks that values baked with `layout` can be stored as this component, as they are.
    pub fn accepts(&self, layout: &Layout) -> Result<(), TypeError> {
        self.baked_layout()?.matches(layout).or_else(|_| self.code_layout()?.matches(layout))
    }

    /// Its Rust type's layout, if it has one. That differs from the layout that an image brought only in the types of its blobs.
    pub fn code_layout(&self) -> Result<&Layout, TypeError> {
        let baked = self.baked_layout()?;
        Ok(self.rust.get().and_then(|rust| rust.layout).unwrap_or(baked))
    }

    /// Its layout, if it can be baked.
    pub fn baked_layout(&self) -> Result<&Arc<Layout>, TypeError> {
        self.layout.as_ref().filter(|_| !self.cleanup).ok_or_else(never_baked)
    }
}

fn never_baked() -> TypeError {
    TypeError::new("the code has it as a managed or cleanup component, which is never baked")
}

pub fn mismatch(baked: &Layout, difference: TypeError) -> Error {
    Error::LayoutMismatch { component: baked.name().into(), difference }
}
