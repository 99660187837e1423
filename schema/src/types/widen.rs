//! The changes to a number's type that lose nothing.

use super::Type;

#[doc(hidden)]
impl Type {
    /// Whether both are numbers, and `wider` holds every value of this one.
    pub fn widens_to(&self, wider: &Type) -> bool {
        let exact = match wider {
            Type::F32 => Some((-(1 << 24), 1 << 24)),
            Type::F64 => Some((-(1 << 53), 1 << 53)),
            other => other.integer_range(),
        };
        matches!((self, wider), (Type::F32, Type::F64))
            || self.integer_range().zip(exact).is_some_and(|(from, to)| to.0 <= from.0 && from.1 <= to.1)
    }

    /// Writes the number at the start of `old` to the start of `new`, as a type that this one widens to.
    pub fn widen(&self, old: &[u8], wider: &Type, new: &mut [u8]) {
        let new = &mut new[..wider.size() as usize];
        match (self.read_integer(old), wider) {
            (None, _) => new.copy_from_slice(&f64::from(bytemuck::pod_read_unaligned::<f32>(&old[..4])).to_le_bytes()),
            (Some(value), Type::F32) => new.copy_from_slice(&(value as f32).to_le_bytes()),
            (Some(value), Type::F64) => new.copy_from_slice(&(value as f64).to_le_bytes()),
            (Some(value), _) => new.copy_from_slice(&value.to_le_bytes()[..wider.size() as usize]),
        }
    }
}
