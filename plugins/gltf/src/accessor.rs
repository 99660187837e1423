//! Reading accessors: strided, quantized and sparse.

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

impl Gltf<'_> {
    /// The numbers of `count` elements, from where `place` says, of the type that `like` says.
    fn dense(&self, place: &Accessor, like: &Accessor, count: usize, lanes: usize) -> Result<Vec<f64>, String> {
        let (size, read, greatest) = format(like.component_type)?;
        let Some(view) = place.buffer_view else {
            return (count <= MOST_ZEROES)
                .then(|| vec![0.0; count * lanes])
                .ok_or_else(|| "an accessor is too long".into());
        };
        let (bytes, stride) = self.view(view)?;
        let stride = stride.unwrap_or(0).max(size * lanes);
        let needed = count.checked_sub(1).map_or(Some(0), |last| last.checked_mul(stride)?.checked_add(size * lanes));
        let bytes = needed
            .and_then(|needed| bytes.get(place.byte_offset..)?.get(..needed))
            .ok_or("an accessor runs past the end of its buffer view")?;
        let numbers = bytes.chunks(stride).flat_map(|element| element[..size * lanes].chunks(size).map(read));
        Ok(numbers.map(|number| if like.normalized { (number / greatest).max(-1.0) } else { number }).collect())
    }

    /// An accessor's numbers, and how many each element has, which must be among `allowed`.
    fn numbers(&self, index: usize, allowed: &[usize]) -> Result<(Vec<f64>, usize), String> {
        let accessor = item(&self.root.accessors, index, "accessor")?;
        let lanes =
            ["SCALAR", "VEC2", "VEC3", "VEC4"].iter().position(|shape| *shape == accessor.shape).map(|at| at + 1);
        let lanes = lanes
            .filter(|lanes| allowed.contains(lanes))
            .ok_or_else(|| format!("the accessor {index} cannot be a `{}` here", accessor.shape))?;
        let mut numbers = self.dense(accessor, accessor, accessor.count, lanes)?;
        if let Some(sparse) = &accessor.sparse {
            let indices = self.dense(&sparse.indices, &sparse.indices, sparse.count, 1)?;
            let values = self.dense(&sparse.values, accessor, sparse.count, lanes)?;
            for (at, value) in indices.into_iter().zip(values.chunks(lanes)) {
                numbers
                    .chunks_mut(lanes)
                    .nth(at as usize)
                    .ok_or("a sparse accessor's index is out of range")?
                    .copy_from_slice(value);
            }
        }
        let is_finite = numbers.iter().all(|number| number.is_finite());
        if is_finite {
            Ok((numbers, lanes))
        } else {
            Err(format!("the accessor {index} holds a number that is not finite"))
        }
    }

    pub fn indices(&self, index: usize) -> Result<Vec<u32>, String> {
        Ok(self.numbers(index, &[1])?.0.into_iter().map(|number| number as u32).collect())
    }

    /// The vectors of an accessor, or none. One of four lanes may be stored with three, and then ends in 1.
    pub fn vectors<const N: usize, V: From<[f32; N]>>(&self, index: Option<&usize>) -> Result<Vec<V>, String> {
        let Some(index) = index else { return Ok(Vec::new()) };
        let (numbers, lanes) = self.numbers(*index, &[N, N.min(3)])?;
        Ok(numbers
            .chunks(lanes)
            .map(|element| std::array::from_fn(|lane| element.get(lane).map_or(1.0, |number| *number as f32)).into())
            .collect())
    }
}
