//! Putting a group's members in order, and into stages that can run side by side.

use std::ops::Range;

use super::node::Node;
use crate::error::Error;
use crate::params::Group;

/// Sorts the nodes so that `before` and `after` hold. Each keeps its place, after pulling forward what it must follow.
pub fn sort(group: Group, nodes: &mut Vec<Node>) -> Result<(), Error> {
    for node in &*nodes {
        let is_absent = |label: &&_| nodes.iter().all(|other| !other.labels.contains(label));
        if let Some(label) = node.before.iter().chain(&node.after).find(is_absent) {
            let name = node.name();
            let group = group.0;
            return Err(Error::Schedule(format!(
                "`{name}` is ordered against `{label}`, which is not in its group, `{group}`"
            )));
        }
    }
    let mut sorter = Sorter { nodes, open: Vec::new(), ranks: vec![None; nodes.len()], placed: 0 };
    (0..nodes.len()).try_for_each(|index| sorter.place(index))?;
    let ranks = sorter.ranks;
    let mut ranked: Vec<_> = ranks.into_iter().zip(nodes.drain(..)).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    nodes.extend(ranked.into_iter().map(|(_, node)| node));
    Ok(())
}

struct Sorter<'a> {
    nodes: &'a [Node],
    /// Those that wait for the next in this list to be placed.
    open: Vec<usize>,
    ranks: Vec<Option<usize>>,
    placed: usize,
}

impl Sorter<'_> {
    fn place(&mut self, index: usize) -> Result<(), Error> {
        if let Some(first) = self.open.iter().position(|open| *open == index) {
            let cycle = self.open[first..].iter().chain([&index]).rev();
            let names: Vec<_> = cycle.map(|index| self.nodes[*index].name().to_string()).collect();
            return Err(Error::Schedule(format!("these must each run before the next: {}", names.join(" → "))));
        }
        if self.ranks[index].is_none() {
            let nodes = self.nodes;
            self.open.push(index);
            let mut earlier = (0..nodes.len()).filter(|other| *other != index && nodes[index].follows(&nodes[*other]));
            earlier.try_for_each(|other| self.place(other))?;
            self.open.pop();
            self.ranks[index] = Some(self.placed);
            self.placed += 1;
        }
        Ok(())
    }
}

/// Runs of consecutive nodes of which none waits for another, so that any interleaving gives the same result.
pub fn stages(nodes: &[Node], one_by_one: bool) -> Vec<Range<usize>> {
    let mut stages: Vec<Range<usize>> = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        match stages.last_mut() {
            Some(stage) if !one_by_one && !nodes[stage.clone()].iter().any(|earlier| node.waits_for(earlier)) => {
                stage.end += 1
            }
            _ => stages.push(index..index + 1),
        }
    }
    stages
}
