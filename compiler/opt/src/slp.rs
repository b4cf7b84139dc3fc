//! The superword-level parallelism (SLP) vectoriser: combines isomorphic operations of one block that end in adjacent
//! stores or in the lanes of one vector.

use cranelift_entity::SecondaryMap;
use llc_ir::BinaryOp::*;
use llc_ir::{Align, BlockId, MemoryAccess, NodeFlags, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::alias_analysis::{AliasAnalysis, PointerBase};
use crate::editor::Editor;
use crate::effects::Effect;

/// The width of the vector registers that Cranelift supports.
pub const VECTOR_BITS: u32 = 128;
/// The maximum number of instructions that a load or store is delayed by.
const WINDOW_SIZE: usize = 64;
const MAX_TREE_DEPTH: u32 = 10;
const MAX_TREE_SIZE: u32 = 48;
/// The minimum number of instructions that a tree must save.
const MIN_SAVING: i32 = 3;

type Lanes = SmallVec<Value, 4>;

/// The vector of a load or an operation is computed after its last lane.
enum Tree {
    Load(Lanes),
    Operation(Lanes, Box<[Tree; 2]>),
    /// A vector of an earlier tree.
    Existing(Value),
    /// Lanes that are constants, equal, or inserted one by one.
    Gather(Lanes),
}

/// The planned changes to one block.
#[derive(Default)]
struct BlockPlan {
    /// The instructions other than debug records.
    insts: Vec<Value>,
    /// The index of each of `insts`. Empty until the first seed is found.
    indices: FxHashMap<Value, usize>,
    vectors: FxHashMap<Lanes, Value>,
    /// The new instructions to insert after each original one.
    insertions: FxHashMap<Value, Vec<Value>>,
    replaced_stores: Vec<Value>,
}

struct TreeBuilder<'a, 'b> {
    editor: &'a Editor<'b>,
    aliases: &'a mut AliasAnalysis,
    use_counts: &'a SecondaryMap<Value, u32>,
    plan: &'a BlockPlan,
    /// The stores that the tree replaces.
    stores: &'a [Value],
    saving: i32,
    size: u32,
}

/// Returns whether anything was vectorised. DCE removes the scalar instructions that become unused.
pub fn vectorise_blocks(editor: &mut Editor, aliases: &mut AliasAnalysis, can_use_vectors: &dyn Fn() -> bool) -> bool {
    let (mut use_counts, mut changed, mut insts) = (None, false, Vec::new());
    // A second sweep combines the pairs of `float`s that are not part of a full vector.
    for (block, bit_count) in editor.blocks.keys().flat_map(|block| [(block, VECTOR_BITS), (block, VECTOR_BITS / 2)]) {
        insts.clear();
        insts.extend(editor.iter_non_debug_insts(block));
        let mut plan = BlockPlan { insts, ..BlockPlan::default() };
        for index in 0..plan.insts.len() {
            let Some((lanes, stores)) = match_seed(editor, &plan.insts[..=index], bit_count) else { continue };
            if plan.indices.is_empty() {
                plan.indices = plan.insts.iter().copied().zip(0..).collect();
            }
            let use_counts = use_counts.get_or_insert_with(|| editor.count_uses());
            aliases.escapes.assume_all_escape();
            let saving = lanes.len() as i32 - 1;
            let mut builder =
                TreeBuilder { editor, aliases, use_counts, plan: &plan, stores: &stores, saving, size: 0 };
            let tree = builder.build_tree(&lanes, MAX_TREE_DEPTH);
            if builder.saving < MIN_SAVING || matches!(tree, Tree::Gather(_)) || !builder.can_sink_stores(index) {
                continue;
            }
            if !changed && !can_use_vectors() {
                return false;
            }
            let ty = editor.types.get_vector_type(editor.get_type(lanes[0]), lanes.len() as u32);
            plan.replace_seed(editor, plan.insts[index], &stores, &tree, ty);
            changed = true;
        }
        plan.apply_changes(editor, block);
        insts = plan.insts;
    }
    editor.apply_replacements();
    changed
}

/// If the last of `insts` completes a vector or a group of adjacent stores, returns the lanes and the stores.
fn match_seed(editor: &Editor, insts: &[Value], bit_count: u32) -> Option<(Lanes, Lanes)> {
    let seed = *insts.last()?;
    match editor[seed].op {
        Op::InsertElement if bit_count == VECTOR_BITS => {
            let (lane_type, lane_count) = editor.types.as_vector(editor.get_type(seed))?;
            let (mut vector, mut lanes) = (seed, Lanes::new());
            for lane in (0..lane_count).rev().take(count_lanes(lane_type, bit_count)? as usize) {
                let (Op::InsertElement, &[source, value, index]) = (editor[vector].op, editor.get_operands(vector))
                else {
                    return None;
                };
                lanes.insert(0, editor.get_scalar_bits(index).filter(|&index| index == lane.into()).map(|_| value)?);
                vector = source;
            }
            (lanes.len() == lane_count as usize && lane_count > 1).then(|| (lanes, Lanes::new()))
        }
        Op::Store(access) if access.is_simple() => {
            let (ty, (base, last_offset)) =
                (editor.get_accessed_type(seed), editor.split_address(editor.get_operand(seed, 0)));
            let is_arithmetic = matches!(editor[editor.get_operand(seed, 1)].op, Op::Binary(_));
            let find_store = |distance: u32| {
                let address =
                    (base, last_offset.wrapping_sub(editor.types.get_store_size(ty) as i64 * i64::from(distance)));
                insts
                    .iter()
                    .rev()
                    .copied()
                    .take(WINDOW_SIZE)
                    .find(|&inst| is_access_at(editor, inst, true, ty, address))
            };
            let stores: Lanes = (0..count_lanes(ty, bit_count).filter(|_| is_arithmetic)?)
                .rev()
                .map(find_store)
                .collect::<Option<_>>()?;
            Some((stores.iter().map(|&store| editor.get_operand(store, 1)).collect(), stores))
        }
        _ => None,
    }
}

fn count_lanes(lane_type: Type, bit_count: u32) -> Option<u32> {
    match (lane_type, bit_count) {
        (Type::FLOAT, _) | (Type::I32, VECTOR_BITS) => Some(bit_count / 32),
        (Type::DOUBLE, VECTOR_BITS) => Some(bit_count / 64),
        _ => None,
    }
}

fn is_access_at(editor: &Editor, inst: Value, is_store: bool, ty: Type, address: (PointerBase, i64)) -> bool {
    let (Op::Load(access) | Op::Store(access)) = editor[inst].op else { return false };
    let pointer = editor.get_operand(inst, 0);
    access.is_simple()
        && matches!(editor[inst].op, Op::Store(_)) == is_store
        && (editor.get_accessed_type(inst), editor.get_type(pointer)) == (ty, Type::PTR)
        && editor.split_address(pointer) == address
}

impl TreeBuilder<'_, '_> {
    fn build_tree(&mut self, lanes: &[Value], depth: u32) -> Tree {
        if let Some(&vector) = self.plan.vectors.get(lanes) {
            return Tree::Existing(vector);
        }
        let editor = self.editor;
        let (op, lane_count) = (editor[lanes[0]].op, lanes.len() as i32);
        self.size += 1;
        let is_local =
            depth > 0 && self.size <= MAX_TREE_SIZE && lanes.iter().all(|lane| self.plan.indices.contains_key(lane));
        let use_count = lanes.iter().map(|&lane| self.use_counts[lane]).fold(1, u32::max) as i32;
        match op {
            // Each tree that uses the loads is credited with its share of them.
            Op::Load(_) if is_local && self.can_combine_loads(lanes) => {
                self.saving += lane_count / use_count - 1;
                Tree::Load(lanes.into())
            }
            // An instruction with another use would be computed twice.
            Op::Binary(Add | Sub | And | Or | Xor | FAdd | FSub | FMul | FDiv)
                if is_local
                    && use_count == 1
                    && lanes
                        .iter()
                        .all(|&lane| editor[lane].op == op && !editor[lane].flags.contains(NodeFlags::STRICT)) =>
            {
                self.saving += lane_count - 1;
                let get_operands = |index| lanes.iter().map(|&lane| editor.get_operand(lane, index)).collect::<Lanes>();
                let operands = [0, 1].map(|index| self.build_tree(&get_operands(index), depth - 1));
                Tree::Operation(lanes.into(), Box::new(operands))
            }
            _ => {
                self.saving -= match lanes {
                    _ if lanes.iter().all(|&lane| editor.get_scalar_bits(lane).is_some()) => 0,
                    _ if lanes.iter().all(|&lane| lane == lanes[0]) => 1,
                    [_, _] => lane_count,
                    _ => 2 * lane_count,
                };
                Tree::Gather(lanes.into())
            }
        }
    }

    /// Whether `loads` are adjacent and can be delayed to the last of them, before the replaced stores.
    fn can_combine_loads(&mut self, loads: &[Value]) -> bool {
        let (editor, plan) = (self.editor, self.plan);
        let (ty, (base, offset)) = (editor.get_type(loads[0]), editor.split_address(editor.get_operand(loads[0], 0)));
        let last_index = plan.indices[&plan.find_last(loads)];
        (0..).zip(loads).all(|(lane, &load)| {
            let address = (base, offset.wrapping_add(lane * editor.types.get_store_size(ty) as i64));
            let crossed_insts = &plan.insts[plan.indices[&load]..last_index];
            is_access_at(editor, load, false, ty, address)
                && crossed_insts.len() <= WINDOW_SIZE
                && self.aliases.get_location(editor, load).is_some_and(|location| {
                    crossed_insts.iter().filter(|inst| !self.stores.contains(inst)).all(|&inst| {
                        let clobber = self.aliases.get_clobber(editor, inst);
                        clobber.is_none_or(|clobber| !self.aliases.can_clobber(editor, &clobber, &location))
                    })
                })
        })
    }

    /// Whether the replaced stores can be delayed to the seed, which has the index `seed_index`.
    fn can_sink_stores(&mut self, seed_index: usize) -> bool {
        let (editor, plan) = (self.editor, self.plan);
        self.stores.iter().all(|&store| {
            let location = self.aliases.get_location(editor, store).expect("the store is simple").without_type_tag();
            !plan.replaced_stores.iter().rev().take(WINDOW_SIZE).any(|&other| other == store)
                && plan.insts[plan.indices[&store] + 1..=seed_index].iter().all(|&inst| {
                    match self.aliases.get_location(editor, inst) {
                        Some(other) => !self.aliases.can_alias(editor, &location, &other),
                        None => editor.get_effect(inst) == Effect::None,
                    }
                })
        })
    }
}

impl BlockPlan {
    fn find_last(&self, lanes: &[Value]) -> Value {
        lanes.iter().copied().max_by_key(|lane| self.indices[lane]).expect("a vector has lanes")
    }

    /// Schedules the emitted instructions for insertion after `anchor`.
    fn insert_after(&mut self, editor: &mut Editor, anchor: Value) {
        self.insertions.entry(anchor).or_default().extend(editor.get_emitted_instructions());
        editor.discard_emitted_instructions();
    }

    fn replace_seed(&mut self, editor: &mut Editor, seed: Value, stores: &[Value], tree: &Tree, ty: Type) {
        editor.set_location_from(seed);
        let vector = self.emit_tree(editor, tree, ty, seed);
        let Some(&store) = stores.first() else { return editor.replace_all_uses(seed, vector) };
        let access = MemoryAccess::new_simple(Align::ONE);
        editor.emit_instruction(Op::Store(access), Type::VOID, &[editor.get_operand(store, 0), vector]);
        self.insert_after(editor, seed);
        self.replaced_stores.extend(stores);
    }

    /// `user` is the anchor of the instruction that uses the result.
    fn emit_tree(&mut self, editor: &mut Editor, tree: &Tree, ty: Type, user: Value) -> Value {
        let (lanes, op, operands) = match tree {
            &Tree::Existing(vector) => return vector,
            Tree::Gather(lanes) => {
                let vector = emit_gather(editor, lanes, ty);
                self.insert_after(editor, user);
                return vector;
            }
            Tree::Load(lanes) => {
                (lanes, Op::Load(MemoryAccess::new_simple(Align::ONE)), vec![editor.get_operand(lanes[0], 0)])
            }
            Tree::Operation(lanes, operands) => {
                let anchor = self.find_last(lanes);
                let operands = operands.iter().map(|operand| self.emit_tree(editor, operand, ty, anchor)).collect();
                (lanes, editor[lanes[0]].op, operands)
            }
        };
        let vector = editor.emit_instruction(op, ty, &operands);
        self.insert_after(editor, self.find_last(lanes));
        self.vectors.insert(lanes.clone(), vector);
        vector
    }

    fn apply_changes(&mut self, editor: &mut Editor, block: BlockId) {
        if self.insertions.is_empty() {
            return;
        }
        self.replaced_stores.iter().for_each(|store| _ = self.indices.remove(store));
        editor.rewrite_block(block, |editor, inst| {
            if self.indices.contains_key(&inst) || matches!(editor[inst].op, Op::Debug(_)) {
                editor.append_instruction(inst);
            }
            self.insertions.get(&inst).into_iter().flatten().for_each(|&new_inst| editor.append_instruction(new_inst));
        });
    }
}

fn emit_gather(editor: &mut Editor, lanes: &[Value], ty: Type) -> Value {
    if lanes.iter().all(|&lane| lane == lanes[0]) {
        return editor.emit_splat(lanes[0], ty);
    }
    if lanes.iter().all(|&lane| editor.get_scalar_bits(lane).is_some()) {
        return editor.get_compound_constant(Op::Aggregate, ty, lanes);
    }
    (0..).zip(lanes).fold(editor.get_undef(ty), |vector, (index, &lane)| {
        let index = editor.get_literal(Type::I64, index);
        editor.emit_instruction(Op::InsertElement, ty, &[vector, lane, index])
    })
}
