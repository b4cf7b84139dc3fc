//! Selects the ELF relocation type for each symbol reference, and patches the instruction accordingly.

use cranelift_codegen::MachReloc;
use cranelift_codegen::binemit::Reloc;
use llc_backend::{AddressKind, Code};
use llc_ir::TlsModel;
use llc_linkage::{AccessModel, SymbolRef};
use object::elf;

use crate::encode::{REX_W, compute_rex_bits};

pub fn add_call_relocation(code: &mut Code, start: u32, callee: SymbolRef) {
    code.add_relocation(start + 1, elf::R_X86_64_PLT32, callee, -4);
}

pub fn add_address_relocation(code: &mut Code, relocation: &MachReloc, kind: &AddressKind) {
    let MachReloc { offset, addend, .. } = *relocation;
    match *kind {
        AddressKind::Symbol(ref symbol, AccessModel::Direct) => {
            decode_lea_destination(code, offset);
            code.add_relocation(offset, elf::R_X86_64_PC32, symbol.clone(), addend);
        }
        AddressKind::Symbol(ref symbol, AccessModel::Got) => {
            convert_lea_to_load(code, offset);
            code.add_relocation(offset, elf::R_X86_64_REX_GOTPCRELX, symbol.clone(), addend);
        }
        AddressKind::Symbol(ref symbol, AccessModel::Absolute32) => {
            convert_lea_to_immediate(code, offset);
            // Cranelift's addend is relative to the end of the instruction.
            code.add_relocation(offset, elf::R_X86_64_32S, symbol.clone(), addend + 4);
        }
        AddressKind::Symbol(ref symbol, AccessModel::Absolute64) => {
            code.add_relocation(offset, elf::R_X86_64_64, symbol.clone(), addend)
        }
        AddressKind::UpperHalf(_) => unreachable!("one `movabs` holds an absolute address"),
        AddressKind::ThreadPointer => {
            assert_eq!(relocation.kind, Reloc::Abs8, "expected a `movabs` for the far symbol at offset {offset}");
            let [rex, opcode] = [2, 1].map(|distance| code.bytes[(offset - distance) as usize]);
            let (rex, modrm) = (REX_W | (rex & 1) << 2, (opcode & 7) << 3 | 4);
            code.overwrite_bytes(offset - 2, &[0x64, rex, 0x8b, modrm, 0x25, 0, 0, 0, 0, 0x90]); // mov r, fs:0; nop
        }
        AddressKind::Tls(global, TlsModel::GeneralDynamic | TlsModel::LocalDynamic) => {
            code.add_relocation(offset, elf::R_X86_64_TLSGD, SymbolRef::Global(global), addend);
        }
        AddressKind::Tls(global, TlsModel::InitialExec) => {
            convert_lea_to_load(code, offset);
            code.add_relocation(offset, elf::R_X86_64_GOTTPOFF, SymbolRef::Global(global), addend);
        }
        AddressKind::Tls(global, TlsModel::LocalExec) => {
            convert_lea_to_immediate(code, offset);
            code.add_relocation(offset, elf::R_X86_64_TPOFF32, SymbolRef::Global(global), 0);
        }
    }
}

/// Returns the destination register of the RIP-relative `lea` whose displacement is at `offset`.
fn decode_lea_destination(code: &Code, offset: u32) -> u8 {
    let [rex, opcode, modrm] = [3, 2, 1].map(|distance| code.bytes[(offset - distance) as usize]);
    assert!(
        rex & !4 == REX_W && opcode == 0x8d && modrm & 0xc7 == 5,
        "expected a RIP-relative `lea` for the near symbol at offset {offset}"
    );
    (rex & 4) << 1 | modrm >> 3 & 7
}

fn convert_lea_to_load(code: &mut Code, offset: u32) {
    decode_lea_destination(code, offset);
    code.overwrite_bytes(offset - 2, &[0x8b]);
}

fn convert_lea_to_immediate(code: &mut Code, offset: u32) {
    let register = decode_lea_destination(code, offset);
    code.overwrite_bytes(offset - 3, &[REX_W | compute_rex_bits(0, register), 0xc7, 0xc0 | register & 7]); // mov r, imm32
}
