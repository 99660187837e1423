//! `TileMap`.

use std::collections::BTreeMap;

use glam::{DQuat, Vec3};
use serde::Deserialize;
use subscene_runtime::transform::LocalTransform;

use crate::diagnostic::BakeError;
use crate::expand::{Generator, NewObject};
use crate::values::PrefabRef;
use subscene_schema::Authoring;

/// Lays prefabs out on a grid. The tile in column 3 of row 7, counting from 0, is the child `3,7`.
#[derive(Authoring, Deserialize)]
#[authoring(name = "subscene::TileMap")]
pub struct TileMap {
    /// One character for each tile. Columns run along +X, and rows along +Z.
    rows: Vec<String>,
    /// For each character: a prefab, `(prefab: "..", turn: 90, offset: (0, 1, 0))`, or `None`. A space is empty unless it is listed.
    legend: BTreeMap<char, Option<Tile>>,
    /// The distance from one tile to the next.
    #[serde(default = "one")]
    cell: f32,
}

#[derive(Deserialize)]
#[serde(rename = "$subscene::Shortened")]
struct Tile {
    prefab: PrefabRef,
    /// Degrees about Y.
    #[serde(default)]
    turn: f64,
    /// From the middle of its cell, along the map's axes.
    #[serde(default)]
    offset: Vec3,
}

impl Tile {
    fn placement(&self, cell_center: Vec3) -> LocalTransform {
        let (sine, cosine) = libm::sincos(self.turn.to_radians() / 2.0);
        let rotation = DQuat::from_xyzw(0.0, sine, 0.0, cosine).as_quat();
        LocalTransform { rotation, ..LocalTransform::at(cell_center + self.offset) }
    }
}

fn one() -> f32 {
    1.0
}

pub fn tile_map(map: &TileMap, generator: &mut Generator<'_, '_>) -> Result<(), BakeError> {
    if map.cell <= 0.0 {
        return Err(BakeError::new("`cell` must be more than 0").at("cell"));
    }
    let tiles = map.rows.iter().flat_map(|row| row.chars());
    generator.reserve(tiles.filter(|tile| matches!(map.legend.get(tile), Some(Some(_)))).count() as u64)?;
    for (row, tiles) in map.rows.iter().enumerate() {
        for (column, tile) in tiles.chars().enumerate() {
            let tile = match map.legend.get(&tile) {
                Some(Some(tile)) => tile,
                None if tile != ' ' => {
                    let error = BakeError::new(format!("the legend has no `{tile}`, which is the tile {column},{row}"));
                    return Err(error
                        .at(format!("rows.{row}"))
                        .help(format!("to leave it empty, add `{tile:?}: None`")));
                }
                _ => continue,
            };
            let position = Vec3::new(column as f32, 0.0, row as f32) * map.cell;
            generator.add(
                NewObject::named(&format!("{column},{row}")).prefab(&tile.prefab).placed(tile.placement(position)),
            )?;
        }
    }
    Ok(())
}
