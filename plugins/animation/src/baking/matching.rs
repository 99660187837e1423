//! Which of one model's nodes stands for each of another's.

use std::collections::HashMap;

use subscene_baking::{Model, ModelNode};

/// By node of `source`, the one `among` the nodes of `target` that has its name.
///
/// A bone and a mesh are often both called `Head`, and each hand may have a `Thumb`. So the likest goes first.
pub fn by_name(source: &Model, target: &Model, among: &[usize]) -> Vec<Option<usize>> {
    fn parent_name<'m>(node: &ModelNode, model: &'m Model) -> &'m str {
        node.parent.map_or("", |parent| &model.nodes[parent].name)
    }
    let mut matches = vec![None; source.nodes.len()];
    let mut unmatched: Vec<_> = among.iter().copied().filter(|node| !target.nodes[*node].name.is_empty()).collect();
    for (minds_parent, minds_mesh) in [(true, true), (false, true), (false, false)] {
        let key_of = |node: &ModelNode, model: &Model| {
            let parent = minds_parent.then(|| parent_name(node, model).to_owned());
            (node.name.clone(), parent, minds_mesh && node.mesh.is_some())
        };
        // Each list is reversed, so that namesakes are paired in order.
        let mut candidates = HashMap::<_, Vec<usize>>::new();
        for &node in unmatched.iter().rev() {
            candidates.entry(key_of(&target.nodes[node], target)).or_default().push(node);
        }
        for (node, found) in source.nodes.iter().zip(&mut matches).filter(|(_, found)| found.is_none()) {
            *found = candidates.get_mut(&key_of(node, source)).and_then(Vec::pop);
        }
        unmatched = candidates.into_values().flatten().collect();
        unmatched.sort_unstable();
    }
    matches
}
