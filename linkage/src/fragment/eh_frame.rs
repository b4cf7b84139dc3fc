//! Encodes the CIEs and FDEs of `.eh_frame`. Pointer fields are zero until the merge relocates them.

use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, EhFrame, FrameDescriptionEntry, FrameTable, Writer,
};
use gimli::{DwEhPe, Encoding, Format, LittleEndian};
use llc_ir::{Diagnostic, Position, Result};

use crate::ElfTarget;

/// The offsets in an FDE of the CIE pointer, the initial code address and the LSDA pointer.
pub(crate) const FDE_CIE_POINTER_OFFSET: usize = 4;
pub(crate) const FDE_PC_BEGIN_OFFSET: usize = 8;
pub(crate) const FDE_LSDA_POINTER_OFFSET: usize = 17;

pub(crate) const PCREL_ENCODING: DwEhPe = DwEhPe(gimli::DW_EH_PE_pcrel.0 | gimli::DW_EH_PE_sdata4.0);
/// A PC-relative reference to an indirect pointer, so that the table needs no dynamic relocation.
pub(crate) const INDIRECT_ENCODING: DwEhPe = DwEhPe(gimli::DW_EH_PE_indirect.0 | PCREL_ENCODING.0);
const DATA_ALIGNMENT: i8 = -8;

/// Sufficient for one CIE and a typical FDE.
const INITIAL_TABLE_CAPACITY_BYTES: usize = 72;

/// Replaces gimli's `EndianVec`, which cannot be preallocated. Reallocation costs as much time as the encoding.
struct PreallocatedWriter(Vec<u8>);

impl Writer for PreallocatedWriter {
    type Endian = LittleEndian;

    fn endian(&self) -> LittleEndian {
        LittleEndian
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn write(&mut self, bytes: &[u8]) -> gimli::write::Result<()> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn write_at(&mut self, offset: usize, bytes: &[u8]) -> gimli::write::Result<()> {
        self.0[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }
}

pub(super) fn encode_fde(
    target: &ElfTarget,
    code_size: u32,
    cfi_instructions: Vec<(u32, CallFrameInstruction)>,
    has_lsda: bool,
) -> Result<Vec<u8>> {
    // gimli encodes only complete tables, so encode a table with one FDE and remove its CIE. `address_size` affects
    // only the padding.
    let encoding = Encoding { address_size: 4, format: Format::Dwarf32, version: 1 };
    let mut cie = CommonInformationEntry::new(
        encoding,
        target.min_instruction_size,
        DATA_ALIGNMENT,
        target.return_address_register,
    );
    cie.fde_address_encoding = PCREL_ENCODING;
    cie.lsda_encoding = has_lsda.then_some(PCREL_ENCODING);
    let mut fde = FrameDescriptionEntry::new(Address::Constant(0), code_size);
    fde.lsda = has_lsda.then_some(Address::Constant(0));
    for (offset, instruction) in cfi_instructions {
        fde.add_instruction(offset, instruction);
    }
    let mut table = FrameTable::default();
    let cie = table.add_cie(cie);
    table.add_fde(cie, fde);
    let mut section = EhFrame(PreallocatedWriter(Vec::with_capacity(INITIAL_TABLE_CAPACITY_BYTES)));
    table.write_eh_frame(&mut section).map_err(|error| {
        Diagnostic::new_internal(Position::NONE, format!("cannot encode the CFI instructions: {error}"))
    })?;
    let mut bytes = section.0.0;
    bytes.drain(..4 + usize::from(bytes[0]));
    bytes[FDE_PC_BEGIN_OFFSET..][..4].fill(0);
    if has_lsda {
        bytes[FDE_LSDA_POINTER_OFFSET..][..4].fill(0);
    }
    Ok(bytes)
}

/// Returns an encoded CIE and the offset of its personality pointer. gimli cannot write the `B` augmentation.
pub(crate) fn encode_cie(target: &ElfTarget, has_personality: bool, signs_with_b_key: bool) -> (Vec<u8>, usize) {
    let mut bytes = vec![0; 8];
    bytes.push(1); // CIE version.
    bytes.extend_from_slice(if has_personality { b"zPLR" } else { b"zR" });
    bytes.extend(signs_with_b_key.then_some(b'B'));
    bytes.extend([0, target.min_instruction_size, DATA_ALIGNMENT as u8 & 0x7f, target.return_address_register.0 as u8]);
    let personality_offset = bytes.len() + 2;
    bytes.extend_from_slice(if has_personality {
        &[7, INDIRECT_ENCODING.0, 0, 0, 0, 0, PCREL_ENCODING.0, PCREL_ENCODING.0]
    } else {
        &[1, PCREL_ENCODING.0]
    });
    bytes.extend_from_slice(target.initial_cfi_instructions);
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes[0] = bytes.len() as u8 - 4;
    (bytes, personality_offset)
}
