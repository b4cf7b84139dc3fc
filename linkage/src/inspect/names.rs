//! The names of ELF constants in a summary.

use object::ConstantNames;
use object::elf::{self, Machine, RelocationType, SectionType, SymbolBind, SymbolType};

/// The machines whose names and relocation names a summary contains. Saved summaries contain numbers for any other
/// machine, so this table is independent of the supported targets.
static NAMED_MACHINES: [(Machine, &str, &ConstantNames<RelocationType>); 2] = [
    (elf::EM_X86_64, "x86-64", elf::machine_names(elf::EM_X86_64).r),
    (elf::EM_AARCH64, "aarch64", elf::machine_names(elf::EM_AARCH64).r),
];

pub(super) fn format_machine(e_machine: Machine) -> String {
    format_constant(e_machine, e_machine.0, &NAMED_MACHINES.map(|entry| (entry.0, entry.1)))
}

fn get_relocation_name(machine: Machine, r_type: RelocationType) -> Option<&'static str> {
    NAMED_MACHINES.iter().find(|entry| entry.0 == machine)?.2.name(r_type)
}

/// Returns the names of the bits of the GNU property `pr_type`, if it lists the control-flow protection of `machine`.
pub(super) fn get_feature_names(machine: Machine, pr_type: elf::GnuPropertyType) -> &'static [&'static str] {
    match (machine, pr_type) {
        (elf::EM_X86_64 | elf::EM_386, elf::GNU_PROPERTY_X86_FEATURE_1_AND) => &["IBT", "SHSTK"],
        (elf::EM_AARCH64, elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND) => &["BTI", "PAC", "GCS"],
        _ => &[],
    }
}

pub(super) fn format_binding(st_bind: SymbolBind) -> String {
    use elf::*;
    let names = [(STB_LOCAL, "local"), (STB_GLOBAL, "global"), (STB_WEAK, "weak"), (STB_GNU_UNIQUE, "unique")];
    format_constant(st_bind, st_bind.0, &names)
}

pub(super) fn format_symbol_type(st_type: SymbolType) -> String {
    use elf::*;
    let names = [
        (STT_NOTYPE, "none"),
        (STT_OBJECT, "object"),
        (STT_FUNC, "function"),
        (STT_TLS, "tls"),
        (STT_GNU_IFUNC, "ifunc"),
    ];
    format_constant(st_type, st_type.0, &names)
}

pub(super) fn format_visibility(st_other: u8) -> String {
    ["default", "internal", "hidden", "protected"][usize::from(st_other & 3)].into()
}

/// The GNU `.section` directive uses the same type names.
pub(crate) fn format_section_type(sh_type: SectionType) -> String {
    use elf::*;
    let names = [
        (SHT_PROGBITS, "progbits"),
        (SHT_NOBITS, "nobits"),
        (SHT_NOTE, "note"),
        (SHT_INIT_ARRAY, "init_array"),
        (SHT_FINI_ARRAY, "fini_array"),
        (SHT_PREINIT_ARRAY, "preinit_array"),
    ];
    format_constant(sh_type, sh_type.0, &names)
}

pub(super) fn format_relocation_type(machine: Machine, r_type: RelocationType) -> String {
    get_relocation_name(machine, r_type).map_or_else(|| format!("type {}", r_type.0), String::from)
}

/// Returns the access model of the code relocation `r_type`, or `None` for a direct reference.
pub(super) fn get_access_model(machine: Machine, r_type: RelocationType) -> Option<&'static str> {
    let name = get_relocation_name(machine, r_type)?;
    let access_models: [(&[&str], _); 4] = [
        (&["TLSGD", "TLSLD", "DTPOFF", "TLSDESC"], "dynamic TLS"),
        (&["GOTTPOFF", "TLSIE"], "initial-exec TLS"),
        (&["TPOFF", "TLSLE"], "local-exec TLS"),
        (&["GOT"], "GOT"),
    ];
    access_models.iter().find(|model| model.0.iter().any(|substring| name.contains(substring))).map(|model| model.1)
}

fn format_constant<T: PartialEq>(value: T, raw_value: impl std::fmt::LowerHex, names: &[(T, &str)]) -> String {
    names.iter().find(|entry| entry.0 == value).map_or_else(|| format!("{raw_value:#x}"), |entry| entry.1.into())
}
