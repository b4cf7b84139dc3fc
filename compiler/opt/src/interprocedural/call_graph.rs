//! How each global is used, and the bottom-up order in which functions are simplified.

use std::cmp::Reverse;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use llc_ir::{GlobalId, Module, Op, Source};

use super::constant_arguments::{ConstantArguments, find_constant_arguments};
use super::liveness::{find_live_globals, find_root_globals};
use super::references::{References, UseKind};

/// A summary of the uses of one global by live code, before inlining.
#[derive(Clone, Copy, Default)]
pub struct GlobalUsage {
    pub call_count: u32,
    pub is_stored: bool,
    /// Whether it may be used other than by the direct calls, loads and stores of this module.
    pub escapes: bool,
    /// Whether it is a function on a cycle of references.
    pub is_recursive: bool,
}

pub struct CallGraph {
    pub roots: EntitySet<GlobalId>,
    /// The live function definitions. Except in cycles, each follows the functions that it refers to.
    pub bottom_up_order: Vec<GlobalId>,
    /// The index of each function in `bottom_up_order`.
    ranks: SecondaryMap<GlobalId, u32>,
    usages: SecondaryMap<GlobalId, GlobalUsage>,
    constant_arguments: ConstantArguments,
}

impl CallGraph {
    /// `references` is indexed by global id.
    pub fn new(module: &Module, source: &dyn Source, references: &mut [References]) -> Self {
        let roots = find_root_globals(module, source, references);
        let live = find_live_globals(module, &roots, references);
        let mut usages = SecondaryMap::<GlobalId, GlobalUsage>::new();
        for id in live.iter() {
            let global = &module.globals[id];
            usages[id].escapes |= roots.contains(id) || !global.linkage.is_local() || global.comdat.is_some();
            for &(used, kind) in &references[id.index()].uses {
                let (usage, is_function) = (&mut usages[used], module.globals[used].as_function().is_some());
                usage.call_count += u32::from(kind == UseKind::Call);
                usage.is_stored |= kind == UseKind::Store;
                usage.escapes |= kind == UseKind::Escape || is_function && kind != UseKind::Call;
            }
        }
        let mut bottom_up_order = sort_bottom_up(module, &live, references, &mut usages);
        let top_down_order = bottom_up_order.iter().rev().copied();
        let constant_arguments = find_constant_arguments(module, references, top_down_order, |id| !usages[id].escapes);
        // A function that receives a constant function pointer follows its target, so that it can inline it.
        let mut new_edges: Vec<_> = (constant_arguments.iter())
            .filter_map(|(&key, &op)| if let Op::Global { global, .. } = op { Some((key, global)) } else { None })
            .filter(|edge| module.globals[edge.1].as_function().is_some())
            .collect();
        if !new_edges.is_empty() {
            new_edges.sort();
            new_edges.iter().for_each(|&((from, _), to)| references[from.index()].uses.push((to, UseKind::Escape)));
            bottom_up_order = sort_bottom_up(module, &live, references, &mut usages);
        }
        let mut ranks = SecondaryMap::with_default(u32::MAX);
        (0..).zip(&bottom_up_order).for_each(|(rank, &id)| ranks[id] = rank);
        Self { roots, bottom_up_order, ranks, usages, constant_arguments }
    }

    /// Returns the index of `function` in `bottom_up_order`, or `u32::MAX` if it is not a member.
    #[inline]
    pub fn get_rank(&self, function: GlobalId) -> u32 {
        self.ranks[function]
    }

    #[inline]
    pub fn get_usage(&self, global: GlobalId) -> GlobalUsage {
        self.usages[global]
    }

    pub fn get_constant_argument(&self, function: GlobalId, index: usize) -> Option<Op> {
        self.constant_arguments.get(&(function, index as u32)).copied()
    }
}

#[derive(Clone, Copy, Default)]
struct TraversalState {
    /// 0 until the traversal of the function ends.
    height: u32,
    /// For Tarjan's algorithm: the lowest reachable position in the stack of incomplete components.
    low_link: Option<usize>,
    is_visited: bool,
}

/// Sorts the live function definitions by their height in a depth-first traversal that ignores back edges. Adjacent
/// functions are then independent, so threads seldom wait for each other. Also marks the recursive functions.
fn sort_bottom_up(
    module: &Module,
    live: &EntitySet<GlobalId>,
    references: &[References],
    usages: &mut SecondaryMap<GlobalId, GlobalUsage>,
) -> Vec<GlobalId> {
    let is_function = |id: GlobalId| module.globals[id].is_definition && module.globals[id].as_function().is_some();
    let mut functions: Vec<GlobalId> = live.iter().filter(|&id| is_function(id)).collect();
    let (mut states, mut stack, mut components) =
        (SecondaryMap::<GlobalId, TraversalState>::new(), Vec::new(), Vec::new());
    // Starting at large functions places the back edge of a cycle at a call that would not be inlined.
    functions.sort_by_key(|id| Reverse(references[id.index()].instruction_count));
    for &root in &functions {
        stack.extend((!states[root].is_visited).then_some((root, 0)));
        while let Some((id, next_use_index)) = stack.pop() {
            if next_use_index == 0 {
                states[id] = TraversalState { height: 0, low_link: Some(components.len()), is_visited: true };
                components.push(id);
            }
            let uses = &references[id.index()].uses;
            if let Some(offset) =
                uses[next_use_index..].iter().position(|entry| is_function(entry.0) && !states[entry.0].is_visited)
            {
                stack.extend([(id, next_use_index + offset + 1), (uses[next_use_index + offset].0, 0)]);
                continue;
            }
            states[id].height = 1 + uses.iter().map(|entry| states[entry.0].height).max().unwrap_or(0);
            let used_low_link = uses.iter().filter_map(|entry| states[entry.0].low_link).min();
            usages[id].is_recursive = used_low_link.is_some();
            states[id].low_link = states[id].low_link.into_iter().chain(used_low_link).min();
            if let Some(position) = states[id].low_link.filter(|&position| components[position] == id) {
                components.drain(position..).for_each(|member| states[member].low_link = None);
            }
        }
    }
    functions.sort_by_key(|&id| states[id].height);
    functions
}
