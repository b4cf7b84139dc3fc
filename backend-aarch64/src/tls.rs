//! The addresses of thread-local variables.

use llc_backend::clif::{self, InstBuilder};
use llc_backend::{AddressKind, Builder, ExternalReference};
use llc_ir::{GlobalId, TlsModel};

pub fn emit_thread_pointer(builder: &mut Builder) -> clif::Value {
    builder.emit_symbol_value(ExternalReference::Address(AddressKind::ThreadPointer), 0, true)
}

pub fn emit_tls_address(builder: &mut Builder, global: GlobalId, model: TlsModel) -> clif::Value {
    let mut emit_symbol =
        |model| builder.emit_symbol_value(ExternalReference::Address(AddressKind::Tls(global, model)), 0, true);
    match model {
        // llc uses a TLS descriptor for both models.
        TlsModel::GeneralDynamic | TlsModel::LocalDynamic => emit_symbol(TlsModel::GeneralDynamic),
        TlsModel::InitialExec | TlsModel::LocalExec => {
            let (offset, base) = (emit_symbol(model), emit_thread_pointer(builder));
            builder.ins().iadd(base, offset)
        }
    }
}
