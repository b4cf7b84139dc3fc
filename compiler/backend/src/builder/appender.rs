//! Appends instructions to a block.

use crate::clif::{self, InstBuilderBase, InstructionData};

/// Inserts instructions into a function. Every instruction is created through this type.
pub struct InstAppender<'a> {
    pub(super) func: &'a mut clif::Function,
    pub(super) block: clif::Block,
    pub(super) srcloc: clif::SourceLoc,
    pub(super) alias_region: clif::AliasRegion,
}

impl InstAppender<'_> {
    /// Cranelift's dead-store elimination drops live stores that have no alias region, so every access is given one.
    #[inline]
    fn assign_alias_region(&mut self, data: &mut InstructionData) {
        use InstructionData::*;
        if let Load { opcode, flags, .. }
        | LoadNoOffset { opcode, flags, .. }
        | Store { opcode, flags, .. }
        | StoreNoOffset { opcode, flags, .. }
        | AtomicRmw { opcode, flags, .. }
        | AtomicCas { opcode, flags, .. } = data
            && *opcode != clif::Opcode::Bitcast
            && let flags_table = &mut self.func.dfg.mem_flags
            && flags_table[*flags].alias_region().is_none()
        {
            *flags = flags_table.insert_unchecked(flags_table[*flags].with_alias_region(Some(self.alias_region)));
        }
    }
}

impl<'a> InstBuilderBase<'a> for InstAppender<'a> {
    fn data_flow_graph(&self) -> &clif::DataFlowGraph {
        &self.func.dfg
    }

    fn data_flow_graph_mut(&mut self) -> &mut clif::DataFlowGraph {
        &mut self.func.dfg
    }

    fn build(mut self, data: InstructionData, control_type: clif::Type) -> (clif::Inst, &'a mut clif::DataFlowGraph) {
        (self.build_aux_inst(data, control_type), &mut self.func.dfg)
    }

    fn build_aux_inst(&mut self, mut data: InstructionData, control_type: clif::Type) -> clif::Inst {
        self.assign_alias_region(&mut data);
        let inst = self.func.dfg.make_inst(data);
        self.func.dfg.make_inst_results(inst, control_type);
        self.func.layout.append_inst(inst, self.block);
        if !self.srcloc.is_default() {
            self.func.set_srcloc(inst, self.srcloc);
        }
        inst
    }
}
