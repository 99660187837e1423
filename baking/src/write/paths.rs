//! A section's table of paths, and its links: the two things that place it in its scene.

use subscene_schema::image::{Links, PathNode, PathTable};

use super::Scene;
use super::chunks::Import;
use super::nodes::{NONE, Nodes, SectionNodes};

fn unless_none(value: u32) -> Option<u32> {
    (value != NONE).then_some(value)
}

/// `None` if the names take more than 4 GiB.
pub fn table(nodes: &Nodes<'_>, section: &SectionNodes, indices: &[u32]) -> Option<Vec<u8>> {
    PathTable::encode((0..section.nodes.len()).map(|position| {
        let (fragment, item) = nodes.item(section.nodes[position]);
        let parent = unless_none(section.parents[position]);
        PathNode { parent, name: fragment.name(item), entity: unless_none(indices[position]) }
    }))
}

/// The numbers of the unnamed nodes, where counting those in the table would not give them.
fn ordinals(nodes: &Nodes<'_>, section: &SectionNodes) -> Vec<[u32; 2]> {
    let mut listed = Vec::new();
    // By the position of the parent, plus one: the number that counting gives its next unnamed child.
    let mut implied = Vec::new();
    for ((node, parent), position) in section.nodes.iter().zip(&section.parents).zip(0..) {
        let Some(number) = unless_none(nodes.all[*node as usize].number) else { continue };
        let siblings = parent.wrapping_add(1) as usize;
        implied.resize(implied.len().max(siblings + 1), 0);
        if implied[siblings] != number {
            listed.push([position, number]);
        }
        implied[siblings] = number + 1;
    }
    listed
}

/// The section's part of the links file. `None` if it refers to an entity that is not written.
pub fn links(scene: &Scene<'_>, section: &SectionNodes, imports: &[Import]) -> Option<Vec<u8>> {
    let mut targets = Vec::with_capacity(imports.len());
    for &(position, stored) in imports {
        let target = scene.nodes.target(section.nodes[position as usize], stored)?;
        let index = unless_none(*scene.indices.get(target as usize)?)?;
        targets.push([scene.nodes.item(target).1.section, index]);
    }
    Some(Links { imports: &targets, ordinals: &ordinals(&scene.nodes, section) }.to_bytes())
}
