//! The field layout of each kind of debug metadata record.

use llc_ir::metadata::Field::{self, *};
use llc_ir::metadata::Kind;

use self::FieldEncoding::*;

#[derive(Clone, Copy)]
pub enum FieldEncoding {
    Skip,
    /// An integer that is omitted if it is zero.
    Number(Field),
    /// An integer that is kept even if it is zero.
    Explicit(Field),
    /// An integer biased by one; zero means absent.
    Optional(Field),
    /// A metadata ID biased by one; zero means null.
    Reference(Field),
    /// An unbiased metadata ID.
    Required(Field),
    /// A size or offset. It is a metadata reference if the given bit of field 0 is set (since LLVM 21), otherwise an
    /// integer.
    Bits(Field, u8),
    /// The given bit of field 0.
    Flag(Field, u8),
    /// An enumerator value, whose bit width is field 1.
    Enumerator,
}

pub type RecordLayout = (Kind, &'static [FieldEncoding]);

/// Layout of an instruction's debug location, which is a function block record rather than a metadata node.
pub const INSTRUCTION_LOCATION: RecordLayout =
    (Kind::Location, &[Number(Line), Number(Column), Reference(Scope), Reference(InlinedAt)]);

#[rustfmt::skip]
pub fn get_record_layout(code: u64) -> Option<RecordLayout> {
    Some(match code {
        7 => (Kind::Location, &[Skip, Number(Line), Number(Column), Required(Scope), Reference(InlinedAt)]),
        12 => (Kind::Generic, &[Skip, Number(Tag)]),
        13 => (Kind::Subrange, &[
            Skip, Reference(Count), Reference(LowerBound), Reference(UpperBound), Reference(Stride),
        ]),
        14 => (Kind::Enumerator, &[Flag(IsUnsigned, 1), Skip, Reference(Name), Enumerator]),
        15 => (Kind::BasicType, &[
            Skip, Number(Tag), Reference(Name), Bits(Size, 1), Number(Align), Number(Encoding), Number(Flags),
        ]),
        16 => (Kind::File, &[
            Skip, Reference(Filename), Reference(Directory), Number(ChecksumKind), Reference(Checksum),
            Reference(Source),
        ]),
        17 => (Kind::DerivedType, &[
            Skip, Number(Tag), Reference(Name), Reference(File), Number(Line), Reference(Scope), Reference(BaseType),
            Bits(Size, 1), Number(Align), Bits(Offset, 1), Number(Flags), Reference(ExtraData),
            Optional(DwarfAddressSpace),
        ]),
        18 => (Kind::CompositeType, &[
            Skip, Number(Tag), Reference(Name), Reference(File), Number(Line), Reference(Scope), Reference(BaseType),
            Bits(Size, 2), Number(Align), Bits(Offset, 2), Number(Flags), Reference(Elements), Skip,
            Reference(VtableHolder), Reference(TemplateParams), Reference(Identifier), Reference(Discriminator),
            Reference(DataLocation), Reference(Associated), Reference(Allocated), Reference(Rank), Skip, Skip, Skip,
            Skip, Reference(BitStride),
        ]),
        19 => (Kind::SubroutineType, &[Skip, Number(Flags), Reference(Types), Number(Cc)]),
        20 => (Kind::CompileUnit, &[
            Skip, Number(Language), Reference(File), Reference(Producer), Number(IsOptimized), Reference(Flags), Skip,
            Skip, Number(EmissionKind), Reference(Enums), Reference(RetainedTypes), Skip, Reference(Globals),
            Reference(Imports), Skip, Reference(Macros),
        ]),
        21 => (Kind::Subprogram, &[
            Skip, Reference(Scope), Reference(Name), Reference(LinkageName), Reference(File), Number(Line),
            Reference(Type), Number(ScopeLine), Reference(ContainingType), Explicit(SpFlags), Number(VirtualIndex),
            Number(Flags), Reference(Unit), Reference(TemplateParams), Reference(Declaration), Reference(RetainedNodes),
            Skip, Reference(ThrownTypes),
        ]),
        22 => (Kind::LexicalBlock, &[Skip, Reference(Scope), Reference(File), Number(Line), Number(Column)]),
        23 => (Kind::LexicalBlockFile, &[Skip, Reference(Scope), Reference(File), Number(Discriminator)]),
        24 => (Kind::Namespace, &[Flag(ExportSymbols, 1), Reference(Scope), Reference(Name)]),
        25 => (Kind::TemplateTypeParameter, &[Skip, Reference(Name), Reference(Type), Number(Defaulted)]),
        26 => (Kind::TemplateValueParameter, &[
            Skip, Number(Tag), Reference(Name), Reference(Type), Number(Defaulted), Reference(Value),
        ]),
        27 => (Kind::GlobalVariable, &[
            Skip, Reference(Scope), Reference(Name), Reference(LinkageName), Reference(File), Number(Line),
            Reference(Type), Number(IsLocal), Explicit(IsDefinition), Reference(Declaration), Reference(TemplateParams),
            Number(Align),
        ]),
        28 => (Kind::LocalVariable, &[
            Skip, Reference(Scope), Reference(Name), Reference(File), Number(Line), Reference(Type), Number(Arg),
            Number(Flags), Number(Align),
        ]),
        30 => (Kind::ObjCProperty, &[
            Skip, Reference(Name), Reference(File), Number(Line), Skip, Skip, Skip, Reference(Type),
        ]),
        31 => (Kind::ImportedEntity, &[
            Skip, Number(Tag), Reference(Scope), Reference(Entity), Number(Line), Reference(Name), Reference(File),
            Reference(Elements),
        ]),
        32 => (Kind::Module, &[
            Skip, Reference(File), Reference(Scope), Reference(Name), Skip, Skip, Skip, Number(Line), Number(IsDecl),
        ]),
        33 => (Kind::Macro, &[Skip, Number(Type), Number(Line), Reference(Name), Reference(Value)]),
        34 => (Kind::MacroFile, &[Skip, Number(Type), Number(Line), Reference(File), Reference(Nodes)]),
        37 => (Kind::GlobalVariableExpression, &[Skip, Reference(Var), Reference(Expr)]),
        40 => (Kind::Label, &[Skip, Reference(Scope), Reference(Name), Reference(File), Number(Line), Number(Column)]),
        41 => (Kind::StringType, &[
            Skip, Number(Tag), Reference(Name), Reference(StringLength), Reference(StringLengthExpression),
            Reference(StringLocationExpression), Bits(Size, 1), Number(Align), Number(Encoding),
        ]),
        44 => (Kind::CommonBlock, &[
            Skip, Reference(Scope), Reference(Declaration), Reference(Name), Reference(File), Number(Line),
        ]),
        45 => (Kind::GenericSubrange, &[
            Skip, Reference(Count), Reference(LowerBound), Reference(UpperBound), Reference(Stride),
        ]),
        47 => (Kind::AssignId, &[]),
        48 => (Kind::SubrangeType, &[
            Skip, Reference(Name), Reference(File), Number(Line), Reference(Scope), Bits(Size, 1), Number(Align),
            Number(Flags), Reference(BaseType), Reference(LowerBound), Reference(UpperBound), Reference(Stride),
            Reference(Bias),
        ]),
        49 => (Kind::FixedPointType, &[
            Skip, Number(Tag), Reference(Name), Bits(Size, 1), Number(Align), Number(Encoding), Number(Flags),
        ]),
        _ => return None,
    })
}
