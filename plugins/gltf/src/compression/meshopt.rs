//! `EXT_meshopt_compression` and `KHR_meshopt_compression`, which hold one buffer view.

use super::filters;

/// The library takes the size of a vertex as a type.
#[derive(Clone)]
#[repr(transparent)]
struct Vertex<const WORDS: usize>([[u8; 4]; WORDS]);

impl<const WORDS: usize> Default for Vertex<WORDS> {
    fn default() -> Self {
        Self([[0; 4]; WORDS])
    }
}

fn vertices<const WORDS: usize>(compressed: &[u8], count: usize) -> meshopt::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(4 * WORDS * count);
    for vertex in meshopt::decode_vertex_buffer::<Vertex<WORDS>>(compressed, count)? {
        bytes.extend_from_slice(vertex.0.as_flattened());
    }
    Ok(bytes)
}

type DecodeVertices = fn(&[u8], usize) -> meshopt::Result<Vec<u8>>;

macro_rules! decoders {
    ($($words:literal)*) => { [$(vertices::<$words>),*] };
}

/// For strides of 4, 8, 12, … 256 bytes.
const VERTEX_DECODERS: [DecodeVertices; 64] = decoders!(
    1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
    33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64
);

fn index_bytes(indices: Vec<u32>, stride: usize) -> Vec<u8> {
    indices.into_iter().flat_map(|index| index.to_le_bytes().into_iter().take(stride)).collect()
}

/// The caller has checked that `count × stride` bytes are within the budget.
pub fn decode(
    compressed: &[u8],
    count: usize,
    stride: usize,
    mode: &str,
    filter: Option<&str>,
) -> Result<Vec<u8>, String> {
    // The library only asserts these conditions, which would end the process.
    let decoded = match (mode, stride) {
        ("ATTRIBUTES", 4..=256) if stride.is_multiple_of(4) => VERTEX_DECODERS[stride / 4 - 1](compressed, count),
        ("TRIANGLES", 2 | 4) if count.is_multiple_of(3) => {
            meshopt::decode_index_buffer(compressed, count).map(|indices| index_bytes(indices, stride))
        }
        ("INDICES", 2 | 4) => {
            meshopt::decode_index_sequence(compressed, count).map(|indices| index_bytes(indices, stride))
        }
        _ => return Err(format!("meshopt has no mode `{mode}` for {count} elements of {stride} bytes")),
    };
    let mut bytes = decoded.map_err(|_| "its meshopt data is damaged, or of an unknown version")?;
    filters::undo(filter.unwrap_or("NONE"), &mut bytes, stride)?;
    Ok(bytes)
}
