//! What becomes of an image.

use image::{ImageBuffer, Rgb, Rgb32FImage, RgbImage};
use subscene_render::{ColorSpace, Environment, Filter, TextureFormat};

use super::*;

fn with_settings(material: &str, image: &[u8], settings: &str) -> Project {
    let settings = format!("Settings({settings})");
    desktop(&plane(material), &[("a.png", image), ("project.settings.ron", settings.as_bytes())])
}

fn baked(material: &str, image: &[u8], settings: &str) -> Loaded {
    Loaded::from(&with_settings(material, image, settings))
}

const COLOR: &str = r#"texture: "a.png""#;
const NORMAL: &str = r#"normal_texture: "a.png""#;
const EXACT: &str = "textures: (format: Uncompressed)";

fn pixels(texture: &GpuTextureView<'_>, level: usize) -> Vec<[u8; 4]> {
    texture.to_rgba8(level).unwrap().as_chunks().0.to_vec()
}

#[test]
fn each_use_gets_its_own_format_and_every_mipmap() {
    for (field, slot, format, space) in [
        ("texture", TextureSlot::Color, TextureFormat::Bc7, ColorSpace::Srgb),
        ("emissive_texture", TextureSlot::Emissive, TextureFormat::Bc7, ColorSpace::Srgb),
        ("metallic_roughness_texture", TextureSlot::MetallicRoughness, TextureFormat::Bc7, ColorSpace::Linear),
        ("normal_texture", TextureSlot::Normal, TextureFormat::Bc5, ColorSpace::Linear),
        ("occlusion_texture", TextureSlot::Occlusion, TextureFormat::Bc4, ColorSpace::Linear),
    ] {
        let loaded = baked(&format!(r#"{field}: "a.png""#), &gradient(128, 255), "");
        let texture = loaded.gpu_texture("A", slot);
        assert_eq!((texture.format, texture.color_space, texture.levels().unwrap().len()), (format, space, 8));
        let [red, ..] = pixels(&texture, 0)[128 * 64 + 80];
        assert!(red.abs_diff(159) <= 3, "{field}: {red}");
    }
}

#[test]
fn occlusion_shares_the_texture_of_an_image_that_has_roughness_too() {
    let material =
        baked(r#"occlusion_texture: "a.png", metallic_roughness_texture: "a.png""#, &gradient(128, 0), "").pbr("A");
    assert_eq!(material.textures[0].texture, material.textures[1].texture);
}

#[test]
fn colours_are_averaged_as_light_and_data_as_numbers() {
    let checks = png(2, 2, |x, y| if x == y { [255; 4] } else { [0, 0, 0, 255] });
    let loaded = baked(r#"texture: "a.png", metallic_roughness_texture: "a.png""#, &checks, "");
    assert_eq!(pixels(&loaded.gpu_texture("A", TextureSlot::Color), 1), [[188, 188, 188, 255]]);
    assert_eq!(pixels(&loaded.gpu_texture("A", TextureSlot::MetallicRoughness), 1), [[128, 128, 128, 255]]);
}

#[test]
fn an_odd_side_loses_no_row_in_a_mipmap() {
    let loaded = baked(r#"occlusion_texture: "a.png""#, &png(3, 1, |x, _| [if x == 2 { 255 } else { 0 }; 4]), "");
    assert_eq!(pixels(&loaded.gpu_texture("A", TextureSlot::Occlusion), 1)[0][0], 85);
}

#[test]
fn the_colour_of_clear_pixels_does_not_bleed_unless_alpha_hides_nothing() {
    let image = png(2, 1, |x, _| if x == 0 { [255, 0, 0, 255] } else { [0, 255, 0, 0] });
    let smallest = |material| pixels(&baked(material, &image, "").gpu_texture("A", TextureSlot::Color), 1)[0];
    assert_eq!(smallest(r#"texture: "a.png", alpha: Blend"#), [255, 3, 0, 128]);
    assert_eq!(smallest(COLOR), [188, 188, 0, 128]);
}

#[test]
fn averaged_normals_have_a_length_of_one() {
    // 90° apart, so their mean is short. Normalised, it is 45° from each.
    let loaded = baked(NORMAL, &png(2, 1, |x, _| if x == 0 { [255, 128, 128, 255] } else { [128, 128, 255, 255] }), "");
    assert_eq!(pixels(&loaded.gpu_texture("A", TextureSlot::Normal), 1)[0][..2], [218, 128]);
}

#[test]
fn a_cut_out_keeps_its_coverage() {
    let speckled = png(128, 128, |x, y| [0, 99, 0, fastrand::Rng::with_seed((128 * y + x).into()).u8(..)]);
    for (settings, tolerance) in [(EXACT, 0.02), ("", 0.06)] {
        let loaded = baked(r#"texture: "a.png", alpha: Mask(0.75)"#, &speckled, settings);
        for level in 0..5 {
            let pixels = pixels(&loaded.gpu_texture("A", TextureSlot::Color), level);
            let drawn = pixels.iter().filter(|pixel| f32::from(pixel[3]) / 255.0 >= 0.75).count();
            let fraction = drawn as f32 / pixels.len() as f32;
            assert!((fraction - 0.25).abs() < tolerance, "{settings}: {fraction} at level {level}");
        }
    }
}

#[test]
fn a_size_that_is_no_multiple_of_four_still_covers_its_mesh() {
    let quarters = png(101, 70, |x, y| [if x < 50 { 0 } else { 255 }, if y < 35 { 0 } else { 255 }, 0, 255]);
    let loaded = baked(COLOR, &quarters, "");
    let texture = loaded.gpu_texture("A", TextureSlot::Color);
    assert_eq!((texture.width, texture.height, texture.format), (104, 72, TextureFormat::Bc7));
    let pixels = pixels(&texture, 0);
    for (x, y, expected) in [(0, 0, [0, 0]), (47, 31, [0, 0]), (56, 31, [255, 0]), (103, 71, [255, 255])] {
        let [red, green, ..] = pixels[104 * y + x];
        assert!(red.abs_diff(expected[0]) <= 2 && green.abs_diff(expected[1]) <= 2, "{x}, {y}: {red}, {green}");
    }
    assert_eq!(texture.levels().unwrap().last().map(|level| (level.width, level.height)), Some((1, 1)));
}

#[test]
fn pixel_art_and_palettes_keep_every_pixel_on_every_target() {
    let noise = |x: u32, y: u32| fastrand::Rng::with_seed((1000 * y + x).into()).u32(..).to_le_bytes();
    for (width, height, material, settings, filter) in [
        (601, 30, r#"texture: "a.png", filter: Nearest"#, "", Filter::Nearest),
        (601, 30, COLOR, r#"paths: { "*.png": (textures: (filter: Nearest)) }"#, Filter::Nearest),
        (255, 1, COLOR, "", Filter::Linear),
        (1, 1, COLOR, "", Filter::Linear),
    ] {
        let image = png(width, height, noise);
        for target in [Target::Desktop, Target::Web] {
            let loaded = Loaded::from(&with_settings(material, &image, settings).target(target));
            let original = image::load_from_memory(&image).unwrap().into_bytes();
            assert!(loaded.gpu_texture("A", TextureSlot::Color).to_rgba8(0) == Some(original));
            assert_eq!(loaded.pbr("A").textures[0].sampler.magnify, filter);
        }
    }
}

#[test]
fn later_and_narrower_settings_win_field_by_field() {
    let settings = r#"
        textures: (max_size: 100, mipmaps: false),
        paths: { "a.png": (textures: (max_size: 50, format: Bc)) },
        targets: { Web: (paths: { "*.png": (textures: (format: Uncompressed, mipmaps: true)) }) },
    "#;
    let image = png(200, 100, |_, _| [9; 4]);
    let facts = |target, settings| {
        let loaded = Loaded::from(&with_settings(COLOR, &image, settings).target(target));
        let texture = loaded.gpu_texture("A", TextureSlot::Color);
        (texture.width, texture.height, texture.format, texture.level_count)
    };
    assert_eq!(facts(Target::Desktop, settings), (48, 28, TextureFormat::Bc7, 1));
    assert_eq!(facts(Target::Web, settings), (50, 25, TextureFormat::Rgba8, 6));
    assert_eq!(facts(Target::Web, ""), (200, 100, TextureFormat::Rgba8, 8));
    for (settings, message) in [("textures: (max_size: 0)", "0"), ("textures: (qualty: Best)", "`quality`")] {
        assert_contains(diagnostics(&with_settings(COLOR, &image, settings)), message);
    }
}

/// One level, stored as it is.
fn ktx2(format: u32, [width, height]: [u32; 2], faces: u32, data: &[u8]) -> Vec<u8> {
    const DESCRIPTOR_AT: u32 = 104;
    let mut file = b"\xabKTX 20\xbb\r\n\x1a\n".to_vec();
    let header = [format, 1, width, height, 0, 0, faces, 1, 0, DESCRIPTOR_AT, 4, 0, 0];
    file.extend(header.into_iter().flat_map(u32::to_le_bytes));
    let places = [0, 0, u64::from(DESCRIPTOR_AT) + 4, data.len() as u64, data.len() as u64];
    file.extend(places.into_iter().flat_map(u64::to_le_bytes));
    file.extend(4u32.to_le_bytes());
    [&file, data].concat()
}

const KTX_RGB8: u32 = 23;

#[test]
fn every_kind_of_file_gives_the_same_colour_whatever_it_is_called() {
    let flat = RgbImage::from_pixel(2, 2, Rgb([200, 100, 50]));
    let deep = ImageBuffer::from_pixel(2, 2, Rgb([200u16, 100, 50].map(|byte| byte * 257)));
    for file in [
        encoded(deep, ImageFormat::Png),
        encoded(flat.clone(), ImageFormat::Jpeg),
        encoded(flat.clone(), ImageFormat::WebP),
        ktx2(KTX_RGB8, [2, 2], 1, &flat),
    ] {
        let loaded = baked(COLOR, &file, "");
        let pixel = pixels(&loaded.gpu_texture("A", TextureSlot::Color), 0)[3];
        assert!(pixel.iter().zip([200, 100, 50, 255]).all(|(a, b)| a.abs_diff(b) <= 2), "{pixel:?}");
    }
}

#[test]
fn a_jpeg_that_is_cut_short_is_refused_and_one_with_a_trailer_is_not() {
    let noise = RgbImage::from_fn(128, 128, |x, y| Rgb([(x * y) as u8, x as u8, y as u8]));
    let whole = encoded(noise, ImageFormat::Jpeg);
    assert_contains(diagnostics(&with_settings(COLOR, &whole[..whole.len() / 2], EXACT)), "ends before its last pixel");
    assert_eq!(diagnostics(&with_settings(COLOR, &[&whole[..], b"trailer"].concat(), EXACT)), "");
}

#[test]
fn an_emissive_texture_that_cannot_show_is_reported() {
    let with =
        |more: &str| diagnostics(&with_settings(&format!(r#"emissive_texture: "a.png", {more}"#), &gradient(4, 0), ""));
    assert_contains(with(""), "[unused-material-field]");
    assert_eq!(with("emissive: (1, 1, 1)"), "");
}

#[test]
fn grey_with_alpha_is_widened() {
    let image = encoded(ImageBuffer::from_pixel(3, 1, image::LumaA([90u8, 40])), ImageFormat::Png);
    assert_eq!(pixels(&baked(COLOR, &image, "").gpu_texture("A", TextureSlot::Color), 0), [[90, 90, 90, 40]; 3]);
}

#[test]
fn a_normal_map_that_has_only_x_and_y_keeps_its_direction() {
    const KTX_BC5: u32 = 141;
    let block = [[200, 200, 0, 0, 0, 0, 0, 0], [100, 100, 0, 0, 0, 0, 0, 0]];
    let loaded = baked(NORMAL, &ktx2(KTX_BC5, [4, 4], 1, block.as_flattened()), "textures: (format: Bc)");
    for level in [0, 2] {
        assert_eq!(pixels(&loaded.gpu_texture("A", TextureSlot::Normal), level)[0][..2], [200, 100]);
    }
}

#[test]
fn sixteen_bits_are_kept_on_request() {
    let image = encoded(ImageBuffer::from_pixel(1, 1, image::Luma([300u16])), ImageFormat::Png);
    let loaded = baked(r#"occlusion_texture: "a.png""#, &image, "textures: (format: Float)");
    let red = loaded.gpu_texture("A", TextureSlot::Occlusion).to_rgba32f(0).unwrap()[0];
    assert!((red * 65535.0 - 300.0).abs() < 0.5, "{red}");
}

#[test]
fn a_sky_stays_brighter_than_white() {
    let sun = encoded(Rgb32FImage::from_pixel(128, 64, Rgb([40.0, 20.0, 10.0])), ImageFormat::Hdr);
    let objects = r#"(name: "E", components: [Environment(sky: (texture: "sky.hdr"))])"#;
    for (target, format) in [(Target::Desktop, TextureFormat::Bc6h), (Target::Web, TextureFormat::Rgba16Float)] {
        let loaded = Loaded::from(&desktop(objects, &[("sky.hdr", &sun)]).target(target));
        let sky = loaded.world.blob(loaded.get::<Environment>("E").atmosphere).unwrap().sky.unwrap();
        let texture = loaded.world.blob(sky.texture).unwrap();
        assert_eq!(texture.format, format);
        for level in [0, 7] {
            assert_near(*texture.to_rgba32f(level).unwrap().first_chunk::<3>().unwrap(), (40.0, 20.0, 10.0), 0.5);
        }
    }
}

#[test]
fn a_bad_image_is_an_error_that_names_its_file_its_field_and_the_cause() {
    let whole = gradient(64, 0);
    for (file, cause) in [
        (whole[..whole.len() / 2].to_vec(), "cannot read this image"),
        (Vec::new(), "save it as PNG"),
        (b"GIF89a and so on".to_vec(), "save it as PNG"),
        (ktx2(KTX_RGB8, [2, 2], 1, &[0; 11]), "disagree"),
        (ktx2(KTX_RGB8, [1, 1], 6, &[0; 18]), "cube map"),
        (ktx2(KTX_RGB8, [1 << 16; 2], 1, &[0; 3]), "limit"),
        (ktx2(157, [4, 4], 1, &[0; 16]), "ASTC"),
    ] {
        let report = with_settings(NORMAL, &file, "").check().unwrap();
        let [error] = &report.diagnostics[..] else { panic!("{}", diagnostics_of(&report)) };
        assert_contains(&error.message, "`a.png`");
        assert_contains(error, cause);
        assert_eq!(error.place.column as usize, scene(&plane(NORMAL)).find(r#""a.png""#).unwrap() + 1);
    }
}

#[test]
fn no_damage_to_an_image_makes_a_processor_panic() {
    let flat = RgbImage::from_pixel(5, 3, Rgb([200, 100, 50]));
    let bright = encoded(Rgb32FImage::new(5, 3), ImageFormat::Hdr);
    let random = &mut fastrand::Rng::with_seed(1);
    for file in [gradient(5, 0), encoded(flat.clone(), ImageFormat::WebP), bright, ktx2(KTX_RGB8, [5, 3], 1, &flat)] {
        for _ in 0..25 {
            let mut damaged = file.clone();
            damaged[random.usize(..file.len())] ^= 1 << random.u8(..8);
            let shown = diagnostics(&with_settings(COLOR, &damaged, "textures: (max_size: 8)"));
            assert!(!shown.contains("panicked"), "{shown}");
        }
    }
}

#[cfg(not(feature = "astc"))]
#[test]
fn astc_is_refused_by_name_without_its_feature() {
    let image = gradient(128, 0);
    assert_contains(with_settings(COLOR, &image, "").target(Target::Mobile).check().unwrap_err(), "`astc`");
    assert_contains(diagnostics(&with_settings(COLOR, &image, "textures: (format: Astc6x6)")), "`astc`");
}

#[cfg(feature = "astc")]
#[test]
fn mobile_has_astc() {
    for (settings, format, side) in
        [("", TextureFormat::Astc4x4, 200), ("textures: (format: Astc6x6)", TextureFormat::Astc6x6, 204)]
    {
        let loaded = Loaded::from(&with_settings(COLOR, &gradient(200, 0), settings).target(Target::Mobile));
        let texture = loaded.gpu_texture("A", TextureSlot::Color);
        assert_eq!((texture.format, texture.width, texture.levels().unwrap().len()), (format, side, 8));
        // The smallest level is one colour, which ASTC stores as a "void extent": a marker, and four 16-bit channels.
        let last = texture.levels().unwrap()[7].bytes;
        assert_eq!((last[0], last[13], last[15]), (0xfc, 0, 0xff));
    }
}
