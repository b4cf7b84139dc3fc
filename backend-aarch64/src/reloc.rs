//! Selects the ELF relocation type for each symbol reference, and patches the instruction to match.

use cranelift_codegen::MachReloc;
use cranelift_codegen::binemit::Reloc;
use llc_backend::{AddressKind, Code};
use llc_ir::TlsModel;
use llc_linkage::{AccessModel, SymbolRef};
use object::elf;

use crate::encode::{MOVK, MOVZ, NOP};

pub fn relocate_call(code: &mut Code, call_offset: u32, callee: SymbolRef) {
    let is_call = code.read_word(call_offset) >> 31 == 1;
    code.add_relocation(call_offset, if is_call { elf::R_AARCH64_CALL26 } else { elf::R_AARCH64_JUMP26 }, callee, 0);
}

/// Cranelift computes a near symbol's address with `adrp` and `add`, and reports a relocation for each.
pub fn relocate_address(code: &mut Code, relocation: &MachReloc, kind: &AddressKind) {
    let word = code.read_word(relocation.offset);
    let is_page = match relocation.kind {
        Reloc::Aarch64AdrPrelPgHi21 => true,
        Reloc::Aarch64AddAbsLo12Nc => false,
        _ => return relocate_tls_descriptor(code, relocation, kind),
    };
    let (register, load) = (word & 31, 0xf940_0000 | word & 0x3ff);
    let (target, [page, page_offset]) = match *kind {
        AddressKind::Symbol(ref symbol, AccessModel::Direct) => {
            (symbol.clone(), [(word, elf::R_AARCH64_ADR_PREL_PG_HI21), (word, elf::R_AARCH64_ADD_ABS_LO12_NC)])
        }
        AddressKind::Symbol(ref symbol, AccessModel::Got) => {
            (symbol.clone(), [(word, elf::R_AARCH64_ADR_GOT_PAGE), (load, elf::R_AARCH64_LD64_GOT_LO12_NC)])
        }
        AddressKind::Symbol(ref symbol, AccessModel::Absolute32 | AccessModel::Absolute64) => {
            let high = (MOVK | 1 << 21 | register, elf::R_AARCH64_MOVW_UABS_G1_NC);
            (symbol.clone(), [(MOVZ | register, elf::R_AARCH64_MOVW_UABS_G0_NC), high])
        }
        AddressKind::UpperHalf(ref symbol) => {
            let high = (MOVK | 3 << 21 | register, elf::R_AARCH64_MOVW_UABS_G3);
            (symbol.clone(), [(MOVZ | 2 << 21 | register, elf::R_AARCH64_MOVW_UABS_G2_NC), high])
        }
        AddressKind::Tls(global, TlsModel::LocalExec) => {
            let high = (MOVZ | 1 << 21 | register, elf::R_AARCH64_TLSLE_MOVW_TPREL_G1);
            (SymbolRef::Global(global), [high, (MOVK | register, elf::R_AARCH64_TLSLE_MOVW_TPREL_G0_NC)])
        }
        AddressKind::Tls(global, _) => {
            let page = (word, elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21);
            (SymbolRef::Global(global), [page, (load, elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC)])
        }
        AddressKind::ThreadPointer => {
            let word = if is_page { 0xd53b_d040 | register } else { NOP }; // mrs tpidr_el0
            return code.overwrite_bytes(relocation.offset, &word.to_le_bytes());
        }
    };
    let (word, r_type) = if is_page { page } else { page_offset };
    code.overwrite_bytes(relocation.offset, &word.to_le_bytes());
    code.add_relocation(relocation.offset, r_type, target, relocation.addend);
}

fn relocate_tls_descriptor(code: &mut Code, relocation: &MachReloc, kind: &AddressKind) {
    let r_type = match relocation.kind {
        Reloc::Aarch64TlsDescAdrPage21 => elf::R_AARCH64_TLSDESC_ADR_PAGE21,
        Reloc::Aarch64TlsDescLd64Lo12 => elf::R_AARCH64_TLSDESC_LD64_LO12,
        Reloc::Aarch64TlsDescAddLo12 => elf::R_AARCH64_TLSDESC_ADD_LO12,
        Reloc::Aarch64TlsDescCall => elf::R_AARCH64_TLSDESC_CALL,
        other => panic!("unexpected Cranelift relocation {other:?} for a near symbol"),
    };
    let &AddressKind::Tls(global, _) = kind else {
        unreachable!("expected a TLS address for a TLS descriptor relocation, found {kind:?}")
    };
    code.add_relocation(relocation.offset, r_type, SymbolRef::Global(global), 0);
}
