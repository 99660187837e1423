//! `KHR_draco_mesh_compression`, which holds a whole primitive.

use std::collections::BTreeMap;

use draco_core::{DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};

use super::Decoded;
use crate::budget::Budget;

/// A few bytes can describe millions of triangles, so the decoder is held to `most_triangles` and to the budget.
pub fn decode(compressed: &[u8], most_triangles: usize, budget: &Budget) -> Result<Decoded, String> {
    // Any number of primitives may have the same data decoded again.
    budget.spend_bytes(compressed.len())?;
    let elements = budget.remaining() as u64;
    let limits = DecodeLimits::default()
        .with_max_faces((elements / 3).min(most_triangles as u64))
        .with_max_points(elements)
        .with_max_decoded_bytes(12 * elements);
    let mut mesh = Mesh::new();
    let decoded = MeshDecoder::new().decode(&mut DecoderBuffer::new(compressed).with_limits(limits), &mut mesh);
    decoded.map_err(|cause| format!("its Draco data cannot be decoded: {cause}"))?;

    budget.spend(3 * mesh.num_faces())?;
    let indices = mesh.faces().iter().flatten().map(|corner| corner.0).collect();
    let mut attributes = BTreeMap::new();
    for position in 0..mesh.num_attributes() {
        let attribute = mesh.attribute(position);
        let lanes = usize::from(attribute.num_components());
        budget.spend(mesh.num_points().saturating_mul(lanes.div_ceil(4)))?;
        attributes.insert(attribute.unique_id(), (attribute.read_f32s(mesh.num_points(), lanes), lanes));
    }
    Ok(Decoded { indices, attributes })
}
