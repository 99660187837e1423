//! The changes to the type of a number, a vector or a short string that lose nothing.

use super::Type;

#[doc(hidden)]
impl Type {
    /// Whether both are numbers, vectors or short strings, and `wider` holds every value of this one.
    pub fn widens_to(&self, wider: &Type) -> bool {
        if let (Type::ShortString(bytes), Type::ShortString(room)) = (self, wider) {
            return bytes < room;
        }
        if let Some(((from, count), (to, wider_count))) = self.numbers().zip(wider.lanes()) {
            let is_rotation = |ty: &Type| matches!(ty, Type::Quat | Type::DQuat);
            let is_same_shape = count == wider_count && is_rotation(self) == is_rotation(wider);
            return is_same_shape && wider.matches(self).is_err() && (from.widens_to(to) || to.matches(from).is_ok());
        }
        let exact = match wider {
            Type::F32 => Some((-(1 << 24), 1 << 24)),
            Type::F64 => Some((-(1 << 53), 1 << 53)),
            other => other.integer_range(),
        };
        matches!((self, wider), (Type::F32, Type::F64))
            || self.integer_range().zip(exact).is_some_and(|(from, to)| to.0 <= from.0 && from.1 <= to.1)
    }

    /// The lanes of a vector, or the elements of an array that a game has used for want of one.
    fn numbers(&self) -> Option<(&Type, u32)> {
        if let Type::Array(element, count) = self { Some((element, *count)) } else { self.lanes() }
    }

    /// Writes the value at the start of `old` to the start of `new`, as a type that this one widens to.
    pub fn widen(&self, old: &[u8], wider: &Type, new: &mut [u8]) {
        let new = &mut new[..wider.size() as usize];
        if let Some(((from, _), (to, _))) = self.numbers().zip(wider.lanes()) {
            for (old, new) in old.chunks(from.size() as usize).zip(new.chunks_mut(to.size() as usize)) {
                from.widen(old, to, new);
            }
            return;
        }
        if matches!(self, Type::ShortString(_)) || wider.matches(self).is_ok() {
            let size = self.size() as usize;
            new.fill(0);
            return new[..size].copy_from_slice(&old[..size]);
        }
        match (self.read_integer(old), wider) {
            (None, _) => new.copy_from_slice(&f64::from(bytemuck::pod_read_unaligned::<f32>(&old[..4])).to_le_bytes()),
            (Some(value), Type::F32) => new.copy_from_slice(&(value as f32).to_le_bytes()),
            (Some(value), Type::F64) => new.copy_from_slice(&(value as f64).to_le_bytes()),
            (Some(value), _) => new.copy_from_slice(&value.to_le_bytes()[..wider.size() as usize]),
        }
    }
}
