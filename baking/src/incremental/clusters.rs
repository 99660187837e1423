//! Sets of units that must be baked together.

/// Each set is known by its first unit, its *leader*.
pub struct Clusters {
    /// For each unit, an earlier one of its set, or itself.
    earlier: Vec<u32>,
}

impl Clusters {
    /// Each unit by itself.
    pub fn new(units: usize) -> Self {
        Self { earlier: (0..units as u32).collect() }
    }

    #[inline]
    pub fn leader(&mut self, mut unit: u32) -> u32 {
        while self.earlier[unit as usize] != unit {
            // Halving the way each time keeps it short.
            let next = self.earlier[self.earlier[unit as usize] as usize];
            self.earlier[unit as usize] = next;
            unit = next;
        }
        unit
    }

    pub fn tie(&mut self, one: u32, other: u32) {
        let leaders = [self.leader(one), self.leader(other)];
        self.earlier[leaders[0].max(leaders[1]) as usize] = leaders[0].min(leaders[1]);
    }

    pub fn tie_all(&mut self, mut units: impl Iterator<Item = u32>) {
        let Some(first) = units.next() else { return };
        for unit in units {
            self.tie(first, unit);
        }
    }
}
