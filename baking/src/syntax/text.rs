//! From a file's bytes to its text, however it was saved.

/// The text up to a fault, and what the fault is.
pub struct BadText {
    pub valid: String,
    pub message: String,
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, and makes every line end with `\n`.
pub fn decode(bytes: Vec<u8>) -> Result<String, BadText> {
    let text = decode_exactly(bytes)?;
    Ok(unix_lines(if text.starts_with('\u{feff}') { text.trim_start_matches('\u{feff}').into() } else { text }))
}

/// A file's text as it is stored: with its own line endings, and the means to encode it as it was.
pub struct Stored {
    /// It keeps a UTF-8 byte order mark, and not a UTF-16 one.
    pub text: String,
    /// For UTF-16.
    unit_to_bytes: Option<fn(u16) -> [u8; 2]>,
}

impl Stored {
    pub fn decode(bytes: Vec<u8>) -> Option<Self> {
        let unit_to_bytes: Option<fn(u16) -> [u8; 2]> = match bytes[..] {
            [0xff, 0xfe, ..] => Some(u16::to_le_bytes),
            [0xfe, 0xff, ..] => Some(u16::to_be_bytes),
            _ => None,
        };
        Some(Self { text: decode_exactly(bytes).ok()?, unit_to_bytes })
    }

    pub fn encode(self) -> Vec<u8> {
        match self.unit_to_bytes {
            Some(to_bytes) => [0xfeff].into_iter().chain(self.text.encode_utf16()).flat_map(to_bytes).collect(),
            None => self.text.into_bytes(),
        }
    }
}

fn decode_exactly(bytes: Vec<u8>) -> Result<String, BadText> {
    let bad = |valid: &str, message: &str| BadText { valid: unix_lines(valid.into()), message: message.into() };
    let text = match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => return Err(bad("", "this file is UTF-32")),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            let (units, odd_byte) = bytes.as_chunks();
            let units = units
                .iter()
                .map(|unit| if bytes[0] == 0xff { u16::from_le_bytes(*unit) } else { u16::from_be_bytes(*unit) });
            let mut text = String::new();
            for decoded in char::decode_utf16(units).skip(1) {
                text.push(decoded.map_err(|_| bad(&text, "this file starts as UTF-16, but is not valid UTF-16"))?);
            }
            if !odd_byte.is_empty() {
                return Err(bad(&text, "this UTF-16 file ends in the middle of a character"));
            }
            text
        }
        [0, 1..=127, ..] | [1..=127, 0, ..] => {
            return Err(bad("", "this file looks like UTF-16 without a byte order mark"));
        }
        _ => String::from_utf8(bytes).map_err(|error| {
            let (valid, rest) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
            let message = format!(
                "this file is not UTF-8: the byte {:#04x} looks like an older encoding, such as Windows-1252",
                rest[0]
            );
            bad(String::from_utf8_lossy(valid).trim_start_matches('\u{feff}'), &message)
        })?,
    };
    Ok(text)
}

/// Makes every line end with `\n`.
pub fn unix_lines(text: String) -> String {
    if memchr::memchr(b'\r', text.as_bytes()).is_none() {
        return text;
    }
    // In one pass, as a save on Windows has these on every line.
    let mut unix = String::with_capacity(text.len());
    let mut copied = 0;
    for at in memchr::memchr_iter(b'\r', text.as_bytes()) {
        unix.push_str(&text[copied..at]);
        copied = at + 1;
        if !text[copied..].starts_with('\n') {
            unix.push('\n');
        }
    }
    unix + &text[copied..]
}
