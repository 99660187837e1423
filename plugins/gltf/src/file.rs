//! Opening a glTF file and its buffers.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashSet;

use base64::Engine;
use subscene_baking::{BakeError, FileRef, Reader};

use crate::budget::Budget;
use crate::compression;
use crate::json::{Buffer, Meshopt, Root, item};
use crate::losses::Losses;
use crate::parse::parse;

/// How the names start of the extensions that a file may require. Each is either imported, or changes nothing but how a surface
/// looks and gets a warning.
const MAY_BE_REQUIRED: [&str; 8] = [
    "KHR_mesh_quantization",
    "EXT_mesh_gpu_instancing",
    "KHR_lights_punctual",
    "KHR_node_visibility",
    "KHR_texture_",
    "EXT_texture_",
    "KHR_materials_",
    "KHR_xmp",
];

pub struct Gltf<'s> {
    pub file: FileRef,
    pub root: Root,
    pub budget: Budget,
    pub losses: Losses,
    buffers: Vec<Cow<'s, [u8]>>,
    /// For each buffer view that is compressed, once it has been used.
    decompressed: Vec<OnceCell<Result<Vec<u8>, String>>>,
}

/// What a URI leads to.
pub enum Located {
    File(FileRef),
    Embedded(Vec<u8>),
}

pub fn locate(model: &FileRef, uri: &str) -> Result<Located, String> {
    if let Some(data) = uri.strip_prefix("data:") {
        let (_, encoded) = data.split_once(";base64,").ok_or("embedded data is not base64")?;
        let decoded = base64::engine::general_purpose::STANDARD_NO_PAD.decode(encoded.trim_end_matches('='));
        return decoded.map(Located::Embedded).map_err(|cause| format!("embedded data is not base64: {cause}"));
    }
    if uri.contains("://") {
        return Err(format!("`{uri}` is not a file in the scenes folder"));
    }
    Ok(Located::File(model.sibling(&percent_encoding::percent_decode_str(uri).decode_utf8_lossy())))
}

fn check_required(extension: &str) -> Result<(), String> {
    match compression::feature_for(extension) {
        Some((_, true)) => Ok(()),
        Some((feature, false)) => {
            Err(format!("this needs the extension `{extension}`, and `bake` was built without the feature `{feature}`"))
        }
        None if MAY_BE_REQUIRED.iter().any(|start| extension.starts_with(start)) => Ok(()),
        None => Err(format!("this needs the extension `{extension}`, which is not supported; export it without")),
    }
}

fn load<'s>(
    buffer: &Buffer,
    file: &FileRef,
    binary: Option<&'s [u8]>,
    reader: &mut Reader<'s>,
) -> Result<Cow<'s, [u8]>, BakeError> {
    // Such a buffer is for those who cannot decompress, and its file need not be there.
    if buffer.extensions.meshopt.fallback && cfg!(feature = "meshopt") {
        return Ok(Cow::default());
    }
    Ok(match buffer.uri.as_deref().map(|uri| locate(file, uri)).transpose()? {
        Some(Located::File(file)) => Cow::Borrowed(reader.read(&file)?),
        Some(Located::Embedded(bytes)) => Cow::Owned(bytes),
        None => Cow::Borrowed(binary.unwrap_or_default()),
    })
}

impl<'s> Gltf<'s> {
    pub fn open(file: &FileRef, bytes: &'s [u8], reader: &mut Reader<'s>) -> Result<Self, BakeError> {
        let losses = Losses::default();
        let (root, binary) = parse(bytes, &losses)?;
        for extension in &root.extensions_required {
            check_required(extension)?;
        }
        let mut buffers = Vec::new();
        for (index, buffer) in root.buffers.iter().enumerate() {
            let loaded = load(buffer, file, binary, reader);
            buffers.push(loaded.map_err(|error| error.within(&format!("the buffer {index}")))?);
        }
        // Several buffers may be one file, which counts once.
        let distinct: HashSet<_> = buffers.iter().map(|buffer| (buffer.as_ptr(), buffer.len())).collect();
        let budget = Budget::for_buffers_of(distinct.iter().map(|(_, len)| len).sum());
        let decompressed = vec![OnceCell::new(); root.buffer_views.len()];
        Ok(Self { file: file.clone(), root, budget, losses, buffers, decompressed })
    }

    fn slice(&self, buffer: usize, offset: usize, len: usize) -> Result<&[u8], String> {
        let bytes = item(&self.buffers, buffer, "buffer")?.get(offset..).and_then(|rest| rest.get(..len));
        bytes.ok_or_else(|| "it runs past the end of its buffer".into())
    }

    fn decompress(&self, view: &Meshopt) -> Result<Vec<u8>, String> {
        let compressed = self.slice(view.buffer, view.byte_offset, view.byte_length)?;
        self.budget.spend_bytes(view.count.saturating_mul(view.byte_stride))?;
        compression::meshopt::decode(compressed, view.count, view.byte_stride, &view.mode, view.filter.as_deref())
    }

    /// A buffer view's bytes and stride.
    pub fn view(&self, index: usize) -> Result<(&[u8], Option<usize>), String> {
        let view = item(&self.root.buffer_views, index, "buffer view")?;
        let bytes = match &view.extensions.meshopt {
            Some(compressed) if cfg!(feature = "meshopt") => {
                self.decompressed[index].get_or_init(|| self.decompress(compressed)).as_deref().map_err(Clone::clone)
            }
            _ => self.slice(view.buffer, view.byte_offset, view.byte_length),
        };
        Ok((bytes.map_err(|cause| format!("the buffer view {index} cannot be read: {cause}"))?, view.byte_stride))
    }
}
