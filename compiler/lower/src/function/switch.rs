//! Switch lowering: a binary search over case ranges and dense jump tables.

use llc_backend::UNREACHABLE;
use llc_backend::clif::condcodes::IntCC;
use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::repr::Representation;
use llc_ir::{Edge, IntPredicate, Op, Type, Value, fold};
use rustc_hash::FxHashMap;

use super::Translator;
use crate::legalise::Val;
use crate::source_loc_tag::SourceLocTag;

/// Fewer case ranges are lowered to comparisons instead of a jump table.
const MIN_JUMP_TABLE_RANGE_COUNT: usize = 5;
/// The maximum number of jump table entries per case range.
const MAX_ENTRIES_PER_RANGE: i128 = 10;

#[derive(Clone, Copy)]
struct CaseRange {
    low: i64,
    high: i64,
    block: clif::Block,
}

/// Consecutive case ranges that are lowered together: a single range or a jump table.
type Cluster<'a> = &'a [CaseRange];

struct SwitchContext {
    /// Sign-extended to 32 or 64 bits.
    value: clif::Value,
    /// `None` if the default destination is unreachable.
    default: Option<clif::Block>,
}

/// The edges that are split to pass block arguments, in creation order.
type Trampolines = Vec<(clif::Block, Edge)>;

impl Translator<'_> {
    /// Returns a block without parameters for each edge of the current block. Identical edges share a block.
    fn create_parameterless_targets(&mut self) -> (Vec<clif::Block>, Trampolines) {
        let (body, mut trampolines, mut trampoline_cache) = (self.body, Trampolines::new(), FxHashMap::default());
        // Constants are compared by value, because their deduplication depends on the input format, which must not
        // affect the output.
        let argument_key = |&argument: &Value| match body[argument].op {
            op @ (Op::Scalar(_) | Op::Zero | Op::Undef | Op::Global { .. }) => Some((op, None)),
            op => (!body[argument].is_constant()).then_some((op, Some(argument))),
        };
        let blocks = body[self.block].edges.iter().map(|edge| {
            if edge.arguments.len == 0 {
                return self.get_or_create_block(edge.target);
            }
            let mut create_trampoline = || {
                trampolines.push((self.legaliser.builder.create_block(), *edge));
                trampolines[trampolines.len() - 1].0
            };
            match body[edge.arguments].iter().map(argument_key).collect::<Option<Vec<_>>>() {
                Some(arguments) => *trampoline_cache.entry((edge.target, arguments)).or_insert_with(create_trampoline),
                None => create_trampoline(),
            }
        });
        (blocks.collect(), trampolines)
    }

    pub(super) fn lower_switch(&mut self, inst: Value) {
        let (body, [value]) = (self.body, self.lower_operands(inst));
        let (cases, bits) = (&body.get_operands(inst)[1..], self.legaliser.get_lane_width(value.ty));
        let (targets, trampolines) = self.create_parameterless_targets();
        if let Representation::Scalar(_) = self.legaliser.get_shape(value.ty) {
            let case_value =
                |&case: &Value| fold::sign_extend(body.get_scalar_bits(case).unwrap_or_default(), bits) as i64;
            let default = &body[body[self.block].edges[0].target];
            let is_exhaustive = default.insts.len() == 1 && body[default.get_terminator()].op == Op::Unreachable;
            self.lower_switch_cases(
                value,
                cases.iter().map(case_value).zip(targets[1..].iter().copied()),
                (!is_exhaustive).then_some(targets[0]),
            );
        } else {
            for (&case, &target) in cases.iter().zip(&targets[1..]) {
                let (case, next) = (self.lower_operand(case), self.legaliser.builder.create_block());
                let matches = self.legaliser.emit_icmp(IntPredicate::Eq, value, case);
                self.legaliser.builder.ins().brif(matches.get_single_part(), target, &[], next, &[]);
                self.legaliser.builder.switch_to_block(next);
            }
            self.legaliser.builder.emit_jump(targets[0], &[]);
        }
        self.lower_trampolines(trampolines);
    }

    /// Branches along the current block's edge with index `edge_index`.
    pub(super) fn lower_indexed_branch(&mut self, edge_index: clif::Value) {
        let (targets, trampolines) = self.create_parameterless_targets();
        self.lower_switch_cases(Val::from_part(Type::I32, edge_index), (0..).zip(targets), None);
        self.lower_trampolines(trampolines);
    }

    fn lower_switch_cases(
        &mut self,
        value: Val,
        cases: impl Iterator<Item = (i64, clif::Block)>,
        default: Option<clif::Block>,
    ) {
        let cases = cases.filter(|case| Some(case.1) != default);
        let mut ranges: Vec<_> = cases.map(|(low, block)| CaseRange { low, high: low, block }).collect();
        ranges.sort_by_key(|range| range.low);
        ranges.dedup_by(|next, last| {
            let is_mergeable = next.block == last.block && next.low == last.high.wrapping_add(1);
            last.high = if is_mergeable { next.high } else { last.high };
            is_mergeable
        });
        let promoted_type = if self.legaliser.get_lane_width(value.ty) <= 32 { Type::I32 } else { Type::I64 };
        let value = self.legaliser.emit_sext(value, promoted_type).get_single_part();
        // Without a default destination, as in an interpreter's dispatch loop, even a sparse jump table is faster than
        // a binary search.
        let max_entries_per_range = if default.is_some() { MAX_ENTRIES_PER_RANGE } else { 4 * MAX_ENTRIES_PER_RANGE };
        let clusters = build_clusters(
            &ranges,
            if self.legaliser.builder.subtarget.has_jump_tables { max_entries_per_range } else { 0 },
        );
        self.lower_search_tree(&SwitchContext { value, default }, &clusters);
    }

    fn lower_search_tree(&mut self, search: &SwitchContext, clusters: &[Cluster]) {
        match (clusters, search.default) {
            ([], Some(default)) => self.legaliser.builder.emit_jump(default, &[]),
            ([], None) => _ = self.legaliser.builder.ins().trap(UNREACHABLE),
            ([last], default) => self.lower_cluster(search, last, default),
            ([first, rest @ ..], _) if rest.len() < 3 => {
                let next = self.legaliser.builder.create_block();
                self.lower_cluster(search, first, Some(next));
                self.legaliser.builder.switch_to_block(next);
                self.lower_search_tree(search, rest);
            }
            _ => {
                let (below, above) = clusters.split_at(clusters.len() / 2);
                let (pivot, blocks) = (
                    self.lower_case_constant(search, above[0][0].low),
                    [self.legaliser.builder.create_block(), self.legaliser.builder.create_block()],
                );
                let is_below = self.legaliser.builder.ins().icmp(IntCC::SignedLessThan, search.value, pivot);
                self.legaliser.builder.ins().brif(is_below, blocks[0], &[], blocks[1], &[]);
                for (block, half) in blocks.into_iter().zip([below, above]) {
                    self.legaliser.builder.switch_to_block(block);
                    self.lower_search_tree(search, half);
                }
            }
        }
    }

    /// Emits `case_value` as a constant of the type of `context.value`.
    fn lower_case_constant(&mut self, context: &SwitchContext, case_value: i64) -> clif::Value {
        let ty = self.legaliser.builder.get_value_type(context.value);
        self.legaliser.builder.emit_int_constant(ty, case_value)
    }

    fn lower_case_offset(&mut self, context: &SwitchContext, low: i64) -> clif::Value {
        let shift = (low != 0).then(|| self.lower_case_constant(context, low.wrapping_neg()));
        shift.map_or(context.value, |shift| self.legaliser.builder.ins().iadd(context.value, shift))
    }

    /// Branches to `block` if the switch value is in `low..=high`, and otherwise to `out_of_range_block`.
    fn lower_range_test(
        &mut self,
        context: &SwitchContext,
        CaseRange { low, high, block }: CaseRange,
        out_of_range_block: clif::Block,
    ) {
        let (code, left, right) = if low == high {
            (IntCC::Equal, context.value, low)
        } else {
            (IntCC::UnsignedLessThanOrEqual, self.lower_case_offset(context, low), high.wrapping_sub(low))
        };
        let right = self.lower_case_constant(context, right);
        let is_in_range = self.legaliser.builder.ins().icmp(code, left, right);
        self.legaliser.builder.ins().brif(is_in_range, block, &[], out_of_range_block, &[]);
    }

    /// Jumps to `targets[operand]`, or to the address `operand`, as `tag` says.
    pub(super) fn lower_table_jump(&mut self, operand: clif::Value, targets: &[clif::Block], tag: SourceLocTag) {
        let builder = &mut self.legaliser.builder;
        let default = builder.create_block();
        let entries: Vec<_> = targets.iter().map(|&block| builder.func.dfg.block_call(block, &[])).collect();
        let table = clif::JumpTableData::new(builder.func.dfg.block_call(default, &[]), &entries);
        let table = builder.func.create_jump_table(table);
        let branch = builder.ins().br_table(operand, table);
        builder.func.set_srcloc(branch, tag.encode_location(self.body[self.block].get_terminator()));
        builder.switch_to_block(default);
        builder.ins().trap(UNREACHABLE);
    }

    /// `out_of_range_block` is the destination for values outside the bounds of `cluster`, or `None` if there are none.
    fn lower_cluster(&mut self, context: &SwitchContext, cluster: Cluster, out_of_range_block: Option<clif::Block>) {
        let (low, high) = (cluster[0].low, cluster[cluster.len() - 1].high);
        match (cluster, out_of_range_block) {
            (&[range], Some(out_of_range_block)) => return self.lower_range_test(context, range, out_of_range_block),
            ([range], None) => return self.legaliser.builder.emit_jump(range.block, &[]),
            // The machine-code stage removes the bounds check of `br_table`, which is slower than a branch.
            (_, Some(out_of_range_block)) => {
                let block = self.legaliser.builder.create_block();
                self.lower_range_test(context, CaseRange { low, high, block }, out_of_range_block);
                self.legaliser.builder.switch_to_block(block);
            }
            _ => {}
        }
        let index = self.lower_case_offset(context, low);
        let index = self.legaliser.builder.emit_resize(types::I32, index, false);
        let (mut blocks, gap_block) =
            (Vec::new(), context.default.unwrap_or_else(|| self.legaliser.builder.create_block()));
        for range in cluster {
            blocks.resize(range.low.wrapping_sub(low) as usize, gap_block);
            blocks.resize(range.high.wrapping_sub(low) as usize + 1, range.block);
        }
        self.lower_table_jump(index, &blocks, SourceLocTag::JumpTable);
        if context.default.is_none() {
            // Gaps target a trap, which needs no edge moves. Cranelift duplicates those moves for each entry that
            // shares a target.
            self.legaliser.builder.switch_to_block(gap_block);
            self.legaliser.builder.ins().trap(UNREACHABLE);
        }
    }
}

/// Partitions the sorted `ranges` into jump tables and single ranges. A sequence too sparse for one table is split at
/// its widest gap.
fn build_clusters(ranges: &[CaseRange], max_entries_per_range: i128) -> Vec<Cluster<'_>> {
    let (mut clusters, mut pending) = (Vec::new(), vec![ranges]);
    while let Some(run) = pending.pop() {
        if run.len() < MIN_JUMP_TABLE_RANGE_COUNT {
            clusters.extend(run.chunks(1));
        } else if i128::from(run[run.len() - 1].high) - i128::from(run[0].low)
            < max_entries_per_range * run.len() as i128
        {
            clusters.push(run);
        } else {
            // A long sequence is split away from its ends, which bounds the partitioning depth.
            let margin = if run.len() > 512 { run.len() / 8 } else { 1 };
            let split_priority =
                |&index: &usize| (run[index].low.abs_diff(run[index - 1].high), index.min(run.len() - index));
            let (below, above) = run.split_at((margin..=run.len() - margin).max_by_key(split_priority).unwrap_or(1));
            pending.extend([above, below]);
        }
    }
    clusters
}
