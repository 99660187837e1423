//! Following a migration's steps over one blob, in time linear in the sizes of the old blob and the new.

use std::sync::Arc;

use super::{Arm, Converted, Elements, Member, Migration, Step, StepId};
use crate::TypeError;
use crate::blob::validate::validate;
use crate::blob::{BlobType, Cursor, MAX_BLOB_DEPTH, SharedBytes, Writer};

impl Migration {
    /// `baked` has been validated as the type that this was planned from, and `ty` is the type that it was planned for.
    pub(in crate::blob) fn run(&self, baked: &[u8], ty: &Arc<BlobType>) -> Result<Converted, TypeError> {
        let writer = Writer::new(ty.ty().size() as usize);
        let mut run = Run { steps: &self.steps, writer, references: Vec::new(), depth: 0 };
        run.value(0, Cursor::root(baked), 0)?;
        let bytes = run.writer.finish();
        validate(ty.ty(), &bytes, &mut |_, _| {})?;
        Ok(Converted { ty: ty.clone(), bytes: SharedBytes::copy_of(&bytes), references: run.references })
    }
}

struct Run<'a> {
    steps: &'a [Step],
    writer: Writer,
    references: Vec<(u64, Arc<BlobType>)>,
    depth: usize,
}

impl Run<'_> {
    fn value(&mut self, step: StepId, old: Cursor<'_>, at: usize) -> Result<(), TypeError> {
        // The baked blob is within the limit, but a new field can deepen it, even without end.
        if self.depth > MAX_BLOB_DEPTH {
            return Err(TypeError::new(format!("values would nest more than {MAX_BLOB_DEPTH} deep")));
        }
        self.depth += 1;
        match &self.steps[step] {
            Step::Copy(size) => self.writer.put(at, old.bytes(*size)),
            Step::Constant(bytes) => self.writer.put(at, bytes),
            Step::Widen(from, to) => {
                from.widen(old.bytes(from.size() as usize), to, &mut self.writer.bytes_mut()[at..]);
            }
            Step::Reference(target) => {
                self.writer.put(at, old.bytes(size_of::<u64>()));
                if let (id @ 1.., Some(target)) = (old.read::<u64>(), target) {
                    self.references.push((id, target.clone()));
                }
            }
            Step::Bytes => {
                self.check_room(old.string().len(), 1)?;
                self.writer.string(at, old.string());
            }
            Step::List(elements) => self.list(elements, old, at)?,
            Step::Pointer(pointee) => self.pointer(pointee, old.pointee(), at)?,
            Step::NewPointer(pointee) => self.pointer(pointee, old, at)?,
            Step::Array { elements, baked, len, filler } => {
                for index in 0..*len {
                    let step = filler.filter(|_| index >= *baked).unwrap_or(elements.step);
                    self.value(step, old.offset(index * elements.old_size), at + index * elements.size)?;
                }
            }
            Step::Struct(members) => self.members(members, old, at)?,
            Step::Enum(arms) => {
                let found = arms.iter().find(|(tag, _)| *tag == old.read::<u8>());
                let (_, arm) = found.ok_or_else(|| TypeError::new("an enum's tag matches no variant"))?;
                self.arm(arm.as_ref().map_err(Clone::clone)?, old, at)?;
            }
            Step::NewEnum(arm) => self.arm(arm, old, at)?,
        }
        self.depth -= 1;
        Ok(())
    }

    /// Refuses what would pass the limit on a blob's size, before the memory is taken.
    fn check_room(&mut self, count: usize, size: usize) -> Result<(), TypeError> {
        let end = self.writer.bytes_mut().len() as u64 + count as u64 * size.max(1) as u64;
        if end > u32::MAX.into() || end > isize::MAX as u64 {
            return Err(TypeError::new("the converted blob would pass the limit of 4 GiB"));
        }
        Ok(())
    }

    fn list(&mut self, elements: &Elements, old: Cursor<'_>, at: usize) -> Result<(), TypeError> {
        let (old_first, len) = old.list();
        self.check_room(len, elements.size)?;
        let first = self.writer.list(at, len, elements.size, elements.align);
        // Pixels and vertices go in one piece.
        if let Step::Copy(size) = self.steps[elements.step] {
            self.writer.put(first, old_first.bytes(len * size));
            return Ok(());
        }
        for index in 0..len {
            let old = old_first.offset(index * elements.old_size.max(1));
            self.value(elements.step, old, first + index * elements.size.max(1))?;
        }
        Ok(())
    }

    fn pointer(&mut self, pointee: &Elements, old: Cursor<'_>, at: usize) -> Result<(), TypeError> {
        self.check_room(1, pointee.size)?;
        let at = self.writer.pointer(at, pointee.size, pointee.align);
        self.value(pointee.step, old, at)
    }

    fn arm(&mut self, arm: &Arm, old: Cursor<'_>, at: usize) -> Result<(), TypeError> {
        self.writer.put(at, &[arm.tag]);
        self.members(&arm.members, old, at).map_err(|error| error.within(&arm.name))
    }

    fn members(&mut self, members: &[Member], old: Cursor<'_>, at: usize) -> Result<(), TypeError> {
        for member in members {
            let source = member.default.as_deref().map_or(old, Cursor::root);
            let written = self.value(member.step, source.offset(member.from), at + member.to);
            written.map_err(|error| error.within(&member.name))?;
        }
        Ok(())
    }
}
