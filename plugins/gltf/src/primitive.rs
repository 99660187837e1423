//! From a primitive to a [`ModelPart`].

use subscene_baking::{ModelMorph, ModelPart, ModelTopology};
use subscene_runtime::glam::{Vec3, Vec4};

use crate::accessor::Numbers;
use crate::compression::{self, Decoded};
use crate::file::Gltf;
use crate::json::{Primitive, item};
use crate::materials::basic_coordinates;
use crate::skin::Influences;

/// Sets of texture coordinates, or of joints.
const MOST_SETS: usize = 32;

const TRIANGLES: u32 = 4;

/// What an attribute's name says that it holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Semantic {
    Position,
    Normal,
    Tangent,
    Color,
    Coordinates(usize),
    Joints(usize),
    Weights,
}

impl Semantic {
    /// `None` for an attribute that is not imported.
    pub fn of(name: &str) -> Option<Self> {
        let (kind, number) = name.split_once('_').unwrap_or((name, ""));
        let set = number.parse().ok().filter(|set: &usize| *set < MOST_SETS && set.to_string() == number);
        match (name, kind) {
            ("POSITION", _) => Some(Self::Position),
            ("NORMAL", _) => Some(Self::Normal),
            ("TANGENT", _) => Some(Self::Tangent),
            ("COLOR_0", _) => Some(Self::Color),
            (_, "TEXCOORD") => set.map(Self::Coordinates),
            (_, "JOINTS") => set.map(Self::Joints),
            (_, "WEIGHTS") => set.map(|_| Self::Weights),
            _ => None,
        }
    }
}

/// Reads one primitive's attributes, from accessors or from Draco.
pub struct PrimitiveReader<'g> {
    gltf: &'g Gltf<'g>,
    primitive: &'g Primitive,
    /// What a message calls its mesh.
    subject: &'g str,
    /// Of its morph targets.
    weights: &'g [f32],
    draco: Option<Decoded>,
}

fn decode_draco(gltf: &Gltf<'_>, primitive: &Primitive) -> Result<Option<Decoded>, String> {
    let Some(draco) = &primitive.extensions.draco else { return Ok(None) };
    let root = &gltf.root;
    let positions = primitive.attributes.get("POSITION").and_then(|index| root.accessors.get(*index));
    let has_plain_copy = positions.is_some_and(|accessor| accessor.buffer_view.is_some());
    if has_plain_copy && !root.extensions_required.iter().any(|name| name == compression::DRACO) {
        return Ok(None);
    }
    // Some exporters give the counts from before compression, so allow thrice the triangles that the accessor has.
    let indices = primitive.indices.and_then(|index| root.accessors.get(index));
    let most_triangles = indices.map_or(usize::MAX, |accessor| accessor.count);
    compression::draco::decode(gltf.view(draco.buffer_view)?.0, most_triangles, &gltf.budget).map(Some)
}

impl<'g> PrimitiveReader<'g> {
    pub fn new(
        gltf: &'g Gltf<'g>,
        primitive: &'g Primitive,
        subject: &'g str,
        weights: &'g [f32],
    ) -> Result<Self, String> {
        Ok(Self { gltf, primitive, subject, weights, draco: decode_draco(gltf, primitive)? })
    }

    /// An attribute as the file has it.
    fn stored(&self, name: &str, lanes: &[usize]) -> Result<Numbers, String> {
        let index = *self.primitive.attributes.get(name).ok_or_else(|| format!("there is no `{name}`"))?;
        let id = self.primitive.extensions.draco.as_ref().and_then(|draco| draco.attributes.get(name));
        let (Some(decoded), Some(id)) = (&self.draco, id) else { return self.gltf.numbers(index, lanes) };
        let found = decoded.attributes.get(id).filter(|(_, found)| lanes.contains(found));
        let (values, lanes) = found.ok_or_else(|| format!("its Draco data has no `{name}` of the right type"))?;
        let accessor = item(&self.gltf.root.accessors, index, "accessor")?;
        Numbers::new(values.iter().copied().map(f64::from).collect(), *lanes, accessor)
    }

    fn add_morph(&self, numbers: &mut Numbers, target: usize, weight: f32) -> Result<(), String> {
        // A tangent's fourth number has no change.
        let changes = self.gltf.numbers(target, &[numbers.lanes, numbers.lanes.min(3)])?;
        check_count(&changes, numbers.count())?;
        for (element, change) in numbers.values.chunks_mut(numbers.lanes).zip(changes.values.chunks(changes.lanes)) {
            for (value, change) in element.iter_mut().zip(change) {
                *value += f64::from(weight) * change;
            }
        }
        Ok(())
    }

    /// An attribute, with the morph targets added to it.
    fn morphed(&self, name: &str, lanes: &[usize]) -> Result<Numbers, String> {
        let mut numbers = self.stored(name, lanes)?;
        for (target, &weight) in self.primitive.targets.iter().zip(self.weights) {
            if let Some(&accessor) = target.get(name).filter(|_| weight != 0.0) {
                let added = self.add_morph(&mut numbers, accessor, weight);
                self.gltf.losses.tolerate(self.subject, "a morph target", added);
            }
        }
        Ok(numbers)
    }

    /// The same, for an attribute that must have `count` elements, or none.
    fn vectors<const N: usize, V: From<[f32; N]>>(&self, name: &str, count: usize) -> Result<Vec<V>, String> {
        let numbers = self.morphed(name, &[N, N.min(3)])?;
        if numbers.count() > 0 {
            check_count(&numbers, count)?;
        }
        Ok(numbers.vectors())
    }

    fn read_attribute(&self, name: &str, semantic: Semantic, part: &mut ModelPart) -> Result<(), String> {
        let count = part.positions.len();
        match semantic {
            Semantic::Normal => part.normals = self.vectors::<3, _>(name, count)?,
            Semantic::Color => part.colors = self.vectors::<4, _>(name, count)?,
            Semantic::Tangent => part.tangents = self.vectors::<4, _>(name, count)?.into_iter().map(unit).collect(),
            Semantic::Coordinates(set) => {
                let coordinates = self.vectors::<2, _>(name, count)?;
                part.uv_sets.resize(part.uv_sets.len().max(set + 1), Vec::new());
                part.uv_sets[set] = coordinates;
            }
            // These are read by `part` itself, and by `influences`.
            Semantic::Position | Semantic::Joints(_) | Semantic::Weights => {}
        }
        Ok(())
    }

    fn topology_and_indices(&self, count: usize) -> Result<(ModelTopology, Vec<u32>), String> {
        let mut mode = self.primitive.mode.unwrap_or(TRIANGLES);
        let order = match (&self.draco, self.primitive.indices) {
            (Some(decoded), _) if !decoded.indices.is_empty() => {
                // Draco gives a list, even of what was a strip.
                mode = TRIANGLES;
                decoded.indices.clone()
            }
            (None, Some(index)) => self.gltf.numbers(index, &[1])?.values.iter().map(|index| *index as u32).collect(),
            _ => (0..count as u32).collect(),
        };
        let (topology, indices) = unroll(mode, &order)?;
        if let Some(index) = indices.iter().find(|index| **index as usize >= count) {
            return Err(format!("it uses the vertex {index}, and has only {count}"));
        }
        if indices.len() < order.len() {
            self.gltf.losses.damaged(self.subject, "a primitive's end", "it is not a whole triangle or line");
        }
        Ok((topology, indices))
    }

    /// Its geometry, morphed but not skinned, with no material.
    pub fn part(&self) -> Result<ModelPart, String> {
        let losses = &self.gltf.losses;
        let mut part = ModelPart::default();
        if !self.primitive.attributes.contains_key("POSITION") {
            losses.damaged(self.subject, "a primitive", "it has no `POSITION`");
            return Ok(part);
        }
        let positions = self.morphed("POSITION", &[3]).map_err(|cause| format!("in `POSITION`: {cause}"))?;
        part.positions = positions.vectors::<3, _>();
        drop(positions);
        if part.positions.is_empty() {
            return Ok(part);
        }
        let material = self.primitive.material.and_then(|index| self.gltf.root.materials.get(index));
        let (basic_set, transform) = material.map(basic_coordinates).unwrap_or_default();
        for name in self.primitive.attributes.keys() {
            let Some(semantic) = Semantic::of(name) else {
                losses.not_imported(self.subject, name);
                continue;
            };
            let result = self.read_attribute(name, semantic, &mut part);
            if [Semantic::Normal, Semantic::Color, Semantic::Coordinates(basic_set)].contains(&semantic) {
                result.map_err(|cause| format!("in `{name}`: {cause}"))?;
            } else {
                losses.tolerate(self.subject, &format!("`{name}`"), result);
            }
        }
        part.uvs =
            part.uv_sets.get(basic_set).into_iter().flatten().map(|uv| transform.transform_point2(*uv)).collect();
        (part.topology, part.indices) = self.topology_and_indices(part.positions.len())?;
        Ok(part)
    }

    /// What each morph target does to the vertices of `part`.
    pub fn morph_targets(&self, part: &ModelPart) -> Result<Vec<Vec<ModelMorph>>, String> {
        let count = part.positions.len();
        let mut targets = Vec::new();
        // By vertex. Each target takes out what it has put in, so that it costs only as much as it changes.
        let mut morphs = vec![ModelMorph::default(); if self.primitive.targets.is_empty() { 0 } else { count }];
        for (number, target) in self.primitive.targets.iter().enumerate() {
            let mut vertices = Vec::new();
            for (name, &accessor) in target {
                let field: fn(&mut ModelMorph) -> &mut Vec3 = match Semantic::of(name) {
                    Some(Semantic::Position) => |morph| &mut morph.position,
                    Some(Semantic::Normal) => |morph| &mut morph.normal,
                    Some(Semantic::Tangent) => |morph| &mut morph.tangent,
                    _ => {
                        self.gltf.losses.not_imported(self.subject, &format!("targets.{name}"));
                        continue;
                    }
                };
                let changes = self.gltf.changes(accessor, count);
                for (vertex, change) in changes.map_err(|cause| format!("in its morph target {number}, {cause}"))? {
                    *field(&mut morphs[vertex]) = change;
                    vertices.push(vertex);
                }
            }
            vertices.sort_unstable();
            vertices.dedup();
            self.gltf.budget.spend(1 + vertices.len())?;
            let mut changed = Vec::new();
            for vertex in vertices {
                let mut morph = std::mem::take(&mut morphs[vertex]);
                morph.vertex = vertex as u32;
                changed.push(morph);
            }
            targets.push(changed);
        }
        Ok(targets)
    }

    /// At least one set, each for `count` vertices.
    pub fn influences(&self, count: usize) -> Result<Vec<Influences>, String> {
        let mut sets = Vec::new();
        for name in self.primitive.attributes.keys() {
            let Some(Semantic::Joints(set)) = Semantic::of(name) else { continue };
            let joints = self.stored(name, &[4])?;
            let weights = self.stored(&format!("WEIGHTS_{set}"), &[4])?;
            check_count(&joints, count)?;
            check_count(&weights, count)?;
            sets.push(Influences { joints, weights });
        }
        if sets.is_empty() { Err("there is no `JOINTS_0`".into()) } else { Ok(sets) }
    }
}

fn check_count(numbers: &Numbers, vertices: usize) -> Result<(), String> {
    match numbers.count() {
        count if count == vertices => Ok(()),
        count => Err(format!("it has {count} elements for {vertices} vertices")),
    }
}

/// Quantizing and morphing both change a tangent's length.
fn unit(tangent: Vec4) -> Vec4 {
    tangent.truncate().normalize_or(Vec3::X).extend(tangent.w.signum())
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
