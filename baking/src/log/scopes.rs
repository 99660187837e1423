//! How each use of a file was reached.

use super::Spot;

/// One use of a file: the scene itself, or one instance of a prefab.
#[derive(Clone, Copy, PartialEq)]
pub struct ScopeId(u32);

impl ScopeId {
    pub const SCENE: Self = Self(u32::MAX);
    /// For text that belongs to no scene, such as a declaration's defaults.
    pub const NONE: Self = Self(u32::MAX - 1);
}

/// For each scope, the position of the object that its paths start from, and the place that brought it in.
#[derive(Default)]
pub struct Scopes<'s>(Vec<(u32, Spot<'s>)>);

impl<'s> Scopes<'s> {
    pub fn enter(&mut self, root: u32, entrance: Spot<'s>) -> ScopeId {
        self.0.push((root, entrance));
        ScopeId(self.0.len() as u32 - 1)
    }

    pub fn root(&self, scope: ScopeId) -> Option<u32> {
        self.0.get(scope.0 as usize).map(|(root, _)| *root)
    }

    pub fn entrance(&self, scope: ScopeId) -> Option<Spot<'s>> {
        self.0.get(scope.0 as usize).map(|(_, entrance)| *entrance)
    }

    /// The scope's entrance, then that of the scope which holds the entrance, and so on out to the scene.
    pub fn entrances(&self, scope: ScopeId) -> impl Iterator<Item = Spot<'s>> {
        std::iter::successors(self.entrance(scope), |entrance| self.entrance(entrance.scope))
    }
}
