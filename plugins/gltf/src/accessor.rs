//! Reading accessors: strided, quantized and sparse.

use subscene_runtime::glam::Vec3;

use crate::file::Gltf;
use crate::json::{Accessor, item};

/// An accessor with no buffer view takes no room in its file, so its count needs a limit of its own.
const MOST_ZEROES: usize = 1 << 24;

/// The size of one number, how to read it, and what a normalised one is divided by.
type Format = (usize, fn(&[u8]) -> f64, f64);

fn format(component_type: u32) -> Result<Format, String> {
    macro_rules! number {
        ($ty:ty, $greatest:expr) => {
            (
                size_of::<$ty>(),
                |bytes| bytes.first_chunk().map_or(0.0, |bytes| <$ty>::from_le_bytes(*bytes).into()),
                $greatest.into(),
            )
        };
    }
    Ok(match component_type {
        5120 => number!(i8, i8::MAX),
        5121 => number!(u8, u8::MAX),
        5122 => number!(i16, i16::MAX),
        5123 => number!(u16, u16::MAX),
        5125 => number!(u32, u32::MAX),
        5126 => number!(f32, 1),
        other => return Err(format!("{other} is not a component type")),
    })
}

/// An accessor's elements, one after another.
pub struct Numbers {
    pub values: Vec<f64>,
    /// How many numbers each element has.
    pub lanes: usize,
}

impl Numbers {
    /// Scales integers as their accessor says, and checks that all are finite.
    pub fn new(mut values: Vec<f64>, lanes: usize, accessor: &Accessor) -> Result<Self, String> {
        if accessor.normalized {
            let (_, _, greatest) = format(accessor.component_type)?;
            for value in &mut values {
                *value = (*value / greatest).max(-1.0);
            }
        }
        if values.iter().all(|value| value.is_finite()) {
            Ok(Self { values, lanes })
        } else {
            Err("it holds a number that is not finite".into())
        }
    }

    pub fn count(&self) -> usize {
        self.values.len() / self.lanes
    }

    /// A vector of four lanes may be stored with three, and then ends in 1.
    pub fn vectors<const N: usize, V: From<[f32; N]>>(&self) -> Vec<V> {
        let elements = self.values.chunks(self.lanes);
        elements.map(|element| std::array::from_fn(|lane| *element.get(lane).unwrap_or(&1.0) as f32).into()).collect()
    }
}

impl Accessor {
    /// How many numbers each element has, which must be among `allowed`.
    pub fn lanes(&self, allowed: &[usize]) -> Result<usize, String> {
        let lanes = match self.shape.as_str() {
            "SCALAR" => 1,
            "VEC2" => 2,
            "VEC3" => 3,
            "VEC4" => 4,
            "MAT4" => 16,
            _ => 0,
        };
        if allowed.contains(&lanes) { Ok(lanes) } else { Err(format!("it cannot be a `{}` here", self.shape)) }
    }
}

impl Gltf<'_> {
    /// The numbers of `count` elements, from where `place` says.
    fn dense(&self, place: &Accessor, component_type: u32, count: usize, lanes: usize) -> Result<Vec<f64>, String> {
        let (size, read, _) = format(component_type)?;
        let Some(view) = place.buffer_view else {
            if count > MOST_ZEROES {
                return Err(format!("it has no buffer view, and is too long: the limit is {MOST_ZEROES} elements"));
            }
            self.budget.spend(count)?;
            return Ok(vec![0.0; count * lanes]);
        };
        let (bytes, stride) = self.view(view)?;
        let stride = stride.unwrap_or(0).max(size * lanes);
        let needed = count.checked_sub(1).map_or(Some(0), |last| last.checked_mul(stride)?.checked_add(size * lanes));
        let bytes = needed
            .and_then(|needed| bytes.get(place.byte_offset..)?.get(..needed))
            .ok_or("it runs past the end of its buffer view")?;
        self.budget.spend(count)?;
        Ok(bytes.chunks(stride).flat_map(|element| element[..size * lanes].chunks(size).map(read)).collect())
    }

    /// The positions of the elements that an accessor replaces, each below its count, and their numbers.
    fn sparse(&self, accessor: &Accessor, lanes: usize) -> Result<(Vec<usize>, Vec<f64>), String> {
        let Some(sparse) = &accessor.sparse else { return Ok(Default::default()) };
        let indices = self.dense(&sparse.indices, sparse.indices.component_type, sparse.count, 1)?;
        let values = self.dense(&sparse.values, accessor.component_type, sparse.count, lanes)?;
        let indices: Vec<usize> = indices.into_iter().map(|at| at as usize).collect();
        if indices.iter().any(|at| *at >= accessor.count) {
            return Err("a sparse index is out of range".into());
        }
        Ok((indices, values))
    }

    fn unpack(&self, accessor: &Accessor, allowed: &[usize]) -> Result<Numbers, String> {
        let lanes = accessor.lanes(allowed)?;
        let mut values = self.dense(accessor, accessor.component_type, accessor.count, lanes)?;
        let (indices, changes) = self.sparse(accessor, lanes)?;
        for (at, change) in indices.into_iter().zip(changes.chunks(lanes)) {
            values[at * lanes..][..lanes].copy_from_slice(change);
        }
        Numbers::new(values, lanes, accessor)
    }

    /// Of an accessor with `count` vectors, those that are not zero, each with its position.
    ///
    /// A face may have hundreds of sparse morph targets that each move a few vertices, so their zeroes are never unpacked.
    pub fn changes(&self, index: usize, count: usize) -> Result<Vec<(usize, Vec3)>, String> {
        let accessor = item(&self.root.accessors, index, "accessor")?;
        if accessor.count != count {
            return Err(format!("it has {} elements for {count} vertices", accessor.count));
        }
        let mut changes = match accessor.buffer_view {
            Some(_) => self.numbers(index, &[3, 4])?.vectors::<3, Vec3>().into_iter().enumerate().collect(),
            None => self
                .sparse_vectors(accessor)
                .map_err(|cause| format!("the accessor {index} cannot be read: {cause}"))?,
        };
        changes.retain(|(_, change)| *change != Vec3::ZERO);
        Ok(changes)
    }

    fn sparse_vectors(&self, accessor: &Accessor) -> Result<Vec<(usize, Vec3)>, String> {
        let lanes = accessor.lanes(&[3, 4])?;
        if accessor.sparse.is_none() {
            return Ok(Vec::new());
        }
        let (indices, values) = self.sparse(accessor, lanes)?;
        let vectors = Numbers::new(values, lanes, accessor)?.vectors::<3, Vec3>();
        Ok(indices.into_iter().zip(vectors).collect())
    }

    /// An accessor's elements, whose number of lanes must be among `allowed`.
    pub fn numbers(&self, index: usize, allowed: &[usize]) -> Result<Numbers, String> {
        let accessor = item(&self.root.accessors, index, "accessor")?;
        self.unpack(accessor, allowed).map_err(|cause| format!("the accessor {index} cannot be read: {cause}"))
    }
}
