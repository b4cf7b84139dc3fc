//! Reader for the bitcode of LLVM 14 to 23.
//!
//! Constants and metadata nodes are indexed by the bit offset of their record and decoded lazily at each use.

mod attributes;
mod bit_reader;
mod calls;
mod codes;
mod constants;
mod debug_layouts;
mod function;
mod globals;
mod index;
mod instructions;
mod metadata;
mod record;
mod stream;
mod types;

use cranelift_entity::PrimaryMap;
use llc_ir::metadata::Node;
use llc_ir::{Attachment, Body, GlobalId, MetadataId, Result, Source, Type, Value};
use rustc_hash::FxHashMap;

use self::attributes::AttributeList;
use self::constants::ConstantTable;
use self::metadata::MetadataTable;
use self::record::get_entry;
use self::stream::{Block, BlockFormat, BlockInfo, Cursor};
use crate::context::{Context, Reader};
use crate::ir_builder::{self, Builder};
use crate::pool::Pool;
use crate::verify::attach_global_name;

pub use index::{ModuleIndex, read_module, read_producer, scan_modules};

struct Bitcode<'a> {
    bytes: &'a [u8],
    context: Context,
    block_info: BlockInfo,
    types: Vec<Type>,
    attribute_lists: Vec<AttributeList>,
    bundle_tags: Vec<Box<str>>,
    attachment_kinds: FxHashMap<u64, Attachment>,
    /// The metadata kind IDs of `!prof`, `!tbaa` and `!coro.outside.frame`.
    profile_kind: Option<u64>,
    type_tag_kind: Option<u64>,
    outside_frame_kind: Option<u64>,
    global_operands: PrimaryMap<GlobalId, GlobalOperands>,
    /// Module-level constants. Value IDs are assigned in order to globals, these constants, and each function's
    /// parameters, constants and instructions.
    constants: ConstantTable,
    metadata: MetadataTable,
    /// In the order of the function blocks in the file.
    functions: Vec<FunctionBlockInfo>,
    /// The end offset of each of `functions`, in a dense array for binary search.
    function_ends: Vec<u32>,
    scratch: Pool<ir_builder::Scratch>,
}

#[derive(Clone, Copy, Default)]
struct GlobalOperands {
    /// Value ID, like `personality`, `prefix` and `prologue`.
    initializer: u64,
    personality: Option<u64>,
    prefix: Option<u64>,
    prologue: Option<u64>,
    /// Index into `Bitcode::functions`.
    function_index: usize,
}

/// The properties of a function block that are available without decoding its instructions.
struct FunctionBlockInfo {
    block: Block,
    format: BlockFormat,
    block_count: u64,
    record_count: u64,
    /// Function-local metadata nodes. Their IDs follow the module-level IDs.
    metadata: MetadataTable,
    attachments: Vec<u64>,
}

/// Decodes constants and instructions.
struct Decoder<'d, 'a> {
    bitcode: &'d Bitcode<'a>,
    builder: Builder<'d>,
    /// Function-local constants.
    constants: ConstantTable,
    parameter_count: u64,
    /// Total number of constant record fields decoded, which bounds the expansion of shared constants.
    decoded_field_count: u64,
}

impl<'a> Bitcode<'a> {
    fn enter_block(&self, block: Block) -> Cursor<'a> {
        self.block_info.enter_block(self.bytes, block)
    }

    #[inline]
    fn get_type(&self, type_id: u64) -> Result<Type> {
        get_entry(&self.types, type_id, "a type").copied()
    }

    fn with_decoder<R>(
        &self,
        owner: Option<GlobalId>,
        body: &mut Body,
        callback: impl FnOnce(&mut Decoder<'_, 'a>) -> Result<R>,
    ) -> Result<R> {
        let result = self.scratch.with_buffers(|scratch| {
            let builder = Builder::new(&self.context, scratch, body, owner);
            callback(&mut Decoder {
                bitcode: self,
                builder,
                constants: Default::default(),
                parameter_count: 0,
                decoded_field_count: 0,
            })
        });
        match owner {
            Some(owner) => result.map_err(|error| attach_global_name(&self.context.module.globals[owner], error)),
            None => result,
        }
    }
}

impl Source for Bitcode<'_> {
    fn read_body(&self, function: GlobalId, body: &mut Body) -> Result<()> {
        self.with_decoder(Some(function), body, |decoder| {
            function::read_function(decoder, self.global_operands[function])
        })
    }

    fn read_initializer(&self, global: GlobalId, body: &mut Body) -> Result<Value> {
        self.with_decoder(Some(global), body, |decoder| {
            let value = decoder.read_constant(self.global_operands[global].initializer)?;
            decoder.builder.finish_initializer(value)
        })
    }

    fn read_metadata<'s>(&'s self, id: MetadataId, node: &mut Node<'s>) -> Result<()> {
        self.read_node(id, node)
    }
}

impl Reader for Bitcode<'_> {
    fn get_context_mut(&mut self) -> &mut Context {
        &mut self.context
    }
}
