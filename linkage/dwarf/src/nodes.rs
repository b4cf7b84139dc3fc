//! Reads metadata nodes and emits the attributes common to many node kinds.

use gimli::{DwAt, DwTag};
use llc_ir::metadata::{Field, Kind, Node, Operand};
use llc_ir::{Diagnostic, MetadataId, Result};

use crate::entity_registry::EntityKey;
use crate::recorder::Recorder;

/// The initial capacity of a node's field vector, sufficient for most nodes.
const TYPICAL_FIELD_COUNT: usize = 12;

/// The bits of `flags:`.
pub mod flags {
    pub const ACCESS: u64 = 3;
    pub const FORWARD_DECLARATION: u64 = 1 << 2;
    pub const VIRTUAL: u64 = 1 << 5;
    pub const ARTIFICIAL: u64 = 1 << 6;
    pub const EXPLICIT: u64 = 1 << 7;
    pub const PROTOTYPED: u64 = 1 << 8;
    pub const OBJECT_POINTER: u64 = 1 << 10;
    pub const VECTOR: u64 = 1 << 11;
    pub const STATIC_MEMBER: u64 = 1 << 12;
    pub const LVALUE_REFERENCE: u64 = 1 << 13;
    pub const RVALUE_REFERENCE: u64 = 1 << 14;
    pub const EXPORT_SYMBOLS: u64 = 1 << 15;
    pub const BIT_FIELD: u64 = 1 << 19;
    pub const NO_RETURN: u64 = 1 << 20;
    pub const PASS_BY_VALUE: u64 = 1 << 22;
    pub const PASS_BY_REFERENCE: u64 = 1 << 23;
    pub const ENUM_CLASS: u64 = 1 << 24;
    pub const BIG_ENDIAN: u64 = 1 << 27;
    pub const LITTLE_ENDIAN: u64 = 1 << 28;
}

/// The bits of `spFlags:`.
pub mod subprogram_flags {
    pub const VIRTUALITY: u64 = 3;
    pub const LOCAL: u64 = 1 << 2;
    pub const DEFINITION: u64 = 1 << 3;
    pub const PURE: u64 = 1 << 5;
    pub const ELEMENTAL: u64 = 1 << 6;
    pub const RECURSIVE: u64 = 1 << 7;
    pub const MAIN: u64 = 1 << 8;
    pub const DELETED: u64 = 1 << 9;
}

/// Typed field accessors. An absent field reads as zero or empty.
pub trait NodeFields {
    fn get_integer(&self, field: Field) -> u64;
    fn get_string(&self, field: Field) -> &[u8];
    fn get_node(&self, field: Field) -> Option<MetadataId>;
    fn get_required_node(&self, field: Field, field_name: &str) -> Result<MetadataId>;
    fn create_error(&self, message: impl Into<String>) -> Box<Diagnostic>;

    fn has_flag(&self, flag: u64) -> bool {
        self.get_integer(Field::Flags) & flag != 0
    }

    fn get_tag(&self) -> DwTag {
        DwTag(self.get_integer(Field::Tag) as u16)
    }
}

impl NodeFields for Node<'_> {
    fn get_integer(&self, field: Field) -> u64 {
        self.get(field).as_int().unwrap_or(0) as u64
    }

    fn get_string(&self, field: Field) -> &[u8] {
        self.get(field).as_string().unwrap_or_default()
    }

    fn get_node(&self, field: Field) -> Option<MetadataId> {
        self.get(field).as_node()
    }

    fn get_required_node(&self, field: Field, field_name: &str) -> Result<MetadataId> {
        self.get_node(field)
            .ok_or_else(|| self.create_error(format!("expected a metadata node in field `{field_name}:`")))
    }

    fn create_error(&self, message: impl Into<String>) -> Box<Diagnostic> {
        Diagnostic::new_invalid(self.position, message)
    }
}

impl<'a> Recorder<'a> {
    pub fn read_node(&mut self, id: MetadataId) -> Result<Node<'a>> {
        let create_node = || Node { fields: Vec::with_capacity(TYPICAL_FIELD_COUNT), ..Node::default() };
        let mut node = self.free_nodes.pop().unwrap_or_else(create_node);
        self.writer.source.read_metadata(id, &mut node)?;
        Ok(node)
    }

    /// Reads node `id` and passes it to `visit`.
    pub fn with_node<T>(&mut self, id: MetadataId, visit: impl FnOnce(&mut Self, &Node<'a>) -> Result<T>) -> Result<T> {
        let node = self.read_node(id)?;
        let result = visit(self, &node);
        self.free_nodes.push(node);
        result
    }

    /// Like [`Self::with_node`], but fails unless the node has `kind`. `expected_description` names `kind` in the
    /// error.
    pub fn with_node_of_kind<T>(
        &mut self,
        id: MetadataId,
        kind: Kind,
        expected_description: &str,
        visit: impl FnOnce(&mut Self, &Node<'a>) -> Result<T>,
    ) -> Result<T> {
        self.with_node(id, |this, node| {
            if node.kind == kind {
                visit(this, node)
            } else {
                Err(node.create_error(format!("expected {expected_description}, found node kind {:?}", node.kind)))
            }
        })
    }

    /// Calls `visit` on each member of `tuple`, if it is `Some`.
    pub fn for_each_member(
        &mut self,
        tuple: Option<MetadataId>,
        mut visit: impl FnMut(&mut Self, Option<MetadataId>) -> Result<()>,
    ) -> Result<()> {
        let Some(tuple) = tuple else { return Ok(()) };
        self.with_node_of_kind(tuple, Kind::Tuple, "a metadata tuple", |this, tuple| {
            tuple.elements.iter().try_for_each(|member| visit(this, member.as_node()))
        })
    }

    /// Reads each node of `tuple`, if it is `Some`, and calls `visit` on it.
    pub fn for_each_node(
        &mut self,
        tuple: Option<MetadataId>,
        mut visit: impl FnMut(&mut Self, MetadataId, &Node<'a>) -> Result<()>,
    ) -> Result<()> {
        self.for_each_member(tuple, |this, member| {
            member.map_or(Ok(()), |id| this.with_node(id, |this, node| visit(this, id, node)))
        })
    }

    /// Returns the opcodes and operands of the `DIExpression` node `expression`.
    pub fn read_expression_elements(&mut self, expression: Option<MetadataId>) -> Result<Vec<u64>> {
        let Some(expression) = expression else { return Ok(Vec::new()) };
        self.with_node_of_kind(expression, Kind::Expression, "a `!DIExpression`", |_, node| {
            Ok(node.elements.iter().filter_map(Operand::as_int).map(|element| element as u64).collect())
        })
    }

    pub fn add_field_reference(&mut self, name: DwAt, node: &Node, field: Field) {
        if let Some(target) = node.get_node(field) {
            self.add_reference(name, EntityKey::Node(target));
        }
    }

    pub fn add_name(&mut self, node: &Node) {
        self.add_string(gimli::DW_AT_name, node.get_string(Field::Name));
    }

    pub fn add_source_line(&mut self, node: &Node) {
        let line = node.get_integer(Field::Line);
        if line != 0 {
            self.add_file(gimli::DW_AT_decl_file, node.get_node(Field::File));
            self.add_unsigned(gimli::DW_AT_decl_line, line);
        }
    }

    pub fn add_alignment(&mut self, node: &Node) {
        self.add_nonzero(gimli::DW_AT_alignment, node.get_integer(Field::Align) / 8);
    }

    pub fn add_accessibility(&mut self, node: &Node) {
        let levels =
            [None, Some(gimli::DW_ACCESS_private), Some(gimli::DW_ACCESS_protected), Some(gimli::DW_ACCESS_public)];
        if let Some(level) = levels[(node.get_integer(Field::Flags) & flags::ACCESS) as usize] {
            self.add_unsigned(gimli::DW_AT_accessibility, level.0.into());
        }
    }

    /// Adds the flag attributes that each correspond to one bit of `flags:`.
    pub fn add_common_flags(&mut self, node: &Node) {
        let bits = node.get_integer(Field::Flags);
        for (bit, name) in [
            (flags::ARTIFICIAL, gimli::DW_AT_artificial),
            (flags::EXPLICIT, gimli::DW_AT_explicit),
            (flags::PROTOTYPED, gimli::DW_AT_prototyped),
            (flags::VECTOR, gimli::DW_AT_GNU_vector),
            (flags::LVALUE_REFERENCE, gimli::DW_AT_reference),
            (flags::RVALUE_REFERENCE, gimli::DW_AT_rvalue_reference),
            (flags::EXPORT_SYMBOLS, gimli::DW_AT_export_symbols),
            (flags::NO_RETURN, gimli::DW_AT_noreturn),
            (flags::ENUM_CLASS, gimli::DW_AT_enum_class),
        ] {
            self.add_flag(name, bits & bit != 0);
        }
    }
}
