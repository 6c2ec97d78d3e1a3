//! The typing rules of `getelementptr`, which are the same for the instruction and the constant.

use crate::{Constant, Context, Type};

impl Context {
    /// Checks a `getelementptr` over `source` that gives `result`. Each operand has its type, and its value if known.
    pub fn check_address(
        &self,
        source: Type,
        result: Type,
        operands: impl IntoIterator<Item = (Type, Option<Constant>)>,
    ) -> Result<(), &'static str> {
        let mut operands = operands.into_iter();
        let Some((base, _)) = operands.next().filter(|&(base, _)| self.is_ptr(self.scalar_type(base))) else {
            return Err("GEP base pointer is not a vector or a vector of pointers");
        };
        if !self.is_sized(source) {
            return Err("GEP into unsized type!");
        }
        let (mut reached, mut shape) = (source, self.vector_shape(base));
        for (position, (ty, value)) in operands.enumerate() {
            if !self.is_int(self.scalar_type(ty)) {
                return Err("GEP indexes must be integers");
            } else if self.vector_shape(ty).is_some_and(|lanes| *shape.get_or_insert(lanes) != lanes) {
                return Err("Invalid GEP index vector width");
            } else if position > 0 {
                let field = || value.and_then(|value| self.as_splat_int(value)).filter(|field| field.width() == 32);
                let step = if self.is_struct(reached) { field().map(|field| field.low_u64()) } else { Some(0) };
                let inner = step.and_then(|step| self.element_type(reached, step));
                reached = inner.ok_or("Invalid indices for GEP pointer type!")?;
            }
        }
        if self.scalar_type(result) != self.scalar_type(base) || self.vector_shape(result) != shape {
            return Err("GEP is not of right type for indices!");
        }
        Ok(())
    }
}
