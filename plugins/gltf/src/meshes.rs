//! A glTF file as a [`Model`].

use std::sync::Arc;

use subscene_baking::{BakeError, FileRef, Model, ModelMaterial, ModelPart, ModelTopology, Reader};
use subscene_runtime::glam::Mat4;

use crate::file::Gltf;
use crate::json::{Primitive, item};
use crate::materials::coordinates;
use crate::nodes::Node;

pub fn read_model(file: &FileRef, reader: &mut Reader<'_>) -> Result<Model, BakeError> {
    let read = |gltf: Gltf<'_>| {
        let materials = gltf
            .root
            .materials
            .iter()
            .map(|material| gltf.material(material).map(Arc::new))
            .collect::<Result<Vec<_>, _>>()?;
        gltf.budget.spend(elements_of_meshes(&gltf))?;
        let mut model = Model::default();
        for mesh in &gltf.root.meshes {
            model.meshes.push(
                mesh.primitives.iter().map(|primitive| part(&gltf, primitive, &materials)).collect::<Result<_, _>>()?,
            );
        }
        place(&gltf.nodes()?, Mat4::IDENTITY, &mut model.placements);
        Ok(model)
    };
    Gltf::open(file, reader).and_then(read).map_err(|error| format!("in `{}`: {error}", file.path()).into())
}

/// How many elements reading every primitive will unpack. It is known from the JSON alone, so too many are refused at once.
fn elements_of_meshes(gltf: &Gltf<'_>) -> usize {
    let mut total = 0usize;
    for primitive in gltf.root.meshes.iter().flat_map(|mesh| &mesh.primitives) {
        let set =
            primitive.material.and_then(|index| gltf.root.materials.get(index)).map_or(0, |found| coordinates(found).0);
        let names = ["POSITION", "NORMAL", "COLOR_0", &format!("TEXCOORD_{set}")];
        let used = names.into_iter().filter_map(|name| primitive.attributes.get(name)).chain(&primitive.indices);
        for accessor in used.filter_map(|index| gltf.root.accessors.get(*index)) {
            let sparse = accessor.sparse.as_ref().map_or(0, |sparse| sparse.count);
            // One that is longer than its view has an error of its own to come.
            let room =
                accessor.buffer_view.and_then(|view| gltf.view(view).ok()).map_or(usize::MAX, |(bytes, _)| bytes.len());
            total = total.saturating_add(accessor.count.min(room).max(sparse));
        }
    }
    total
}

fn place(nodes: &[Node<'_>], above: Mat4, placements: &mut Vec<(usize, Mat4)>) {
    for node in nodes {
        let matrix = above * Mat4::from_scale_rotation_translation(node.scale, node.rotation, node.position);
        placements.extend(node.mesh.map(|mesh| (mesh, matrix)));
        place(&node.children, matrix, placements);
    }
}

fn part(gltf: &Gltf<'_>, primitive: &Primitive, materials: &[Arc<ModelMaterial>]) -> Result<ModelPart, String> {
    let mut part = ModelPart::default();
    let attribute = |name: &str| primitive.attributes.get(name);
    part.material = primitive.material.map(|index| item(materials, index, "material").cloned()).transpose()?;
    part.positions = gltf.vectors::<3, _>(attribute("POSITION"))?;
    if part.positions.is_empty() {
        return Ok(part);
    }
    let (set, transform) = primitive.material.map(|index| coordinates(&gltf.root.materials[index])).unwrap_or_default();
    part.normals = gltf.vectors::<3, _>(attribute("NORMAL"))?;
    part.colors = gltf.vectors::<4, _>(attribute("COLOR_0"))?;
    part.uvs = gltf
        .vectors::<2, _>(attribute(&format!("TEXCOORD_{set}")))?
        .into_iter()
        .map(|uv| transform.transform_point2(uv))
        .collect();
    let order = primitive
        .indices
        .map_or_else(|| Ok((0..part.positions.len() as u32).collect()), |index| gltf.indices(index))?;
    (part.topology, part.indices) = unroll(primitive.mode.unwrap_or(4), &order)?;
    Ok(part)
}

/// Turns loops, strips and fans into plain lists.
fn unroll(mode: u32, order: &[u32]) -> Result<(ModelTopology, Vec<u32>), String> {
    let whole = |corners: usize| order[..order.len() / corners * corners].to_vec();
    let strip = || order.windows(2).flatten().copied();
    Ok(match mode {
        0 => (ModelTopology::Points, whole(1)),
        1 => (ModelTopology::Lines, whole(2)),
        2 => (ModelTopology::Lines, strip().chain(order.last().into_iter().chain(order.first()).copied()).collect()),
        3 => (ModelTopology::Lines, strip().collect()),
        4 => (ModelTopology::Triangles, whole(3)),
        5 => (
            ModelTopology::Triangles,
            order
                .array_windows()
                .zip(0..)
                .flat_map(|(&[a, b, c], at)| if at % 2 == 0 { [a, b, c] } else { [a, c, b] })
                .collect(),
        ),
        6 => (ModelTopology::Triangles, order.array_windows().skip(1).flat_map(|&[a, b]| [a, b, order[0]]).collect()),
        other => return Err(format!("{other} is not a primitive mode")),
    })
}
