//! Clones nodes from one body to another, omitting unused nodes.

use std::mem;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use llc_ir::{Block, Body, Call, CallId, DebugLocation, Edge, InlineSiteId, Op, Value, ValueRange};

#[derive(Default)]
pub struct BodyCloner {
    value_map: SecondaryMap<Value, PackedOption<Value>>,
    /// The operand lists in the destination body that still refer to source values.
    unmapped_lists: Vec<ValueRange>,
    buffer: Body,
}

impl BodyCloner {
    pub fn reset_value_map(&mut self, from: &Body) {
        self.value_map.clear();
        self.value_map.resize(from.nodes.len());
    }

    /// Maps `original` to `value` in the cloned code.
    pub fn map_value(&mut self, original: Value, value: Value) {
        self.value_map[original] = value.into();
    }

    /// Clones the node `original`. Its operands are valid only after [`Self::remap_operands`].
    pub fn clone_node(&mut self, from: &Body, to: &mut Body, original: Value) -> Value {
        let mut node = from[original];
        node.operands = self.clone_value_list(to, from.get_operands(original));
        let clone_call = |to: &mut Body, call: CallId| {
            let arguments = to.add_attributes(&from[from[call].arguments]);
            to.calls.push(Call { arguments, ..from[call].clone() })
        };
        match &mut node.op {
            Op::Bytes(bytes) | Op::DataAddress(bytes) | Op::MetadataString(bytes) => {
                *bytes = to.add_bytes(&from[*bytes])
            }
            Op::Shuffle(path) | Op::ExtractValue(path) | Op::InsertValue(path) => *path = to.add_indices(&from[*path]),
            Op::Call(call) | Op::Invoke(call) | Op::CallBranch(call) => *call = clone_call(to, *call),
            Op::Debug(record) => *record = to.debug_records.push(from[*record]),
            _ => {}
        }
        let copy = to.nodes.push(node);
        self.map_value(original, copy);
        copy
    }

    /// Clones the source value list `originals`. The result is valid only after [`Self::remap_operands`].
    pub fn clone_value_list(&mut self, to: &mut Body, originals: &[Value]) -> ValueRange {
        let list = to.add_values(originals);
        if list.len > 0 {
            self.unmapped_lists.push(list);
        }
        list
    }

    /// Returns the clone of `original`, cloning constants on demand. All instructions must already be cloned.
    pub fn get_mapped_value(&mut self, from: &Body, to: &mut Body, original: Value) -> Value {
        match self.value_map[original].expand() {
            Some(copy) => copy,
            None if from[original].is_constant() => self.clone_node(from, to, original),
            // Only a debug record can refer to a removed instruction.
            None => to.add_constant(Op::Undef, from.get_type(original), &[]),
        }
    }

    pub fn remap_operands(&mut self, from: &Body, to: &mut Body) {
        while let Some(list) = self.unmapped_lists.pop() {
            for pool_index in list.range() {
                let original = to.value_pool[pool_index];
                to.value_pool[pool_index] = self.get_mapped_value(from, to, original);
            }
        }
    }

    /// Replaces `to` with a clone of the live nodes of `from`.
    pub fn clone_body(&mut self, from: &Body, to: &mut Body) {
        to.clear();
        self.reset_value_map(from);
        for block in from.blocks.values() {
            let [params, insts] = [&block.params, &block.insts]
                .map(|list| list.iter().map(|&value| self.clone_node(from, to, value)).collect());
            let edges = block
                .edges
                .iter()
                .map(|edge| Edge { arguments: self.clone_value_list(to, &from[edge.arguments]), ..*edge })
                .collect();
            to.blocks.push(Block { params, insts, edges });
        }
        [to.personality, to.prefix, to.prologue] = [from.personality, from.prefix, from.prologue]
            .map(|constant| Some(self.get_mapped_value(from, to, constant?)));
        self.remap_operands(from, to);
        clone_live_inline_sites(from, to);
        to.max_branch_count = from.max_branch_count;
    }

    /// Returns a clone of the live nodes of `from` without excess capacity.
    pub fn compact_body(&mut self, from: &Body) -> Box<Body> {
        let mut buffer = mem::take(&mut self.buffer);
        self.clone_body(from, &mut buffer);
        let body = Box::new(Body { blocks: mem::take(&mut buffer.blocks), ..buffer.clone() });
        self.buffer = buffer;
        body
    }
}

/// Clones the inline sites that enclose a node of `to`, whose locations still refer to the sites of `from`. Otherwise
/// the sites of code that was folded away would multiply with each level of inlining.
fn clone_live_inline_sites(from: &Body, to: &mut Body) {
    if from.inline_sites.is_empty() {
        return;
    }
    let mut clones = SecondaryMap::<InlineSiteId, PackedOption<InlineSiteId>>::new();
    let mut chain = Vec::new();
    for node in to.nodes.values_mut() {
        let mut site = node.location.inline_site;
        while let Some(original) = site.expand().filter(|&original| clones[original].is_none()) {
            chain.push(original);
            site = from.inline_sites[original].inline_site;
        }
        let mut inline_site = site.expand().map_or(site, |original| clones[original]);
        while let Some(original) = chain.pop() {
            inline_site = to.inline_sites.push(DebugLocation { inline_site, ..from.inline_sites[original] }).into();
            clones[original] = inline_site;
        }
        node.location.inline_site = inline_site;
    }
}
