//! Induction variables and trip counts.
//!
//! A value is affine if each iteration changes it by a constant stride. Its value in the first iteration is computed by
//! repeating its instructions on the initial values of the loop.

use llc_ir::BinaryOp::{self, *};
use llc_ir::{BlockId, CastOp, IntPredicate, Intrinsic, NodeFlags, Op, Type, Value, fold};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{LoopContext, SimpleLoop};
use crate::editor::Editor;

/// Larger strides are rejected, so that stride arithmetic cannot overflow.
const MAX_STRIDE: i64 = 1 << 24;
const MAX_CONJUNCT_COUNT: usize = 4;

#[derive(Clone, Copy)]
struct Affine {
    stride: i64,
    no_signed_wrap: bool,
}

/// An affine value that is assumed not to wrap around, although no flag guarantees it.
#[derive(Clone, Copy)]
struct WrapAssumption {
    start: Value,
    stride: i64,
    is_signed: bool,
}

/// The loop continues while `value predicate bound`, where `value` is affine and `bound` is invariant.
#[derive(Clone, Copy)]
pub struct ExitTest {
    pub value: Value,
    pub predicate: IntPredicate,
    pub bound: Value,
    pub stride: i64,
}

pub struct Inductions {
    /// The values of the loop. Those that are not affine map to `None`.
    values: FxHashMap<Value, Option<Affine>>,
    start_values: FxHashMap<Value, Value>,
    assumptions: Vec<WrapAssumption>,
}

impl Inductions {
    pub fn new(editor: &Editor, simple: &SimpleLoop) -> Self {
        let params = &editor[simple.header].params;
        let start_values = params.iter().copied().zip(simple.get_initial_values(editor)).collect();
        let all_params = simple.blocks.iter().flat_map(|&block| &editor[block].params);
        let mut inductions =
            Self { values: all_params.map(|&param| (param, None)).collect(), start_values, assumptions: Vec::new() };
        for (&param, &next) in params.iter().zip(editor.get_edge_arguments(simple.back_edge)) {
            let stride = match editor[next].op {
                Op::Offset(stride) => Some(stride),
                _ => editor
                    .match_binary_with_literal(next, Add)
                    .and_then(|_| get_small_literal(editor, editor.get_operand(next, 1))),
            };
            let no_signed_wrap = editor[next].flags.contains(NodeFlags::NO_SIGNED_WRAP);
            let stride =
                stride.filter(|&stride| editor.get_operand(next, 0) == param && is_valid_stride(editor, param, stride));
            inductions.values.insert(param, stride.map(|stride| Affine { stride, no_signed_wrap }));
        }
        for inst in simple.iter_insts(editor) {
            let affine = inductions
                .analyse_instruction(editor, inst)
                .filter(|affine| is_valid_stride(editor, inst, affine.stride));
            inductions.values.insert(inst, affine);
        }
        inductions
    }

    fn get_affine(&self, value: Value) -> Option<Affine> {
        self.values.get(&value).copied().unwrap_or(Some(Affine { stride: 0, no_signed_wrap: true }))
    }

    /// Returns `None` if `value` is not affine. An invariant has the stride 0.
    pub fn get_stride(&self, value: Value) -> Option<i64> {
        self.get_affine(value).map(|affine| affine.stride)
    }

    fn analyse_instruction(&self, editor: &Editor, inst: Value) -> Option<Affine> {
        let operands = editor.get_operands(inst);
        let (first, second) = (self.get_affine(*operands.first()?)?, self.get_affine(*operands.last()?)?);
        let has_flag = editor[inst].flags.contains(NodeFlags::NO_SIGNED_WRAP);
        let no_signed_wrap = has_flag && first.no_signed_wrap && second.no_signed_wrap;
        let (stride, no_signed_wrap) = match editor[inst].op {
            Op::Binary(Add) => (first.stride + second.stride, no_signed_wrap),
            Op::Binary(Sub) => (first.stride - second.stride, no_signed_wrap),
            Op::Binary(Mul) => (first.stride * get_small_literal(editor, operands[1])?, no_signed_wrap),
            Op::Binary(Shl) => (
                first.stride << get_small_literal(editor, operands[1]).filter(|amount| (0..24).contains(amount))?,
                no_signed_wrap,
            ),
            Op::Cast(CastOp::SExt | CastOp::ZExt) => (first.stride, true),
            Op::Cast(CastOp::Trunc) | Op::Offset(_) => (first.stride, false),
            Op::Index { scale } => {
                (second.stride.checked_mul(scale.try_into().ok()?)?.checked_add(first.stride)?, false)
            }
            _ => return None,
        };
        Some(Affine { stride, no_signed_wrap })
    }

    /// Emits the value of the affine `value` in the first iteration. Its stride is valid only if the result of
    /// [`Self::emit_guard`] is true.
    pub fn emit_start(&mut self, editor: &mut Editor, value: Value) -> Value {
        if let Some(&start) = self.start_values.get(&value).or((!self.values.contains_key(&value)).then_some(&value)) {
            return start;
        }
        let (op, originals) = (editor[value].op, editor.get_operands(value).to_vec());
        let operands: Vec<Value> = originals.iter().map(|&operand| self.emit_start(editor, operand)).collect();
        // An index is sign-extended implicitly.
        if let (Op::Cast(CastOp::SExt | CastOp::ZExt) | Op::Index { .. }, Some(&source)) = (op, originals.last())
            && let Some(Affine { stride, no_signed_wrap }) = self.get_affine(source)
            && stride != 0
            && editor.get_foldable_width(source) < Some(64)
        {
            let (start, is_signed) = (
                operands[operands.len() - 1],
                op != Op::Cast(CastOp::ZExt) || editor.match_sign_extension(value).is_some(),
            );
            let is_proven = no_signed_wrap && (is_signed || stride > 0 && editor.is_known_non_negative(start));
            self.assumptions.extend((!is_proven).then_some(WrapAssumption { start, stride, is_signed }));
        }
        let start = editor.fold_or_emit(op, editor.get_type(value), &operands);
        self.start_values.insert(value, start);
        start
    }

    /// Emits the value of the affine `value` in the iteration with the `i64` number `iteration`.
    pub fn emit_value_at(&mut self, editor: &mut Editor, value: Value, iteration: Value) -> Value {
        let (start, ty) = (self.emit_start(editor, value), editor.get_type(value));
        let stride = self.get_stride(value).expect("the value is affine");
        if ty == Type::PTR {
            let zero = editor.get_literal(Type::I64, 0);
            let index = if stride < 0 { editor.emit_binary(Sub, zero, iteration) } else { iteration };
            return if stride == 0 {
                start
            } else {
                editor.fold_or_emit(Op::Index { scale: stride.unsigned_abs() }, ty, &[start, index])
            };
        }
        let iteration = editor.emit_int_cast(CastOp::ZExt, iteration, ty);
        let distance = editor.emit_binary_with_literal(Mul, iteration, stride as u128);
        editor.emit_binary(Add, start, distance)
    }

    pub fn has_wrap_assumptions(&self) -> bool {
        !self.assumptions.is_empty()
    }

    /// Emits the conjunction of `conditions` and of the checks that no extended value wraps around in `count`
    /// iterations. Returns `None` if it is false.
    pub fn emit_guard(&self, editor: &mut Editor, count: Value, mut conditions: Vec<Value>) -> Option<Value> {
        let last_iteration = editor.emit_binary_with_literal(Sub, count, 1);
        conditions.extend(self.emit_wrap_checks(editor, last_iteration));
        let guard = conditions.into_iter().reduce(|a, b| editor.emit_binary(And, a, b));
        guard.filter(|&guard| editor.get_scalar_bits(guard) != Some(0))
    }

    fn emit_wrap_checks(&self, editor: &mut Editor, last_iteration: Value) -> Vec<Value> {
        let emit_check = |&WrapAssumption { start, stride, is_signed }: &WrapAssumption| {
            let width = editor.types.get_bit_width(editor.get_type(start));
            // The number of values from `start` to the end of the range in the direction of `stride`.
            let sign_bit = u128::from(is_signed) << (width - 1);
            let headroom = editor.emit_binary_with_literal(Xor, start, if stride > 0 { !sign_bit } else { sign_bit });
            let headroom = editor.emit_int_cast(CastOp::ZExt, headroom, Type::I64);
            let max_iteration = editor.emit_binary_with_literal(UDiv, headroom, stride.unsigned_abs().into());
            editor.emit_icmp(IntPredicate::Ule, last_iteration, max_iteration)
        };
        self.assumptions.iter().map(emit_check).collect()
    }

    /// Returns the tests that must all hold for `block` to continue the loop. An entry is `None` unless the test executes
    /// in every iteration and its count is computable.
    pub fn match_exit_tests(
        &self,
        editor: &Editor,
        context: &LoopContext,
        simple: &SimpleLoop,
        block: BlockId,
    ) -> SmallVec<Option<ExitTest>, 2> {
        let terminator = editor[block].get_terminator();
        let stays = |index: usize| context.loops.contains_block(simple.id, editor[block].edges[index].target);
        if editor[terminator].op != Op::Branch
            || stays(0) == stays(1)
            || !context.cfg.dominates(block, simple.back_edge.from)
        {
            return SmallVec::from([None]);
        }
        let (mut tests, mut conditions) = (SmallVec::new(), vec![editor.get_operand(terminator, 0)]);
        let conjunction = Op::Binary(if stays(0) { And } else { Or });
        while let Some(condition) = conditions.pop() {
            if editor[condition].op == conjunction && conditions.len() + tests.len() < MAX_CONJUNCT_COUNT {
                conditions.extend(editor.get_operands(condition));
            } else {
                tests.push(self.match_comparison(editor, condition, stays(0)));
            }
        }
        tests
    }

    /// The loop continues if `condition` equals `outcome`.
    fn match_comparison(&self, editor: &Editor, condition: Value, outcome: bool) -> Option<ExitTest> {
        use IntPredicate::*;
        let (Op::ICmp(predicate), &[left, right]) = (editor[condition].op, editor.get_operands(condition)) else {
            return None;
        };
        let predicate = if outcome { predicate } else { predicate.get_inverse() };
        let test = match (self.get_stride(left)?, self.get_stride(right)?) {
            (0, stride) => ExitTest { value: right, predicate: predicate.get_swapped(), bound: left, stride },
            (stride, 0) => ExitTest { value: left, predicate, bound: right, stride },
            _ => return None,
        };
        let is_countable = matches!(
            (test.predicate, test.stride.signum()),
            (Ne | Ult | Ule | Slt | Sle, 1) | (Ne | Ugt | Uge | Sgt | Sge, -1)
        );
        is_countable.then_some(test)
    }

    /// Emits the minimum of [`Self::emit_continue_count`] for `tests`, which must not be empty.
    pub fn emit_min_continue_count(&mut self, editor: &mut Editor, tests: &[ExitTest]) -> Value {
        let counts: Vec<Value> = tests.iter().map(|&test| self.emit_continue_count(editor, test)).collect();
        let emit_min = |a, b| editor.fold_or_emit(Op::Intrinsic(Intrinsic::UMin), Type::I64, &[a, b]);
        counts.into_iter().reduce(emit_min).expect("the loop has an exit test")
    }

    /// Emits an `i64` lower bound for the number of initial iterations in which `test` continues the loop. It is exact
    /// unless the tested value wraps around.
    pub fn emit_continue_count(&mut self, editor: &mut Editor, test: ExitTest) -> Value {
        use IntPredicate::*;
        let [start, bound] = [test.value, test.bound].map(|value| self.emit_start(editor, value));
        let (low, high) = if test.stride > 0 { (start, bound) } else { (bound, start) };
        let mut distance = editor.emit_distance(low, high);
        if matches!(test.predicate, Ult | Slt | Ugt | Sgt) {
            distance = editor.emit_binary_with_literal(Sub, distance, 1);
        }
        let distance = editor.emit_int_cast(CastOp::ZExt, distance, Type::I64);
        let steps = editor.emit_binary_with_literal(UDiv, distance, test.stride.unsigned_abs().into());
        if test.predicate == Ne {
            return steps;
        }
        let (count, zero) = (editor.emit_binary_with_literal(Add, steps, 1), editor.get_literal(Type::I64, 0));
        let continues = editor.emit_icmp(test.predicate, start, bound);
        editor.fold_or_emit(Op::Select, Type::I64, &[continues, count, zero])
    }
}

impl Editor<'_> {
    pub fn emit_binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.fold_or_emit(Op::Binary(op), self.get_type(left), &[left, right])
    }

    /// Emits the integer `high - low` of two integers or pointers.
    pub fn emit_distance(&mut self, low: Value, high: Value) -> Value {
        let [low, high] = [low, high].map(|value| {
            if self.get_type(value) == Type::PTR {
                self.fold_or_emit(Op::Cast(CastOp::PtrToInt), Type::I64, &[value])
            } else {
                value
            }
        });
        self.emit_binary(Sub, high, low)
    }
}

fn get_small_literal(editor: &Editor, value: Value) -> Option<i64> {
    let literal = fold::sign_extend(editor.get_scalar_bits(value)?, editor.get_foldable_width(value)?);
    i64::try_from(literal).ok().filter(|literal| (-MAX_STRIDE..=MAX_STRIDE).contains(literal))
}

/// Whether `value` is a pointer or an integer of 8 to 64 bits that can represent `stride`.
fn is_valid_stride(editor: &Editor, value: Value, stride: i64) -> bool {
    let width = editor.get_foldable_width(value).filter(|width| (8..=64).contains(width));
    (-MAX_STRIDE..=MAX_STRIDE).contains(&stride)
        && width.is_some_and(|width| fold::sign_extend(stride as u128, width) == stride.into())
}
