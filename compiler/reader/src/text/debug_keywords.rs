//! Maps debug metadata keywords to their bitcode values.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// Ranges of keywords with consecutive values: the prefix, the first value, and the names, with `-` for an unused
/// value.
const ENUM_RANGES: &[(&str, u32, &str)] = &[
    ("", 0, "false true"),
    ("", 0, "NoDebug FullDebug LineTablesOnly DebugDirectivesOnly"),
    ("CSK_", 1, "MD5 SHA1 SHA256"),
    ("DIFlag", 0, "Zero Private Protected Public"),
    ("DIFlag", 3 << 16, "VirtualInheritance"),
    ("DIFlag", 1 << 2 | 1 << 5, "IndirectVirtualBase"),
    ("DIFlag", 1 << 4, "BlockByrefStruct"),
    ("DIFlag", 1 << 24, "FixedEnum"),
    // These flags were removed from LLVM without replacement.
    ("DIFlag", 0, "Trivial"),
    ("DIFlag", 0, "Reserved"),
    ("DIFlag", 0, "MainSubprogram"),
    ("DIFlag", 0, "ArgumentNotModified"),
    ("DISPFlag", 0, "Zero"),
    ("DW_MACINFO_", 1, "define undef start_file end_file"),
    ("DW_TAG_LLVM_", 0x4300, "ptrauth_type"),
    ("DW_TAG_LLVM_", 0x6000, "annotation"),
    (
        "DW_OP_LLVM_",
        0x1000,
        "fragment convert tag_offset entry_value implicit_pointer arg extract_bits_sext extract_bits_zext",
    ),
    (
        "DW_CC_LLVM_",
        0xc0,
        "vectorcall Win64 X86_64SysV AAPCS AAPCS_VFP IntelOclBicc SpirFunction DeviceKernel Swift \
        PreserveMost PreserveAll X86RegCall M68kRTD PreserveNone RISCVVectorCall SwiftTail",
    ),
    ("DW_CC_GNU_", 0x40, "renesas_sh borland_fastcall_i386"),
    ("DW_CC_BORLAND_", 0xb0, "safecall stdcall pascal msfastcall msreturn thiscall fastcall"),
    (
        "DW_LANG_",
        0x30,
        "HIP Assembly C_sharp Mojo GLSL GLSL_ES HLSL OpenCL_CPP CPP_for_OpenCL SYCL - - - Metal - - Ruby \
        Move Hylo",
    ),
    (
        "DW_LNAME_",
        1,
        "Ada BLISS C C_plus_plus Cobol Crystal D Dylan Fortran Go Haskell Java Julia Kotlin Modula2 \
        Modula3 ObjC ObjC_plus_plus OCaml OpenCL_C Pascal PLI Python RenderScript Rust Swift UPC Zig Assembly C_sharp \
        Mojo GLSL GLSL_ES HLSL OpenCL_CPP CPP_for_OpenCL SYCL Ruby Move Hylo HIP - - Metal",
    ),
];

/// Like `ENUM_RANGES`, for bit flags: the second field is the index of the first bit.
const FLAG_RANGES: &[(&str, u32, &str)] = &[
    (
        "DIFlag",
        2,
        "FwdDecl AppleBlock ReservedBit4 Virtual Artificial Explicit Prototyped ObjcClassComplete \
        ObjectPointer Vector StaticMember LValueReference RValueReference ExportSymbols SingleInheritance \
        MultipleInheritance IntroducedVirtual BitField NoReturn - TypePassByValue TypePassByReference EnumClass Thunk \
        NonTrivial BigEndian LittleEndian AllCallsDescribed NameIsSimplified",
    ),
    (
        "DISPFlag",
        0,
        "Virtual PureVirtual LocalToUnit Definition Optimized Pure Elemental Recursive MainSubprogram \
        Deleted - ObjCDirect",
    ),
];

static KEYWORDS: LazyLock<FxHashMap<Box<[u8]>, u32>> = LazyLock::new(|| {
    let mut keywords = FxHashMap::default();
    let mut add_keyword =
        |prefix: &str, name: &str, value| keywords.insert([prefix, name].concat().into_bytes().into(), value);
    for value in (0..=0xff).chain(0x4080..0x4110).chain([0x4200, 0x8001, 0x8e57, 0xb000]) {
        let byte = u8::try_from(value).ok();
        let names = [
            gimli::DwTag(value).static_string(),
            gimli::DwLang(value).static_string(),
            byte.and_then(|byte| gimli::DwOp(byte).static_string()),
            byte.and_then(|byte| gimli::DwAte(byte).static_string()),
            byte.and_then(|byte| gimli::DwCc(byte).static_string()),
            byte.and_then(|byte| gimli::DwVirtuality(byte).static_string()),
        ];
        for name in names.into_iter().flatten() {
            add_keyword("", name, value.into());
        }
    }
    for (table, are_bits) in [(ENUM_RANGES, false), (FLAG_RANGES, true)] {
        for &(prefix, first_value, names) in table {
            for (value, name) in (first_value..).zip(names.split(' ')) {
                add_keyword(prefix, name, if are_bits { 1 << value } else { value });
            }
        }
    }
    keywords
});

pub fn get_debug_keyword_value(keyword: &[u8]) -> Option<u32> {
    KEYWORDS.get(keyword).copied()
}
