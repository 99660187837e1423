//! What is kept of each unit from one bake to the next.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::expand::Support;
use crate::fragment::Fragment;
use crate::log::{Dependencies, Dependency};
use crate::path::composed;
use crate::read::Sources;

#[derive(Clone, Default)]
pub struct State {
    pub traits: Traits,
    /// `None` while it waits to be baked. Its traits are then a guess.
    pub baked: Option<BakedUnit>,
}

/// What other units need to know of one.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    /// See [`name_hash`]. It is 0 for an unnamed object.
    pub name: u64,
    /// For a branch: whether its children follow it.
    pub anchors_children: bool,
    /// For a leaf: what it does to its parent.
    pub gives: Support,
}

#[derive(Clone)]
pub struct BakedUnit {
    pub fragment: Arc<Fragment>,
    pub items: Range<u32>,
    /// The first of the units that it was baked with, and cannot be baked without.
    pub leader: u32,
    /// A position in the scene's [`DependencySets`].
    pub dependencies: u32,
    /// What it took to be true: that its parent anchors it, and for a branch, what its leaves do to it.
    pub is_anchored: bool,
    pub support: Support,
    /// A warning is not kept, as every edit above it changes its place. The unit is baked again instead.
    pub has_warned: bool,
}

/// The same for names that look the same. A collision only makes the scene be baked whole.
pub fn name_hash(name: &str) -> u64 {
    FixedState::default().hash_one(composed(name)).max(1)
}

/// The different lists of dependencies that a scene's units have. Most units share theirs with many others.
#[derive(Default)]
pub struct DependencySets {
    all: Vec<Dependencies>,
    positions: HashMap<Dependencies, u32>,
}

impl DependencySets {
    pub fn intern(&mut self, set: Dependencies) -> u32 {
        *self.positions.entry(set.clone()).or_insert_with(|| {
            self.all.push(set);
            self.all.len() as u32 - 1
        })
    }

    pub fn get(&self, position: u32) -> &[Dependency] {
        &self.all[position as usize]
    }

    /// For each set that is in use, the first unit that has it.
    pub fn first_users<'u>(&self, states: &'u [State]) -> Vec<&'u BakedUnit> {
        let mut is_met = vec![false; self.all.len()];
        let baked = states.iter().filter_map(|state| state.baked.as_ref());
        baked.filter(|unit| !std::mem::replace(&mut is_met[unit.dependencies as usize], true)).collect()
    }

    /// By set: whether these units use it, and one of its files has changed.
    pub fn outdated(&self, states: &[State], sources: &Sources<'_>) -> Vec<bool> {
        let mut is_outdated = vec![false; self.all.len()];
        let mut checked = HashMap::default();
        for unit in self.first_users(states) {
            for dependency in self.get(unit.dependencies) {
                let Dependency::File(path, input) = dependency else { continue };
                let has_changed = checked.entry(dependency).or_insert_with(|| sources.has_changed(path, *input));
                is_outdated[unit.dependencies as usize] |= *has_changed;
            }
        }
        is_outdated
    }
}

/// The states of a new outline's units. `matches` gives the position in `old` of each that is written as it was.
pub fn carry_over(old: &[State], matches: &[Option<u32>], is_outdated: &[bool]) -> Vec<State> {
    let mut new_positions = vec![None; old.len()];
    for (found, position) in matches.iter().zip(0u32..) {
        if let Some(found) = found {
            new_positions[*found as usize] = Some(position);
        }
    }
    // By leader. A cluster holds only if all its units do, and in the same order, which a baker can see.
    let mut is_broken = vec![false; old.len()];
    let mut latest = vec![0; old.len()];
    for (state, position) in old.iter().zip(&new_positions) {
        let Some(unit) = &state.baked else { continue };
        let leader = unit.leader as usize;
        let is_in_order = position.is_some_and(|position| position >= latest[leader]);
        is_broken[leader] |= !is_in_order || unit.has_warned || is_outdated[unit.dependencies as usize];
        latest[leader] = position.unwrap_or_default();
    }
    let carry = |found: u32| {
        let State { traits, baked } = &old[found as usize];
        let baked = baked.as_ref().filter(|unit| !is_broken[unit.leader as usize]);
        let moved = |unit: &BakedUnit| Some(BakedUnit { leader: new_positions[unit.leader as usize]?, ..unit.clone() });
        State { traits: *traits, baked: baked.and_then(moved) }
    };
    matches.iter().map(|found| found.map(carry).unwrap_or_default()).collect()
}

/// Pairs of new units that were in one cluster.
pub fn old_ties(old: &[State], matches: &[Option<u32>]) -> impl Iterator<Item = [u32; 2]> {
    // By old leader, the first of its cluster that is still there.
    let mut firsts = vec![None; old.len()];
    matches.iter().zip(0..).filter_map(move |(found, position)| {
        let leader = old[(*found)? as usize].baked.as_ref()?.leader;
        let first = *firsts[leader as usize].get_or_insert(position);
        (first != position).then_some([first, position])
    })
}
