//! Records that can grow.
//!
//! A record is stored as its length and then its fields. A reader ignores fields past those that it knows, and gives a default to
//! those that are not there. So a field can be added at the end, and no other change can be made.

use bincode::Decode;
use bincode::error::DecodeError;

use super::container::CONFIG;

/// Reads a field off the front of what is left of a record.
pub(super) fn next_field<T: Decode<()> + Default>(rest: &mut &[u8]) -> Result<T, DecodeError> {
    if rest.is_empty() {
        return Ok(T::default());
    }
    let (value, len) = bincode::decode_from_slice(rest, CONFIG)?;
    *rest = &rest[len..];
    Ok(value)
}

/// A least size keeps a list of empty records from taking hundreds of times its own size in memory.
macro_rules! record {
    ($(#[$about:meta])* pub struct $name:ident $(, at least $least:literal bytes)? { $($(#[$note:meta])* pub $field:ident: $ty:ty,)* }) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name { $($(#[$note])* pub $field: $ty,)* }

        impl bincode::Encode for $name {
            fn encode<E: bincode::enc::Encoder>(&self, encoder: &mut E) -> Result<(), bincode::error::EncodeError> {
                bincode::Encode::encode(&$crate::image::encode(&($(&self.$field,)*)), encoder)
            }
        }

        impl<Context> bincode::Decode<Context> for $name {
            fn decode<D>(decoder: &mut D) -> Result<Self, bincode::error::DecodeError>
            where
                D: bincode::de::Decoder<Context = Context>,
            {
                let fields: Vec<u8> = bincode::Decode::decode(decoder)?;
                $(if fields.len() < $least {
                    return Err(bincode::error::DecodeError::Other("a record is too short"));
                })?
                let mut rest = &fields[..];
                Ok(Self { $($field: $crate::image::record::next_field(&mut rest)?,)* })
            }
        }

        bincode::impl_borrow_decode!($name);
    };
}
pub(super) use record;

#[cfg(test)]
mod tests {
    use crate::image::{decode, encode};

    record! {
        pub struct Early { pub name: String, }
    }
    record! {
        pub struct Late { pub name: String, pub added: Vec<u32>, }
    }

    #[test]
    fn a_field_that_is_added_is_read_by_later_code_and_passed_over_by_earlier() {
        let late = vec![Late { name: "a".into(), added: vec![7] }, Late { name: "b".into(), added: vec![8, 9] }];
        let early: Vec<Early> = decode(&encode(&late)).unwrap();
        assert_eq!(early, ["a", "b"].map(|name| Early { name: name.into() }));

        let again: Vec<Late> = decode(&encode(&early)).unwrap();
        assert_eq!(again, ["a", "b"].map(|name| Late { name: name.into(), added: vec![] }));
    }
}
