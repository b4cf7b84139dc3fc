//! Creates and updates debug records for transformed code.

use llc_ir::{DebugRecord, DebugRecordKind, Op, Type, Value};

use crate::editor::Editor;

impl Editor<'_> {
    /// Creates a debug record with the debug location of `location_source`, without inserting it into a block.
    pub fn create_debug_record(&mut self, location_source: Value, record: DebugRecord, operands: &[Value]) -> Value {
        let record = self.debug_records.push(record);
        let inst = self.add_node(Op::Debug(record), Type::VOID, operands);
        self.body[inst].location = self[location_source].location;
        inst
    }

    /// Returns the replacement for the debug record `inst` when its block is merged with other paths: a value record
    /// becomes a kill location, a label is removed and a declaration is cloned.
    pub fn invalidate_debug_record(&mut self, inst: Value) -> Option<Value> {
        let Op::Debug(record) = self[inst].op else { return None };
        match self[record].kind {
            DebugRecordKind::Label => None,
            DebugRecordKind::Value => Some(self.create_debug_record(inst, self[record], &[])),
            _ => Some(self.clone_node(inst)),
        }
    }
}
