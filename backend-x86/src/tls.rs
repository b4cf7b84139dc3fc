//! The addresses of thread-local variables.

use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::{AddressKind, BranchKind, Builder, Code, Encoder, ExternalReference};
use llc_ir::{GlobalId, TlsModel};
use llc_linkage::SymbolRef;
use object::elf;

use crate::encode::REX_W;
use crate::encode::X86Encoder;

pub fn emit_thread_pointer(builder: &mut Builder) -> clif::Value {
    builder.emit_symbol_value(ExternalReference::Address(AddressKind::ThreadPointer), 0, false)
}

pub fn emit_tls_address(builder: &mut Builder, global: GlobalId, model: TlsModel) -> clif::Value {
    let reference = ExternalReference::Address(AddressKind::Tls(global, model));
    match model {
        TlsModel::GeneralDynamic => builder.emit_symbol_value(reference, 0, true),
        TlsModel::LocalDynamic => {
            builder.emit_machine_code(encode_local_dynamic_sequence(global), &[], &[types::I64])[0]
        }
        TlsModel::InitialExec | TlsModel::LocalExec => {
            let (base, offset) = (emit_thread_pointer(builder), builder.emit_symbol_value(reference, 0, true));
            builder.ins().iadd(base, offset)
        }
    }
}

fn encode_local_dynamic_sequence(global: GlobalId) -> Code {
    let mut code = Code::default();
    code.write_bytes(&[0x50]); // push rax, to align the stack
    code.write_bytes(&[REX_W, 0x8d, 0x3d, 0, 0, 0, 0]); // lea rdi
    code.add_relocation(code.get_offset() - 4, elf::R_X86_64_TLSLD, SymbolRef::Global(global), -4);
    X86Encoder.encode_symbol_branch(&mut code, BranchKind::Call, SymbolRef::Named("__tls_get_addr".into()));
    code.write_bytes(&[REX_W, 0x8d, 0x80, 0, 0, 0, 0]); // lea rax, [rax + offset]
    code.add_relocation(code.get_offset() - 4, elf::R_X86_64_DTPOFF32, SymbolRef::Global(global), 0);
    code.write_bytes(&[0x59]); // pop rcx
    code
}
