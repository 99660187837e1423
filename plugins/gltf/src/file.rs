//! Opening a glTF file and its buffers.

use std::borrow::Cow;
use std::collections::HashSet;

use base64::Engine;
use subscene_baking::{BakeError, FileRef, Reader};

use crate::budget::Budget;
use crate::json::{self, Root, item};

/// Required extensions that we read, or that change nothing but how a surface looks.
const HARMLESS: [&str; 7] = [
    "KHR_mesh_quantization",
    "EXT_mesh_gpu_instancing",
    "KHR_lights_punctual",
    "KHR_texture_",
    "EXT_texture_",
    "KHR_materials_",
    "KHR_xmp",
];

pub struct Gltf<'s> {
    pub file: FileRef,
    pub root: Root,
    pub budget: Budget,
    buffers: Vec<Cow<'s, [u8]>>,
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

/// A `.glb` file's JSON, and its binary chunk.
fn split_glb(bytes: &[u8]) -> Option<(&[u8], Option<&[u8]>)> {
    fn chunk<'b>(bytes: &'b [u8], kind: &[u8; 4]) -> Option<(&'b [u8], &'b [u8])> {
        let (len, rest) = bytes.split_first_chunk()?;
        rest.strip_prefix(kind)?.split_at_checked(u32::from_le_bytes(*len) as usize)
    }
    let (json, rest) = chunk(bytes.get(12..)?, b"JSON")?;
    Some((json, chunk(rest, b"BIN\0").map(|(binary, _)| binary)))
}

fn parse(bytes: &[u8]) -> Result<(Root, Option<&[u8]>), String> {
    let (text, binary) = if bytes.starts_with(b"glTF") {
        split_glb(bytes).ok_or("this is cut short, or is not glTF 2.0")?
    } else {
        (bytes, None)
    };
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let text = &text[..text.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)];
    let root: Root = serde_json::from_slice(text).map_err(|cause| format!("this is not valid glTF: {cause}"))?;
    if !root.asset.version.starts_with("2.") {
        return Err("this is not glTF 2.0".into());
    }
    match root.extensions_required.iter().find(|name| !HARMLESS.iter().any(|prefix| name.starts_with(prefix))) {
        Some(name) => Err(format!("this needs the extension `{name}`, which is not supported; export it without")),
        None => Ok((root, binary)),
    }
}

impl<'s> Gltf<'s> {
    pub fn open(file: &FileRef, reader: &mut Reader<'s>) -> Result<Self, BakeError> {
        let (root, binary) = parse(reader.read(file)?)?;
        let load = |buffer: &json::Buffer| match buffer.uri.as_deref().map(|uri| locate(file, uri)).transpose()? {
            Some(Located::File(file)) => reader.read(&file).map(Cow::Borrowed),
            Some(Located::Embedded(bytes)) => Ok(Cow::Owned(bytes)),
            None => Ok(Cow::Borrowed(binary.unwrap_or_default())),
        };
        let buffers: Vec<_> = root.buffers.iter().map(load).collect::<Result<_, _>>()?;
        // Several buffers may be one file, which counts once.
        let distinct: HashSet<_> = buffers.iter().map(|buffer| (buffer.as_ptr(), buffer.len())).collect();
        let budget = Budget::for_buffers_of(distinct.iter().map(|(_, len)| len).sum());
        Ok(Self { file: file.clone(), root, budget, buffers })
    }

    /// A buffer view's bytes and stride.
    pub fn view(&self, index: usize) -> Result<(&[u8], Option<usize>), String> {
        let view = item(&self.root.buffer_views, index, "buffer view")?;
        let bytes = item(&self.buffers, view.buffer, "buffer")?
            .get(view.byte_offset..)
            .and_then(|rest| rest.get(..view.byte_length));
        Ok((bytes.ok_or_else(|| format!("the buffer view {index} runs past the end of its buffer"))?, view.byte_stride))
    }
}
