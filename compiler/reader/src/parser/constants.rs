//! Constants other than expressions.

use flint_ir::{Constant, ConstantKind, Float, FloatKind, Int, Type, TypeKind};
use num_bigint::BigInt;

use super::Parser;
use crate::error::{Result, ensure, fail};
use crate::lexer::Kind;

/// The value of an integer token.
pub(super) fn integer_value(text: &[u8]) -> Option<BigInt> {
    match text {
        [b'u', b'0', b'x', digits @ ..] => BigInt::parse_bytes(digits, 16),
        // The highest set bit is the sign.
        [b's', b'0', b'x', digits @ ..] => BigInt::parse_bytes(digits, 16).map(|value| match value.bits() {
            0 => value,
            bits => value - (BigInt::from(1) << bits),
        }),
        _ => BigInt::parse_bytes(text, 10),
    }
}

/// The value of a floating-point token, in the format that its spelling implies.
fn float_value(text: &[u8]) -> Option<Float> {
    let text = std::str::from_utf8(text).ok()?;
    let Some(hex) = text.strip_prefix("0x") else {
        return Some(Float::from_f64(FloatKind::Double, text.parse().ok()?));
    };
    let kind = match hex.bytes().next()? {
        b'H' => FloatKind::Half,
        b'R' => FloatKind::BFloat,
        b'K' => FloatKind::X86Fp80,
        b'L' => FloatKind::Fp128,
        b'M' => FloatKind::PpcFp128,
        _ => return Some(Float::from_bits(FloatKind::Double, u64::from_str_radix(hex, 16).ok()?.into())),
    };
    let digits = &hex[1..];
    let word =
        |digits: &str| if digits.is_empty() { Some(0) } else { u64::from_str_radix(digits, 16).ok().map(u128::from) };
    let bits = match kind {
        FloatKind::X86Fp80 => {
            digits.split_at_checked(4).and_then(|(high, low)| Some(word(high)? << 64 | word(low)?))?
        }
        // The low word is written first.
        FloatKind::Fp128 | FloatKind::PpcFp128 => match digits.split_at_checked(16) {
            Some((low, high)) => word(high)? << 64 | word(low)?,
            None => word(digits)? << 64,
        },
        _ => word(digits)?,
    };
    Some(Float::from_bits(kind, bits))
}

/// A `double` in a narrower format, if it fits exactly. A NaN keeps its payload, signalling or not.
fn narrowed(value: Float, kind: FloatKind) -> Option<Float> {
    if !value.is_nan() {
        let (narrow, exact) = value.convert_checked(kind);
        return exact.then_some(narrow);
    }
    let (payload, dropped) = (value.bits() & ((1 << 52) - 1), 53 - kind.precision());
    let exponent = Float::from_f64(kind, f64::INFINITY.copysign(if value.is_negative() { -1.0 } else { 1.0 })).bits();
    (payload.trailing_zeros() >= dropped).then(|| Float::from_bits(kind, exponent | payload >> dropped))
}

impl Parser<'_> {
    pub(super) fn big_integer(&mut self, message: &str) -> Result<BigInt> {
        let value = (self.token.kind == Kind::Integer).then(|| integer_value(self.token.text)).flatten();
        let Some(value) = value else { return self.fail(message) };
        self.advance();
        Ok(value)
    }

    pub(super) fn typed_constant(&mut self) -> Result<Constant> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    pub(super) fn constant(&mut self, ty: Type) -> Result<Constant> {
        let at = self.at();
        ensure(!self.ctx().is_function(ty), at, "functions are not values, refer to them as pointers")?;
        let constant = match self.token.kind {
            Kind::Integer => return self.integer(ty),
            Kind::Float => return self.float(ty),
            Kind::Name(b'@') | Kind::Number(b'@') => return self.global_reference(ty),
            Kind::Name(b'%') | Kind::Number(b'%') => return self.fail("invalid use of function-local name"),
            Kind::Punct(b'{' | b'<' | b'[') => self.nested(|p| p.aggregate(ty))?,
            _ => self.nested(|p| p.keyword_constant(ty))?,
        };
        match self.ctx().constant_type(constant) {
            actual if actual == ty => Ok(constant),
            actual => {
                let (actual, ty) = (self.type_name(actual), self.type_name(ty));
                fail(at, format!("constant expression type mismatch: got type '{actual}' but expected '{ty}'"))
            }
        }
    }

    #[inline]
    fn integer(&mut self, ty: Type) -> Result<Constant> {
        let Some(width) = self.ctx().int_width(ty) else { return self.fail("integer constant must have integer type") };
        let value = match self.token.digits() {
            Some(small) => {
                self.advance();
                Int::new(width, small)
            }
            None if let Some(negative) = str::from_utf8(self.token.text).ok().and_then(|text| text.parse().ok()) => {
                self.advance();
                Int::from_i64(width, negative)
            }
            None => Int::from_big(width, &self.big_integer("expected value token")?),
        };
        Ok(self.module.ctx.intern_constant(ty, ConstantKind::Int(value)))
    }

    fn float(&mut self, ty: Type) -> Result<Constant> {
        const INVALID: &str = "floating point constant invalid for type";
        let token = self.advance();
        let Some(value) = float_value(token.text) else { return fail(token.at, "expected value token") };
        let Some(kind) = self.ctx().float_kind(ty) else { return fail(token.at, INVALID) };
        let value = match value.kind() {
            written if written == kind => value,
            FloatKind::Double if kind.bits() < 64 => {
                narrowed(value, kind).map_or_else(|| fail(token.at, INVALID), Ok)?
            }
            _ => return fail(token.at, format!("floating point constant does not have type '{}'", kind.name())),
        };
        Ok(self.module.ctx.float(value))
    }

    fn keyword_constant(&mut self, ty: Type) -> Result<Constant> {
        let (at, word) = (self.at(), self.token.word);
        let holds_values = ty != Type::LABEL
            && (self.ctx().is_first_class(ty)
                || self.era == crate::dialect::Era::Classic && word == "undef" && self.ctx().is_struct(ty));
        let known = ["true", "false", "null", "none", "undef", "poison", "zeroinitializer", "c", "splat", "ptrauth"];
        match word {
            "blockaddress" => return self.block_address(ty),
            "dso_local_equivalent" | "no_cfi" => return self.function_stand_in(ty),
            "asm" => return self.fail("invalid type for inline asm constraint string"),
            _ if known.contains(&word) => _ = self.advance(),
            _ => return self.constant_expression(),
        }
        let ctx = &mut self.module.ctx;
        let is_opaque =
            !self.typed_pointers && matches!(ctx.type_kind(ty), TypeKind::Named(_)) && ctx.fields(ty).is_none();
        match word {
            "true" | "false" => Ok(Constant::bool(word == "true")),
            "null" => ensure(ctx.is_ptr(ty), at, "null must be a pointer type").map(|()| ctx.zero(ty)),
            "none" => ensure(ty == Type::TOKEN, at, "invalid type for none constant").map(|()| ctx.zero(ty)),
            "undef" => {
                ensure(holds_values && !is_opaque, at, "invalid type for undef constant").map(|()| ctx.undef(ty))
            }
            "poison" => {
                ensure(holds_values && !is_opaque, at, "invalid type for poison constant").map(|()| ctx.poison(ty))
            }
            "zeroinitializer" => {
                let has_zero = match *ctx.type_kind(ty) {
                    TypeKind::Target { name, .. } => ctx.is_sized(ty) && ctx.text(name) != b"spirv.Image",
                    _ => holds_values && ty != Type::METADATA,
                };
                ensure(has_zero, at, "invalid type for null constant").map(|()| ctx.zero(ty))
            }
            "c" => self.string().map(|bytes| self.module.ctx.bytes(&bytes)),
            "splat" => self.splat(ty, at),
            _ => self.pointer_authentication(at),
        }
    }

    fn splat(&mut self, ty: Type, at: usize) -> Result<Constant> {
        self.expect(b'(', "expected '(' after vector splat")?;
        let lane = self.typed_constant()?;
        self.expect(b')', "expected ')' at end of vector splat")?;
        ensure(self.ctx().is_vector(ty), at, "vector constant must have vector type")?;
        let (actual, expected) = (self.ctx().constant_type(lane), self.ctx().scalar_type(ty));
        if actual != expected {
            let (actual, expected) = (self.type_name(actual), self.type_name(expected));
            return fail(
                at,
                format!("constant expression type mismatch: got type '{actual}' but expected '{expected}'"),
            );
        }
        Ok(self.module.ctx.splat(ty, lane))
    }

    fn pointer_authentication(&mut self, at: usize) -> Result<Constant> {
        self.expect(b'(', "expected '(' in constant ptrauth expression")?;
        let given = self.list(b')', "expected ')' in constant ptrauth expression", Self::typed_constant)?;
        ensure((2..=5).contains(&given.len()), at, "expected comma in constant ptrauth expression")?;
        let ctx = &mut self.module.ctx;
        let mut parts = [Constant::NULL, Constant::NULL, ctx.zero(Type::I64), Constant::NULL, Constant::NULL];
        parts[..given.len()].copy_from_slice(&given);
        let is_int = |part: Constant, width| ctx.as_int(part).is_some_and(|int| int.width() == width);
        let is_ptr = |part: Constant| ctx.is_ptr(ctx.constant_type(part));
        ensure(is_ptr(parts[0]), at, "constant ptrauth base pointer must be a pointer")?;
        ensure(is_int(parts[1], 32), at, "constant ptrauth key must be i32 constant")?;
        ensure(is_int(parts[2], 64), at, "constant ptrauth integer discriminator must be i64 constant")?;
        ensure(is_ptr(parts[3]), at, "constant ptrauth address discriminator must be a pointer")?;
        ensure(is_ptr(parts[4]), at, "constant ptrauth deactivation symbol must be a pointer")?;
        Ok(ctx.intern_constant(ctx.constant_type(parts[0]), ConstantKind::PtrAuth(Box::new(parts))))
    }

    fn aggregate(&mut self, ty: Type) -> Result<Constant> {
        let open = self.advance();
        let packed = open.text == b"<" && self.eat(b'{');
        if packed || open.text == b"{" {
            return self.struct_constant(ty, packed, open.at);
        }
        let (vector, first_at) = (open.text == b"<", self.at());
        let (what, close) = if vector { ("vector", b'>') } else { ("array", b']') };
        let message = if vector { "expected end of constant" } else { "expected end of array constant" };
        let elements = self.list(close, message, Self::typed_constant)?;
        let ctx = &mut self.module.ctx;
        let Some(element) = elements.first().map(|&first| ctx.constant_type(first)) else {
            ensure(!vector, open.at, "constant vector must not be empty")?;
            ensure(
                matches!(ctx.type_kind(ty), TypeKind::Array { len: 0, .. }),
                open.at,
                "invalid empty array initializer",
            )?;
            return Ok(ctx.poison(ty));
        };
        let is_lane = matches!(ctx.type_kind(element), TypeKind::Int(_) | TypeKind::Float(_) | TypeKind::Ptr(_));
        ensure(is_lane || !vector, first_at, "vector elements must have integer, pointer or floating point type")?;
        if let Some(index) = elements.iter().position(|&other| ctx.constant_type(other) != element) {
            return fail(first_at, format!("{what} element #{index} is not of type '{}", self.type_name(element)));
        }
        let len = elements.len();
        let actual = if vector { ctx.vector_type(element, len as u32) } else { ctx.array_type(element, len as u64) };
        Ok(ctx.aggregate(actual, &elements))
    }

    fn struct_constant(&mut self, ty: Type, packed: bool, at: usize) -> Result<Constant> {
        let elements = self.list(b'}', "expected end of struct constant", Self::typed_constant)?;
        if packed {
            self.expect(b'>', "expected end of constant")?;
        }
        let ctx = &mut self.module.ctx;
        ensure(ctx.is_struct(ty), at, "constant expression type mismatch")?;
        let fields = ctx.fields(ty).unwrap_or(&[]);
        ensure(fields.len() == elements.len(), at, "initializer with struct type has wrong # elements")?;
        ensure(ctx.is_packed(ty) == packed, at, "packed'ness of initializer and type don't match")?;
        match elements.iter().zip(fields).position(|(&element, &field)| ctx.constant_type(element) != field) {
            Some(index) => fail(at, format!("element {index} of struct initializer doesn't match struct element type")),
            None => Ok(ctx.aggregate(ty, &elements)),
        }
    }
}
