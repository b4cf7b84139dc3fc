//! Dispatches instruction parsing on the opcode.

use llc_ir::suggest::with_suggestion;
use llc_ir::{Result, Value};

use super::BodyParser;
use super::opcodes::{NAMES, Opcode, parse_opcode};

impl BodyParser<'_, '_> {
    /// Parses one instruction and returns its result value, if it has one.
    pub fn parse_instruction(&mut self) -> Result<Option<Value>> {
        let Some(opcode) = self.consume_mapped_keyword(parse_opcode) else {
            let error = with_suggestion(self.create_expected_error("an instruction"), "", self.get_keyword(), NAMES);
            return Err(self.add_instruction_hint(error));
        };
        let no_result = |()| None;
        match opcode {
            Opcode::Pure(operation) => self.parse_operation::<false>(operation).map(Some),
            Opcode::Alloca => self.parse_alloca().map(Some),
            Opcode::Load => self.parse_load().map(Some),
            Opcode::Store => self.parse_store().map(no_result),
            Opcode::Fence => self.parse_fence().map(no_result),
            Opcode::CmpXchg => self.parse_cmpxchg().map(Some),
            Opcode::AtomicRmw => self.parse_atomicrmw().map(Some),
            Opcode::VaArg => self.parse_va_arg().map(Some),
            Opcode::Freeze => self.parse_typed_value().and_then(|value| self.builder.build_freeze(value)).map(Some),
            Opcode::Phi => self.parse_phi().map(Some),
            Opcode::LandingPad => self.parse_landing_pad().map(Some),
            Opcode::Call(_) | Opcode::Invoke | Opcode::CallBranch => self.parse_call(opcode),
            Opcode::Return => self.parse_return().map(no_result),
            Opcode::Branch => self.parse_branch().map(no_result),
            Opcode::Switch => self.parse_switch().map(no_result),
            Opcode::IndirectBranch => self.parse_indirect_branch().map(no_result),
            Opcode::Resume => {
                self.parse_typed_value().and_then(|value| self.builder.build_resume(value)).map(no_result)
            }
            Opcode::Unreachable => {
                self.builder.build_unreachable();
                Ok(None)
            }
            Opcode::WindowsExceptions => Err(self.builder.create_windows_eh_error()),
        }
    }
}
