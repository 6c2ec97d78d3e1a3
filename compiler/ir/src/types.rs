//! Types. They are interned, so two types are the same exactly when their handles are.

use crate::{Context, FloatKind, Symbol};

handle! {
    /// A type.
    Type
}

impl Type {
    /// `void`
    pub const VOID: Type = Type::new(0);
    /// `label`
    pub const LABEL: Type = Type::new(1);
    /// `metadata`
    pub const METADATA: Type = Type::new(2);
    /// `token`
    pub const TOKEN: Type = Type::new(3);
    /// `x86_amx`
    pub const X86_AMX: Type = Type::new(4);
    /// `ptr`, in address space 0
    pub const PTR: Type = Type::new(5);
    /// `i1`
    pub const I1: Type = Type::new(6);
    /// `i8`
    pub const I8: Type = Type::new(7);
    /// `i16`
    pub const I16: Type = Type::new(8);
    /// `i32`
    pub const I32: Type = Type::new(9);
    /// `i64`
    pub const I64: Type = Type::new(10);
    /// `i128`
    pub const I128: Type = Type::new(11);
    /// `half`
    pub const HALF: Type = Type::float(FloatKind::Half);
    /// `float`
    pub const FLOAT: Type = Type::float(FloatKind::Float);
    /// `double`
    pub const DOUBLE: Type = Type::float(FloatKind::Double);

    /// The type of a floating-point format.
    pub const fn float(kind: FloatKind) -> Type {
        Type::new(12 + kind as usize)
    }
}

/// What a type is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    /// `void`
    Void,
    /// `label`
    Label,
    /// `metadata`
    Metadata,
    /// `token`
    Token,
    /// `x86_amx`
    X86Amx,
    /// An integer of this width.
    Int(u32),
    /// A floating-point format.
    Float(FloatKind),
    /// A pointer into this address space.
    Ptr(u32),
    /// `[len x element]`
    Array {
        /// The type of each element.
        element: Type,
        /// The number of elements.
        len: u64,
    },
    /// `<len x element>` or `<vscale x len x element>`
    Vector {
        /// The type of each lane.
        element: Type,
        /// The number of lanes, or the least number if scalable.
        len: u32,
        /// Whether the length is multiplied by `vscale`.
        scalable: bool,
    },
    /// A literal struct. [`Context::fields`] serves this and [`TypeKind::Named`] alike.
    Struct {
        /// The members.
        fields: Box<[Type]>,
        /// Whether there is no padding.
        packed: bool,
    },
    /// An identified struct, with its position among those.
    Named(u32),
    /// The type of a function.
    Function {
        /// What it returns.
        ret: Type,
        /// The fixed parameters.
        params: Box<[Type]>,
        /// Whether more arguments may follow.
        variadic: bool,
    },
    /// `target("name", types..., ints...)`
    Target {
        /// The name.
        name: Symbol,
        /// The type parameters.
        types: Box<[Type]>,
        /// The integer parameters.
        ints: Box<[u32]>,
    },
}

#[derive(Clone)]
pub(crate) struct NamedStruct {
    name: Box<[u8]>,
    fields: Option<Box<[Type]>>,
    packed: bool,
}

impl Context {
    pub(crate) fn add_fixed_types(&mut self) {
        use TypeKind::{Float, Int, Label, Metadata, Ptr, Token, Void, X86Amx};
        let ints = [1, 8, 16, 32, 64, 128].map(Int);
        let floats = FloatKind::ALL.iter().copied().map(Float);
        for kind in [Void, Label, Metadata, Token, X86Amx, Ptr(0)].into_iter().chain(ints).chain(floats) {
            self.intern_type(kind);
        }
    }

    /// The type of this description.
    pub fn intern_type(&mut self, kind: TypeKind) -> Type {
        let (index, new) = self.types.insert_full(kind);
        if new {
            self.struct_layouts.push(Default::default());
        }
        Type::new(index)
    }

    /// What a type is.
    #[inline]
    pub fn type_kind(&self, ty: Type) -> &TypeKind {
        &self.types[ty.index()]
    }

    /// How many types there are, for sizing side tables.
    pub fn type_count(&self) -> usize {
        self.types.len()
    }

    /// The integer type of this width.
    #[inline]
    pub fn int_type(&mut self, width: u32) -> Type {
        match width {
            1 => Type::I1,
            8 => Type::I8,
            16 => Type::I16,
            32 => Type::I32,
            64 => Type::I64,
            _ => self.intern_type(TypeKind::Int(width)),
        }
    }

    /// The pointer type of an address space.
    pub fn ptr_type(&mut self, address_space: u32) -> Type {
        if address_space == 0 { Type::PTR } else { self.intern_type(TypeKind::Ptr(address_space)) }
    }

    /// `[len x element]`
    pub fn array_type(&mut self, element: Type, len: u64) -> Type {
        self.intern_type(TypeKind::Array { element, len })
    }

    /// `<len x element>`
    pub fn vector_type(&mut self, element: Type, len: u32) -> Type {
        self.intern_type(TypeKind::Vector { element, len, scalable: false })
    }

    /// A literal struct.
    pub fn struct_type(&mut self, fields: &[Type], packed: bool) -> Type {
        self.intern_type(TypeKind::Struct { fields: fields.into(), packed })
    }

    /// A function type.
    pub fn function_type(&mut self, ret: Type, params: &[Type], variadic: bool) -> Type {
        self.intern_type(TypeKind::Function { ret, params: params.into(), variadic })
    }

    /// `scalar`, or a vector of it as long as `shape` if that is a vector.
    pub fn shaped_like(&mut self, shape: Type, scalar: Type) -> Type {
        match *self.type_kind(shape) {
            TypeKind::Vector { len, scalable, .. } => {
                self.intern_type(TypeKind::Vector { element: scalar, len, scalable })
            }
            _ => scalar,
        }
    }

    /// A new opaque struct. A name that is taken gets a numeric suffix, and an empty one stays empty.
    pub fn new_named_struct(&mut self, name: &[u8]) -> Type {
        let ty = self.intern_type(TypeKind::Named(self.structs.len() as u32));
        self.structs.push(NamedStruct { name: Box::new([]), fields: None, packed: false });
        self.set_struct_name(ty, name);
        ty
    }

    /// Renames an identified struct, by the rule of [`Context::new_named_struct`].
    pub fn set_struct_name(&mut self, ty: Type, name: &[u8]) {
        let &TypeKind::Named(index) = self.type_kind(ty) else { return };
        self.struct_names.remove(&self.structs[index as usize].name);
        let mut unique: Box<[u8]> = name.into();
        let mut suffix = 0;
        while self.struct_names.contains_key(&unique) {
            unique = [name, format!(".{suffix}").as_bytes()].concat().into();
            suffix += 1;
        }
        if !name.is_empty() {
            self.struct_names.insert(unique.clone(), ty);
        }
        self.structs[index as usize].name = unique;
    }

    /// Gives an identified struct its members. They must not contain the struct itself.
    pub fn set_struct_body(&mut self, ty: Type, fields: &[Type], packed: bool) {
        if let &TypeKind::Named(index) = self.type_kind(ty) {
            let named = &mut self.structs[index as usize];
            (named.fields, named.packed) = (Some(fields.into()), packed);
            self.struct_layouts[ty.index()].take();
        }
    }

    /// The name of an identified struct, which is empty if it is numbered.
    pub fn struct_name(&self, ty: Type) -> Option<&[u8]> {
        let &TypeKind::Named(index) = self.type_kind(ty) else { return None };
        Some(&self.structs[index as usize].name)
    }

    /// The identified struct of this name.
    pub fn named_struct(&self, name: &[u8]) -> Option<Type> {
        self.struct_names.get(name).copied()
    }

    /// The members of a literal or identified struct, unless it is opaque.
    pub fn fields(&self, ty: Type) -> Option<&[Type]> {
        match self.type_kind(ty) {
            TypeKind::Struct { fields, .. } => Some(fields),
            &TypeKind::Named(index) => self.structs[index as usize].fields.as_deref(),
            _ => None,
        }
    }

    /// Whether this is a struct without padding.
    pub fn is_packed(&self, ty: Type) -> bool {
        match *self.type_kind(ty) {
            TypeKind::Struct { packed, .. } => packed,
            TypeKind::Named(index) => self.structs[index as usize].packed,
            _ => false,
        }
    }

    /// The return type, parameters and variadic flag of a function type. Any other type counts as `void ()`.
    pub fn signature(&self, ty: Type) -> (Type, &[Type], bool) {
        match self.type_kind(ty) {
            TypeKind::Function { ret, params, variadic } => (*ret, params, *variadic),
            _ => (Type::VOID, &[], false),
        }
    }

    /// The width of an integer type.
    #[inline]
    pub fn int_width(&self, ty: Type) -> Option<u32> {
        if let &TypeKind::Int(width) = self.type_kind(ty) { Some(width) } else { None }
    }

    /// The format of a floating-point type.
    #[inline]
    pub fn float_kind(&self, ty: Type) -> Option<FloatKind> {
        if let &TypeKind::Float(kind) = self.type_kind(ty) { Some(kind) } else { None }
    }

    /// The address space of a pointer type.
    #[inline]
    pub fn address_space(&self, ty: Type) -> Option<u32> {
        if let &TypeKind::Ptr(space) = self.type_kind(ty) { Some(space) } else { None }
    }

    /// The lane type of a vector, or else the type itself.
    #[inline]
    pub fn scalar_type(&self, ty: Type) -> Type {
        if let &TypeKind::Vector { element, .. } = self.type_kind(ty) { element } else { ty }
    }

    /// The length of a vector and whether it is scalable.
    #[inline]
    pub fn vector_shape(&self, ty: Type) -> Option<(u32, bool)> {
        if let &TypeKind::Vector { len, scalable, .. } = self.type_kind(ty) { Some((len, scalable)) } else { None }
    }

    /// How many elements an array, struct or fixed vector has.
    pub fn element_count(&self, ty: Type) -> Option<u64> {
        match *self.type_kind(ty) {
            TypeKind::Array { len, .. } => Some(len),
            TypeKind::Vector { len, scalable, .. } => (!scalable).then_some(len.into()),
            _ => self.fields(ty).map(|fields| fields.len() as u64),
        }
    }

    /// The type of an element of an array, vector or struct. Only a struct checks `index`.
    pub fn element_type(&self, ty: Type, index: u64) -> Option<Type> {
        match *self.type_kind(ty) {
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => Some(element),
            _ => self.fields(ty)?.get(usize::try_from(index).ok()?).copied(),
        }
    }

    /// The type that an `extractvalue` path leads to, if the path is valid.
    pub fn type_at_path(&self, ty: Type, path: &[u32]) -> Option<Type> {
        path.iter().try_fold(ty, |ty, &index| {
            let in_range = self.is_aggregate(ty) && u64::from(index) < self.element_count(ty)?;
            self.element_type(ty, index.into()).filter(|_| in_range)
        })
    }

    /// The types that this one is directly built from.
    pub fn contained_types(&self, ty: Type) -> impl DoubleEndedIterator<Item = Type> {
        let (first, rest): (Option<Type>, &[Type]) = match self.type_kind(ty) {
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => (Some(*element), &[]),
            TypeKind::Function { ret, params, .. } => (Some(*ret), params),
            TypeKind::Target { types, .. } => (None, types),
            _ => (None, self.fields(ty).unwrap_or(&[])),
        };
        first.into_iter().chain(rest.iter().copied())
    }

    /// Whether `ty`, or a type that it holds by value at any depth, passes `test`.
    pub fn holds_type(&self, ty: Type, mut test: impl FnMut(Type) -> bool) -> bool {
        if !self.is_aggregate(ty) {
            return test(ty);
        }
        let mut seen = rustc_hash::FxHashSet::default();
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop() {
            if test(ty) {
                return true;
            } else if self.is_aggregate(ty) && seen.insert(ty) {
                pending.extend(self.contained_types(ty));
            }
        }
        false
    }

    /// Whether this is an integer type.
    #[inline]
    pub fn is_int(&self, ty: Type) -> bool {
        matches!(self.type_kind(ty), TypeKind::Int(_))
    }

    /// Whether this is a floating-point type.
    #[inline]
    pub fn is_float(&self, ty: Type) -> bool {
        matches!(self.type_kind(ty), TypeKind::Float(_))
    }

    /// Whether this is a pointer type.
    #[inline]
    pub fn is_ptr(&self, ty: Type) -> bool {
        ty == Type::PTR || matches!(self.type_kind(ty), TypeKind::Ptr(_))
    }

    /// Whether this is a fixed or scalable vector type.
    #[inline]
    pub fn is_vector(&self, ty: Type) -> bool {
        matches!(self.type_kind(ty), TypeKind::Vector { .. })
    }

    /// Whether this is a literal or identified struct.
    #[inline]
    pub fn is_struct(&self, ty: Type) -> bool {
        matches!(self.type_kind(ty), TypeKind::Struct { .. } | TypeKind::Named(_))
    }

    /// Whether this is a function type.
    pub fn is_function(&self, ty: Type) -> bool {
        matches!(self.type_kind(ty), TypeKind::Function { .. })
    }

    /// Whether this is a struct or an array.
    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.type_kind(ty), TypeKind::Struct { .. } | TypeKind::Named(_) | TypeKind::Array { .. })
    }

    /// Whether a value can have this type.
    pub fn is_first_class(&self, ty: Type) -> bool {
        ty != Type::VOID && !self.is_function(ty) && (!self.is_struct(ty) || self.fields(ty).is_some())
    }

    /// Whether a `phi`, `select` or `call` of this type may carry fast-math flags.
    pub fn takes_fast_math(&self, mut ty: Type) -> bool {
        loop {
            ty = match self.type_kind(ty) {
                TypeKind::Struct { fields, .. } if !fields.is_empty() && fields.iter().all(|&f| f == fields[0]) => {
                    return self.is_float(self.scalar_type(fields[0]));
                }
                &TypeKind::Array { element, .. } => element,
                _ => return self.is_float(self.scalar_type(ty)),
            }
        }
    }
}
