//! Structural comparison of types, naming the first field that differs.

use super::{Field, Type, TypeError};

/// Judges a `BlobRef`, given its target in the code and its target as baked.
pub(crate) type JudgeBlob<'a> = &'a mut dyn FnMut(&Type, &Type) -> Result<(), TypeError>;

impl Type {
    /// Checks that bytes `baked` with another type can be read as this one, with no conversion.
    pub fn matches(&self, baked: &Type) -> Result<(), TypeError> {
        self.matches_with(baked, &mut Type::matches)
    }

    pub(crate) fn matches_with(&self, baked: &Type, judge: JudgeBlob<'_>) -> Result<(), TypeError> {
        let differ = || Err(TypeError::new(format!("baked as {baked}, but the code has {self}")));
        match (self, baked) {
            (Self::Blob(ours), Self::Blob(theirs)) => judge(ours, theirs),
            (Self::List(ours), Self::List(theirs))
            | (Self::Map(ours), Self::Map(theirs))
            | (Self::Pointer(ours), Self::Pointer(theirs)) => ours.matches_with(theirs, judge),
            (Self::Array(ours, count), Self::Array(theirs, baked_count)) if count == baked_count => {
                ours.matches_with(theirs, judge)
            }
            (Self::Enclosing(ours), Self::Enclosing(theirs)) if ours == theirs => Ok(()),
            (Self::ShortString(ours), Self::ShortString(theirs)) if ours == theirs => Ok(()),
            (Self::Asset(_), Self::Asset(_)) => Ok(()),
            (Self::Struct(ours), Self::Struct(theirs)) => {
                match_fields(&ours.fields, &theirs.fields, judge)?;
                match_extent(self, baked)
            }
            (Self::Enum(ours), Self::Enum(theirs)) if ours.variants.len() == theirs.variants.len() => {
                for (ours, theirs) in ours.variants.iter().zip(&theirs.variants) {
                    if ours.name != theirs.name || ours.tag != theirs.tag {
                        return differ();
                    }
                    match_fields(&ours.fields, &theirs.fields, judge).map_err(|error| error.within(&ours.name))?;
                }
                match_extent(self, baked)
            }
            _ if self.keyword_index().is_some() && self.keyword_index() == baked.keyword_index() => Ok(()),
            _ => differ(),
        }
    }
}

fn match_extent(ours: &Type, baked: &Type) -> Result<(), TypeError> {
    if (ours.size(), ours.align()) == (baked.size(), baked.align()) {
        return Ok(());
    }
    let extent = |ty: &Type| format!("{} bytes aligned to {}", ty.size(), ty.align());
    Err(TypeError::new(format!("baked as {}, but the code has {}", extent(baked), extent(ours))))
}

fn match_fields(ours: &[Field], baked: &[Field], judge: JudgeBlob<'_>) -> Result<(), TypeError> {
    let fault = |field: &Field, cause: &str| Err(TypeError::new(cause).within(&field.name));
    let named = |fields: &[Field], field: &Field| fields.iter().position(|other| other.name == field.name);
    if let Some(field) = ours.iter().find(|field| named(baked, field).is_none()) {
        return fault(field, "the code has it, but it was not baked");
    }
    if let Some(field) = baked.iter().find(|field| named(ours, field).is_none()).or(baked.get(ours.len())) {
        return fault(field, "it was baked, but the code lacks it");
    }
    for (field, theirs) in ours.iter().zip(baked) {
        if field.name == theirs.name {
            field.ty.matches_with(&theirs.ty, judge).map_err(|error| error.within(&field.name))?;
        }
        if field.name != theirs.name || field.offset != theirs.offset {
            return fault(field, "it was baked at another offset");
        }
    }
    ours.get(baked.len()).map_or(Ok(()), |field| fault(field, "the code has it, but it was not baked"))
}
