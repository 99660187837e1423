//! Which components a row has, and where.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use subscene_runtime::transform::{LocalToWorld, LocalTransform};
use subscene_runtime::{ChunkBounds, Component, Disabled, Prefab, WorldBounds};
use subscene_schema::image::{Columns, LayoutRecord};
use subscene_schema::{Kind, Layout};

/// Where the position is in a `LocalToWorld`: the matrix's fourth column.
const POSITION_IN_MATRIX: usize = 48;

#[derive(Clone)]
pub struct Column {
    pub layout: Arc<Layout>,
    pub offset: usize,
    /// An enableable component has one more byte, for its switch.
    pub width: usize,
    /// Whether this is the `ChunkBounds` that writing works out. It takes no room in the row.
    pub is_computed: bool,
}

pub struct RowType {
    /// In order of name.
    pub columns: Vec<Column>,
    pub row_bytes: usize,
    /// How its entities lie in a chunk.
    pub geometry: Columns,
    /// Where its position is in a row, if it has one that counts for its section's bounds.
    pub position: Option<usize>,
    /// Where its `WorldBounds` are in a row.
    pub world_bounds: Option<usize>,
    /// Whether it has bounds and never moves, so that it is sorted into chunks that are compact in space.
    pub is_sorted_by_place: bool,
    /// Whether the game is expected to write to it.
    pub moves: bool,
    /// The same row with only the columns that the target has, if it lacks any.
    pub for_target: Option<Box<RowType>>,
}

impl Column {
    pub fn is_buffer(&self) -> bool {
        matches!(self.layout.kind(), Kind::Buffer { .. })
    }

    /// Whether all the entities of a chunk have one value of it.
    pub fn is_uniform(&self) -> bool {
        matches!(self.layout.kind(), Kind::Shared | Kind::Chunk)
    }
}

fn is<T: Component>(layout: &Layout) -> bool {
    layout.name() == T::SPEC.name
}

fn has<T: Component>(layouts: &[Arc<Layout>]) -> bool {
    layouts.iter().any(|layout| is::<T>(layout))
}

impl RowType {
    fn new(mut layouts: Vec<Arc<Layout>>) -> Self {
        let is_template = has::<Prefab>(&layouts);
        let is_dynamic = has::<LocalTransform>(&layouts);
        let is_sorted_by_place = has::<WorldBounds>(&layouts) && !is_dynamic && !is_template;
        if is_sorted_by_place && !has::<ChunkBounds>(&layouts) {
            layouts.extend(ChunkBounds::layout().cloned().map(Arc::new));
        }
        layouts.sort_by(|a, b| a.name().cmp(b.name()));
        let moves = is_dynamic && has::<LocalToWorld>(&layouts) && !is_template && !has::<Disabled>(&layouts);
        let geometry = Columns::of(layouts.iter().map(|layout| &**layout)).expect("they fitted a chunk of the world");

        let mut columns = Vec::new();
        let mut row_bytes = 0;
        for layout in layouts {
            let is_computed = is_sorted_by_place && is::<ChunkBounds>(&layout);
            let width = match layout.kind() {
                _ if is_computed => 0,
                Kind::Buffer { .. } => 2 * size_of::<u32>(),
                _ => layout.size(),
            };
            let offset = row_bytes;
            row_bytes += width + usize::from(layout.is_enableable());
            columns.push(Column { layout, offset, width, is_computed });
        }
        let matrix = columns.iter().find(|column| is::<LocalToWorld>(&column.layout) && !is_template);
        let position = matrix.map(|column| column.offset + POSITION_IN_MATRIX);
        let world_bounds = columns.iter().find(|column| is::<WorldBounds>(&column.layout)).map(|column| column.offset);
        Self { columns, row_bytes, geometry, position, world_bounds, is_sorted_by_place, moves, for_target: None }
    }

    fn without(&self, left_out: &[String]) -> Option<Box<Self>> {
        let is_kept = |column: &&Column| !left_out.iter().any(|name| name == column.layout.name());
        let columns: Vec<_> = self.columns.iter().filter(is_kept).cloned().collect();
        let geometry = Columns::of(columns.iter().map(|column| &*column.layout))?;
        (columns.len() < self.columns.len()).then(|| Box::new(Self { columns, geometry, for_target: None, ..*self }))
    }

    /// The columns that decide which entities may share a chunk.
    pub fn uniform_columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.is_uniform() && !column.is_computed)
    }

    fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.layout.name().to_owned()).collect()
    }
}

/// Those of one scene, which all its fragments share.
#[derive(Default)]
pub struct RowTypes(Mutex<Known>);

#[derive(Default)]
struct Known {
    types: Vec<Arc<RowType>>,
    by_components: HashMap<Vec<String>, u32>,
    layouts: HashMap<String, Arc<Layout>>,
}

impl RowTypes {
    /// The type of a row with these components, and its number. `None` if another fragment means something else by one's name.
    pub(super) fn intern(&self, layouts: Vec<Arc<Layout>>, left_out: &[String]) -> Option<(u32, Arc<RowType>)> {
        let mut row_type = RowType::new(layouts);
        row_type.for_target = row_type.without(left_out);
        let Known { types, by_components, layouts } = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for Column { layout, .. } in &row_type.columns {
            let first = layouts.entry(layout.name().to_owned()).or_insert_with(|| layout.clone());
            if !Arc::ptr_eq(first, layout) && LayoutRecord::of(first) != LayoutRecord::of(layout) {
                return None;
            }
        }
        let number = *by_components.entry(row_type.names()).or_insert_with(|| {
            types.push(Arc::new(row_type));
            types.len() as u32 - 1
        });
        Some((number, types[number as usize].clone()))
    }

    /// By number.
    pub fn all(&self) -> Vec<Arc<RowType>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).types.clone()
    }
}
