//! Height fields: ground that is given as a grid of heights.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use subscene_baking::{BakeError, FileRef, Job, Processor, Reader};
use subscene_runtime::prelude::*;

use super::images;
use crate::{MeshData, Topology};

/// Its mesh has 8 million triangles.
const MOST_ON_A_SIDE: usize = 2049;

/// A height field as a scene writes it: `HeightField(image: "hills.png", size: (200, 30, 200))`, or with `heights` for `image`.
#[derive(Deserialize, Clone, Debug, Default)]
#[serde(default)]
pub struct HeightField {
    image: Option<FileRef>,
    heights: Vec<Vec<f32>>,
    size: Option<Vec3>,
}

/// The heights of a [`HeightField`], which is centred on its origin along X and Z.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HeightGrid {
    /// Row by row from -Z, and each from -X.
    pub heights: Vec<f32>,
    /// How many are in a row. There are at least two rows and two columns.
    pub columns: usize,
    /// Its width, what the heights are multiplied by, and its depth.
    pub size: Vec3,
}

#[derive(Serialize)]
struct Decode;

#[derive(Blob)]
struct Decoded {
    heights: Vec<f32>,
    columns: u32,
}

fn check_sides(columns: usize, rows: usize) -> Result<(), BakeError> {
    if [columns, rows].iter().all(|side| (2..=MOST_ON_A_SIDE).contains(side)) {
        return Ok(());
    }
    Err(format!("there are {columns} × {rows} heights, and each side needs from 2 to {MOST_ON_A_SIDE}").into())
}

impl Processor for Decode {
    type Output = Decoded;
    const NAME: &'static str = "render::heights";
    const VERSION: Option<u32> = Some(1);

    fn process(&self, job: &mut Job<'_>) -> Result<Decoded, BakeError> {
        let bytes = job.sources()[0];
        if let Some((width, height)) = images::size(bytes) {
            check_sides(width as usize, height as usize)?;
        }
        let image = images::decode(bytes)?.into_rgb32f();
        check_sides(image.width() as usize, image.height() as usize)?;
        Ok(Decoded { heights: image.pixels().map(|pixel| pixel[0]).collect(), columns: image.width() })
    }
}

impl HeightField {
    /// Whether nothing is written in it.
    pub fn is_blank(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn image(&self) -> Option<&FileRef> {
        self.image.as_ref()
    }

    /// Reads and checks the heights.
    pub fn grid(&self, reader: &mut Reader<'_>) -> Result<HeightGrid, BakeError> {
        let size = self.size.unwrap_or(Vec3::ONE);
        if size.min_element() <= 0.0 {
            return Err("a height field's `size` must be more than 0 along each axis".into());
        }
        let grid = match (&self.image, self.heights.first()) {
            (Some(image), None) => {
                let asset = reader.process(&Decode, &[image.clone().into()])?;
                let decoded = asset.get();
                HeightGrid { heights: decoded.heights.as_slice().to_vec(), columns: decoded.columns as usize, size }
            }
            (None, Some(first)) => {
                let columns = first.len();
                if let Some(odd) = self.heights.iter().position(|row| row.len() != columns) {
                    let length = self.heights[odd].len();
                    return Err(format!("row {} has {length} heights, and the first has {columns}", odd + 1).into());
                }
                check_sides(columns, self.heights.len())?;
                HeightGrid { heights: self.heights.concat(), columns, size }
            }
            _ => return Err("a height field takes either an `image` or `heights`".into()),
        };
        if !grid.heights.iter().all(|height| (height * size.y).is_finite()) {
            return Err("this height field has a height that is not finite".into());
        }
        Ok(grid)
    }

    /// Floats as their bits, so that it can be a key.
    fn identity(&self) -> impl Hash + Eq {
        let rows: Vec<Vec<u32>> =
            self.heights.iter().map(|row| row.iter().copied().map(f32::to_bits).collect()).collect();
        (&self.image, rows, self.size.map(|size| size.to_array().map(f32::to_bits)))
    }
}

impl PartialEq for HeightField {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for HeightField {}

impl Hash for HeightField {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl HeightGrid {
    /// Two triangles for each cell, which share the edge from its corner at -X and +Z to that at +X and -Z.
    pub fn mesh(&self) -> MeshData {
        let columns = self.columns;
        let rows = self.heights.len() / columns;
        let uv_at =
            |column: usize, row: usize| Vec2::new(column as f32 / (columns - 1) as f32, row as f32 / (rows - 1) as f32);
        let point_at = |column: usize, row: usize| {
            let uv = uv_at(column, row);
            Vec3::new(uv.x - 0.5, self.heights[row * columns + column], uv.y - 0.5) * self.size
        };
        let mut mesh = MeshData::new(Topology::Triangles, Vec::new(), Vec::new());
        for row in 0..rows {
            for column in 0..columns {
                let along_x = point_at((column + 1).min(columns - 1), row) - point_at(column.saturating_sub(1), row);
                let along_z = point_at(column, (row + 1).min(rows - 1)) - point_at(column, row.saturating_sub(1));
                mesh.positions.push(point_at(column, row));
                mesh.normals.push(along_z.cross(along_x).normalize_or(Vec3::Y));
                mesh.uv_sets[0].push(uv_at(column, row));
                if row > 0 && column > 0 {
                    let here = (row * columns + column) as u32;
                    let behind = here - columns as u32;
                    mesh.indices.extend([behind - 1, here - 1, behind, here - 1, here, behind]);
                }
            }
        }
        mesh
    }
}
