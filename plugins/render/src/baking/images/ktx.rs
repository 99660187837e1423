//! KTX2 files. Only the largest level is read, as the settings decide the mipmaps and the format.

use std::borrow::Cow;
use std::io::Read;

use block_compression::half::f16;
use image::{DynamicImage, ImageBuffer, Rgba};
use ktx2::{Format, SupercompressionScheme};
use subscene_baking::BakeError;

use super::check_size;
use crate::{TextureFormat, TextureLevel};

type File<'a> = ktx2::Reader<&'a [u8]>;

/// How a level's bytes are to be read.
#[derive(Clone, Copy)]
enum Storage {
    /// Each with the number of channels.
    Bytes(usize),
    Words(usize),
    Halves(usize),
    Floats(usize),
    Blocks(TextureFormat),
}

pub fn is_ktx2(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\xabKTX 20")
}

pub fn size(bytes: &[u8]) -> Option<(u32, u32)> {
    let header = ktx2::Header::from_bytes(bytes.first_chunk()?).ok()?;
    // A height of 0 stands for a single row.
    Some((header.pixel_width, header.pixel_height.max(1)))
}

fn damaged(cause: impl std::fmt::Display) -> BakeError {
    format!("this KTX2 image is damaged: {cause}").into()
}

impl Storage {
    fn of(format: Format) -> Option<Self> {
        Some(match format {
            Format::R8_UNORM | Format::R8_SRGB => Self::Bytes(1),
            Format::R8G8_UNORM | Format::R8G8_SRGB => Self::Bytes(2),
            Format::R8G8B8_UNORM | Format::R8G8B8_SRGB => Self::Bytes(3),
            Format::R8G8B8A8_UNORM | Format::R8G8B8A8_SRGB => Self::Bytes(4),
            Format::R16_UNORM => Self::Words(1),
            Format::R16G16_UNORM => Self::Words(2),
            Format::R16G16B16_UNORM => Self::Words(3),
            Format::R16G16B16A16_UNORM => Self::Words(4),
            Format::R16G16B16_SFLOAT => Self::Halves(3),
            Format::R16G16B16A16_SFLOAT => Self::Halves(4),
            Format::R32G32B32_SFLOAT => Self::Floats(3),
            Format::R32G32B32A32_SFLOAT => Self::Floats(4),
            Format::BC4_UNORM_BLOCK => Self::Blocks(TextureFormat::Bc4),
            Format::BC5_UNORM_BLOCK => Self::Blocks(TextureFormat::Bc5),
            Format::BC6H_UFLOAT_BLOCK => Self::Blocks(TextureFormat::Bc6h),
            Format::BC7_UNORM_BLOCK | Format::BC7_SRGB_BLOCK => Self::Blocks(TextureFormat::Bc7),
            _ => return None,
        })
    }

    fn len(self, width: u32, height: u32) -> usize {
        let pixels = width as usize * height as usize;
        match self {
            Self::Bytes(channels) => pixels * channels,
            Self::Words(channels) | Self::Halves(channels) => pixels * channels * 2,
            Self::Floats(channels) => pixels * channels * 4,
            Self::Blocks(format) => {
                width.div_ceil(4) as usize * height.div_ceil(4) as usize * format.block_bytes() as usize
            }
        }
    }
}

/// Fills in the channels that a pixel lacks, as a GPU does.
fn widened<T: Copy + Default, const N: usize>(
    bytes: &[u8],
    channels: usize,
    one: T,
    read: impl Fn([u8; N]) -> T,
) -> Vec<T> {
    let mut samples = Vec::with_capacity(4 * bytes.len() / N / channels);
    for stored in bytes.as_chunks::<N>().0.chunks_exact(channels) {
        let mut pixel = [T::default(), T::default(), T::default(), one];
        for (sample, bytes) in pixel.iter_mut().zip(stored) {
            *sample = read(*bytes);
        }
        samples.extend(pixel);
    }
    samples
}

fn image_of<T: image::Primitive>(width: u32, height: u32, samples: Vec<T>) -> Option<DynamicImage>
where
    Rgba<T>: image::Pixel<Subpixel = T>,
    DynamicImage: From<ImageBuffer<Rgba<T>, Vec<T>>>,
{
    ImageBuffer::<Rgba<T>, _>::from_raw(width, height, samples).map(DynamicImage::from)
}

fn unpack(storage: Storage, width: u32, height: u32, bytes: &[u8]) -> Option<DynamicImage> {
    let half = |bytes| f16::from_le_bytes(bytes).to_f32();
    match storage {
        Storage::Bytes(channels) => image_of(width, height, widened(bytes, channels, u8::MAX, u8::from_le_bytes)),
        Storage::Words(channels) => image_of(width, height, widened(bytes, channels, u16::MAX, u16::from_le_bytes)),
        Storage::Halves(channels) => image_of(width, height, widened(bytes, channels, 1.0, half)),
        Storage::Floats(channels) => image_of(width, height, widened(bytes, channels, 1.0, f32::from_le_bytes)),
        Storage::Blocks(format) => {
            let level = TextureLevel { width, height, bytes_per_row: width.div_ceil(4) * format.block_bytes(), bytes };
            match format {
                TextureFormat::Bc6h => image_of(width, height, level.to_rgba32f(format)?),
                _ => image_of(width, height, level.to_rgba8(format)?),
            }
        }
    }
}

fn largest_level<'a>(file: &'a File<'_>, len: usize) -> Result<Cow<'a, [u8]>, BakeError> {
    let stored = file.levels().next().ok_or_else(|| damaged("it has no levels"))?.data;
    let bytes = match file.header().supercompression_scheme {
        None => Cow::Borrowed(stored),
        Some(SupercompressionScheme::Zstandard) => {
            let mut bytes = Vec::new();
            let decoder = ruzstd::decoding::StreamingDecoder::new(stored).map_err(damaged)?;
            decoder.take(len as u64 + 1).read_to_end(&mut bytes).map_err(damaged)?;
            Cow::Owned(bytes)
        }
        Some(scheme) => {
            let error = BakeError::new(format!("this KTX2 image is packed with {scheme:?}, which is not supported"));
            return Err(error.help("pack it with Zstandard, or not at all"));
        }
    };
    if bytes.len() == len { Ok(bytes) } else { Err(damaged("its size and its pixels disagree")) }
}

#[cfg(feature = "basis")]
fn transcode(bytes: &[u8]) -> Result<DynamicImage, BakeError> {
    use basisu::{DecodeFlags, TargetFormat, Transcoder};
    let refused = |cause| BakeError::new(format!("cannot read this Basis Universal image: {cause:?}"));
    let transcoder = Transcoder::new(bytes).map_err(refused)?;
    let (width, height) = transcoder.base_dimensions();
    let (format, storage) = match transcoder.supports(TargetFormat::Rgba32) {
        true => (TargetFormat::Rgba32, Storage::Bytes(4)),
        false => (TargetFormat::RgbaHalf, Storage::Halves(4)),
    };
    let pixels = transcoder.transcode(0, format, DecodeFlags::NONE).map_err(refused)?;
    unpack(storage, width, height, &pixels).ok_or_else(|| damaged("its size and its pixels disagree"))
}

#[cfg(not(feature = "basis"))]
fn transcode(_: &[u8]) -> Result<DynamicImage, BakeError> {
    Err(BakeError::new("this is a Basis Universal image").help("build `bake` with the feature `basis`"))
}

/// Turns and reorders the pixels as the file's metadata asks.
fn as_it_asks(mut image: DynamicImage, file: &File<'_>) -> Result<DynamicImage, BakeError> {
    for (key, value) in file.key_value_data() {
        match (key, value) {
            ("KTXorientation", [across, rest @ ..]) => {
                if *across == b'l' {
                    image = image.fliph();
                }
                if rest.first() == Some(&b'u') {
                    image = image.flipv();
                }
            }
            ("KTXswizzle", order) if !order.starts_with(b"rgba") => image = swizzled(image, order)?,
            _ => {}
        }
    }
    Ok(image)
}

fn swizzled(image: DynamicImage, order: &[u8]) -> Result<DynamicImage, BakeError> {
    let sources: Vec<usize> =
        order.iter().map_while(|letter| b"rgba01".iter().position(|known| known == letter)).collect();
    let sources: [usize; 4] = sources.try_into().map_err(|_| damaged("its swizzle is not four of `rgba01`"))?;
    fn reorder<T: Copy + Default>(samples: &mut [T], sources: [usize; 4], one: T) {
        for pixel in samples.as_chunks_mut::<4>().0 {
            let choices = [pixel[0], pixel[1], pixel[2], pixel[3], T::default(), one];
            *pixel = sources.map(|source| choices[source]);
        }
    }
    let mut image = image;
    match &mut image {
        DynamicImage::ImageRgba8(pixels) => reorder(pixels, sources, u8::MAX),
        DynamicImage::ImageRgba16(pixels) => reorder(pixels, sources, u16::MAX),
        DynamicImage::ImageRgba32F(pixels) => reorder(pixels, sources, 1.0),
        _ => unreachable!("`unpack` gives four channels"),
    }
    Ok(image)
}

pub fn decode(bytes: &[u8]) -> Result<DynamicImage, BakeError> {
    let file = File::new(bytes).map_err(damaged)?;
    let header = file.header();
    let (width, height) = (header.pixel_width, header.pixel_height.max(1));
    check_size((width, height))?;
    if header.face_count > 1 || header.layer_count > 1 || header.pixel_depth > 1 {
        return Err("this KTX2 file has a cube map, an array or a volume, and a texture is one flat image".into());
    }
    if file.is_alpha_premultiplied() == Some(true) {
        return Err(BakeError::new("this KTX2 image has premultiplied alpha").help("save it with straight alpha"));
    }
    let Some(format) = header.format else { return as_it_asks(transcode(bytes)?, &file) };
    let Some(storage) = Storage::of(format) else {
        let error = BakeError::new(format!("this KTX2 image has the format {format:?}, which is not supported"));
        return Err(error.help("use the image that it was made from, as `bake` does its own compressing"));
    };
    let level = largest_level(&file, storage.len(width, height))?;
    let image = unpack(storage, width, height, &level).ok_or_else(|| damaged("its size and its pixels disagree"))?;
    as_it_asks(image, &file)
}
