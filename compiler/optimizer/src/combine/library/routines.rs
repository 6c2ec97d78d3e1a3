//! The names and signatures of the C library's functions on strings, streams and integers.

use crate::prelude::*;

macro_rules! routines {
    ($($variant:ident $name:literal $signature:literal,)*) => {
        /// A function of the library.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum Routine { $($variant,)* }

        impl Routine {
            pub(super) fn named(name: &[u8]) -> Option<Routine> {
                match name {
                    $($name => Some(Routine::$variant),)*
                    _ => None,
                }
            }

            /// The name, and a letter for the result and for each parameter: `p` is a pointer, `i` an `int`, `z` a
            /// `size_t`, `l` a `long` or `long long`, `f` a float and `v` void. A dot allows more arguments.
            pub(super) fn declaration(self) -> (&'static [u8], &'static str) {
                match self { $(Routine::$variant => ($name, $signature),)* }
            }
        }
    };
}

routines! {
    Strlen b"strlen" "zp", Strnlen b"strnlen" "zpz", Wcslen b"wcslen" "zp",
    Strcmp b"strcmp" "ipp", Strncmp b"strncmp" "ippz", Memcmp b"memcmp" "ippz", Bcmp b"bcmp" "ippz",
    Strchr b"strchr" "ppi", Strrchr b"strrchr" "ppi", Memchr b"memchr" "ppiz", Memrchr b"memrchr" "ppiz",
    Strstr b"strstr" "ppp", Strpbrk b"strpbrk" "ppp", Strspn b"strspn" "zpp", Strcspn b"strcspn" "zpp",
    Strcpy b"strcpy" "ppp", Stpcpy b"stpcpy" "ppp", Strncpy b"strncpy" "pppz", Stpncpy b"stpncpy" "pppz",
    Strcat b"strcat" "ppp", Strncat b"strncat" "pppz", Strlcpy b"strlcpy" "zppz", Strlcat b"strlcat" "zppz",
    Strdup b"strdup" "pp", Strndup b"strndup" "ppz",
    Memcpy b"memcpy" "pppz", Memmove b"memmove" "pppz", Memset b"memset" "ppiz", Mempcpy b"mempcpy" "pppz",
    Memccpy b"memccpy" "pppiz", Bcopy b"bcopy" "vppz",
    Printf b"printf" "ip.", Fprintf b"fprintf" "ipp.", Sprintf b"sprintf" "ipp.", Snprintf b"snprintf" "ipzp.",
    Vsprintf b"vsprintf" "ippp", Vsnprintf b"vsnprintf" "ipzpp",
    Puts b"puts" "ip", Putchar b"putchar" "ii", Fputs b"fputs" "ipp", Fputc b"fputc" "iip", Fwrite b"fwrite" "zpzzp",
    Ffs b"ffs" "ii", Ffsl b"ffsl" "il", Ffsll b"ffsll" "il",
    Isdigit b"isdigit" "ii", Isascii b"isascii" "ii", Toascii b"toascii" "ii",
    Atoi b"atoi" "ip", Atol b"atol" "lp", Atoll b"atoll" "lp",
    Strtol b"strtol" "lppi", Strtoll b"strtoll" "lppi", Strtoul b"strtoul" "lppi", Strtoull b"strtoull" "lppi",
    Strtod b"strtod" "fpp", Strtof b"strtof" "fpp", Strtold b"strtold" "fpp",
    Exit b"exit" "vi", ExitAtOnce b"_Exit" "vi",
    Malloc b"malloc" "pz", Calloc b"calloc" "pzz", Realloc b"realloc" "ppz", Free b"free" "vp",
    AlignedAlloc b"aligned_alloc" "pzz", Memalign b"memalign" "pzz",
    MemcpyChecked b"__memcpy_chk" "pppzz", MemmoveChecked b"__memmove_chk" "pppzz",
    MemsetChecked b"__memset_chk" "ppizz", MempcpyChecked b"__mempcpy_chk" "pppzz",
    MemccpyChecked b"__memccpy_chk" "pppizz", StrlenChecked b"__strlen_chk" "zpz",
    StrcpyChecked b"__strcpy_chk" "pppz", StpcpyChecked b"__stpcpy_chk" "pppz",
    StrncpyChecked b"__strncpy_chk" "pppzz", StpncpyChecked b"__stpncpy_chk" "pppzz",
    StrcatChecked b"__strcat_chk" "pppz", StrncatChecked b"__strncat_chk" "pppzz",
    StrlcpyChecked b"__strlcpy_chk" "zppzz", StrlcatChecked b"__strlcat_chk" "zppzz",
    SprintfChecked b"__sprintf_chk" "ipizp.", SnprintfChecked b"__snprintf_chk" "ipzizp.",
    VsprintfChecked b"__vsprintf_chk" "ipizpp", VsnprintfChecked b"__vsnprintf_chk" "ipzizpp",
}

/// The width of C's `int`.
pub(super) fn int_width(f: &Func) -> u32 {
    if matches!(f.module.triple.processor(), "avr" | "msp430") { 16 } else { 32 }
}

impl Routine {
    /// Whether a function type is this function's.
    pub(super) fn has_type(self, f: &Func, ty: Type) -> bool {
        let (ctx, signature) = (f.ctx(), self.declaration().1);
        let ((ret, params, is_variadic), letters) = (ctx.signature(ty), signature.trim_end_matches('.'));
        let fits = |(&ty, letter): (&Type, u8)| match letter {
            b'p' => ctx.is_ptr(ty),
            b'i' => ctx.int_width(ty) == Some(int_width(f)),
            b'z' => ctx.int_width(ty) == Some(ctx.layout().index_bits(0)),
            b'l' => matches!(ctx.int_width(ty), Some(32 | 64)),
            b'f' => ctx.is_float(ty),
            _ => ty == Type::VOID,
        };
        is_variadic == signature.ends_with('.')
            && params.len() + 1 == letters.len()
            && std::iter::once(&ret).chain(params).zip(letters.bytes()).all(fits)
    }

    /// Whether the target's library has it, for those that standard C does not ask for.
    pub(super) fn is_available(self, f: &Func) -> bool {
        use flint_ir::System;
        match self {
            Routine::Memrchr => matches!(f.module.triple.system(), System::Linux | System::Unnamed),
            Routine::Stpcpy => f.module.triple.system() != System::Windows,
            _ => true,
        }
    }
}
