//! Constants. They are interned in one canonical form, so equal constants have equal handles.

use crate::{Block, Context, Flags, Float, GlobalId, Int, Op, Type, TypeKind};

handle! {
    /// A constant.
    Constant
}

impl Constant {
    /// `i1 false`
    pub const FALSE: Constant = Constant::new(0);
    /// `i1 true`
    pub const TRUE: Constant = Constant::new(1);
    /// `ptr null`
    pub const NULL: Constant = Constant::new(2);

    /// `i1 true` or `i1 false`.
    pub fn bool(value: bool) -> Constant {
        Constant::new(value.into())
    }
}

/// An operation on constants that could not be folded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConstExpr {
    /// The operation. In a verified module, [`ConstExpr::supports`] it.
    pub op: Op,
    /// Its flags.
    pub flags: Flags,
    /// Its operands, as an instruction would have them.
    pub operands: Box<[Constant]>,
    /// The `inrange` bounds of a `getelementptr`.
    pub inrange: Option<(Int, Int)>,
}

impl ConstExpr {
    /// Whether today's IR has a constant expression for this operation.
    pub fn supports(op: &Op) -> bool {
        use crate::BinaryOp::{Add, Sub, Xor};
        use crate::CastOp::{AddrSpaceCast, BitCast, IntToPtr, PtrToAddr, PtrToInt, Trunc};
        matches!(op, Op::Gep(_) | Op::ExtractElement | Op::InsertElement | Op::ShuffleVector(_))
            || matches!(op, Op::Binary(Add | Sub | Xor))
            || matches!(op, Op::Cast(Trunc | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast))
    }
}

/// Inline assembly, which can only be called.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    /// The function type that it is called as.
    pub ty: Type,
    /// The assembly text.
    pub template: Box<[u8]>,
    /// The comma-separated constraints.
    pub constraints: Box<[u8]>,
    /// `sideeffect`
    pub side_effects: bool,
    /// `alignstack`
    pub align_stack: bool,
    /// `inteldialect`
    pub intel: bool,
    /// `unwind`
    pub unwinds: bool,
}

/// What a constant is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstantKind {
    /// An integer.
    Int(Int),
    /// A floating-point number.
    Float(Float),
    /// `null`, `zeroinitializer` or `none`: the zero of any type but an integer or a float.
    Zero,
    /// `undef`
    Undef,
    /// `poison`
    Poison,
    /// An array of `i8`, not all zero.
    Bytes(Box<[u8]>),
    /// An array, struct or vector that none of the other forms can hold.
    Aggregate(Box<[Constant]>),
    /// A fixed or scalable vector with this value, which is not zero, `undef` or `poison`, in every lane.
    Splat(Constant),
    /// The address of a global.
    Global(GlobalId),
    /// The address of a block.
    BlockAddress(GlobalId, Block),
    /// `dso_local_equivalent`
    DsoLocalEquivalent(GlobalId),
    /// `no_cfi`
    NoCfi(GlobalId),
    /// `ptrauth`: the pointer, key, discriminator, address discriminator and deactivation symbol.
    PtrAuth(Box<[Constant; 5]>),
    /// Inline assembly.
    InlineAsm(Box<InlineAsm>),
    /// A constant expression. Make one with [`fold::expression`](crate::fold::expression).
    Expr(Box<ConstExpr>),
}

impl ConstantKind {
    /// The constants that this one is directly built from.
    #[inline]
    pub fn operands(&self) -> &[Constant] {
        match self {
            ConstantKind::Aggregate(elements) => elements,
            ConstantKind::Splat(lane) => std::slice::from_ref(lane),
            ConstantKind::PtrAuth(parts) => &parts[..],
            ConstantKind::Expr(expr) => &expr.operands,
            _ => &[],
        }
    }

    /// The global that this constant names directly.
    #[inline]
    pub fn global(&self) -> Option<GlobalId> {
        use ConstantKind::{BlockAddress, DsoLocalEquivalent, Global, NoCfi};
        if let Global(id) | BlockAddress(id, _) | DsoLocalEquivalent(id) | NoCfi(id) = *self { Some(id) } else { None }
    }
}

impl Context {
    pub(crate) fn add_fixed_constants(&mut self) {
        self.int(Int::from_bool(false));
        self.int(Int::from_bool(true));
        self.zero(Type::PTR);
    }

    /// Interns a constant as it is. The form must be canonical, which the other constructors see to.
    #[inline]
    pub fn intern_constant(&mut self, ty: Type, kind: ConstantKind) -> Constant {
        Constant::new(self.constants.insert_full((ty, kind)).0)
    }

    /// What a constant is.
    #[inline]
    pub fn constant(&self, constant: Constant) -> &ConstantKind {
        &self.constants[constant.index()].1
    }

    /// The type of a constant.
    #[inline]
    pub fn constant_type(&self, constant: Constant) -> Type {
        self.constants[constant.index()].0
    }

    /// How many constants there are. A constant's operands always have lower indices than it.
    pub fn constant_count(&self) -> usize {
        self.constants.len()
    }

    /// A scalar integer.
    pub fn int(&mut self, value: Int) -> Constant {
        let ty = self.int_type(value.width());
        self.intern_constant(ty, ConstantKind::Int(value))
    }

    /// `value`, sign-extended or truncated, as an integer type or in every lane of a vector of them.
    pub fn int_of(&mut self, ty: Type, value: i64) -> Constant {
        let scalar = self.int(Int::from_i64(self.int_width(self.scalar_type(ty)).unwrap_or(64), value));
        self.splat(ty, scalar)
    }

    /// A scalar floating-point number.
    pub fn float(&mut self, value: Float) -> Constant {
        self.intern_constant(Type::float(value.kind()), ConstantKind::Float(value))
    }

    /// The zero of any type.
    pub fn zero(&mut self, ty: Type) -> Constant {
        match *self.type_kind(ty) {
            TypeKind::Int(width) => self.int(Int::zero(width)),
            TypeKind::Float(kind) => self.float(Float::from_bits(kind, 0)),
            _ => self.intern_constant(ty, ConstantKind::Zero),
        }
    }

    /// `undef`
    pub fn undef(&mut self, ty: Type) -> Constant {
        self.intern_constant(ty, ConstantKind::Undef)
    }

    /// `poison`
    pub fn poison(&mut self, ty: Type) -> Constant {
        self.intern_constant(ty, ConstantKind::Poison)
    }

    /// An array of `i8`.
    pub fn bytes(&mut self, bytes: &[u8]) -> Constant {
        let ty = self.array_type(Type::I8, bytes.len() as u64);
        let all_zero = bytes.iter().all(|&byte| byte == 0);
        self.intern_constant(ty, if all_zero { ConstantKind::Zero } else { ConstantKind::Bytes(bytes.into()) })
    }

    /// `lane` in every lane of `ty`, or `lane` itself if `ty` is no vector.
    pub fn splat(&mut self, ty: Type, lane: Constant) -> Constant {
        match self.constant(lane) {
            _ if !self.is_vector(ty) => lane,
            _ if self.is_zero(lane) => self.zero(ty),
            ConstantKind::Undef => self.undef(ty),
            ConstantKind::Poison => self.poison(ty),
            _ => self.intern_constant(ty, ConstantKind::Splat(lane)),
        }
    }

    /// An array, struct or fixed vector of these elements.
    pub fn aggregate(&mut self, ty: Type, elements: &[Constant]) -> Constant {
        let all = |kind: ConstantKind| elements.iter().all(|&element| *self.constant(element) == kind);
        if elements.iter().all(|&element| self.is_zero(element)) {
            return self.zero(ty);
        } else if all(ConstantKind::Poison) {
            return self.poison(ty);
        } else if all(ConstantKind::Undef) {
            return self.undef(ty);
        } else if self.is_vector(ty) && elements.iter().all(|&element| element == elements[0]) {
            return self.splat(ty, elements[0]);
        } else if let TypeKind::Array { element: Type::I8, .. } = self.type_kind(ty)
            && let Some(bytes) = elements.iter().map(|&e| Some(self.as_int(e)?.low_u64() as u8)).collect()
        {
            return self.intern_constant(ty, ConstantKind::Bytes(bytes));
        }
        self.intern_constant(ty, ConstantKind::Aggregate(elements.into()))
    }

    /// The value of a scalar integer.
    #[inline]
    pub fn as_int(&self, constant: Constant) -> Option<&Int> {
        if let ConstantKind::Int(value) = self.constant(constant) { Some(value) } else { None }
    }

    /// The value of a scalar floating-point number.
    pub fn as_float(&self, constant: Constant) -> Option<Float> {
        if let &ConstantKind::Float(value) = self.constant(constant) { Some(value) } else { None }
    }

    /// The global whose address this is.
    #[inline]
    pub fn as_global(&self, constant: Constant) -> Option<GlobalId> {
        if let &ConstantKind::Global(id) = self.constant(constant) { Some(id) } else { None }
    }

    /// The value of an integer, or of every lane of a vector of them.
    #[inline]
    pub fn as_splat_int(&self, constant: Constant) -> Option<Int> {
        match self.constant(constant) {
            ConstantKind::Int(value) => Some(value.clone()),
            &ConstantKind::Splat(lane) => self.as_int(lane).cloned(),
            ConstantKind::Zero => self.int_width(self.scalar_type(self.constant_type(constant))).map(Int::zero),
            _ => None,
        }
    }

    /// The value of a floating-point number, or of every lane of a vector of them.
    pub fn as_splat_float(&self, constant: Constant) -> Option<Float> {
        match *self.constant(constant) {
            ConstantKind::Float(value) => Some(value),
            ConstantKind::Splat(lane) => self.as_float(lane),
            ConstantKind::Zero => {
                self.float_kind(self.scalar_type(self.constant_type(constant))).map(|kind| Float::from_bits(kind, 0))
            }
            _ => None,
        }
    }

    /// Whether every bit is zero.
    #[inline]
    pub fn is_zero(&self, constant: Constant) -> bool {
        match self.constant(constant) {
            ConstantKind::Int(value) => value.is_zero(),
            ConstantKind::Float(value) => value.bits() == 0,
            kind => matches!(kind, ConstantKind::Zero),
        }
    }

    /// Whether this is `poison` as a whole.
    #[inline]
    pub fn is_poison(&self, constant: Constant) -> bool {
        matches!(self.constant(constant), ConstantKind::Poison)
    }

    /// Whether this is `undef` or `poison` as a whole.
    #[inline]
    pub fn is_undef_or_poison(&self, constant: Constant) -> bool {
        matches!(self.constant(constant), ConstantKind::Undef | ConstantKind::Poison)
    }

    /// An element of an array, struct or vector, unless it is out of range or hidden in an expression.
    pub fn element(&mut self, constant: Constant, index: u64) -> Option<Constant> {
        let whole = self.constant_type(constant);
        let count = self.vector_shape(whole).map(|(len, _)| len.into()).or_else(|| self.element_count(whole))?;
        let ty = self.element_type(whole, index).filter(|_| index < count)?;
        match self.constant(constant) {
            ConstantKind::Aggregate(elements) => elements.get(index as usize).copied(),
            ConstantKind::Bytes(bytes) => Some(self.int(Int::new(8, bytes[index as usize].into()))),
            &ConstantKind::Splat(lane) => Some(lane),
            ConstantKind::Zero => Some(self.zero(ty)),
            ConstantKind::Undef => Some(self.undef(ty)),
            ConstantKind::Poison => Some(self.poison(ty)),
            _ => None,
        }
    }

    /// Every element of an array, struct or fixed vector, unless that would spell out a huge one.
    pub fn elements(&mut self, constant: Constant) -> Option<Vec<Constant>> {
        const MOST_SPELLED_OUT: u64 = 1 << 16;
        if let ConstantKind::Aggregate(elements) = self.constant(constant) {
            return Some(elements.to_vec());
        }
        let stored = matches!(self.constant(constant), ConstantKind::Bytes(_));
        let count = self.element_count(self.constant_type(constant)).filter(|&n| stored || n <= MOST_SPELLED_OUT)?;
        (0..count).map(|index| self.element(constant, index)).collect()
    }

    /// The same kind of constant over other operands, folded if it now can be.
    pub fn with_operands(&mut self, constant: Constant, operands: &[Constant]) -> Constant {
        let ty = self.constant_type(constant);
        match self.constant(constant) {
            kind if kind.operands() == operands => constant,
            ConstantKind::Splat(_) => self.splat(ty, operands[0]),
            ConstantKind::PtrAuth(_) => {
                self.intern_constant(ty, ConstantKind::PtrAuth(Box::new(std::array::from_fn(|at| operands[at]))))
            }
            ConstantKind::Expr(expr) => {
                let expr = ConstExpr { operands: operands.into(), ..ConstExpr::clone(expr) };
                crate::fold::expression(self, ty, expr)
            }
            _ => self.aggregate(ty, operands),
        }
    }

    /// Calls `visit` on `root` and on every constant inside it for which `visit` has answered true on the way down.
    pub fn walk_constant(&self, root: Constant, mut visit: impl FnMut(Constant) -> bool) {
        if !visit(root) || self.constant(root).operands().is_empty() {
            return;
        }
        let mut pending: Vec<Constant> = self.constant(root).operands().iter().rev().copied().collect();
        while let Some(constant) = pending.pop() {
            if visit(constant) {
                pending.extend(self.constant(constant).operands().iter().rev());
            }
        }
    }
}
