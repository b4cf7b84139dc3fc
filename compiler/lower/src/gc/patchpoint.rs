//! Patchpoints: calls within a range of code that a runtime may overwrite.

use llc_backend::abi::Pieces;
use llc_backend::{BranchKind, Code, ExceptionHandler};
use llc_ir::{CallId, Convention, Diagnostic, Op, Result, Value};

use super::stack_map::{Location, MAX_SHADOW_BYTES, Record};
use crate::call::{Callee, Invocation};
use crate::function::{Translator, WrappedCall};
use crate::legalise::Val;

/// The ID, the byte count, the target and the call argument count.
const LEADING_ARGUMENT_COUNT: usize = 4;

impl Translator<'_> {
    pub fn lower_patchpoint(&mut self, inst: Value, call: CallId, handler: Option<ExceptionHandler>) -> Result<Val> {
        let (body, arguments, position) =
            (self.body, self.body.get_call_arguments(inst), self.legaliser.builder.position);
        let create_error = |message: &str| Diagnostic::new_unsupported(position, message);
        let range = LEADING_ARGUMENT_COUNT..LEADING_ARGUMENT_COUNT + self.get_immediate(arguments[3]) as usize;
        let live: Vec<_> = arguments[range.end..].iter().map(|&value| self.lower_stack_map_operand(value)).collect();
        let wrapped =
            WrappedCall { pointer: arguments[2], arguments: range, result: body.get_type(inst), variadic: false };
        self.with_invocation(inst, call, Some(wrapped), |this, invocation| {
            let (encoder, mut code) = (this.cx.target.get_encoder(), Code::default());
            match (body[arguments[2]].op, &invocation.callee) {
                (Op::Scalar(0), _) => {}
                (Op::Scalar(address), _) => encoder.encode_absolute_call(&mut code, address),
                (_, Callee::Symbol(symbol)) => {
                    encoder.encode_symbol_branch(&mut code, BranchKind::Call, symbol.clone())
                }
                _ => return Err(create_error("the target of a patchpoint must be a constant address or a function")),
            }
            let code = this.pad_patch_area(code, arguments[1])?;
            let mut locations = Vec::new();
            if body[call].convention == Convention::ANY_REG {
                let pieces = this.legaliser.list_result_and_argument_pieces(&invocation);
                let expected_count = invocation.params.len() + usize::from(invocation.result.ty != llc_ir::Type::VOID);
                locations = get_register_locations(&pieces)
                    .filter(|locations| locations.len() == expected_count)
                    .ok_or_else(|| {
                        create_error(
                            "each operand of an `anyregcc` patchpoint must fit in one of C's argument registers",
                        )
                    })?;
            }
            locations.extend(live);
            this.add_stack_map_record(Record {
                id: this.get_immediate(arguments[0]),
                locations,
                call_distance: Some(code.get_offset()),
            });
            this.lower_wrapped_call(Invocation { handler, callee: Callee::Patchable(code), ..invocation })
                .ok_or_else(|| create_error("a patchpoint with this calling convention or signature is not supported"))
        })?
    }

    /// Appends NOPs to `code` until its size is the constant `byte_count`.
    pub(super) fn pad_patch_area(&self, mut code: Code, byte_count: Value) -> Result<Code> {
        let (byte_count, min_byte_count) = (self.get_immediate(byte_count), code.get_offset());
        if byte_count <= MAX_SHADOW_BYTES.into() {
            self.cx.target.get_encoder().encode_nops(&mut code, (byte_count as u32).saturating_sub(min_byte_count));
        }
        if u64::from(code.get_offset()) == byte_count {
            return Ok(code);
        }
        Err(Diagnostic::new_unsupported(
            self.legaliser.builder.position,
            format!(
                "{byte_count} bytes to patch are not a whole number of instructions from {min_byte_count} to {MAX_SHADOW_BYTES} bytes"
            ),
        ))
    }
}

fn get_register_locations(pieces: &Pieces) -> Option<Vec<Location>> {
    pieces.iter().map(|piece| Some(Location::Register(piece.get_register()?, piece.ty.bytes() as u16))).collect()
}
