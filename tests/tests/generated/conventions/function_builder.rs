//! Builds the body of a caller or callee, which loads leaves from `@input_leaves` and stores them to `@output_leaves`.

use super::{LEAF_SLOT_BYTES, MAX_LEAF_COUNT};
use crate::probes::IrBuilder;
use crate::types::{Lane, TypeTree};

#[derive(Default)]
pub struct FunctionBuilder {
    pub code: IrBuilder,
    /// The slot index of the next leaf.
    pub next_leaf_index: usize,
}

impl FunctionBuilder {
    pub fn emit_next_slot_address(&mut self, global: &str) -> String {
        self.next_leaf_index += 1;
        assert!(self.next_leaf_index <= MAX_LEAF_COUNT, "the signature has more than {MAX_LEAF_COUNT} leaves");
        self.code
            .emit_value(format!("getelementptr i8, ptr {global}, i64 {}", (self.next_leaf_index - 1) * LEAF_SLOT_BYTES))
    }

    pub fn load_value(&mut self, type_tree: &TypeTree) -> String {
        type_tree.get_leaves().into_iter().fold("undef".into(), |aggregate, (ty, path)| {
            let (address, int_type) = (self.emit_next_slot_address("@input_leaves"), ty.as_int());
            let stored_value = self.code.emit_value(format!("load {}, ptr {address}, align 1", ty.get_storage_type()));
            let mut bits = self.code.emit_casts(&stored_value, &[ty.get_storage_type(), int_type]);
            if let Lane::Float(format) = ty.lane {
                // An x87 load modifies NaNs and invalid encodings.
                let (one, two) = (format.encode_power_of_two(0), format.encode_power_of_two(1));
                bits = self.code.emit_value(format!("or {int_type} {bits}, {}", int_type.format_splat(one)));
                bits = self
                    .code
                    .emit_value(format!("and {int_type} {bits}, {}", int_type.format_splat(!(two & !one) as i128)));
            }
            let value = self.code.emit_casts(&bits, &[int_type, ty]);
            if path.is_empty() {
                value
            } else {
                self.code.emit_value(format!("insertvalue {type_tree} {aggregate}, {ty} {value}{path}"))
            }
        })
    }

    pub fn store_value(&mut self, type_tree: &TypeTree, aggregate: &str) {
        for (ty, path) in type_tree.get_leaves() {
            let value = if path.is_empty() {
                aggregate.into()
            } else {
                self.code.emit_value(format!("extractvalue {type_tree} {aggregate}{path}"))
            };
            let (stored_value, storage_type) =
                (self.code.emit_casts(&value, &[ty, ty.as_int(), ty.get_storage_type()]), ty.get_storage_type());
            let address = self.emit_next_slot_address("@output_leaves");
            self.code.emit_instruction(format!("store {storage_type} {stored_value}, ptr {address}, align 1"));
        }
    }
}
