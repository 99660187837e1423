//! Each vertex's joints and morphs, which must follow it as a mesh's vertices are split, welded and put in order.

use serde::Serialize;
use subscene_baking::{ModelPart, ModelTopology};
use subscene_runtime::prelude::*;

use crate::{Deformation, MorphTarget};

/// What deforms one vertex. Two vertices can be welded only if theirs are equal.
#[derive(Serialize, Clone, Default, PartialEq, Eq, Hash)]
pub struct Deformer {
    /// Each joint with its weight, the heaviest first.
    influences: Vec<(u16, u16)>,
    /// Each target that changes it, with the bits of what that adds to its position, its normal and its tangent.
    morphs: Vec<(u32, [[u32; 3]; 3])>,
}

fn to_bits(vector: Vec3) -> [u32; 3] {
    (vector + Vec3::ZERO).to_array().map(f32::to_bits)
}

fn from_bits(bits: [u32; 3]) -> Vec3 {
    bits.map(f32::from_bits).into()
}

fn influences_of(part: &ModelPart, vertex: usize) -> Vec<(u16, u16)> {
    let all = part.influences.iter().flat_map(|set| set[vertex].joints.into_iter().zip(set[vertex].weights));
    let mut exact: Vec<_> = all.collect();
    exact.sort_by(|one, other| other.1.total_cmp(&one.1).then(one.0.cmp(&other.0)));
    // Rounding the running total makes the sum exact. A sum that is a little out would pull a far vertex towards the origin.
    let mut rounded = Vec::new();
    let mut total = 0.0;
    let mut given = 0;
    for (joint, weight) in exact {
        total += f64::from(weight);
        let due = ((total * 65_535.0).round() as u16).max(given);
        rounded.extend((due > given).then_some((joint, due - given)));
        given = due;
    }
    if let Some((_, heaviest)) = rounded.first_mut() {
        *heaviest += u16::MAX - given;
    }
    rounded
}

/// One for each vertex of what [`from_part`](super::lists::from_part) makes.
pub fn from_part(part: &ModelPart) -> Vec<Deformer> {
    let new = |vertex| Deformer { influences: influences_of(part, vertex), morphs: Vec::new() };
    let mut deformers: Vec<_> = (0..part.positions.len()).map(new).collect();
    for (target, morphs) in (0..).zip(&part.morph_targets) {
        for morph in morphs {
            let changes = [morph.position, morph.normal, morph.tangent].map(to_bits);
            deformers[morph.vertex as usize].morphs.push((target, changes));
        }
    }
    if !part.normals.is_empty() || part.topology != ModelTopology::Triangles {
        return deformers;
    }
    let mut unshared = picked(&deformers, &part.indices);
    for (corners, indices) in unshared.as_chunks_mut().0.iter_mut().zip(part.indices.as_chunks::<3>().0) {
        turn_flat_normals(corners, indices.map(|index| part.positions[index as usize]));
    }
    unshared
}

/// A triangle that is shaded flat faces another way once it is morphed.
fn turn_flat_normals(corners: &mut [Deformer; 3], positions: [Vec3; 3]) {
    let normal_of = |[a, b, c]: [Vec3; 3]| (b - a).cross(c - a).normalize_or(Vec3::Y);
    let mut targets: Vec<_> = corners.iter().flat_map(|corner| &corner.morphs).map(|(target, _)| *target).collect();
    targets.sort_unstable();
    targets.dedup();
    let mut all = [Vec::new(), Vec::new(), Vec::new()];
    for target in targets {
        let moves = corners.each_ref().map(|corner| {
            let found = corner.morphs.binary_search_by_key(&target, |(known, _)| *known);
            found.map_or(Vec3::ZERO, |at| from_bits(corner.morphs[at].1[0]))
        });
        let turn = normal_of(std::array::from_fn(|corner| positions[corner] + moves[corner])) - normal_of(positions);
        for (morphs, change) in all.iter_mut().zip(moves) {
            morphs.push((target, [change, turn, Vec3::ZERO].map(to_bits)));
        }
    }
    for (corner, morphs) in corners.iter_mut().zip(all) {
        corner.morphs = morphs;
    }
}

/// Those of these vertices, in this order. A mesh that has none gets none.
pub fn picked(deformers: &[Deformer], vertices: &[u32]) -> Vec<Deformer> {
    vertices.iter().filter_map(|vertex| deformers.get(*vertex as usize).cloned()).collect()
}

pub fn to_blob(deformers: &[Deformer]) -> Deformation {
    let influences = deformers.iter().map(|deformer| deformer.influences.len()).max().unwrap_or(0).next_multiple_of(4);
    let mut blob = Deformation { influences: influences as u32, ..Deformation::default() };
    for (vertex, deformer) in (0..).zip(deformers) {
        for lane in 0..influences {
            let (joint, weight) = deformer.influences.get(lane).copied().unwrap_or_default();
            blob.joints.push(joint);
            blob.weights.push(weight);
        }
        for &(target, [position, normal, tangent]) in &deformer.morphs {
            blob.targets.resize(blob.targets.len().max(target as usize + 1), MorphTarget::default());
            let target = &mut blob.targets[target as usize];
            target.vertices.push(vertex);
            target.positions.push(from_bits(position));
            target.normals.push(from_bits(normal));
            target.tangents.push(from_bits(tangent));
        }
    }
    for MorphTarget { positions, normals, tangents, .. } in &mut blob.targets {
        for changes in [positions, normals, tangents] {
            if changes.iter().all(|change| *change == Vec3::ZERO) {
                changes.clear();
            }
        }
    }
    blob
}
