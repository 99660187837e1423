//! `Scatter`.

use foldhash::HashMap;
use glam::{IVec2, Quat, Vec2, Vec3};
use serde::Deserialize;
use subscene_runtime::transform::LocalTransform;

use crate::diagnostic::BakeError;
use crate::expand::{Generator, NewObject};
use crate::values::{LateObjectRef, PrefabRef};
use subscene_schema::Authoring;

/// How many places are tried for one instance before the area counts as full.
const ATTEMPTS: u32 = 200;

/// Places prefabs at random, the same way every time. The children are `0`, `1`, …; raising `count` moves none of them.
#[derive(Authoring, Deserialize)]
#[authoring(name = "subscene::Scatter")]
pub struct Scatter {
    /// Each instance is one of these. List one twice to make it twice as common.
    prefabs: Vec<PrefabRef>,
    /// How many to place.
    count: u32,
    /// The area's size along X and Z. It is centred on this object.
    size: Vec2,
    /// Another seed gives another arrangement.
    #[serde(default)]
    seed: u64,
    /// The least distance between two instances.
    #[serde(default)]
    spacing: f32,
    /// The least and the greatest factor by which each prefab's own scale is multiplied.
    scale: Option<(f32, f32)>,
    /// Whether each is turned at random about Y.
    #[serde(default = "yes")]
    turn: bool,
    /// Moves each up or down onto what this object and its descendants draw: `Object("Terrain")`.
    pub(super) onto: Option<LateObjectRef>,
    /// With `onto`, whether each leans with the slope.
    #[serde(default)]
    pub(super) align: bool,
}

fn yes() -> bool {
    true
}

impl Scatter {
    fn check(&self) -> Result<(), BakeError> {
        let faults = [
            (self.prefabs.is_empty(), "prefabs", "needs at least one prefab"),
            (self.size.min_element() < 0.0, "size", "cannot be negative"),
            (self.spacing < 0.0, "spacing", "cannot be negative"),
            (self.scale.is_some_and(|(least, greatest)| least > greatest), "scale", "gives the least first"),
            (self.align && self.onto.is_none(), "align", "needs `onto`, which names the ground"),
        ];
        let fault = faults.into_iter().find(|(is_faulty, ..)| *is_faulty);
        fault.map_or(Ok(()), |(_, field, rule)| Err(BakeError::new(format!("`{field}` {rule}")).at(field)))
    }

    /// Numbers from 0 up to 1. They come from a hash, whose output no library's new version can change.
    fn draw(&self, index: u32, attempt: u32) -> [f32; 5] {
        let hash =
            blake3::hash([self.seed, u64::from(index) << 32 | u64::from(attempt)].map(u64::to_le_bytes).as_flattened());
        let words = hash.as_bytes().as_chunks().0;
        std::array::from_fn(|lane| (u32::from_le_bytes(words[lane]) >> 8) as f32 / (1 << 24) as f32)
    }
}

/// The places taken so far, in square cells as wide as the spacing.
struct Taken {
    spacing: f32,
    cells: HashMap<IVec2, Vec<Vec2>>,
}

impl Taken {
    /// Takes the place, unless another is too near.
    fn take(&mut self, point: Vec2) -> bool {
        if self.spacing == 0.0 {
            return true;
        }
        let cell = (point / self.spacing).floor().as_ivec2();
        let around =
            (0..9).filter_map(|index| self.cells.get(&cell.wrapping_add(IVec2::new(index % 3 - 1, index / 3 - 1))));
        let is_free = around.flatten().all(|other| other.distance(point) >= self.spacing);
        if is_free {
            self.cells.entry(cell).or_default().push(point);
        }
        is_free
    }
}

pub fn scatter(scatter: &Scatter, generator: &mut Generator<'_, '_>) -> Result<(), BakeError> {
    scatter.check()?;
    generator.reserve(scatter.count.into()).map_err(|error| error.at("count"))?;
    // A spacing too small to tell cells apart would put every place in one, and is no spacing at all.
    let spacing = if scatter.spacing > scatter.size.max_element() * 1e-8 { scatter.spacing } else { 0.0 };
    let mut taken = Taken { spacing, cells: HashMap::default() };
    for index in 0..scatter.count {
        let place = |[x, z, ..]: [f32; 5]| (Vec2::new(x, z) - 0.5) * scatter.size;
        let drawn = (0..ATTEMPTS).map(|attempt| scatter.draw(index, attempt)).find(|drawn| taken.take(place(*drawn)));
        let drawn @ [.., choice, turn, size] = drawn.ok_or_else(|| {
            let error = BakeError::new(format!("only {index} of the {} fit at this spacing", scatter.count));
            error.at("spacing").help("lower `spacing` or `count`, or raise `size`")
        })?;
        let prefab = &scatter.prefabs[(f64::from(choice) * scatter.prefabs.len() as f64) as usize];
        let mut placement = LocalTransform::at(Vec3::new(place(drawn).x, 0.0, place(drawn).y));
        if scatter.turn {
            let (sine, cosine) = libm::sincosf(turn * std::f32::consts::PI);
            placement.rotation = Quat::from_xyzw(0.0, sine, 0.0, cosine);
        }
        if let Some((least, greatest)) = scatter.scale {
            placement.scale = least + (greatest - least) * size;
        }
        generator.add(NewObject::named(&index.to_string()).prefab(prefab).placed(placement))?;
    }
    Ok(())
}
