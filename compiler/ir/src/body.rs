//! The code of one function, or the nodes of one constant.
//!
//! Instructions, constants and block parameters are nodes in one arena, and all operand lists are stored in one pool.
//! Phis are represented as block parameters with edge arguments. Node ids differ between text and bitcode input, so
//! output order must never depend on them: iterate over the blocks instead.

use std::ops::{Index, IndexMut, Range};

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

use crate::{Call, Callee, Diagnostic, MetadataId, NodeFlags, Op, ParamAttributes, Position, Type, Types};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// Blocks are numbered in source order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(u32);
entity_impl!(BlockId, "block");

impl BlockId {
    pub const ENTRY: Self = Self(0);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallId(u32);
entity_impl!(CallId, "call");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DebugRecordId(u32);
entity_impl!(DebugRecordId, "record");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct InlineSiteId(u32);
entity_impl!(InlineSiteId, "site");

macro_rules! define_pool_ranges {
    ($($(#[$doc:meta])* $range:ident: $pool:ident of $item:ty, added by $add:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $range {
            pub start: u32,
            pub len: u32,
        }

        impl $range {
            #[inline]
            pub fn range(self) -> Range<usize> {
                self.start as usize..self.start as usize + self.len as usize
            }
        }

        impl Body {
            #[inline]
            pub fn $add(&mut self, items: &[$item]) -> $range {
                let start = self.$pool.len() as u32;
                self.$pool.extend_from_slice(items);
                $range { start, len: items.len() as u32 }
            }
        }

        impl Index<$range> for Body {
            type Output = [$item];

            #[inline]
            fn index(&self, range: $range) -> &[$item] {
                &self.$pool[range.range()]
            }
        }

        impl IndexMut<$range> for Body {
            #[inline]
            fn index_mut(&mut self, range: $range) -> &mut [$item] {
                &mut self.$pool[range.range()]
            }
        }
    )*};
}

define_pool_ranges! {
    /// Operands or edge arguments. No two lists overlap.
    ValueRange: value_pool of Value, added by add_values;
    ByteRange: byte_pool of u8, added by add_bytes;
    /// A shuffle mask, or the index path of an aggregate member.
    IndexRange: index_pool of u32, added by add_indices;
    AttributeRange: attribute_pool of ParamAttributes, added by add_attributes;
}

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub nodes: PrimaryMap<Value, Node>,
    pub blocks: PrimaryMap<BlockId, Block>,
    pub calls: PrimaryMap<CallId, Call>,
    pub debug_records: PrimaryMap<DebugRecordId, DebugRecord>,
    /// The debug location of each call site that the optimiser inlined.
    pub inline_sites: PrimaryMap<InlineSiteId, DebugLocation>,
    pub value_pool: Vec<Value>,
    pub byte_pool: Vec<u8>,
    pub index_pool: Vec<u32>,
    pub attribute_pool: Vec<ParamAttributes>,
    pub personality: Option<Value>,
    pub prefix: Option<Value>,
    pub prologue: Option<Value>,
    /// The source names of parameters and instructions, kept only for [`crate::DebugInfo::Ir`].
    pub names: Vec<(Value, ByteRange)>,
    /// The greatest sum of the `!prof` weights of a branch. With a profile, it is an execution count.
    pub max_branch_count: u64,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub operands: ValueRange,
    pub flags: NodeFlags,
    pub position: Position,
    pub location: DebugLocation,
}

impl Node {
    pub fn new(op: Op, ty: Type, operands: ValueRange) -> Self {
        let (flags, position, location) = Default::default();
        Self { op, ty, operands, flags, position, location }
    }

    #[inline]
    pub fn is_constant(&self) -> bool {
        self.flags.contains(NodeFlags::CONSTANT)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DebugLocation {
    /// The `!dbg` attachment.
    pub metadata: PackedOption<MetadataId>,
    /// The call site at which the optimiser inlined this node. It encloses any `inlinedAt` chain of `metadata`.
    pub inline_site: PackedOption<InlineSiteId>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub params: Vec<Value>,
    /// The last instruction is the terminator.
    pub insts: Vec<Value>,
    pub edges: SmallVec<Edge, 2>,
}

impl Block {
    pub fn get_terminator(&self) -> Value {
        *self.insts.last().expect("block has no terminator")
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub target: BlockId,
    /// One value for each parameter of the target.
    pub arguments: ValueRange,
    /// Whether the `!prof` weight of this edge is below 1/50 of the maximum edge weight of its terminator.
    pub unlikely: bool,
}

impl Edge {
    pub fn from_target(target: BlockId) -> Self {
        Self { target, arguments: ValueRange::default(), unlikely: false }
    }
}

/// An `llvm.dbg.*` call or a `#dbg_*` record. `dbg_assign` is read as a value, and `dbg.addr` as a declaration.
#[derive(Clone, Copy, Debug)]
pub struct DebugRecord {
    pub kind: DebugRecordKind,
    /// The `DILocalVariable` or `DILabel` that the record describes.
    pub entity: MetadataId,
    pub expression: Option<MetadataId>,
    /// Set by SROA: the byte offset and size of the fragment of the declared storage that the record describes.
    pub fragment: Option<(u32, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugRecordKind {
    /// The operand is the variable's address.
    Declare,
    /// The operands compute the variable's value. Without operands, the value is unavailable.
    Value,
    Label,
}

impl Body {
    /// Clears the body and retains its allocations.
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.blocks.clear();
        self.calls.clear();
        self.debug_records.clear();
        self.inline_sites.clear();
        self.value_pool.clear();
        self.byte_pool.clear();
        self.index_pool.clear();
        self.attribute_pool.clear();
        self.names.clear();
        self.warnings.clear();
        self.max_branch_count = 0;
        (self.personality, self.prefix, self.prologue) = (None, None, None);
    }

    /// Adds a node without inserting it into a block.
    #[inline]
    pub fn add_node(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let operands = self.add_values(operands);
        self.nodes.push(Node::new(op, ty, operands))
    }

    #[inline]
    pub fn add_constant(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let value = self.add_node(op, ty, operands);
        self[value].flags = NodeFlags::CONSTANT;
        value
    }

    /// Adds a scalar constant whose low 128 bits are `bits`; higher bits are zero.
    pub fn add_scalar(&mut self, types: &Types, ty: Type, bits: u128) -> Value {
        let width = types.get_bit_width(ty);
        let bits = crate::fold::truncate_bits(bits, width.min(128) as u32);
        if width <= 64 {
            return self.add_constant(Op::Scalar(bits as u64), ty, &[]);
        }
        let mut bytes = bits.to_le_bytes().to_vec();
        bytes.resize(types.get_store_size(ty) as usize, 0);
        let byte_range = self.add_bytes(&bytes);
        self.add_constant(Op::Bytes(byte_range), ty, &[])
    }

    pub fn add_zero(&mut self, types: &Types, ty: Type) -> Value {
        let fits_in_64_bits = ty.is_scalar() && types.get_bit_width(ty) <= 64;
        self.add_constant(if fits_in_64_bits { Op::Scalar(0) } else { Op::Zero }, ty, &[])
    }

    #[inline]
    pub fn get_operands(&self, value: Value) -> &[Value] {
        &self[self[value].operands]
    }

    #[inline]
    pub fn get_type(&self, value: Value) -> Type {
        self[value].ty
    }

    /// Returns the bit pattern of `value` if it is a scalar literal that fits in 128 bits.
    #[inline]
    pub fn get_scalar_bits(&self, value: Value) -> Option<u128> {
        let node = &self[value];
        match node.op {
            Op::Scalar(bits) => Some(bits.into()),
            Op::Zero if node.ty.is_scalar() => Some(0),
            Op::Bytes(byte_range) if node.ty.is_scalar() => {
                let (low, high) = self[byte_range].split_at(byte_range.len.min(16) as usize);
                let bits = low.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
                high.iter().all(|&byte| byte == 0).then_some(bits)
            }
            _ => None,
        }
    }

    /// The arguments of a call, an invoke or a callbr.
    pub fn get_call_arguments(&self, inst: Value) -> &[Value] {
        let count = self[inst].op.as_call().map_or(0, |call| self.calls[call].arguments.len);
        &self.get_operands(inst)[..count as usize]
    }

    /// Returns the callee pointer operand of a call, invoke or callbr.
    pub fn get_callee(&self, inst: Value) -> Option<Value> {
        let call = &self.calls[self[inst].op.as_call()?];
        self.get_operands(inst).last().copied().filter(|_| matches!(call.callee, Callee::Pointer))
    }

    /// Returns the called global if `inst` is a direct call.
    pub fn get_direct_callee(&self, inst: Value) -> Option<crate::GlobalId> {
        match self[self.get_callee(inst)?].op {
            Op::Global { global, offset: 0 } | Op::DsoLocalEquivalent(global) => Some(global),
            _ => None,
        }
    }

    /// Returns the global of each node that has one, in an unspecified order and with duplicates.
    pub fn iter_referenced_globals(&self) -> impl Iterator<Item = crate::GlobalId> {
        self.nodes.values().filter_map(|node| match node.op {
            Op::Global { global, .. } | Op::DsoLocalEquivalent(global) | Op::BlockAddress { function: global, .. } => {
                Some(global)
            }
            _ => None,
        })
    }

    /// Returns the size of `alloca` in bytes if its element count is a literal, saturating on overflow.
    pub fn get_alloca_size(&self, types: &Types, alloca: Value) -> Option<u64> {
        let Op::Alloca { element, .. } = self[alloca].op else { return None };
        let count = self.get_scalar_bits(self.get_operands(alloca)[0])?;
        Some(types.get_alloc_size(element).saturating_mul(count.try_into().unwrap_or(u64::MAX)))
    }
}

macro_rules! impl_table_index {
    ($($id:ty: $table:ident of $item:ty;)*) => {$(
        impl Index<$id> for Body {
            type Output = $item;

            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$table[id]
            }
        }

        impl IndexMut<$id> for Body {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$table[id]
            }
        }
    )*};
}

impl_table_index! {
    Value: nodes of Node;
    BlockId: blocks of Block;
    CallId: calls of Call;
    DebugRecordId: debug_records of DebugRecord;
}
