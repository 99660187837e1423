//! Random RON, in every spelling and layout, and damage to it.

use fastrand::Rng;
use subscene_syntax::Edit;

const NAMES: [&str; 12] =
    ["a", "b", "r", "br", "Door", "_x1", "größe", "名前", "r#type", "r#max-speed.2", "infinite", "trueish"];

const SCALARS: &[&str] = &[
    "true",
    "false",
    "None",
    "0",
    "-0",
    "+1",
    "-0.0",
    "007",
    "1.",
    ".5",
    "-.5",
    "+1.5",
    "1e3",
    "1.5E-3",
    "1e+_3",
    "1_000",
    "1_0.2_5",
    "0xFF",
    "-0x80",
    "0b1_01",
    "0o17",
    "255u8",
    "-128i8",
    "1f32",
    "0.1f32",
    "0.1f64",
    "inf",
    "-inf",
    "NaN",
    "inff32",
    "2147483647",
    "2147483648",
    "-2147483648",
    "18446744073709551616",
    "340282366920938463463374607431768211455",
    "340282366920938463463374607431768211456",
    "0.30000000000000004",
    "0.000000000000000001",
    "1e999",
    "b'a'",
    r"b'\x80'",
    "b','",
    "'a'",
    "'é'",
    r"'\''",
    "'\x27'",
    "'\"'",
    "','",
    "')'",
    r"'\u{1F600}'",
    r#""""#,
    r#""a, b""#,
    r#""(], // /*""#,
    r#""\"\\\n""#,
    r#""\x41\u{e9}""#,
    "\"two\n  lines\"",
    "\"two\r\nlines\"",
    "\"joined\\\n  up\"",
    r#"r"\""#,
    r###"r##"a"#, "##"###,
    r#"b"\xff,""#,
    r##"br#"")"#"##,
    "1..2",
    "0.5..=1.5",
    "..3",
    "1..",
];

const BLANKS: &[&str] = &[
    "\n",
    "\r\n",
    "\n\n",
    "\n    ",
    "\n\t",
    "  ",
    " // a, \"b\n",
    "\n  // (\r\n  ",
    "/* , ] */",
    "/* /* ' */\n*/",
    "/**/",
    "\u{2028}",
    "\u{b}",
];

const DAMAGE: &[&str] = &[
    "",
    "",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ", ",
    ":",
    "\"",
    "'",
    "\\",
    "/",
    "*",
    "//",
    "/*",
    "*/",
    "\n",
    " ",
    "#",
    "r#",
    "r",
    "b",
    ".",
    "-",
    "+",
    "_",
    "e",
    "1",
    "x",
    "x: ",
    "1, ",
    "), (",
    "“",
    "\u{a0}",
    "\u{feff}",
    "\0",
    ";",
    "=",
    "\n<<<<<<< a\n",
    "\n=======\n",
    "\n>>>>>>> b\n",
];

fn pick(random: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[random.usize(..choices.len())]
}

struct Writer<'r> {
    random: &'r mut Rng,
    text: String,
}

/// A valid text.
pub fn text(random: &mut Rng, depth: usize) -> String {
    let start = pick(random, &["", "", "", "\u{feff}", "#![enable(implicit_some)]\n", "/**/ # ! [ type = \"a]\" ]"]);
    let mut writer = Writer { random, text: start.into() };
    writer.container(depth);
    writer.blank();
    writer.text
}

/// A small change at any place.
pub fn damage(random: &mut Rng, text: &str) -> Edit {
    let start = text.floor_char_boundary(random.usize(..=text.len()));
    let end = text.floor_char_boundary(start + [0, 0, 1, 1, 2, 9][random.usize(..6)]);
    let choices = if random.u8(..5) == 0 { SCALARS } else { DAMAGE };
    Edit::new(start..end, pick(random, choices))
}

impl Writer<'_> {
    fn one_of(&mut self, choices: &[&'static str]) {
        self.text += pick(self.random, choices);
    }

    fn blank(&mut self) {
        while self.random.u8(..4) == 0 {
            self.one_of(BLANKS);
        }
    }

    fn token(&mut self, token: &str) {
        self.blank();
        self.text += token;
        self.blank();
    }

    fn value(&mut self, depth: usize) {
        match self.random.u8(..8) {
            0..4 if depth > 0 => self.container(depth - 1),
            0 | 4 => self.one_of(&NAMES),
            1 | 5 => self.decimal(),
            _ => self.one_of(SCALARS),
        }
    }

    /// Its length is on either side of what the parser's fast path takes.
    fn decimal(&mut self) {
        self.one_of(&["", "-"]);
        let digits = self.random.usize(1..22);
        let zeros = self.random.usize(..digits);
        let point = self.random.usize(..=digits);
        for place in 0..digits {
            self.text.push(if place < zeros { '0' } else { self.random.digit(10) });
            if place == point {
                self.text.push('.');
            }
        }
    }

    fn container(&mut self, depth: usize) {
        let (opener, closer) = [("[", "]"), ("{", "}"), ("(", ")"), ("(", ")")][self.random.usize(..4)];
        let has_fields = opener == "(" && self.random.bool();
        if opener == "(" && self.random.bool() {
            self.one_of(&NAMES);
        }
        self.token(opener);
        let count = self.random.usize(..5);
        for position in 0..count {
            if has_fields {
                self.one_of(&NAMES);
                self.token(":");
            } else if opener == "{" {
                self.value(depth / 2);
                self.token(":");
            }
            self.value(depth);
            if position + 1 < count || self.random.bool() {
                self.token(",");
            }
        }
        self.token(closer);
    }
}
