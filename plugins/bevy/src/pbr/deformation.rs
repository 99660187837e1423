//! A mesh's joints and morph targets, as Bevy's vertex data.

use bevy_mesh::morph::{MAX_MORPH_WEIGHTS, MorphAttributes};
use bevy_mesh::{Mesh, VertexAttributeValues};
use bevy_pbr::MAX_JOINTS;
use subscene_animation::Deformed;
use subscene_render::{Deformable, Deformation, DeformationView};
use subscene_runtime::BlobRef;

use crate::warnings::warn_once;

/// What a mesh is made with. Bevy's renderer fails unless its entity then has exactly the components that go with that.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Deforming {
    pub deformation: BlobRef<Deformation>,
    /// 0 if it has no skin.
    pub joints: u32,
    pub morph_names: Vec<String>,
}

impl Deforming {
    /// It has neither a skin nor targets if those are more than Bevy takes.
    pub fn new(
        deformable: Deformable,
        view: &DeformationView<'_>,
        deformed: &Deformed,
        morphs: &[(&str, f32)],
    ) -> Self {
        let fits = |count: usize, most: usize, what: &str| {
            if count > most {
                warn_once(format!("a mesh has {count} {what}, and is drawn without them, as Bevy takes {most}"));
            }
            count <= most
        };
        let has_skin = view.influences >= 4 && fits(deformed.matrices as usize, MAX_JOINTS, "joints");
        let morphs = morphs.iter().filter(|_| fits(morphs.len(), MAX_MORPH_WEIGHTS, "morph targets"));
        Self {
            deformation: deformable.deformation,
            joints: if has_skin { deformed.matrices } else { 0 },
            morph_names: morphs.map(|(name, _)| (*name).into()).collect(),
        }
    }

    pub fn apply(&self, view: &DeformationView<'_>, mesh: &mut Mesh) {
        if self.joints > 0 {
            add_skin(view, self.joints, mesh);
        }
        if !self.morph_names.is_empty() {
            mesh.set_morph_targets(morph_targets(view, self.morph_names.len(), mesh.count_vertices()));
            mesh.set_morph_target_names(self.morph_names.clone());
        }
    }
}

fn add_skin(view: &DeformationView<'_>, joint_count: u32, mesh: &mut Mesh) {
    let influences = view.influences as usize;
    if influences > 4 {
        warn_once("Bevy takes four joints for a vertex, so a mesh's lighter ones are left out".into());
    }
    let mut joints = vec![[0; 4]; mesh.count_vertices()];
    let mut weights = vec![[1.0, 0.0, 0.0, 0.0]; mesh.count_vertices()];
    let baked = view.joints.as_slice().chunks_exact(influences).zip(view.weights.as_slice().chunks_exact(influences));
    for ((joints, weights), (baked_joints, baked_weights)) in joints.iter_mut().zip(&mut weights).zip(baked) {
        let total = baked_weights[..4].iter().map(|weight| f32::from(*weight)).sum::<f32>().max(1.0);
        *joints = std::array::from_fn(|at| u32::from(baked_joints[at]).min(joint_count - 1) as u16);
        *weights = std::array::from_fn(|at| f32::from(baked_weights[at]) / total);
    }
    mesh.insert_attribute(Mesh::ATTRIBUTE_JOINT_INDEX, VertexAttributeValues::Uint16x4(joints));
    mesh.insert_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT, weights);
    if let Err(error) = mesh.generate_skinned_mesh_bounds() {
        warn_once(format!("a skinned mesh has no bounds: {error}"));
    }
}

/// Every vertex of the first target, and then of the next.
fn morph_targets(view: &DeformationView<'_>, targets: usize, vertices: usize) -> Vec<MorphAttributes> {
    let mut all = vec![MorphAttributes::default(); targets * vertices];
    for (target, changes) in view.targets.iter().zip(all.chunks_exact_mut(vertices.max(1))) {
        for (at, vertex) in target.vertices.iter().enumerate() {
            if let Some(change) = changes.get_mut(vertex as usize) {
                *change = [target.positions, target.normals, target.tangents]
                    .map(|list| list.get(at).unwrap_or_default())
                    .into();
            }
        }
    }
    all
}
