//! Numbers, vectors and rotations.

use glam::{DQuat, DVec3};

use super::{Color, Layer};
use crate::diagnostic::code;
use crate::log::{Log, Problem};
use crate::syntax::Shape;

const DECIMAL_COMMA: &str = "if a comma here is a decimal comma, write a point instead, as in `1.5`";

impl<'s> Layer<'s> {
    #[inline(always)]
    pub fn f64(self) -> Result<f64, Problem<'s>> {
        match self.shape() {
            // Through 64 bits, because converting an `i128` is a slow library call.
            Shape::Integer(value) => Ok(i64::try_from(value).map_or(value as u64 as f64, |value| value as f64)),
            Shape::Float(value) if value.is_finite() => Ok(value),
            Shape::Float(_) => Err(self.quoting("is not a finite number")),
            _ => Err(self.expected("a number")),
        }
    }

    /// An error that starts with the value as it is written.
    #[cold]
    fn quoting(self, fault: &str) -> Problem<'s> {
        self.error(format!("`{}` {fault}", self.syntax.source()))
    }

    /// A number that will be stored in 32 bits.
    #[inline(always)]
    pub fn float(self) -> Result<f64, Problem<'s>> {
        let value = self.f64()?;
        if (value as f32).is_finite() { Ok(value) } else { Err(self.quoting("is too large for an F32")) }
    }

    #[inline]
    pub fn integer(self, (least, greatest): (i128, i128)) -> Result<i128, Problem<'s>> {
        match self.shape() {
            Shape::Integer(value) if (least..=greatest).contains(&value) => Ok(value),
            Shape::Float(value) if value.abs() < 1e18 || value.is_nan() => Err(self.expected("a whole number")),
            Shape::Integer(_) | Shape::Float(_) => {
                Err(self.quoting(&format!("is out of range: it must be from {least} to {greatest}")))
            }
            _ => Err(self.expected("a whole number")),
        }
    }

    /// Whether two of its whole numbers are joined by a bare comma while others are spaced, as in `(1,5, 2.0)`.
    pub fn has_uneven_commas(self) -> bool {
        let mut has_joined = false;
        let mut has_spaced = false;
        for (left, right) in self.items().zip(self.items().skip(1)) {
            if right.syntax.span().start - left.syntax.span().end > 1 {
                has_spaced = true;
            } else if matches!((left.shape(), right.shape()), (Shape::Integer(_), Shape::Integer(0..))) {
                has_joined = true;
            }
        }
        has_joined && has_spaced
    }

    /// The same, with no decimal point to show that its writer knows better.
    fn has_decimal_comma(self) -> bool {
        !self.items().any(|item| matches!(item.shape(), Shape::Float(_))) && self.has_uneven_commas()
    }

    /// Warns about a list of floats that reads differently if its commas are decimal ones.
    pub fn check_decimal_commas(self, log: &mut Log<'s>) {
        // `(1,5, 2.0, 3.0)` is a quaternion by its count, but no tool writes one that is far from a length of 1.
        let is_odd_quaternion = self.key() == "rotation"
            && self.has_uneven_commas()
            && self.vector().is_ok_and(|lanes| DQuat::from_array(lanes).length() > 1.5);
        if is_odd_quaternion || self.has_decimal_comma() {
            let message =
                format!("this is read as {} numbers, but its commas are unevenly spaced", self.items().count());
            log.push(self.spot().warning(code::DECIMAL_COMMA, message).help(DECIMAL_COMMA));
        }
    }

    /// Warns about an object's `rotation` of four numbers that were more likely meant as angles.
    pub fn check_quaternion(self, log: &mut Log<'s>) {
        // Someone who knows that it is normalised may write `(1, 1, 1, 1)`.
        let is_long = |lanes| DQuat::from_array(lanes).length() > 2.5;
        if self.items().count() == 4 && !self.has_uneven_commas() && self.vector().is_ok_and(is_long) {
            let warning = self.spot().warning(code::LONG_QUATERNION, "these four numbers are read as a quaternion");
            log.push(warning.help("for degrees, write three numbers, with points for decimals"));
        }
    }

    pub fn wrong_count(self, expected: &str) -> Problem<'s> {
        let problem = self.error(format!("expected {expected}, but found {}", self.items().count()));
        if self.has_uneven_commas() { problem.help(DECIMAL_COMMA) } else { problem }
    }

    /// How many numbers its name promises, if it is written as `ron` writes glam's types: `Vec3(1, 2, 3)`.
    fn lanes_by_name(self) -> Option<usize> {
        let lanes = match self.name() {
            "Vec2" | "DVec2" | "IVec2" | "UVec2" => 2,
            "Vec3" | "DVec3" | "Vec3A" | "IVec3" | "UVec3" => 3,
            "Vec4" | "DVec4" | "Quat" | "DQuat" | "IVec4" | "UVec4" => 4,
            "Mat4" | "DMat4" => 16,
            _ => return None,
        };
        (self.shape() == Shape::Tuple).then_some(lanes)
    }

    /// Whether it is in brackets, with no name or with a vector's.
    #[inline]
    fn is_vector(self) -> bool {
        matches!((self.shape(), self.name()), (Shape::List, _) | (Shape::Tuple, "")) || self.lanes_by_name().is_some()
    }

    /// Checks its brackets and any name, but not what it holds.
    #[inline]
    fn check_vector_form(self, count: usize) -> Result<(), Problem<'s>> {
        if !self.is_vector() || self.lanes_by_name().is_some_and(|lanes| lanes != count) {
            return Err(self.expected(&format!("{count} numbers in `( )`")));
        }
        Ok(())
    }

    #[inline]
    pub fn vector<const N: usize>(self) -> Result<[f64; N], Problem<'s>> {
        self.check_vector_form(N)?;
        let mut items = self.items();
        let mut vector = [0.0; N];
        let wrong_count = || self.wrong_count(&format!("{N} numbers"));
        for lane in &mut vector {
            *lane = items.next().ok_or_else(wrong_count)?.float()?;
        }
        items.next().map_or(Ok(vector), |_| Err(wrong_count()))
    }

    /// The numbers of a vector that has so many.
    pub fn lanes(self, count: usize) -> Result<impl Iterator<Item = Layer<'s>> + use<'s>, Problem<'s>> {
        self.check_vector_form(count)?;
        if self.items().count() != count {
            return Err(self.wrong_count(&format!("{count} numbers")));
        }
        Ok(self.items())
    }

    /// A vector that may also be written as [`Color`] is.
    pub fn color<const N: usize>(self) -> Result<[f64; N], Problem<'s>> {
        if self.is_string() {
            let color = Color::from_hex(self.text()?).map_err(|message| self.error(message))?;
            if N == 3 && color.alpha().is_some_and(|alpha| alpha < 1.0) {
                return Err(self.error("this colour has no alpha; write `\"#rrggbb\"`"));
            }
            return Ok(std::array::from_fn(|lane| color.rgba()[lane].into()));
        }
        if self.items().count() == 3 {
            let rgb = self.vector::<3>()?;
            return Ok(std::array::from_fn(|lane| rgb.get(lane).copied().unwrap_or(1.0)));
        }
        self.vector()
    }

    /// One number, or three.
    pub fn scale(self) -> Result<DVec3, Problem<'s>> {
        if self.is_vector() { self.vector().map(DVec3::from) } else { self.float().map(DVec3::splat) }
    }

    /// Three Euler angles in degrees, or a quaternion.
    pub fn rotation(self) -> Result<DQuat, Problem<'s>> {
        let expected = "3 angles in degrees or a quaternion's 4 numbers";
        if !self.is_vector() {
            return Err(self.expected(expected));
        }
        match self.lanes_by_name().unwrap_or_else(|| self.items().count()) {
            3 => {
                // libm gives the same bits on every system, which the standard library does not promise.
                let half =
                    |degrees: f64| if degrees == 0.0 { (0.0, 1.0) } else { libm::sincos(degrees.to_radians() / 2.0) };
                let [(sx, cx), (sy, cy), (sz, cz)] = self.vector()?.map(half);
                Ok(DQuat::from_xyzw(0.0, sy, 0.0, cy)
                    * DQuat::from_xyzw(sx, 0.0, 0.0, cx)
                    * DQuat::from_xyzw(0.0, 0.0, sz, cz))
            }
            4 => match DQuat::from_array(self.vector()?) {
                zero if zero.length() < 1e-9 => {
                    Err(self.error("a quaternion cannot be zero").help("no rotation is `(0, 0, 0, 1)`"))
                }
                long if long.length() > 1.5 && self.has_decimal_comma() => Err(self
                    .error("this looks like three angles with a decimal comma, not a quaternion")
                    .help(DECIMAL_COMMA)),
                rotation => Ok(rotation.normalize()),
            },
            _ => Err(self.wrong_count(expected)),
        }
    }
}
