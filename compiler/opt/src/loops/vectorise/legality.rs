//! Decides whether the control flow, the loop-carried values and the memory accesses of a loop can be vectorised.

use llc_ir::{Edge, Op, Type, Value};

use super::lane_widths::LaneWidths;
use super::reductions::Reduction;
use crate::alias_analysis::AliasAnalysis;
use crate::editor::Editor;
use crate::effects::Effect;
use crate::loops::induction::{ExitTest, Inductions};
use crate::loops::{LoopContext, SimpleLoop};

const MAX_ACCESS_COUNT: usize = 48;
const MAX_PARAM_COUNT: usize = 16;

/// A load or store whose address is affine.
#[derive(Clone, Copy)]
pub struct AffineAccess {
    pub inst: Value,
    pub address: Value,
    pub stride: i64,
    pub size: i64,
    pub is_store: bool,
    pub kind: AccessKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AccessKind {
    /// A load of one address, which moves before the loop.
    Invariant,
    /// Adjacent elements, in ascending or descending order.
    Consecutive,
    /// A load of a small integer that is the low part of a word. It loads consecutive words, including the gap after
    /// the last element.
    Truncated,
    /// A load of every second element, for which two vector loads and one SSE2 shuffle suffice.
    Deinterleaved,
    /// A store of every second element, which is delayed until the store of the others.
    FirstInterleaved,
    /// The store that writes both its own elements and those of the preceding access. `offset` is the distance in
    /// bytes from its address to that of the preceding access.
    SecondInterleaved { offset: i64 },
    /// Each lane has its own scalar access.
    Scalarised,
}

impl AffineAccess {
    fn new(editor: &Editor, inst: Value, stride: i64) -> Self {
        let (address, is_store) = (editor.get_operand(inst, 0), matches!(editor[inst].op, Op::Store(_)));
        let size = editor.types.get_store_size(editor.get_accessed_type(inst)) as i64;
        let kind = match stride {
            _ if stride.abs() == size => AccessKind::Consecutive,
            _ if is_store => AccessKind::Scalarised,
            0 => AccessKind::Invariant,
            2 | 4 if size < stride => AccessKind::Truncated,
            _ if stride == 2 * size => AccessKind::Deinterleaved,
            _ => AccessKind::Scalarised,
        };
        Self { inst, address, stride, size, is_store, kind }
    }
}

pub struct VectorPlan {
    pub exit_tests: Vec<ExitTest>,
    /// The exit that the vector loop may take, if it can compute every value that is used after the loop.
    pub direct_exit: Option<Edge>,
    pub reductions: Vec<Reduction>,
    /// In the order in which the vector loop executes them.
    pub accesses: Vec<AffineAccess>,
    pub widths: LaneWidths,
    pub lane_count: u32,
    /// The number of copies of the vector body in each iteration of the vector loop.
    pub part_count: u32,
}

impl VectorPlan {
    /// Returns the reason if the loop cannot be vectorised.
    pub fn from_loop(
        editor: &Editor,
        context: &LoopContext,
        simple: &SimpleLoop,
        aliases: &mut AliasAnalysis,
    ) -> Result<(Self, Inductions), &'static str> {
        let params = &editor[simple.header].params;
        (params.len() <= MAX_PARAM_COUNT).ok_or("it carries too many values")?;
        simple
            .iter_insts(editor)
            .all(|inst| has_vector_semantics(editor, inst))
            .ok_or("it has a call, a switch, a division or a volatile or atomic access")?;
        let inductions = Inductions::new(editor, simple);
        let (mut exit_tests, mut roots, mut accesses) = (Vec::new(), Vec::new(), Vec::new());
        for (index, &block) in simple.blocks.iter().enumerate() {
            let (edges, terminator) = (&editor[block].edges, editor[block].get_terminator());
            edges
                .iter()
                .all(|edge| !simple.blocks[1..=index].contains(&edge.target))
                .ok_or("its control flow is irreducible")?;
            if edges.iter().any(|edge| !context.loops.contains_block(simple.id, edge.target)) {
                for test in inductions.match_exit_tests(editor, context, simple, block) {
                    exit_tests.push(test.ok_or("its trip count is not computable")?);
                }
            } else {
                roots.extend(editor.get_operands(terminator));
            }
            for inst in
                editor.iter_non_debug_insts(block).filter(|&inst| matches!(editor[inst].op, Op::Load(_) | Op::Store(_)))
            {
                let address = editor.get_operand(inst, 0);
                let stride = inductions.get_stride(address).filter(|_| editor.get_type(address) == Type::PTR);
                let access = stride
                    .map(|stride| AffineAccess::new(editor, inst, stride))
                    .filter(|access| !access.is_store || access.stride.abs() >= access.size)
                    .ok_or("an address does not advance by a constant stride")?;
                context.cfg.dominates(block, simple.back_edge.from).ok_or("it has a conditional load or store")?;
                (accesses.len() < MAX_ACCESS_COUNT).ok_or("it has too many loads and stores")?;
                accesses.push(access);
                roots.extend(access.is_store.then_some(inst));
            }
        }
        (!exit_tests.is_empty()).ok_or("it has no exit")?;
        interleave_stores(editor, aliases, &mut accesses);
        let next_values = editor.get_edge_arguments(simple.back_edge);
        let carried = params.iter().zip(next_values).filter(|entry| inductions.get_stride(*entry.0).is_none());
        let reductions: Option<Vec<_>> =
            carried.map(|(&param, &next)| Reduction::from_param(editor, context, simple, param, next)).collect();
        let reductions =
            reductions.ok_or("it carries a value that is neither a counter nor a reassociable reduction")?;
        roots.extend(reductions.iter().map(|reduction| reduction.next));

        let is_computable = |value| next_values.contains(&value) || !context.is_used_outside_loop(editor, value);
        let direct_exit = (context.find_latch_exit(editor, simple.id))
            .filter(|_| exit_tests.len() == 1 && simple.iter_values(editor).all(is_computable))
            .map(|(_, exit)| editor[exit.from].edges[exit.index as usize]);
        let min_width = accesses.iter().map(|access| 8 * access.size as u32).min().unwrap_or(u32::BITS);
        let widths = LaneWidths::new(editor, context, simple, &roots, min_width).ok_or("a type has no vector form")?;
        widths.get_max_width().ok_or("it has no store or reduction")?;
        let mut plan = Self { exit_tests, direct_exit, reductions, accesses, widths, lane_count: 1, part_count: 1 };
        plan.direct_exit = direct_exit.filter(|_| !plan.reads_gaps());
        Ok((plan, inductions))
    }

    /// Whether a vector load extends to the first element of the next iteration, which must therefore execute.
    pub fn reads_gaps(&self) -> bool {
        self.accesses.iter().any(|access| access.kind == AccessKind::Truncated)
    }

    /// Returns the number of original iterations in each iteration of the vector loop.
    pub fn get_step(&self) -> u32 {
        self.lane_count * self.part_count
    }

    pub fn find_access(&self, inst: Value) -> Option<AffineAccess> {
        self.accesses.iter().copied().find(|access| access.inst == inst)
    }
}

/// Pairs the stores that together write consecutive elements, and moves the first of each pair next to the second.
fn interleave_stores(editor: &Editor, aliases: &mut AliasAnalysis, accesses: &mut [AffineAccess]) {
    for second_index in 1..accesses.len() {
        let Some(first_index) = accesses[..second_index].iter().rposition(|access| access.is_store) else { continue };
        let (first, second) = (accesses[first_index], accesses[second_index]);
        let [(first_base, first_offset), (second_base, second_offset)] =
            [first, second].map(|access| editor.split_address(access.address));
        let offset = first_offset.wrapping_sub(second_offset);
        let is_pair = [first, second]
            .iter()
            .all(|access| access.is_store && access.kind == AccessKind::Scalarised && access.stride == 2 * access.size)
            && first_base == second_base
            && offset.unsigned_abs() == first.size as u64
            && editor.get_accessed_type(first.inst) == editor.get_accessed_type(second.inst);
        let mut get_location = |access: AffineAccess| aliases.get_location(editor, access.inst).expect("it is simple");
        let (stored, loaded) = (
            get_location(first),
            accesses[first_index + 1..second_index].iter().map(|&load| get_location(load)).collect::<Vec<_>>(),
        );
        if is_pair && !loaded.iter().any(|loaded| aliases.can_alias(editor, &stored, loaded)) {
            accesses[first_index].kind = AccessKind::FirstInterleaved;
            accesses[second_index].kind = AccessKind::SecondInterleaved { offset };
            accesses[first_index..second_index].rotate_left(1);
        }
    }
}

fn has_vector_semantics(editor: &Editor, inst: Value) -> bool {
    match editor[inst].op {
        Op::Load(access) | Op::Store(access) => access.is_simple() && editor.get_accessed_type(inst) != Type::I1,
        Op::Jump | Op::Branch => true,
        _ => editor.get_effect(inst) == Effect::None,
    }
}
