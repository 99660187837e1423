//! `TileMap`.

use std::collections::BTreeMap;

use glam::Vec3;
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
    /// The prefab for each character, or `None`. A space is empty unless it is listed.
    legend: BTreeMap<char, Option<PrefabRef>>,
    /// The distance from one tile to the next.
    #[serde(default = "one")]
    cell: f32,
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
            let prefab = match map.legend.get(&tile) {
                Some(Some(prefab)) => prefab,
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
                NewObject::named(&format!("{column},{row}")).prefab(prefab).placed(LocalTransform::at(position)),
            )?;
        }
    }
    Ok(())
}
