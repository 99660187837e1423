//! From an image file's bytes to its pixels.

mod ktx;

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageError, ImageReader};
use subscene_baking::BakeError;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::options::DecoderOptions;

/// At four bytes each, they take 2 GiB.
const MOST_PIXELS: u64 = 1 << 29;

fn unreadable(cause: ImageError) -> BakeError {
    let error = BakeError::new(format!("cannot read this image: {cause}"));
    if matches!(cause, ImageError::Unsupported(_)) {
        error.help("save it as PNG, JPEG, WebP, KTX2 or Radiance HDR")
    } else {
        error
    }
}

fn decoder(bytes: &[u8]) -> Result<impl ImageDecoder, BakeError> {
    let format = image::guess_format(bytes).map_err(unreadable)?;
    ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(unreadable)
}

fn check_size((width, height): (u32, u32)) -> Result<(), BakeError> {
    match u64::from(width) * u64::from(height) {
        0 => Err("this image has no pixels".into()),
        1..=MOST_PIXELS => Ok(()),
        _ => {
            Err(format!("this image is {width} × {height} pixels, and the limit is {MOST_PIXELS} pixels in all").into())
        }
    }
}

/// How many pixels an image's header says that it has; 0 if it will be refused.
pub fn pixel_count(bytes: &[u8]) -> u64 {
    let (width, height) = size(bytes).filter(|size| check_size(*size).is_ok()).unwrap_or_default();
    u64::from(width) * u64::from(height)
}

/// `image` fills what is missing from a JPEG with grey, and says nothing.
fn is_cut_short_jpeg(bytes: &[u8]) -> bool {
    const START: [u8; 2] = [0xFF, 0xD8];
    const END: [u8; 2] = [0xFF, 0xD9];
    if !bytes.starts_with(&START) || bytes.ends_with(&END) {
        return false;
    }
    // Cameras append data of their own, so it may yet be whole.
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options.set_strict_mode(false));
    decoder.set_incremental_mode(true);
    decoder.decode().is_err_and(|error| error.is_recoverable_eof())
}

/// An image of floats is linear. What whole numbers mean is up to the material, as glTF has it, and not to the file.
pub fn decode(bytes: &[u8]) -> Result<DynamicImage, BakeError> {
    if ktx::is_ktx2(bytes) {
        return ktx::decode(bytes);
    }
    let decoder = decoder(bytes)?;
    check_size(decoder.dimensions())?;
    if is_cut_short_jpeg(bytes) {
        return Err("cannot read this image: the file ends before its last pixel".into());
    }
    DynamicImage::from_decoder(decoder).map_err(unreadable)
}

/// The width and height that its header gives.
pub fn size(bytes: &[u8]) -> Option<(u32, u32)> {
    if ktx::is_ktx2(bytes) { ktx::size(bytes) } else { decoder(bytes).ok().map(|image| image.dimensions()) }
}
