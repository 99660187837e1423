//! What a bake refuses, so that no input can exhaust its time, memory or stack. `docs/limits.md` lists the same.

/// Bytes in a file that is parsed as RON.
pub const TEXT_BYTES: u64 = 1 << 30;
/// Bytes in any other file.
pub const FILE_BYTES: u64 = 2 << 30;
/// Levels of `children`, prefabs' included.
pub const OBJECT_DEPTH: usize = 512;
/// Levels of brackets in a file: two for each level of children, and room for a value below them.
pub const SYNTAX_DEPTH: usize = 2 * OBJECT_DEPTH + VALUE_DEPTH;
/// Levels within one component's value, `File(..)` included.
pub const VALUE_DEPTH: usize = 128;
/// Files in a chain where each holds nothing but `File(..)` of the next.
pub const FILE_CHAIN: usize = 128;
/// Prefabs within prefabs, variants included.
pub const PREFAB_DEPTH: usize = 128;
/// Objects in one scene, after expansion.
pub const OBJECTS: u64 = 1 << 24;
/// Vertices, or triangles, in a model once all its placements are merged. A blob could hold no more vertices.
pub const MERGED_ELEMENTS: u64 = 1 << 27;
/// Bytes in a blob that is written out in RON.
pub const AUTHORED_BLOB_BYTES: usize = 1 << 30;
/// Errors, and warnings, shown for one scene.
pub const DIAGNOSTICS: usize = 500;
/// The stack of each baking thread, which the depths above fit with room to spare, even unoptimised.
pub const STACK_BYTES: usize = 64 << 20;
