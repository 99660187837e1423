//! Sorting what never moves into chunks that are compact in space, so that a game can cull a chunk at a time.

use glam::Vec3;
use subscene_runtime::Aabb;

/// Fewer than this are not worth a second thread.
const LEAST_TO_SHARE: usize = 4096;

/// The center of a member's box, and the member's position.
type Center = (Vec3, u32);

/// Deals members into chunks, all but one of them full. Within a chunk they keep their order.
pub fn split<T: Copy>(members: &[T], capacity: usize, box_of: impl Fn(&T) -> Aabb) -> Vec<Vec<T>> {
    let mut centers: Vec<Center> = members.iter().map(|member| box_of(member).center()).zip(0..).collect();
    halve(&mut centers, capacity);
    let mut chunk_of = vec![0; members.len()];
    let mut chunks = Vec::new();
    for chunk in centers.chunks(capacity) {
        for (_, position) in chunk {
            chunk_of[*position as usize] = chunks.len() as u32;
        }
        chunks.push(Vec::with_capacity(chunk.len()));
    }
    for (member, chunk) in members.iter().zip(chunk_of) {
        chunks[chunk as usize].push(*member);
    }
    chunks
}

/// Halves the centers along their longest axis, at a whole number of chunks, until they fit one.
fn halve(centers: &mut [Center], capacity: usize) {
    if centers.len() <= capacity {
        return;
    }
    let mut least = Vec3::INFINITY;
    let mut most = Vec3::NEG_INFINITY;
    for (center, _) in centers.iter() {
        // Unlike `min` and `max`, these pass over a NaN alike on every processor and in any order.
        least = Vec3::select(center.cmplt(least), *center, least);
        most = Vec3::select(center.cmpgt(most), *center, most);
    }
    let middle = centers.len().div_ceil(capacity) / 2 * capacity;
    match (most - least).max_position() {
        0 => centers.select_nth_unstable_by_key(middle, |(center, position)| rank(center.x, *position)),
        1 => centers.select_nth_unstable_by_key(middle, |(center, position)| rank(center.y, *position)),
        _ => centers.select_nth_unstable_by_key(middle, |(center, position)| rank(center.z, *position)),
    };
    let (low, high) = centers.split_at_mut(middle);
    if middle < LEAST_TO_SHARE {
        halve(low, capacity);
        halve(high, capacity);
    } else {
        rayon::join(|| halve(low, capacity), || halve(high, capacity));
    }
}

/// A number that orders as the coordinate does. No two members have the same, so the halves do not depend on the algorithm.
#[inline]
fn rank(coordinate: f32, position: u32) -> u64 {
    let bits = coordinate.to_bits();
    let ordered = if coordinate.is_sign_negative() { !bits } else { bits | 1 << 31 };
    u64::from(ordered) << 32 | u64::from(position)
}
