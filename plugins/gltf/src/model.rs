//! A glTF file as a [`Model`].

use std::collections::HashSet;
use std::sync::Arc;

use subscene_baking::{BakeError, FileRef, Model, ModelMaterial, ModelPart, Reader};
use subscene_runtime::glam::{DAffine3, DMat4};

use crate::file::Gltf;
use crate::hierarchy::Hierarchy;
use crate::json::{Mesh, Root, item};
use crate::primitive::{PrimitiveReader, Semantic};
use crate::shapes::Shape;
use crate::{clips, instances, materials, rig, shapes, skin};

/// What a part takes before it has any vertex, in elements of the budget.
const ELEMENTS_PER_PART: usize = 16;

pub fn read_model(file: &FileRef, reader: &mut Reader<'_>) -> Result<Model, BakeError> {
    read(file, reader).map_err(|error| error.within(&format!("`{}`", file.path())))
}

/// The file's nodes with their GPU instances, and the meshes that those draw.
pub fn arrange<'g>(gltf: &'g Gltf<'_>) -> Result<(Hierarchy, Vec<Shape<'g>>), String> {
    let mut hierarchy = Hierarchy::new(&gltf.root)?;
    let shapes = shapes::assign(&gltf.root, &mut hierarchy, &gltf.losses);
    instances::add(gltf, &mut hierarchy);
    Ok((hierarchy, shapes))
}

fn read(file: &FileRef, reader: &mut Reader<'_>) -> Result<Model, BakeError> {
    let gltf = Gltf::open(file, reader.read(file)?, reader)?;
    let (hierarchy, shapes) = arrange(&gltf)?;
    let mut model = Model::default();
    for visit in hierarchy.walk(hierarchy.default_roots())? {
        let placements = if visit.is_hidden { &mut model.hidden_placements } else { &mut model.placements };
        placements.extend(hierarchy.nodes[visit.node].mesh.map(|mesh| (mesh, DMat4::from(visit.world).as_mat4())));
    }
    model.materials = materials::read_all(&gltf)?;
    check_size(&gltf, &shapes)?;
    let mut with_damaged_skins = HashSet::new();
    for shape in shapes {
        let subject = gltf.root.mesh_subject(shape.mesh);
        let read = read_parts(&gltf, &hierarchy, &shape, &subject, &model.materials);
        let (parts, skin_fault) = read.map_err(|cause| BakeError::new(cause).within(&subject))?;
        if let Some((cause, binding)) = skin_fault.zip(shape.binding) {
            gltf.losses.damaged(&hierarchy.nodes[binding.node].subject, "its skin", &cause);
            with_damaged_skins.insert(model.meshes.len());
        }
        model.meshes.push(parts);
        model.mesh_names.push(shape.name);
    }
    rig::add(&mut model, &gltf, &hierarchy, &with_damaged_skins);
    model.clips = clips::read_all(&gltf, &model.nodes);
    for warning in gltf.losses.into_warnings() {
        reader.warn(warning.within(&format!("`{}`", file.path())));
    }
    Ok(model)
}

/// About how many elements reading a mesh will unpack.
fn elements_of(mesh: &Mesh, root: &Root) -> usize {
    let mut total = 0usize;
    for primitive in &mesh.primitives {
        total = total.saturating_add(ELEMENTS_PER_PART + primitive.attributes.len() + primitive.targets.len());
        let attributes = primitive.attributes.iter().filter(|(name, _)| Semantic::of(name).is_some());
        for index in attributes.map(|(_, index)| index).chain(&primitive.indices) {
            let Some(accessor) = root.accessors.get(*index) else { continue };
            let sparse = accessor.sparse.as_ref().map_or(0, |sparse| sparse.count);
            // One that is longer than its view has an error of its own to come.
            let view = accessor.buffer_view.and_then(|view| root.buffer_views.get(view));
            let room = view.map_or(usize::MAX, |view| view.byte_length);
            total = total.saturating_add(accessor.count.min(room).max(sparse));
        }
    }
    total
}

/// The JSON alone says how much the meshes unpack to, so too much is refused before any is unpacked.
fn check_size(gltf: &Gltf<'_>, shapes: &[Shape<'_>]) -> Result<(), BakeError> {
    let sizes: Vec<_> = gltf.root.meshes.iter().map(|mesh| elements_of(mesh, &gltf.root)).collect();
    let mut total = 0usize;
    for shape in shapes {
        total = total.saturating_add(sizes[shape.mesh]);
        gltf.budget.check(total).map_err(|cause| format!("with {}, {cause}", gltf.root.mesh_subject(shape.mesh)))?;
    }
    Ok(())
}

/// Also returns why its skin was left out, if it was.
fn read_parts(
    gltf: &Gltf<'_>,
    hierarchy: &Hierarchy,
    shape: &Shape<'_>,
    subject: &str,
    materials: &[Arc<ModelMaterial>],
) -> Result<(Vec<ModelPart>, Option<String>), String> {
    let joints = shape.binding.map(|binding| (binding, skin::joint_matrices(gltf, hierarchy, binding)));
    let mut parts = Vec::new();
    let mut skin_fault = None;
    for primitive in &gltf.root.meshes[shape.mesh].primitives {
        let reader = PrimitiveReader::new(gltf, primitive, subject, shape.weights)?;
        let mut part = reader.part()?;
        part.material = primitive.material.map(|index| item(materials, index, "material").cloned()).transpose()?;
        if let Some((binding, joints)) = joints.as_ref().filter(|_| !part.positions.is_empty()) {
            match vertex_matrices(&reader, &part, joints) {
                Ok(matrices) => skin::deform(&mut part, |vertex| matrices[vertex]),
                Err(cause) => {
                    skin::deform(&mut part, |_| binding.into_node * binding.unskinned);
                    skin_fault.get_or_insert(cause);
                }
            }
        }
        parts.push(part);
    }
    Ok((parts, skin_fault))
}

fn vertex_matrices(
    reader: &PrimitiveReader<'_>,
    part: &ModelPart,
    joints: &Result<Vec<DAffine3>, String>,
) -> Result<Vec<DAffine3>, String> {
    let joints = joints.as_ref()?;
    skin::blend(&reader.influences(part.positions.len())?, joints)
}
