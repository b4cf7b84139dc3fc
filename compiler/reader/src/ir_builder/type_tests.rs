//! `llvm.type.test` and `llvm.type.checked.load`. As hints for devirtualisation, the tests are true. Control-flow
//! integrity uses their results, and is rejected.

use llc_ir::{Diagnostic, MemoryAccess, Op, Result, Type, Value};
use rustc_hash::FxHashSet;

use super::Builder;

impl Builder<'_> {
    pub fn build_type_test(&mut self) -> Value {
        let result = self.build_word(Type::I1, 1);
        let test = self.emit_node(Op::Freeze, Type::I1, &[result]);
        self.scratch.type_tests.push(test);
        test
    }

    /// Loads the entry at byte `offset` of `table`, which is a 32-bit offset from `table` if `is_relative` is set.
    pub fn build_checked_load(
        &mut self,
        result_type: Type,
        table: Value,
        offset: Value,
        is_relative: bool,
    ) -> Result<Value> {
        let (address, entry_type) =
            (self.build_gep(Type::I8, table, &[offset])?, if is_relative { Type::I32 } else { Type::PTR });
        let entry =
            self.build_load(entry_type, address, MemoryAccess::new_simple(self.types.get_abi_align(entry_type)))?;
        let function = if is_relative { self.build_gep(Type::I8, table, &[entry])? } else { entry };
        let (undefined, test) = (self.build_undef(result_type)?, self.build_type_test());
        let result = self.build_insert_value(undefined, function, &[0])?;
        self.build_insert_value(result, test, &[1])
    }

    /// Fails if the result of a type test reaches anything but `llvm.assume`, which has already been dropped.
    pub(super) fn check_type_tests(&self) -> Result<()> {
        let mut results: FxHashSet<Value> = self.scratch.type_tests.iter().copied().collect();
        let (body, mut previous_count) = (&*self.body, 0);
        while results.len() > previous_count {
            previous_count = results.len();
            for block in body.blocks.values() {
                for &inst in &block.insts {
                    match body[inst].op {
                        _ if !body.get_operands(inst).iter().any(|operand| results.contains(operand)) => {}
                        Op::Debug(_) => {}
                        Op::ExtractValue(_) if body.get_type(inst) == Type::PTR => {}
                        Op::ExtractValue(_) | Op::InsertValue(_) | Op::Freeze | Op::Select | Op::Binary(_) => {
                            _ = results.insert(inst)
                        }
                        _ => {
                            let message = "the result of a type test is supported only as an operand of `llvm.assume`";
                            return Err(Diagnostic::new_unsupported(body[inst].position, message)
                                .with_help("omit `-fsanitize=cfi`"));
                        }
                    }
                }
                for (argument, &param) in
                    block.edges.iter().flat_map(|edge| body[edge.arguments].iter().zip(&body[edge.target].params))
                {
                    if results.contains(argument) {
                        results.insert(param);
                    }
                }
            }
        }
        Ok(())
    }
}
