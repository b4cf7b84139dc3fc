//! The location of the stack protector's guard value.

use llc_ir::{CodeModel, OperatingSystem, RelocationModel};
use llc_linkage::AccessModel;

use crate::features::SubtargetRequest;

/// The guard is at the sum of `base`, the address of `symbol` and `offset`.
#[derive(Clone, Debug, Default)]
pub struct StackGuard {
    pub base: StackGuardBase,
    pub symbol: Option<(String, AccessModel)>,
    pub offset: i32,
}

#[derive(Clone, Debug, Default)]
pub enum StackGuardBase {
    #[default]
    Zero,
    ThreadPointer,
    /// The base of the [`crate::Segment::Prefixed`] address space.
    PrefixedSegment,
    /// A name that `llvm.read_register` accepts.
    Register(String),
}

impl StackGuard {
    /// Returns the global variable that the C library defines.
    pub fn from_global(request: &SubtargetRequest) -> Self {
        let symbol = match request.get_operating_system() {
            OperatingSystem::OpenBsd => ("__guard_local".into(), AccessModel::Direct),
            _ => ("__stack_chk_guard".into(), get_symbol_access(request)),
        };
        Self { symbol: Some(symbol), ..Self::default() }
    }

    /// Returns the location relative to `base` that the module flags select, or else `default_offset`.
    pub fn from_base(base: StackGuardBase, default_offset: i32, request: &SubtargetRequest) -> Self {
        const OFFSET_FLAG: &str = "stack-protector-guard-offset";
        let symbol = request.get_string_flag("stack-protector-guard-symbol").filter(|name| !name.is_empty());
        let offset = match request.module.find_flag(OFFSET_FLAG) {
            _ if symbol.is_some() => 0,
            Some(_) => request.module.get_int_flag(OFFSET_FLAG) as i32,
            None => default_offset,
        };
        Self { base, symbol: symbol.map(|name| (name.into(), get_symbol_access(request))), offset }
    }
}

/// A static image may have no GOT.
fn get_symbol_access(request: &SubtargetRequest) -> AccessModel {
    let is_near = !matches!(request.options.code_model, CodeModel::Medium | CodeModel::Large);
    if request.options.relocation_model == RelocationModel::Static && is_near {
        AccessModel::Direct
    } else {
        AccessModel::Got
    }
}
