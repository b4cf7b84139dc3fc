//! Checks, at compile time or at run time, that executing the lanes of each access together preserves every dependence.

use llc_ir::BinaryOp::{Or, Sub};
use llc_ir::{IntPredicate, Op, Type, Value};

use super::legality::{AffineAccess, VectorPlan};
use crate::alias_analysis::AliasAnalysis;
use crate::editor::Editor;
use crate::loops::induction::Inductions;

const MAX_RUN_TIME_CHECKS: usize = 12;
/// A larger group of accesses with one base is checked as a whole, which is cheaper but rejects more cases.
const MAX_SEPARATELY_CHECKED_COUNT: usize = 2;
const MAX_GROUP_OFFSET: u64 = 256;

/// Emits the start address of every access, and the conditions under which the accesses are independent enough. Returns
/// `None` if there are too many.
pub fn emit_overlap_checks(
    editor: &mut Editor,
    plan: &VectorPlan,
    inductions: &mut Inductions,
    aliases: &mut AliasAnalysis,
    last_iteration: Value,
) -> Option<Vec<Value>> {
    let (mut conditions, mut checked_groups) = (Vec::new(), Vec::new());
    let groups: Vec<(AffineAccess, usize)> =
        plan.accesses.iter().map(|&access| merge_group(editor, &plan.accesses, access)).collect();
    for (index, (&later, &(later_group, later_count))) in plan.accesses.iter().zip(&groups).enumerate() {
        let later_start = inductions.emit_start(editor, later.address);
        for (&earlier, &(earlier_group, earlier_count)) in plan.accesses[..index].iter().zip(&groups) {
            if !(earlier.is_store || later.is_store) || !can_overlap(editor, aliases, earlier, later) {
                continue;
            }
            let is_same_group = earlier_group.inst == later_group.inst;
            let is_exact = is_same_group || earlier_count.max(later_count) <= MAX_SEPARATELY_CHECKED_COUNT;
            let condition = if is_exact && earlier.stride == later.stride && earlier.size == later.size {
                let starts = [inductions.emit_start(editor, earlier.address), later_start];
                emit_distance_check(editor, plan, earlier, starts)
            } else {
                let pair = if is_same_group { [earlier, later] } else { [earlier_group, later_group] };
                if checked_groups
                    .iter()
                    .any(|checked: &[Value; 2]| pair.iter().all(|access| checked.contains(&access.inst)))
                {
                    continue;
                }
                checked_groups.extend((!is_same_group).then(|| pair.map(|access| access.inst)));
                let [first, second] = pair.map(|access| emit_bounds(editor, inductions, access, last_iteration));
                let [is_below, is_above] = [(first, second), (second, first)]
                    .map(|(low, high)| editor.emit_icmp(IntPredicate::Ule, low[1], high[0]));
                editor.emit_binary(Or, is_below, is_above)
            };
            conditions.extend(Some(condition).filter(|&condition| editor.get_scalar_bits(condition) != Some(1)));
        }
        (conditions.len() <= MAX_RUN_TIME_CHECKS).then_some(())?;
    }
    Some(conditions)
}

/// Returns an access that covers all of `accesses` that are at a short constant distance from `member`, and their
/// number. Its instruction identifies the group.
fn merge_group(editor: &Editor, accesses: &[AffineAccess], member: AffineAccess) -> (AffineAccess, usize) {
    let base = editor.split_address(member.address).0;
    let is_near = |access: &AffineAccess| editor.split_address(access.address).1.unsigned_abs() <= MAX_GROUP_OFFSET;
    let members = accesses.iter().filter(|access| editor.split_address(access.address).0 == base && is_near(access));
    let get_offset = |access: &AffineAccess| editor.split_address(access.address).1;
    match members.clone().min_by_key(|access| get_offset(access)).filter(|_| is_near(&member)) {
        Some(lowest) => {
            let ends = members.clone().map(|access| get_offset(access) + access.size - get_offset(lowest));
            (AffineAccess { size: ends.fold(0, i64::max), ..*lowest }, members.count())
        }
        None => (member, 1),
    }
}

fn can_overlap(editor: &Editor, aliases: &mut AliasAnalysis, first: AffineAccess, second: AffineAccess) -> bool {
    // Offsets and sizes describe one iteration only. A store may change the type of its memory, so type tags do not
    // permit stores to be reordered.
    let [first, second] = [first, second].map(|access| {
        let location = aliases.get_location(editor, access.inst).expect("the access is simple").with_any_offset();
        if first.is_store && second.is_store { location.without_type_tag() } else { location }
    });
    aliases.can_alias(editor, &first, &second)
}

/// The order of two accesses changes if the later one overlaps the earlier one in a subsequent lane.
fn emit_distance_check(
    editor: &mut Editor,
    plan: &VectorPlan,
    access: AffineAccess,
    [earlier, later]: [Value; 2],
) -> Value {
    let distance =
        if access.stride > 0 { editor.emit_distance(earlier, later) } else { editor.emit_distance(later, earlier) };
    let stride = access.stride.abs();
    let (first_conflict, last_conflict) =
        (stride - access.size + 1, stride * i64::from(plan.lane_count - 1) + access.size - 1);
    let relative = editor.emit_binary_with_literal(Sub, distance, first_conflict as u128);
    let span = editor.get_literal(Type::I64, (last_conflict - first_conflict) as u128);
    editor.emit_icmp(IntPredicate::Ugt, relative, span)
}

/// Emits the start and the end of the bytes that `access` covers in the whole vector loop.
fn emit_bounds(
    editor: &mut Editor,
    inductions: &mut Inductions,
    access: AffineAccess,
    last_iteration: Value,
) -> [Value; 2] {
    let (first, last) = (
        inductions.emit_start(editor, access.address),
        inductions.emit_value_at(editor, access.address, last_iteration),
    );
    let (low, high) = if access.stride < 0 { (last, first) } else { (first, last) };
    [low, editor.fold_or_emit(Op::Offset(access.size), Type::PTR, &[high])]
}
