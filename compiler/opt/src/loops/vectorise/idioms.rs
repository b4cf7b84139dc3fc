//! Loop idioms: recognises the loops that only fill or copy an array. The C library does that with wider vectors.

use llc_ir::BinaryOp::{Mul, Sub};
use llc_ir::{IntPredicate, Intrinsic, Op, Type, Value};

use super::legality::{AffineAccess, VectorPlan};
use crate::editor::Editor;
use crate::loops::induction::Inductions;
use crate::loops::{LoopContext, SimpleLoop};

/// A shorter loop is faster than a call.
const MIN_ITERATION_COUNT: u128 = 8;
/// A loop that is known to write fewer bytes is vectorised instead.
const MIN_CONSTANT_BYTE_COUNT: u128 = 512;
/// Bounds the count so that its product with an element size cannot overflow.
const MAX_ITERATION_COUNT: u128 = 1 << 48;

pub struct MemoryIdiom {
    pub intrinsic: Intrinsic,
    store: AffineAccess,
    /// The byte of a `memset`, or the affine source address of a `memmove`.
    source: Value,
}

impl MemoryIdiom {
    /// `count` is the number of iterations to replace.
    pub fn from_plan(
        editor: &mut Editor,
        context: &LoopContext,
        simple: &SimpleLoop,
        plan: &VectorPlan,
        count: Value,
    ) -> Option<Self> {
        let (&store, loads) = plan.accesses.split_last()?;
        let attributes = &editor.module.globals[editor.function].attributes;
        let is_applicable = store.is_store
            && plan.reductions.is_empty()
            && plan.accesses.iter().all(|access| access.stride == access.size)
            && editor.get_scalar_bits(count).is_none_or(|count| count * store.size as u128 >= MIN_CONSTANT_BYTE_COUNT)
            && attributes.strings.iter().all(|entry| !entry.0.starts_with("no-builtin"))
            && editor.context.links_libc();
        let value = is_applicable.then(|| editor.get_operand(store.inst, 1))?;
        let (intrinsic, source) = match *loads {
            [load] if load.inst == value => (Intrinsic::MemMove, load.address),
            [] if editor.get_type(value) == Type::I8 && context.is_invariant(simple.id, value) => {
                (Intrinsic::MemSet, value)
            }
            [] => {
                let bytes = editor.get_scalar_bits(value)?.to_le_bytes();
                bytes[..store.size as usize].iter().all(|&byte| byte == bytes[0]).then_some(())?;
                (Intrinsic::MemSet, editor.get_literal(Type::I8, bytes[0].into()))
            }
            _ => return None,
        };
        Some(Self { intrinsic, store, source })
    }

    /// Emits the operands of the intrinsic, and the conditions under which it may replace `count` iterations.
    pub fn emit_operands(
        &self,
        editor: &mut Editor,
        inductions: &mut Inductions,
        count: Value,
    ) -> ([Value; 4], Vec<Value>) {
        let [destination, source] = [self.store.address, self.source].map(|value| inductions.emit_start(editor, value));
        let byte_count = editor.emit_binary_with_literal(Mul, count, self.store.size as u128);
        let excess_count = editor.emit_binary_with_literal(Sub, count, MIN_ITERATION_COUNT);
        let limit = editor.get_literal(Type::I64, MAX_ITERATION_COUNT);
        let mut conditions = vec![editor.emit_icmp(IntPredicate::Ult, excess_count, limit)];
        if self.intrinsic == Intrinsic::MemMove {
            // The loop would read its own stores if the destination started within the source.
            let distance = editor.emit_distance(source, destination);
            conditions.push(editor.emit_icmp(IntPredicate::Uge, distance, byte_count));
        }
        ([destination, source, byte_count, editor.get_bool(false)], conditions)
    }

    pub fn emit_call(&self, editor: &mut Editor, operands: &[Value]) {
        editor.set_location_from(self.store.inst);
        editor.emit_instruction(Op::Intrinsic(self.intrinsic), Type::VOID, operands);
    }
}
