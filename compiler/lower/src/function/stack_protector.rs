//! The stack protector.

use llc_backend::clif::condcodes::IntCC;
use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::{Address, ExternalReference, StackGuard, StackGuardBase, UNREACHABLE};
use llc_ir::{FunctionFlags, OperatingSystem};
use llc_linkage::SymbolRef;

use super::Translator;
use super::stack::{AllocaLayout, SlotGroup};
use crate::legalise::SegmentedAddress;

/// The minimum array size in bytes that `ssp` protects, unless `stack-protector-buffer-size` overrides it.
const DEFAULT_BUFFER_SIZE: u64 = 8;

impl Translator<'_> {
    pub(super) fn lower_canary_store(&mut self, allocas: &AllocaLayout) {
        if self.canary.is_none() && self.needs_canary(allocas) {
            let slot = self.legaliser.builder.create_slot(8, 8);
            self.lower_canary_initialisation(slot.into());
        }
    }

    pub(super) fn lower_canary_initialisation(&mut self, address: Address) {
        let guard = self.lower_stack_guard();
        self.legaliser.builder.emit_store(guard, address);
        self.canary = Some(address);
    }

    pub(super) fn needs_canary(&self, allocas: &AllocaLayout) -> bool {
        if !self.has_flag(FunctionFlags::SSP | FunctionFlags::SSP_STRONG | FunctionFlags::SSP_REQ) {
            return false;
        }
        let threshold =
            self.global.attributes.get_string("stack-protector-buffer-size").and_then(|size| size.parse().ok());
        let needs_protection = |group: &SlotGroup| {
            self.has_flag(FunctionFlags::SSP_STRONG)
                || group.has_array && group.size >= threshold.unwrap_or(DEFAULT_BUFFER_SIZE)
        };
        self.has_flag(FunctionFlags::SSP_REQ) || allocas.any_dynamic || allocas.groups.iter().any(needs_protection)
    }

    pub fn lower_stack_guard(&mut self) -> clif::Value {
        let StackGuard { base, symbol, offset } = &self.legaliser.builder.subtarget.stack_guard;
        let base_value = match base {
            StackGuardBase::Zero | StackGuardBase::PrefixedSegment => None,
            StackGuardBase::ThreadPointer => Some(self.legaliser.emit_thread_pointer().get_single_part()),
            StackGuardBase::Register(name) => Some(self.lower_register_read(name).get_single_part()),
        };
        let builder = &mut self.legaliser.builder;
        let symbol_value = symbol
            .as_ref()
            .map(|(name, access)| builder.emit_symbol_address(SymbolRef::Named(name.clone().into()), *access));
        let start = base_value.into_iter().chain(symbol_value).reduce(|base, symbol| builder.ins().iadd(base, symbol));
        let start = start.unwrap_or_else(|| builder.emit_int_constant(types::I64, 0));
        let address = builder.assume_aligned(Address::from(start).add_offset(i64::from(*offset) as u64), 8);
        let source = SegmentedAddress { address, is_prefixed: matches!(base, StackGuardBase::PrefixedSegment) };
        self.legaliser.emit_word_load(source, types::I64)
    }

    pub(super) fn lower_canary_check(&mut self) {
        let Some(canary) = self.canary else { return };
        let (saved, guard) = (self.legaliser.builder.emit_load(types::I64, canary), self.lower_stack_guard());
        let (is_unchanged, success_block, failure_block) = (
            self.legaliser.builder.ins().icmp(IntCC::Equal, saved, guard),
            self.legaliser.builder.create_block(),
            self.legaliser.builder.create_block(),
        );
        self.legaliser.builder.ins().brif(is_unchanged, success_block, &[], failure_block, &[]);
        self.legaliser.builder.switch_to_block(failure_block);
        self.legaliser.builder.func.layout.set_cold(failure_block);
        if self.cx.options.get_operating_system(self.cx.module) == OperatingSystem::OpenBsd {
            let name = ExternalReference::Data([&self.global.name[..], b"\0"].concat());
            let name = self.legaliser.builder.emit_symbol_value(name, 0, true);
            self.legaliser.builder.emit_runtime_call("__stack_smash_handler", &[name], &[]);
        } else {
            self.legaliser.builder.emit_runtime_call("__stack_chk_fail", &[], &[]);
        }
        self.legaliser.builder.ins().trap(UNREACHABLE);
        self.legaliser.builder.switch_to_block(success_block);
    }

    fn has_flag(&self, flag: FunctionFlags) -> bool {
        self.global.attributes.flags.intersects(flag)
    }
}
