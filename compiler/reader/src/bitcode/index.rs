//! Locates the module block and reads everything except function bodies, initialisers and metadata nodes.

use llc_ir::{Diagnostic, GlobalId, Position, Result};

use super::codes::{block, function, module};
use super::constants::ConstantTable;
use super::metadata::MetadataTable;
use super::record::{Record, check_format, create_malformed_error, decode_bytes, decode_string};
use super::stream::{Block, BlockFormat, BlockInfo, Cursor, StreamEntry};
use super::{Bitcode, FunctionBlockInfo};
use crate::context::{Context, Reader, append_module_assembly, map_in_parallel, parse_attachment_kind};
use crate::triple::Triple;
use crate::{BITCODE_SIGNATURE, Input, limits};

/// The module version that stores symbol names in a string table, introduced in LLVM 5.
const MODULE_VERSION: u64 = 2;

/// Index of a module's records and sub-blocks, which are not stored in dependency order.
#[derive(Default)]
pub struct ModuleIndex<'a> {
    /// The bitcode without its wrapper.
    bytes: &'a [u8],
    pub bit_offset: u32,
    pub string_table: &'a [u8],
    pub format: BlockFormat,
    pub sections: Vec<Box<[u8]>>,
    pub gc_names: Vec<Box<str>>,
    /// Bit offsets of the comdat and global value records.
    pub symbol_offsets: Vec<u32>,
    blocks: Vec<Block>,
    pub triple: Triple,
    source_filename: Option<Box<[u8]>>,
    assembly: Vec<(Position, Box<[u8]>)>,
}

pub fn read_module<'a>(mut module_index: ModuleIndex<'a>, context: Context) -> Result<Input<'a>> {
    let bytes = module_index.bytes;
    let block_info =
        module_index.find_unique_block(block::INFO)?.map(|block| BlockInfo::read_block(bytes, block)).transpose()?;
    let mut bitcode = Bitcode {
        bytes,
        context,
        block_info: block_info.unwrap_or_default(),
        types: Vec::new(),
        attribute_lists: Vec::new(),
        bundle_tags: Vec::new(),
        attachment_kinds: Default::default(),
        profile_kind: None,
        type_tag_kind: None,
        outside_frame_kind: None,
        global_operands: Default::default(),
        constants: Default::default(),
        metadata: Default::default(),
        functions: Vec::new(),
        function_ends: Vec::new(),
        scratch: Default::default(),
    };
    let module = bitcode.context.get_module_mut();
    (module.source_filename, module.assembly) =
        (module_index.source_filename.take(), std::mem::take(&mut module_index.assembly));
    bitcode.add_tables(&module_index)?;
    bitcode.add_functions(&module_index)?;
    bitcode.context.declare_implicit_functions(bitcode.attribute_lists.iter().map(|list| &list.function), &[]);
    bitcode.finalise_module()
}

/// Strips the optional wrapper header, which holds the offset and size of the bitcode.
fn strip_wrapper(bytes: &[u8]) -> Result<&[u8]> {
    if bytes.starts_with(BITCODE_SIGNATURE) {
        return Ok(bytes);
    }
    let read_word = |index: usize| bytes.as_chunks().0.get(index).map(|&chunk| u32::from_le_bytes(chunk) as usize);
    let payload = read_word(2).zip(read_word(3)).and_then(|(offset, size)| bytes.get(offset..offset + size));
    payload
        .filter(|payload| payload.starts_with(BITCODE_SIGNATURE))
        .ok_or_else(|| create_malformed_error("the offset and size in the wrapper header do not refer to bitcode"))
}

/// Returns the producer string of the identification block, such as `LLVM23.1.0`.
pub fn read_producer(bytes: &[u8]) -> Option<Box<str>> {
    let (bytes, mut record) = (strip_wrapper(bytes).ok()?, Record::default());
    let StreamEntry::Block(first_block) = Cursor::from_top_level(bytes).read_entry(&mut record).ok()? else {
        return None;
    };
    let has_record = BlockInfo::default().enter_block(bytes, first_block).read_next_record(&mut record).ok()?;
    (first_block.kind == block::IDENTIFICATION && has_record).then(|| decode_string(&record.fields))
}

/// Indexes each module in `bytes`. ThinLTO writes a second module for the globals that have type metadata.
pub fn scan_modules(bytes: &[u8]) -> Result<Vec<ModuleIndex<'_>>> {
    const BLOCK_HEADER_BYTES: usize = 8;
    const EPOCH: u64 = 2;
    limits::MAX_BITCODE_BYTES.check_value(bytes.len() as u64, Position::NONE)?;
    let bytes = strip_wrapper(bytes)?;
    let (mut top_cursor, mut record) = (Cursor::from_top_level(bytes), Record::default());
    let (mut modules, mut named_module_count) = (Vec::<ModuleIndex>::new(), 0);
    // Stop at the padding that archives and object files append to embedded bitcode.
    while bytes
        .get(top_cursor.bits.bit_offset / 8..)
        .is_some_and(|rest| rest.len() > BLOCK_HEADER_BYTES && rest[0] != 0)
    {
        let StreamEntry::Block(sub_block) = top_cursor.read_entry(&mut record)? else {
            return Err(create_malformed_error(format_args!(
                "expected a top-level block at bit {}",
                record.bit_offset
            )));
        };
        let mut cursor = BlockInfo::default().enter_block(bytes, sub_block);
        match sub_block.kind {
            block::MODULE => modules
                .push_mut(ModuleIndex { bytes, bit_offset: record.bit_offset, ..Default::default() })
                .index_module_block(cursor)?,
            block::IDENTIFICATION | block::STRINGS => {
                while cursor.read_next_record(&mut record)? {
                    if sub_block.kind == block::STRINGS {
                        // A string table serves the modules between it and the previous one.
                        modules[named_module_count..].iter_mut().for_each(|module| module.string_table = record.blob);
                        named_module_count = modules.len();
                    } else if record.code == EPOCH && record.get_field(0) != 0 {
                        return Err(create_unsupported_version_error());
                    }
                }
            }
            _ => {}
        }
    }
    check_format(
        !modules.is_empty(),
        format_args!("no module block found in {} bytes; the file may be truncated", bytes.len()),
    )?;
    Ok(modules)
}

fn create_unsupported_version_error() -> Box<Diagnostic> {
    Diagnostic::new_unsupported(Position::NONE, "bitcode from this release of LLVM is not supported")
        .with_help("LLVM 14 to 23 are supported; convert other bitcode to textual IR with `llvm-dis`")
}

impl<'a> ModuleIndex<'a> {
    fn index_module_block(&mut self, mut cursor: Cursor<'a>) -> Result<()> {
        let (mut record, mut version) = (Record::default(), 0);
        loop {
            match (cursor.skip_entry(&mut record)?, record.code) {
                (StreamEntry::Block(sub_block), _) => self.blocks.push(sub_block),
                (
                    StreamEntry::Record,
                    module::COMDAT | module::VARIABLE | module::FUNCTION | module::ALIAS | module::IFUNC,
                ) => self.symbol_offsets.push(record.bit_offset),
                (StreamEntry::Record, code) => {
                    cursor.decode_fields(&mut record)?;
                    match code {
                        module::VERSION => version = record.get_field(0),
                        _ => self.index_module_record(&record),
                    }
                }
                (StreamEntry::End, _) => break,
            }
        }
        self.format = cursor.format;
        if version == MODULE_VERSION { Ok(()) } else { Err(create_unsupported_version_error()) }
    }

    fn index_module_record(&mut self, record: &Record) {
        let fields = &record.fields;
        match record.code {
            module::TRIPLE => self.triple.text = decode_string(fields).into(),
            module::ASM => append_module_assembly(&mut self.assembly, Position::NONE, &decode_bytes(fields)),
            module::SECTION_NAME => self.sections.push(decode_bytes(fields)),
            module::GC_NAME => self.gc_names.push(decode_string(fields)),
            module::SOURCE_FILENAME => self.source_filename = Some(decode_bytes(fields)),
            _ => {}
        }
    }

    fn find_blocks(&self, kind: u64) -> impl Iterator<Item = Block> {
        self.blocks.iter().copied().filter(move |block| block.kind == kind)
    }

    fn find_unique_block(&self, kind: u64) -> Result<Option<Block>> {
        check_format(self.find_blocks(kind).nth(1).is_none(), format_args!("duplicate block with ID {kind}"))?;
        Ok(self.find_blocks(kind).next())
    }
}

impl<'a> Bitcode<'a> {
    pub fn for_each_record(
        &self,
        block: Option<Block>,
        mut visit: impl FnMut(&Record<'a>) -> Result<()>,
    ) -> Result<()> {
        let Some(block) = block else { return Ok(()) };
        let (mut cursor, mut record) = (self.enter_block(block), Record::default());
        while cursor.read_next_record(&mut record)? {
            visit(&record)?;
        }
        Ok(())
    }

    fn add_tables(&mut self, module_index: &ModuleIndex) -> Result<()> {
        self.types = self.read_type_table(module_index.find_unique_block(block::TYPES)?)?;
        self.add_attributes(
            module_index.find_unique_block(block::ATTRIBUTE_GROUPS)?,
            module_index.find_unique_block(block::ATTRIBUTE_LISTS)?,
        )?;
        let (mut tags, mut kinds, mut instruction_kinds) = (Vec::new(), Vec::new(), [None; 3]);
        self.for_each_record(module_index.find_unique_block(block::BUNDLE_TAGS)?, |record| {
            tags.push(decode_string(&record.fields));
            Ok(())
        })?;
        self.for_each_record(module_index.find_unique_block(block::METADATA_KINDS)?, |record| {
            let mut fields = record.to_field_reader();
            let (kind_id, name) = (fields.read_field()?, decode_bytes(fields.0));
            kinds.extend(parse_attachment_kind(&name).map(|kind| (kind_id, kind)));
            if let Some(index) =
                ["prof", "tbaa", "coro.outside.frame"].iter().position(|known| known.as_bytes() == &*name)
            {
                instruction_kinds[index] = Some(kind_id);
            }
            Ok(())
        })?;
        (self.bundle_tags, self.attachment_kinds) = (tags, kinds.into_iter().collect());
        [self.profile_kind, self.type_tag_kind, self.outside_frame_kind] = instruction_kinds;
        self.add_globals(module_index)?;
        if let Some(block) = module_index.find_unique_block(block::CONSTANTS)? {
            self.constants = ConstantTable::read_block(self, block)?;
        }
        module_index.find_unique_block(block::METADATA)?.map_or(Ok(()), |block| self.add_module_metadata(block))
    }

    fn add_functions(&mut self, module_index: &ModuleIndex) -> Result<()> {
        const MIN_PARALLEL_INPUT_BYTES: usize = 100_000;
        let globals = self.context.module.globals.iter();
        let definitions = globals.filter(|(_, global)| global.is_definition && global.as_function().is_some());
        let definitions: Vec<GlobalId> = definitions.map(|(id, _)| id).collect();
        let blocks: Vec<_> = module_index.find_blocks(block::FUNCTION).collect();
        let (block_count, definition_count) = (blocks.len(), definitions.len());
        check_format(
            block_count == definition_count,
            format_args!("expected {definition_count} function blocks, found {block_count}"),
        )?;
        self.function_ends = blocks.iter().map(|block| block.end as u32).collect();
        let is_large = self.bytes.len() > MIN_PARALLEL_INPUT_BYTES;
        self.functions = map_in_parallel(&blocks, is_large, |&block| self.scan_function_block(block))?;
        for (index, id) in definitions.into_iter().enumerate() {
            let function = &self.functions[index];
            let attachments = self.read_attachments(Some(function), &function.attachments)?;
            let global = &mut self.context.get_module_mut().globals[id];
            (global.attachments, global.source_size) =
                (attachments, (function.block.end - function.block.start) as u32);
            self.global_operands[id].function_index = index;
        }
        Ok(())
    }

    /// Scans every record of `block`, because the function's metadata attachments follow its instructions.
    fn scan_function_block(&self, block: Block) -> Result<FunctionBlockInfo> {
        let (mut cursor, mut record) = (self.enter_block(block), Record::default());
        let (format, metadata, attachments) = Default::default();
        let mut info = FunctionBlockInfo { block, format, block_count: 0, record_count: 0, metadata, attachments };
        loop {
            match cursor.skip_entry(&mut record)? {
                StreamEntry::Record if record.code == function::BLOCK_COUNT => {
                    cursor.decode_fields(&mut record)?;
                    info.block_count = record.get_field(0);
                }
                StreamEntry::Record => info.record_count += 1,
                StreamEntry::Block(sub_block) if sub_block.kind == block::METADATA => {
                    info.metadata = MetadataTable::read_block(self, sub_block, |_| Ok(()))?;
                }
                StreamEntry::Block(sub_block) if sub_block.kind == block::ATTACHMENTS => {
                    // Instruction attachments follow; their records start with the instruction index and have an odd
                    // length.
                    if self.enter_block(sub_block).read_next_record(&mut record)?
                        && record.fields.len().is_multiple_of(2)
                    {
                        info.attachments.clone_from(&record.fields);
                    }
                }
                StreamEntry::Block(_) => {}
                StreamEntry::End => break,
            }
        }
        check_format(
            (1..=info.record_count).contains(&info.block_count),
            format_args!("function declares {} basic blocks, expected 1 to {}", info.block_count, info.record_count),
        )?;
        info.format = cursor.format;
        Ok(info)
    }
}
