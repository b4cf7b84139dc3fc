//! The loop vectoriser.
//!
//! A vector loop is inserted before the original loop, which then executes the remaining iterations, or all of them if
//! a run-time check fails:
//!
//! ```text
//! preheader -> vector preheader -> vector body -> middle -> exit
//!      \----------------------------------------------\--> original loop
//! ```

mod cost_model;
mod dependences;
mod idioms;
mod lane_widths;
mod legality;
mod ranges;
mod reductions;
mod widen;

use llc_ir::BinaryOp::{Add, And, Sub};
use llc_ir::{IntPredicate, Intrinsic, Op, Type, Value};

use self::idioms::MemoryIdiom;
use self::legality::VectorPlan;
use self::widen::VectorBody;
use super::induction::Inductions;
use super::{LoopContext, SimpleLoop};
use crate::alias_analysis::AliasAnalysis;
use crate::editor::Editor;

#[derive(Clone, Copy)]
pub enum Vectorisation {
    Lanes(u32),
    /// A memory intrinsic takes the place of the vector body.
    Idiom(Intrinsic),
}

/// Returns how the loop was vectorised, or the reason why it was not.
pub fn vectorise_loop(
    editor: &mut Editor,
    context: &LoopContext,
    simple: &SimpleLoop,
    aliases: &mut AliasAnalysis,
    can_use_vectors: &dyn Fn() -> bool,
) -> Result<Vectorisation, &'static str> {
    let (mut plan, mut inductions) = VectorPlan::from_loop(editor, context, simple, aliases)?;
    can_use_vectors().ok_or("the target features or `noimplicitfloat` forbid vector registers")?;
    editor.set_location_from(editor[simple.back_edge.from].get_terminator());
    let count = emit_max_count(editor, &plan, &mut inductions);
    let idiom = MemoryIdiom::from_plan(editor, context, simple, &plan, count)
        .map(|idiom| (idiom.emit_operands(editor, &mut inductions, count), idiom));
    let guard = match &idiom {
        Some(((_, conditions), _)) => Ok((count, conditions.clone())),
        None => cost_model::select_shape(editor, simple, &mut plan, editor.get_scalar_bits(count))
            .and_then(|()| emit_vector_conditions(editor, &plan, &mut inductions, aliases, count)),
    };
    let guard = guard.and_then(|(count, conditions)| {
        let guard = inductions.emit_guard(editor, count, conditions);
        Ok((count, guard.ok_or("its trip count is too low, or its memory accesses depend on each other")?))
    });
    let (vector_count, is_enabled) = guard.inspect_err(|_| editor.discard_emitted_instructions())?;
    let initial_values = simple.get_initial_values(editor);
    let [vector_preheader, middle] = [(); 2].map(|()| editor.create_block(&[]));
    let edges = [editor.create_edge(vector_preheader, &[]), editor.create_edge(simple.header, &initial_values)];
    editor[simple.preheader].insts.pop();
    editor.finish_with_branch(simple.preheader, is_enabled, edges);

    let (result, accumulators) = if let Some(((operands, _), idiom)) = idiom {
        idiom.emit_call(editor, &operands);
        editor.finish_with_jump(vector_preheader, middle, &[]);
        (Vectorisation::Idiom(idiom.intrinsic), Vec::new())
    } else {
        let mut vector_body = VectorBody::new(editor, &plan, vector_preheader);
        let iteration = vector_body.emit_parts(editor, context, simple, &mut inductions);
        let next_iteration = editor.emit_binary_with_literal(Add, iteration, plan.get_step().into());
        let continues = editor.emit_icmp(IntPredicate::Ne, next_iteration, vector_count);
        (Vectorisation::Lanes(plan.lane_count), vector_body.finish_loop(editor, next_iteration, continues, middle))
    };

    let mut resume_values = Vec::new();
    for (index, initial_value) in initial_values.into_iter().enumerate() {
        let param = editor[simple.header].params[index];
        resume_values.push(match plan.reductions.iter().position(|reduction| reduction.param == param) {
            Some(position) => plan.reductions[position].emit_result(editor, &accumulators[position], initial_value),
            None => inductions.emit_value_at(editor, param, vector_count),
        });
    }
    let last_iteration = plan.direct_exit.map(|_| editor.emit_binary_with_literal(Sub, vector_count, 1));
    match plan.direct_exit.zip(last_iteration) {
        Some((exit, last_iteration)) => {
            let test = plan.exit_tests[0];
            let (value, bound) = (
                inductions.emit_value_at(editor, test.value, last_iteration),
                inductions.emit_start(editor, test.bound),
            );
            let continues = editor.emit_icmp(test.predicate, value, bound);
            // After the last iteration, each argument of the back edge equals the value with which the original loop would
            // resume.
            let next_values = editor.get_edge_arguments(simple.back_edge);
            let get_final_value = |value: &Value| {
                next_values.iter().position(|next| next == value).map_or(*value, |index| resume_values[index])
            };
            let final_values: Vec<Value> = editor[exit.arguments].iter().map(get_final_value).collect();
            let edges =
                [editor.create_edge(simple.header, &resume_values), editor.create_edge(exit.target, &final_values)];
            editor.finish_with_branch(middle, continues, edges);
        }
        None => editor.finish_with_jump(middle, simple.header, &resume_values),
    }
    Ok(result)
}

/// Emits the number of iterations that the vector loop may execute.
fn emit_max_count(editor: &mut Editor, plan: &VectorPlan, inductions: &mut Inductions) -> Value {
    let count = inductions.emit_min_continue_count(editor, &plan.exit_tests);
    // Without a direct exit, the original loop executes the last iteration, which may end before its loads.
    if plan.direct_exit.is_some() {
        editor.emit_binary_with_literal(Add, count, 1)
    } else if plan.reads_gaps() {
        let one = editor.get_literal(Type::I64, 1);
        editor.fold_or_emit(Op::Intrinsic(Intrinsic::USubSat), Type::I64, &[count, one])
    } else {
        count
    }
}

/// Emits the number of iterations for the vector loop, and the conditions on that number and on its memory accesses.
fn emit_vector_conditions(
    editor: &mut Editor,
    plan: &VectorPlan,
    inductions: &mut Inductions,
    aliases: &mut AliasAnalysis,
    max_count: Value,
) -> Result<(Value, Vec<Value>), &'static str> {
    let count = editor.emit_binary_with_literal(And, max_count, !u128::from(plan.get_step() - 1));
    let (zero, last_iteration) = (editor.get_literal(Type::I64, 0), editor.emit_binary_with_literal(Sub, count, 1));
    let mut conditions = vec![editor.emit_icmp(IntPredicate::Ne, count, zero)];
    let checks = dependences::emit_overlap_checks(editor, plan, inductions, aliases, last_iteration);
    conditions.extend(checks.ok_or("it needs too many overlap checks")?);
    Ok((count, conditions))
}
