//! Runs the checks that need the complete CFG, and converts phi operands to edge arguments.

use cranelift_entity::EntityRef;
use llc_ir::cfg::reset_table;
use llc_ir::{BlockId, Diagnostic, Op, Position, Result, Value, ValueRange};

use super::Builder;
use super::locals::{DeferredUse, Local, LocalState};

/// The incoming entries of the current phi for one predecessor.
#[derive(Clone, Copy)]
pub(super) struct PhiEntries {
    phi: Option<Value>,
    value: Value,
    position: Position,
    unmatched_count: u32,
}

impl Builder<'_> {
    /// Finalises a function whose locals are all defined. `resolve_label` maps each label to its block.
    pub fn finish_function(&mut self, resolve_label: impl Fn(BlockId) -> BlockId) -> Result<()> {
        self.resolve_labels(resolve_label)?;
        self.replace_placeholders();
        self.lower_phi_operands()?;
        self.check_dominance()?;
        self.check_must_tail_calls()?;
        self.check_type_tests()?;
        self.check_vscale_use()?;
        if self.has_landing_pads {
            self.check_unwind_edges()?;
        }
        for &block in &self.scratch.nounwind_invoke_blocks {
            self.body[block].edges.truncate(1);
        }
        Ok(())
    }

    fn get_terminator_position(&self, block: BlockId) -> Position {
        self.body[self.body[block].get_terminator()].position
    }

    fn resolve_labels(&mut self, resolve_label: impl Fn(BlockId) -> BlockId) -> Result<()> {
        let body = &mut *self.body;
        for block in body.blocks.values_mut() {
            let terminator = body.nodes[block.get_terminator()];
            for edge in &mut block.edges {
                edge.target = resolve_label(edge.target);
                if edge.target == BlockId::ENTRY {
                    return Err(Diagnostic::new_invalid(
                        terminator.position,
                        "the entry block cannot be a branch target",
                    ));
                }
            }
            if matches!(terminator.op, Op::IndirectBranch | Op::CallBranch(_)) {
                let labels = &block.edges[usize::from(terminator.op != Op::IndirectBranch)..];
                for (&address, edge) in
                    body.value_pool[terminator.operands.range()].iter().rev().zip(labels.iter().rev())
                {
                    if let Op::BlockAddress { block, .. } = &mut body.nodes[address].op {
                        *block = edge.target.as_u32();
                    }
                }
            }
        }
        for incoming in &mut self.scratch.incoming {
            incoming.from = resolve_label(incoming.from);
            if let Some(id) = incoming.local {
                incoming.value = self.scratch.locals.entries[id as usize].value;
            }
        }
        Ok(())
    }

    fn lower_phi_operands(&mut self) -> Result<()> {
        let Some(first) = self.scratch.phis.first() else { return Ok(()) };
        let empty_entries = PhiEntries { phi: None, value: first.value, position: Position::NONE, unmatched_count: 0 };
        self.scratch.predecessors.compute_edges(self.body, (0..self.body.blocks.len()).map(BlockId::new));
        reset_table(&mut self.scratch.entries_by_block, self.body.blocks.len(), empty_entries);
        for phi_index in 0..self.scratch.phis.len() {
            self.collect_phi_entries(phi_index)?;
            self.match_phi_entries(phi_index)?;
        }
        Ok(())
    }

    fn get_incoming_range(&self, phi_index: usize) -> std::ops::Range<usize> {
        let phis = &self.scratch.phis;
        let end = phis.get(phi_index + 1).map_or(self.scratch.incoming.len(), |next| next.first_incoming as usize);
        phis[phi_index].first_incoming as usize..end
    }

    fn collect_phi_entries(&mut self, phi_index: usize) -> Result<()> {
        let phi = Some(self.scratch.phis[phi_index].value);
        for incoming_index in self.get_incoming_range(phi_index) {
            let incoming = self.scratch.incoming[incoming_index];
            let mut entries = self.scratch.entries_by_block[incoming.from.index()];
            if entries.phi != phi {
                entries = PhiEntries { phi, value: incoming.value, position: incoming.position, unmatched_count: 0 };
            } else if !self.is_same_value(entries.value, incoming.value) {
                return Err(Diagnostic::new_invalid(
                    incoming.position,
                    "this `phi` has two values for one predecessor",
                )
                .with_label(entries.position, "the other value"));
            }
            entries.unmatched_count += 1;
            self.scratch.entries_by_block[incoming.from.index()] = entries;
        }
        Ok(())
    }

    fn match_phi_entries(&mut self, phi_index: usize) -> Result<()> {
        let phi = &self.scratch.phis[phi_index];
        let edges = self.scratch.predecessors.get_edges(phi.block);
        for edge in edges {
            let entries = &mut self.scratch.entries_by_block[edge.from.index()];
            if entries.phi != Some(phi.value) || entries.unmatched_count == 0 {
                let message = "this `phi` must have one entry for each incoming edge of its block";
                return Err(Diagnostic::new_invalid(self.body[phi.value].position, message).with_label(
                    self.get_terminator_position(edge.from),
                    "no entry for the edge from this terminator",
                ));
            }
            entries.unmatched_count -= 1;
        }
        let incoming_entries = &self.scratch.incoming[self.get_incoming_range(phi_index)];
        if incoming_entries.len() > edges.len() {
            let extra_entry = incoming_entries
                .iter()
                .rfind(|entry| self.scratch.entries_by_block[entry.from.index()].unmatched_count > 0);
            let extra_entry = extra_entry.expect("a phi with more entries than edges has an unmatched entry");
            return Err(Diagnostic::new_invalid(
                extra_entry.position,
                "this entry of a `phi` matches no edge into its block",
            )
            .with_label(
                self.get_terminator_position(extra_entry.from),
                "terminator of the block that the entry names",
            ));
        }
        let body = &mut *self.body;
        let phi_count = body.blocks[phi.block].params.len();
        if phi.index == 0 && phi_count * edges.len() > self.scratch.incoming.len() {
            // A later phi in this block has too few entries: report its error before allocating edge arguments.
            return (phi_index + 1..phi_index + phi_count).try_for_each(|later_index| {
                self.collect_phi_entries(later_index)?;
                self.match_phi_entries(later_index)
            });
        }
        for edge in edges {
            let value = self.scratch.entries_by_block[edge.from.index()].value;
            let arguments = &mut body.blocks[edge.from].edges[edge.index as usize].arguments;
            if phi.index == 0 {
                *arguments = ValueRange { start: body.value_pool.len() as u32, len: phi_count as u32 };
                body.value_pool.resize(body.value_pool.len() + phi_count, value);
            } else if arguments.len > 0 {
                body.value_pool[(arguments.start + phi.index) as usize] = value;
            }
        }
        Ok(())
    }

    fn check_dominance(&mut self) -> Result<()> {
        for phi_index in 0..self.scratch.phis.len() {
            let phi_block = self.scratch.phis[phi_index].block;
            for incoming_index in self.get_incoming_range(phi_index) {
                let incoming = self.scratch.incoming[incoming_index];
                let Some(id) = incoming.local else { continue };
                let local = &self.scratch.locals.entries[id as usize];
                let trivially_dominates = match local.state {
                    LocalState::InvokeResult => {
                        local.block == incoming.from && self.get_normal_successor(local) == phi_block
                    }
                    _ => local.block == incoming.from || local.block == BlockId::ENTRY,
                };
                if !trivially_dominates {
                    let deferred_use = DeferredUse { local: id, block: incoming.from, position: incoming.position };
                    self.scratch.locals.deferred_uses.push(deferred_use);
                }
            }
        }
        if self.scratch.locals.deferred_uses.is_empty() {
            return Ok(());
        }
        self.scratch.dominators.compute_tree(self.body);
        let local = |deferred_use: &DeferredUse| &self.scratch.locals.entries[deferred_use.local as usize];
        let uses = self.scratch.locals.deferred_uses.iter();
        match uses
            .filter(|deferred_use| !self.is_available_at(local(deferred_use), deferred_use.block))
            .min_by_key(|deferred_use| deferred_use.position)
        {
            None => Ok(()),
            Some(deferred_use) => Err(self.create_dominance_error(deferred_use, local(deferred_use))),
        }
    }

    #[cold]
    fn create_dominance_error(&self, deferred_use: &DeferredUse, local: &Local) -> Box<Diagnostic> {
        let hint = match local.state {
            LocalState::InvokeResult => "the result of an `invoke` is defined only on its normal edge",
            _ if local.block == deferred_use.block => {
                "a value can be used only after its definition; use a `phi` for a loop-carried value"
            }
            _ => {
                "every path to a use must pass through the definition; use a `phi` to merge values from several predecessors"
            }
        };
        Diagnostic::new_invalid(deferred_use.position, "this value's definition does not dominate its use")
            .with_label(local.position, "defined here")
            .with_help(hint)
    }

    fn get_normal_successor(&self, invoke_result: &Local) -> BlockId {
        self.body[invoke_result.block].edges[0].target
    }

    /// Whether the definition of `local` dominates the start of `block`.
    fn is_available_at(&self, local: &Local, block: BlockId) -> bool {
        let dominators = &self.scratch.dominators;
        if !dominators.order.is_reachable(block) {
            return true;
        }
        if local.state != LocalState::InvokeResult {
            return local.block != block && dominators.dominates(local.block, block);
        }
        let normal = self.get_normal_successor(local);
        let is_normal_or_back = |edge: &llc_ir::cfg::EdgeRef| {
            (edge.from, edge.index) == (local.block, 0) || dominators.dominates(normal, edge.from)
        };
        dominators.dominates(normal, block) && dominators.predecessors.get_edges(normal).iter().all(is_normal_or_back)
    }

    fn check_unwind_edges(&self) -> Result<()> {
        let body = &*self.body;
        for block in body.blocks.values() {
            let terminator = &body[block.get_terminator()];
            // A `Jump` with two edges is an `invoke` of an intrinsic.
            let unwinds = matches!(terminator.op, Op::Invoke(_) | Op::Jump);
            for (index, edge) in block.edges.iter().enumerate() {
                let first = &body[body[edge.target].insts[0]];
                let message = match (unwinds && index == 1, matches!(first.op, Op::LandingPad { .. })) {
                    (true, false) => "an `invoke` must unwind to a block that starts with a `landingpad`",
                    (false, true) => "only the unwind edge of an `invoke` may lead to a `landingpad`",
                    _ => continue,
                };
                return Err(
                    Diagnostic::new_invalid(terminator.position, message).with_label(first.position, "the target")
                );
            }
        }
        match &body[body[BlockId::ENTRY].insts[0]] {
            first if matches!(first.op, Op::LandingPad { .. }) => {
                Err(Diagnostic::new_invalid(first.position, "the entry block cannot have a `landingpad`"))
            }
            _ => Ok(()),
        }
    }

    fn check_must_tail_calls(&self) -> Result<()> {
        let body = &*self.body;
        for &(block, call) in &self.scratch.must_tail_calls {
            let mut reversed_insts =
                body[block].insts.iter().rev().filter(|&&inst| !matches!(body[inst].op, Op::Debug(_)));
            let is_result = |&value: &Value| value == call || body[value].op == Op::Undef;
            let returns = |&last: &Value| body[last].op == Op::Return && body.get_operands(last).iter().all(is_result);
            if !(reversed_insts.next().is_some_and(returns) && reversed_insts.next() == Some(&call)) {
                let message = "a `musttail` call must be followed by a `ret` of its result";
                return Err(Diagnostic::new_invalid(body[call].position, message));
            }
        }
        Ok(())
    }
}
