//! `EXT_mesh_gpu_instancing`: each instance becomes a child of its node, and takes over the mesh.

use subscene_runtime::glam::{DQuat, DVec3};

use crate::file::Gltf;
use crate::hierarchy::{Hierarchy, Named, Node, make_unique};
use crate::json::{Instancing, Root};
use crate::pose::Pose;

/// An instance becomes an object, which takes as much memory as this many of an accessor's elements.
const ELEMENTS_PER_INSTANCE: usize = 64;

pub fn count(instancing: &Instancing, root: &Root) -> usize {
    let accessors = instancing.attributes.values().filter_map(|index| root.accessors.get(*index));
    accessors.map(|accessor| accessor.count).max().unwrap_or(0)
}

fn poses(gltf: &Gltf<'_>, instancing: &Instancing, subject: &str) -> Result<Vec<Pose>, String> {
    let count = count(instancing, &gltf.root);
    // The three accessors spend their own elements.
    gltf.budget.spend(count.saturating_mul(ELEMENTS_PER_INSTANCE - 3))?;
    let mut positions = Vec::new();
    let mut rotations = Vec::new();
    let mut scales = Vec::new();
    for (name, &accessor) in &instancing.attributes {
        match name.as_str() {
            "TRANSLATION" => positions = gltf.numbers(accessor, &[3])?.vectors::<3, [f32; 3]>(),
            "ROTATION" => rotations = gltf.numbers(accessor, &[3, 4])?.vectors::<4, [f32; 4]>(),
            "SCALE" => scales = gltf.numbers(accessor, &[3])?.vectors::<3, [f32; 3]>(),
            _ => gltf.losses.not_imported(subject, name),
        }
    }
    let mut poses = Vec::new();
    for index in 0..count {
        let position = positions.get(index).map_or(DVec3::ZERO, |lanes| lanes.map(f64::from).into());
        let rotation = rotations.get(index).map_or(DQuat::IDENTITY, |lanes| DQuat::from_array(lanes.map(f64::from)));
        let scale = scales.get(index).map_or(DVec3::ONE, |lanes| lanes.map(f64::from).into());
        poses.push(Pose::new(position, rotation, scale).map_err(|cause| format!("in its instance {index}: {cause}"))?);
    }
    Ok(poses)
}

pub fn add(gltf: &Gltf<'_>, hierarchy: &mut Hierarchy) {
    let nodes = &mut hierarchy.nodes;
    for (parent, source) in gltf.root.nodes.iter().enumerate() {
        let Some(instancing) = &source.extensions.instancing else { continue };
        let mesh = nodes[parent].mesh.take();
        let poses = poses(gltf, instancing, &nodes[parent].subject).unwrap_or_else(|cause| {
            nodes[parent].pose = Err(cause);
            Vec::new()
        });
        for (number, pose) in poses.into_iter().enumerate() {
            let child = Named { index: nodes.len(), name: format!("Instance {number}"), is_named_by_position: true };
            nodes[parent].children.push(child);
            nodes.push(Node {
                subject: nodes[parent].subject.clone(),
                pose: Ok(pose),
                world: nodes[parent].world.map(|above| above * pose.matrix()),
                parent: Some(parent),
                children: Vec::new(),
                mesh,
                is_hidden: false,
            });
        }
        make_unique(&mut nodes[parent].children);
    }
}
