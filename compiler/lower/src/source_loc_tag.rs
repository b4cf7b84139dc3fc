//! Encodes in a Cranelift source location the originating IR node and a tag for instructions that are located after
//! emission.

use llc_backend::clif::SourceLoc;
use llc_ir::Value;

/// A `SourceLoc` has 31 bits, and the tag takes two.
const NODE_BITS: u32 = 29;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SourceLocTag {
    None,
    /// A `br_table`, whose code ends with the jump table.
    JumpTable,
    /// A `br_table` that stands for a jump to the address in its operand.
    IndirectBranch,
}

impl SourceLocTag {
    pub fn encode_location(self, node: Value) -> SourceLoc {
        SourceLoc::new((self as u32) << NODE_BITS | node.as_u32())
    }

    /// Returns `None` if `location` has no originating IR node.
    pub fn decode_location(location: SourceLoc) -> Option<(Self, Value)> {
        let tag = [Self::None, Self::JumpTable, Self::IndirectBranch].get((location.bits() >> NODE_BITS) as usize)?;
        Some((*tag, Value::from_u32(location.bits() % (1 << NODE_BITS))))
    }
}

#[cfg(test)]
mod tests {
    use cranelift_codegen::ir::RelSourceLoc;

    use super::*;

    #[test]
    fn every_tag_survives_relative_encoding() {
        let base = SourceLoc::new(0);
        for tag in [SourceLocTag::None, SourceLocTag::JumpTable, SourceLocTag::IndirectBranch] {
            for node in [0, 1, (1 << NODE_BITS) - 1].map(Value::from_u32) {
                let location = RelSourceLoc::from_base_offset(base, tag.encode_location(node)).expand(base);
                assert!(SourceLocTag::decode_location(location) == Some((tag, node)));
            }
        }
        assert!(SourceLocTag::decode_location(SourceLoc::default()).is_none());
    }
}
