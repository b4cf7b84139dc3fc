//! `indirectbr`. Every one jumps to a shared dispatch block, so that a target has one address whatever its predecessor.
//! The machine-code stage copies the dispatch back into the predecessors.

use llc_backend::UNREACHABLE;
use llc_backend::clif::{self, Block, BlockArg, InstBuilder, types};
use llc_ir::{BlockId, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::Translator;
use super::branch::Arguments;
use crate::dominance_repair::repair_dominance;
use crate::source_loc_tag::SourceLocTag;

#[derive(Default)]
pub(super) struct IndirectBranches {
    /// The unterminated Cranelift block and the address operand of each `indirectbr`.
    sources: Vec<(Block, clif::Value)>,
    /// Each target with its arguments from each source that lists it, in the order of first appearance.
    targets: Vec<(Block, Vec<(usize, Arguments)>)>,
    /// Maps the source index of a block to its index in `targets`.
    target_indices: FxHashMap<u32, usize>,
    last_block: Option<BlockId>,
    /// The source index of each entry of the dispatch table.
    pub table: Vec<u32>,
}

/// What the dispatch block passes to a target.
#[derive(Clone, Copy)]
enum TargetArgument {
    Parameter(clif::Value),
    Constant(clif::Type, u64),
}

impl Translator<'_> {
    pub(super) fn lower_indirectbr(&mut self, inst: Value) {
        let (body, [address]) = (self.body, self.lower_operands(inst));
        let address = self.legaliser.emit_zext(address, Type::I64).get_single_part();
        let source = self.indirect_branches.sources.len();
        for (edge, &label) in body[self.block].edges.iter().zip(&body.get_operands(inst)[1..]) {
            let Op::BlockAddress { block: label, .. } = body[label].op else {
                unreachable!("the reader lists a block address for each target")
            };
            let ((block, arguments), branches) = (self.lower_edge(edge), &mut self.indirect_branches);
            let index = *branches.target_indices.entry(label).or_insert_with(|| {
                branches.table.push(label);
                branches.targets.push((block, Vec::new()));
                branches.targets.len() - 1
            });
            branches.targets[index].1.push((source, arguments));
        }
        self.indirect_branches.sources.push((self.legaliser.builder.get_current_block(), address));
        self.indirect_branches.last_block = Some(self.block);
    }

    /// Terminates the sources, and emits the dispatch block.
    pub(super) fn lower_indirect_dispatch(&mut self) {
        let Some(block) = self.indirect_branches.last_block else { return };
        let (sources, targets) =
            (std::mem::take(&mut self.indirect_branches.sources), std::mem::take(&mut self.indirect_branches.targets));
        let builder = &mut self.legaliser.builder;
        let dispatch = builder.create_block();
        let address = builder.func.dfg.append_block_param(dispatch, types::I64);
        // Phis with the same value from every source share a parameter of the dispatch block.
        let (mut columns, mut parameters) = (Vec::new(), FxHashMap::default());
        let mut trampolines = Vec::new();
        for (target, incoming) in targets {
            let mut arguments = Vec::new();
            for index in 0..incoming[0].1.len() {
                let column: Vec<_> = incoming.iter().map(|(source, arguments)| (*source, arguments[index])).collect();
                let ty = builder.get_value_type(column[0].1.as_value().expect("an edge argument is a value"));
                // A constant would occupy a register across the dispatch.
                let get_constant = |entry: &(usize, BlockArg)| builder.get_int_constant(entry.1.as_value()?);
                let constant =
                    get_constant(&column[0]).filter(|&bits| column.iter().all(|it| get_constant(it) == Some(bits)));
                if let Some(bits) = constant {
                    arguments.push(TargetArgument::Constant(ty, bits));
                    continue;
                }
                arguments.push(*parameters.entry(column.clone()).or_insert_with(|| {
                    columns.push((ty, column));
                    TargetArgument::Parameter(builder.func.dfg.append_block_param(dispatch, ty))
                }));
            }
            trampolines.push((builder.create_block(), target, arguments));
        }
        for (index, &(source, address)) in sources.iter().enumerate() {
            builder.resume_block(source);
            let mut arguments = vec![BlockArg::Value(address)];
            for (ty, column) in &columns {
                let entry = column.binary_search_by_key(&index, |entry| entry.0);
                arguments.push(entry.map_or_else(|_| builder.emit_constant(*ty, 0).into(), |entry| column[entry].1));
            }
            builder.ins().jump(dispatch, &arguments);
        }
        builder.is_cold = false;
        builder.switch_to_block(dispatch);
        if trampolines.is_empty() {
            builder.ins().trap(UNREACHABLE);
            return;
        }
        // The reduction emits no instruction, so the register still has the whole address.
        let operand = builder.ins().ireduce(types::I32, address);
        self.block = block;
        let entries: Vec<_> = trampolines.iter().map(|trampoline| trampoline.0).collect();
        self.lower_table_jump(operand, &entries, SourceLocTag::IndirectBranch);
        let builder = &mut self.legaliser.builder;
        for (trampoline, target, arguments) in trampolines {
            builder.switch_to_block(trampoline);
            let lower_argument = |argument| match argument {
                TargetArgument::Parameter(value) => value,
                TargetArgument::Constant(ty, bits) => builder.emit_constant(ty, bits.into()),
            };
            let arguments: Vec<_> = arguments.into_iter().map(lower_argument).collect();
            builder.emit_jump(target, &arguments);
        }
        if sources.len() > 1 {
            repair_dominance(builder);
        }
    }
}
