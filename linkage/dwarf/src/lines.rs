//! Line tables. Each function's job encodes its own rows; gimli's writer can encode only a whole unit.

use gimli::leb128::write::Leb128;
use llc_ir::metadata::{Field, Kind};
use llc_ir::{GlobalId, MetadataId, Result};
use rustc_hash::FxHashMap;

use crate::ADDRESS_SIZE;
use crate::die_buffer::{DieFixup, DieRange, push_uleb, truncate_at_nul};
use crate::nodes::NodeFields;
use crate::recorder::Recorder;

const CHECKSUM_MD5: u64 = 1;

const LINE_BASE: i64 = -5;
const LINE_RANGE: u32 = 14;
const OPCODE_BASE: u32 = 13;
const STANDARD_OPCODE_LENGTHS: [u8; OPCODE_BASE as usize - 1] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
/// The address increment of `DW_LNS_const_add_pc`.
const CONST_ADD_PC_BYTES: u32 = (255 - OPCODE_BASE) / LINE_RANGE;
const EXTENDED_OPCODE: u8 = 0;

#[derive(Clone, Copy)]
pub struct LineRow {
    pub offset: u32,
    /// `None` for the unit's primary file.
    pub file: Option<MetadataId>,
    pub line: u32,
    pub column: u32,
    pub is_statement: bool,
    pub ends_prologue: bool,
}

impl LineRow {
    /// Returns the row for a function's prologue, at offset 0.
    pub fn at_function_start(file: Option<MetadataId>, line: u32) -> Self {
        Self { offset: 0, file, line, column: 0, is_statement: true, ends_prologue: false }
    }
}

/// Records the rows of one function in offset order. Nothing else may be written to the DIE buffer until the sequence
/// ends.
pub struct LineSequence {
    start: DieRange,
    pub last_row: LineRow,
}

impl LineSequence {
    pub fn begin_sequence(recorder: &mut Recorder, function: GlobalId, first: LineRow) -> Self {
        let mut sequence = Self { start: recorder.begin_range(), last_row: LineRow::at_function_start(first.file, 1) };
        recorder.write_bytes(&[EXTENDED_OPCODE, 1 + ADDRESS_SIZE, gimli::DW_LNE_set_address.0]);
        recorder.write_code_address(function, 0);
        set_file(recorder, first.file);
        sequence.add_row(recorder, first);
        sequence
    }

    pub fn add_row(&mut self, recorder: &mut Recorder, row: LineRow) {
        let previous_row = std::mem::replace(&mut self.last_row, row);
        if row.file != previous_row.file {
            set_file(recorder, row.file);
        }
        if row.column != previous_row.column {
            recorder.write_bytes(&[gimli::DW_LNS_set_column.0]);
            recorder.write_uleb(row.column.into());
        }
        if row.is_statement != previous_row.is_statement {
            recorder.write_bytes(&[gimli::DW_LNS_negate_stmt.0]);
        }
        if row.ends_prologue {
            recorder.write_bytes(&[gimli::DW_LNS_set_prologue_end.0]);
        }
        // A special opcode emits the row, and encodes as much of `line_delta` and `address_delta` as its range allows.
        let (mut line_delta, mut address_delta) =
            (i64::from(row.line) - i64::from(previous_row.line), row.offset - previous_row.offset);
        if !(LINE_BASE..LINE_BASE + i64::from(LINE_RANGE)).contains(&line_delta) {
            recorder.write_bytes(&[gimli::DW_LNS_advance_line.0]);
            recorder.write_bytes(Leb128::signed(std::mem::take(&mut line_delta)).bytes());
        }
        let opcode = OPCODE_BASE + (line_delta - LINE_BASE) as u32;
        let max_address_delta = (255 - opcode) / LINE_RANGE;
        if address_delta > max_address_delta + CONST_ADD_PC_BYTES {
            advance_address(recorder, std::mem::take(&mut address_delta));
        } else if address_delta > max_address_delta {
            recorder.write_bytes(&[gimli::DW_LNS_const_add_pc.0]);
            address_delta -= CONST_ADD_PC_BYTES;
        }
        recorder.write_bytes(&[(opcode + address_delta * LINE_RANGE) as u8]);
    }

    pub fn end_sequence(self, recorder: &mut Recorder, size: u32) -> DieRange {
        advance_address(recorder, size - self.last_row.offset);
        recorder.write_bytes(&[EXTENDED_OPCODE, 1, gimli::DW_LNE_end_sequence.0]);
        recorder.end_range(self.start)
    }
}

fn set_file(recorder: &mut Recorder, file: Option<MetadataId>) {
    recorder.write_bytes(&[gimli::DW_LNS_set_file.0]);
    recorder.add_fixup(DieFixup::File(file.into()));
}

fn advance_address(recorder: &mut Recorder, address_delta: u32) {
    recorder.write_bytes(&[gimli::DW_LNS_advance_pc.0]);
    recorder.write_uleb(address_delta.into());
}

#[derive(Clone)]
pub struct SourceFile {
    pub directory: Vec<u8>,
    pub name: Vec<u8>,
    md5: Option<[u8; 16]>,
}

impl SourceFile {
    pub fn new(directory: &[u8], name: &[u8]) -> Self {
        let name = Some(truncate_at_nul(name)).filter(|name| !name.is_empty()).unwrap_or(b"<unknown>");
        Self { directory: truncate_at_nul(directory).into(), name: name.into(), md5: None }
    }

    pub fn read_file_node(recorder: &mut Recorder, id: MetadataId) -> Result<Self> {
        recorder.with_node_of_kind(id, Kind::File, "a `!DIFile`", |_, node| {
            let digits = str::from_utf8(node.get_string(Field::Checksum))
                .ok()
                .filter(|_| node.get_integer(Field::ChecksumKind) == CHECKSUM_MD5);
            let md5 = digits.and_then(|digits| u128::from_str_radix(digits, 16).ok()).map(u128::to_be_bytes);
            Ok(Self { md5, ..Self::new(node.get_string(Field::Directory), node.get_string(Field::Filename)) })
        })
    }
}

/// The files of one unit, indexed from 1. DWARF 5 also has file 0, but Valgrind interprets index 0 as "unknown".
#[derive(Default)]
pub struct FileTable {
    by_node: FxHashMap<Option<MetadataId>, u32>,
    /// Each file with its directory index. The unit's primary file and directory come first.
    files: Vec<(u32, SourceFile)>,
    directories: Vec<Vec<u8>>,
    file_indices: FxHashMap<(u32, Vec<u8>), u32>,
    directory_indices: FxHashMap<Vec<u8>, u32>,
}

impl FileTable {
    pub fn new(primary_file: &SourceFile) -> Self {
        let mut files = Self::default();
        let index = files.add_file(primary_file.clone());
        files.by_node.insert(None, index);
        files.directory_indices.insert(Vec::new(), 0);
        files
    }

    pub fn get_file_index(&mut self, recorder: &mut Recorder, file: Option<MetadataId>) -> Result<u32> {
        if let Some(&index) = self.by_node.get(&file) {
            return Ok(index);
        }
        let index = self.add_file(SourceFile::read_file_node(
            recorder,
            file.expect("the unit's primary file already has an index"),
        )?);
        self.by_node.insert(file, index);
        Ok(index)
    }

    fn add_file(&mut self, file: SourceFile) -> u32 {
        let directory = *self.directory_indices.entry(file.directory.clone()).or_insert_with_key(|path| {
            self.directories.push(path.clone());
            self.directories.len() as u32 - 1
        });
        *self.file_indices.entry((directory, file.name.clone())).or_insert_with(|| {
            self.files.push((directory, file));
            self.files.len() as u32
        })
    }

    /// Encodes the line table header for `version`. The first field, `unit_length`, is left zero.
    pub fn encode_header(&self, version: u16) -> Vec<u8> {
        // `minimum_instruction_length` and `maximum_operations_per_instruction` are 1, and `default_is_stmt` is true.
        let mut header_fields = vec![1, 1, true.into(), LINE_BASE as u8, LINE_RANGE as u8, OPCODE_BASE as u8];
        header_fields.extend(STANDARD_OPCODE_LENGTHS);
        let sizes: &[u8] = if version >= 5 {
            self.write_dwarf5_tables(&mut header_fields);
            &[ADDRESS_SIZE, 0]
        } else {
            self.write_dwarf4_tables(&mut header_fields);
            &[]
        };
        [&[0; 4][..], &version.to_le_bytes(), sizes, &(header_fields.len() as u32).to_le_bytes(), &header_fields]
            .concat()
    }

    fn write_dwarf4_tables(&self, out: &mut Vec<u8>) {
        self.directories[1..].iter().for_each(|path| write_string(out, path));
        out.push(0);
        for (directory, file) in &self.files {
            write_string(out, &file.name);
            // The modification time and the file size are unknown.
            write_ulebs(out, &[*directory, 0, 0]);
        }
        out.push(0);
    }

    fn write_dwarf5_tables(&self, out: &mut Vec<u8>) {
        let [path, directory, md5] = [
            (gimli::DW_LNCT_path, gimli::DW_FORM_string),
            (gimli::DW_LNCT_directory_index, gimli::DW_FORM_udata),
            (gimli::DW_LNCT_MD5, gimli::DW_FORM_data16),
        ]
        .map(|(content, form)| [content.0.into(), form.0.into()]);
        let write_formats = |out: &mut Vec<u8>, formats: &[[u32; 2]], count: usize| {
            out.push(formats.len() as u8);
            write_ulebs(out, &[formats.as_flattened(), &[count as u32]].concat());
        };
        write_formats(out, &[path], self.directories.len());
        self.directories.iter().for_each(|path| write_string(out, path));

        // The entry format is shared, so checksums are emitted only if every file has one.
        let has_md5 = self.files.iter().all(|(_, file)| file.md5.is_some());
        write_formats(out, &[path, directory, md5][..2 + usize::from(has_md5)], 1 + self.files.len());
        for (directory, file) in self.files[..1].iter().chain(&self.files) {
            write_string(out, &file.name);
            write_ulebs(out, &[*directory]);
            out.extend(file.md5.filter(|_| has_md5).into_iter().flatten());
        }
    }
}

fn write_string(out: &mut Vec<u8>, text: &[u8]) {
    out.extend_from_slice(text);
    out.push(0);
}

fn write_ulebs(out: &mut Vec<u8>, values: &[u32]) {
    values.iter().for_each(|&value| push_uleb(out, value.into()));
}
