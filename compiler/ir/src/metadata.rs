//! A generic representation of metadata nodes, shared by the text and bitcode readers.

use std::borrow::Cow;

use cranelift_entity::entity_impl;

use crate::{GlobalId, Position};

/// A metadata node id. Ids are reader-specific and differ between input formats, so output order must never depend on
/// them. Equal inline nodes may have different ids.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MetadataId(u32);
entity_impl!(MetadataId, "!");

#[derive(Clone, Debug, Default)]
pub struct Node<'a> {
    pub kind: Kind,
    pub position: Position,
    /// Unordered. Null and empty-string fields are omitted; zero fields may be omitted.
    pub fields: Vec<(Field, Operand<'a>)>,
    /// The members of a tuple, or the operators and operands of a `DIExpression`.
    pub elements: Vec<Operand<'a>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand<'a> {
    Null,
    Node(MetadataId),
    String(Cow<'a, [u8]>),
    /// An integer, a boolean, the bit pattern of a float, a sign-extended integer constant, or the bitcode encoding of
    /// a keyword such as `DW_TAG_member`, `DIFlagPublic` or `FullDebug`.
    Int(i128),
    Global(GlobalId),
    /// Any other constant.
    Other,
}

impl<'a> Node<'a> {
    #[inline]
    pub fn get(&self, field: Field) -> &Operand<'a> {
        self.fields.iter().find(|entry| entry.0 == field).map_or(&Operand::Null, |entry| &entry.1)
    }
}

impl Operand<'_> {
    pub fn as_node(&self) -> Option<MetadataId> {
        if let Self::Node(id) = *self { Some(id) } else { None }
    }

    pub fn as_string(&self) -> Option<&[u8]> {
        if let Self::String(string) = self { Some(string) } else { None }
    }

    pub fn as_int(&self) -> Option<i128> {
        if let Self::Int(value) = *self { Some(value) } else { None }
    }
}

macro_rules! define_keyword_enum {
    ($(#[$doc:meta])* $name:ident { $default:ident, $($variant:ident $keyword:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum $name {
            #[default]
            $default,
            $($variant,)*
        }

        impl $name {
            #[inline]
            pub fn from_keyword(keyword: &[u8]) -> Option<Self> {
                match keyword {
                    $($keyword => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

define_keyword_enum! {
    Kind {
        Tuple,
        AssignId b"DIAssignID", BasicType b"DIBasicType", CommonBlock b"DICommonBlock", CompileUnit b"DICompileUnit",
        CompositeType b"DICompositeType", DerivedType b"DIDerivedType", Enumerator b"DIEnumerator",
        Expression b"DIExpression", File b"DIFile", FixedPointType b"DIFixedPointType", Generic b"GenericDINode",
        GenericSubrange b"DIGenericSubrange", GlobalVariable b"DIGlobalVariable",
        GlobalVariableExpression b"DIGlobalVariableExpression", ImportedEntity b"DIImportedEntity", Label b"DILabel",
        LexicalBlock b"DILexicalBlock", LexicalBlockFile b"DILexicalBlockFile", LocalVariable b"DILocalVariable",
        Location b"DILocation", Macro b"DIMacro", MacroFile b"DIMacroFile", Module b"DIModule",
        Namespace b"DINamespace", ObjCProperty b"DIObjCProperty", StringType b"DIStringType",
        Subprogram b"DISubprogram", Subrange b"DISubrange", SubrangeType b"DISubrangeType",
        SubroutineType b"DISubroutineType", TemplateTypeParameter b"DITemplateTypeParameter",
        TemplateValueParameter b"DITemplateValueParameter",
    }
}

define_keyword_enum! {
    /// The fields that are emitted to DWARF, named as in LLVM 22 textual IR. Readers discard other fields, and merge
    /// the legacy subprogram fields `isLocal`, `isDefinition`, `isOptimized` and `virtuality` into `spFlags`.
    Field {
        Unknown,
        Align b"align", Allocated b"allocated", Arg b"arg", Associated b"associated", BaseType b"baseType",
        Bias b"bias", BitStride b"bitStride", Cc b"cc", Checksum b"checksum", ChecksumKind b"checksumkind",
        Column b"column", ContainingType b"containingType", Count b"count", DataLocation b"dataLocation",
        Declaration b"declaration", Defaulted b"defaulted", Directory b"directory", Discriminator b"discriminator",
        DwarfAddressSpace b"dwarfAddressSpace", Elements b"elements", EmissionKind b"emissionKind",
        Encoding b"encoding", Entity b"entity", Enums b"enums", ExportSymbols b"exportSymbols", Expr b"expr",
        ExtraData b"extraData", File b"file", Filename b"filename", Flags b"flags", Globals b"globals",
        Identifier b"identifier", Imports b"imports", InlinedAt b"inlinedAt", IsDecl b"isDecl",
        IsDefinition b"isDefinition", IsLocal b"isLocal", IsOptimized b"isOptimized", IsUnsigned b"isUnsigned",
        Language b"language", Line b"line", LinkageName b"linkageName", LowerBound b"lowerBound", Macros b"macros",
        Name b"name", Nodes b"nodes", Offset b"offset", Producer b"producer", Rank b"rank",
        RetainedNodes b"retainedNodes", RetainedTypes b"retainedTypes", Scope b"scope", ScopeLine b"scopeLine",
        Size b"size", Source b"source", SourceLanguageName b"sourceLanguageName", SpFlags b"spFlags",
        Stride b"stride", StringLength b"stringLength", StringLengthExpression b"stringLengthExpression",
        StringLocationExpression b"stringLocationExpression", Tag b"tag", TemplateParams b"templateParams",
        ThrownTypes b"thrownTypes", Type b"type", Types b"types", Unit b"unit", UpperBound b"upperBound",
        Value b"value", Var b"var", VirtualIndex b"virtualIndex", VtableHolder b"vtableHolder",
    }
}
