//! The DIEs for types and for their members, bounds and template parameters.

use gimli::{DwAt, DwAte};
use llc_ir::metadata::{self, Field, Kind, Node};
use llc_ir::{MetadataId, Result};

use crate::di_expression::{DiExpression, ResultKind};
use crate::entity_registry::EntityKey;
use crate::expression::Expression;
use crate::nodes::{NodeFields, flags};
use crate::recorder::Recorder;
use crate::sizes::TypeSize;

/// The maximum nesting depth of the elements of one type. Also terminates cycles.
const MAX_TYPE_DEPTH: u32 = 64;

impl<'a> Recorder<'a> {
    /// Records the type or type element `node`, and leaves its DIE open.
    pub fn begin_type(&mut self, node: &Node<'a>, depth: u32) -> Result<()> {
        if depth > MAX_TYPE_DEPTH {
            return Err(
                node.create_error(format!("type is cyclic or exceeds the maximum nesting depth of {MAX_TYPE_DEPTH}"))
            );
        }
        match node.kind {
            Kind::BasicType | Kind::FixedPointType => self.begin_basic_type(node),
            Kind::StringType => self.begin_string_type(node)?,
            Kind::DerivedType | Kind::CompositeType if node.get_tag().0 == 0 => {
                return Err(node.create_error("missing `tag:` field in a derived or composite type"));
            }
            Kind::DerivedType if is_member(node) => self.begin_member(node)?,
            Kind::DerivedType => self.begin_derived_type(node)?,
            Kind::CompositeType => self.begin_composite_type(node, depth)?,
            Kind::Subrange | Kind::GenericSubrange | Kind::SubrangeType => self.begin_subrange(node)?,
            Kind::SubroutineType => {
                self.begin_die(gimli::DW_TAG_subroutine_type);
                let signature = self.read_signature(node)?;
                self.add_result_type(&signature);
                self.add_flag(gimli::DW_AT_prototyped, !node.has_flag(flags::PROTOTYPED));
                self.add_common_flags(node);
                self.add_parameter_types(&signature)?;
            }
            _ => return Err(node.create_error(format!("expected a type or scope, found node kind {:?}", node.kind))),
        }
        Ok(())
    }

    pub fn record_base_type(&mut self, name: &[u8], encoding: DwAte, size: u64) {
        self.begin_die(gimli::DW_TAG_base_type);
        self.add_string(gimli::DW_AT_name, name);
        self.add_unsigned(gimli::DW_AT_encoding, encoding.0.into());
        self.add_unsigned(gimli::DW_AT_byte_size, size);
        self.end_die();
    }

    fn begin_basic_type(&mut self, node: &Node) {
        self.begin_named_die(node.get_tag(), node);
        if node.get_tag() != gimli::DW_TAG_unspecified_type {
            self.add_unsigned(gimli::DW_AT_encoding, node.get_integer(Field::Encoding));
            self.add_unsigned(gimli::DW_AT_byte_size, node.get_integer(Field::Size).div_ceil(8));
        }
        for (flag, endianness) in [(flags::BIG_ENDIAN, gimli::DW_END_big), (flags::LITTLE_ENDIAN, gimli::DW_END_little)]
        {
            if node.has_flag(flag) {
                self.add_unsigned(gimli::DW_AT_endianity, endianness.0.into());
            }
        }
    }

    fn begin_string_type(&mut self, node: &Node) -> Result<()> {
        self.begin_named_die(gimli::DW_TAG_string_type, node);
        match [Field::StringLength, Field::StringLengthExpression]
            .into_iter()
            .find(|&field| node.get_node(field).is_some())
        {
            Some(length) => self.add_dynamic_attribute(gimli::DW_AT_string_length, node, length)?,
            None => self.add_unsigned(gimli::DW_AT_byte_size, node.get_integer(Field::Size) / 8),
        }
        self.add_nonzero(gimli::DW_AT_encoding, node.get_integer(Field::Encoding));
        self.add_dynamic_attribute(gimli::DW_AT_data_location, node, Field::StringLocationExpression)
    }

    fn begin_derived_type(&mut self, node: &Node<'a>) -> Result<()> {
        self.begin_named_die(node.get_tag(), node);
        let target = if node.get_tag() == gimli::DW_TAG_friend { gimli::DW_AT_friend } else { gimli::DW_AT_type };
        self.add_field_reference(target, node, Field::BaseType);
        self.add_accessibility(node);
        self.add_nonzero(gimli::DW_AT_address_class, node.get_integer(Field::DwarfAddressSpace));
        match node.get_tag() {
            gimli::DW_TAG_ptr_to_member_type => {
                self.add_field_reference(gimli::DW_AT_containing_type, node, Field::ExtraData)
            }
            gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type => {}
            gimli::DW_TAG_template_alias => self.add_template_parameters(node.get_node(Field::ExtraData), 0)?,
            _ => {
                self.add_nonzero(gimli::DW_AT_byte_size, node.get_integer(Field::Size) / 8);
                self.add_alignment(node);
            }
        }
        Ok(())
    }

    fn begin_member(&mut self, node: &Node) -> Result<()> {
        self.begin_named_die(node.get_tag(), node);
        self.add_field_reference(gimli::DW_AT_type, node, Field::BaseType);
        self.add_accessibility(node);
        self.add_common_flags(node);
        self.add_alignment(node);
        let offset = node.get_integer(Field::Offset);
        if node.has_flag(flags::STATIC_MEMBER) {
            self.add_flag(gimli::DW_AT_external, true);
            self.add_flag(gimli::DW_AT_declaration, true);
            if let Some(value) = node.get(Field::ExtraData).as_int() {
                self.add_typed_constant(gimli::DW_AT_const_value, value, node.get_node(Field::BaseType))?;
            }
        } else if node.has_flag(flags::VIRTUAL) {
            // The offset of a virtual base is stored in the vtable, `offset` bytes before the address point.
            let mut base = Expression::default();
            base.emit_op(gimli::DW_OP_dup).emit_op(gimli::DW_OP_deref).emit_op(gimli::DW_OP_constu).emit_uleb(offset);
            base.emit_op(gimli::DW_OP_minus).emit_op(gimli::DW_OP_deref).emit_op(gimli::DW_OP_plus);
            self.add_expression(gimli::DW_AT_data_member_location, &base);
            self.add_unsigned(gimli::DW_AT_virtuality, gimli::DW_VIRTUALITY_virtual.0.into());
        } else if node.has_flag(flags::BIT_FIELD) {
            self.add_unsigned(gimli::DW_AT_bit_size, node.get_integer(Field::Size));
            self.add_unsigned(gimli::DW_AT_data_bit_offset, offset);
        } else if node.get_node(Field::Offset).is_some() {
            self.add_dynamic_attribute(gimli::DW_AT_data_bit_offset, node, Field::Offset)?;
        } else {
            self.add_unsigned(gimli::DW_AT_data_member_location, offset / 8);
        }
        Ok(())
    }

    fn begin_composite_type(&mut self, node: &Node<'a>, depth: u32) -> Result<()> {
        let (tag, is_declaration) = (node.get_tag(), node.has_flag(flags::FORWARD_DECLARATION));
        self.begin_named_die(tag, node);
        self.add_field_reference(gimli::DW_AT_type, node, Field::BaseType);
        self.add_field_reference(gimli::DW_AT_containing_type, node, Field::VtableHolder);
        self.add_flag(gimli::DW_AT_declaration, is_declaration);
        self.add_accessibility(node);
        self.add_common_flags(node);
        let has_size = match tag {
            gimli::DW_TAG_array_type => node.has_flag(flags::VECTOR),
            gimli::DW_TAG_variant_part | gimli::DW_TAG_namelist => false,
            _ => !is_declaration || tag == gimli::DW_TAG_enumeration_type && node.get_integer(Field::Size) != 0,
        };
        if has_size {
            self.add_unsigned(gimli::DW_AT_byte_size, node.get_integer(Field::Size).div_ceil(8));
            self.add_alignment(node);
        }
        for (flag, convention) in [
            (flags::PASS_BY_VALUE, gimli::DW_CC_pass_by_value),
            (flags::PASS_BY_REFERENCE, gimli::DW_CC_pass_by_reference),
        ] {
            if node.has_flag(flag) {
                self.add_unsigned(gimli::DW_AT_calling_convention, convention.0.into());
            }
        }
        for (name, field) in [
            (gimli::DW_AT_data_location, Field::DataLocation),
            (gimli::DW_AT_associated, Field::Associated),
            (gimli::DW_AT_allocated, Field::Allocated),
            (gimli::DW_AT_rank, Field::Rank),
            (gimli::DW_AT_bit_stride, Field::BitStride),
        ] {
            self.add_dynamic_attribute(name, node, field)?;
        }
        self.add_composite_children(node, depth)
    }

    fn add_composite_children(&mut self, node: &Node<'a>, depth: u32) -> Result<()> {
        let (tag, mut discriminant_type) = (node.get_tag(), None);
        if let Some(discriminator) = node.get_node(Field::Discriminator) {
            self.add_reference(gimli::DW_AT_discr, EntityKey::Node(discriminator));
            self.add_child(discriminator, None);
            discriminant_type = self.with_node(discriminator, |_, member| Ok(member.get_node(Field::BaseType)))?;
        }
        self.add_template_parameters(node.get_node(Field::TemplateParams), 0)?;
        self.for_each_node(node.get_node(Field::Elements), |this, id, element| {
            match element.kind {
                Kind::Enumerator => this.begin_enumerator(element, node)?,
                _ if tag == gimli::DW_TAG_variant_part => this.begin_variant(element, discriminant_type, depth)?,
                _ if tag == gimli::DW_TAG_namelist => {
                    this.begin_die(gimli::DW_TAG_namelist_item);
                    this.add_reference(gimli::DW_AT_namelist_item, EntityKey::Node(id));
                }
                Kind::ObjCProperty => return Ok(()),
                // Definitions reference these declarations, so they are separate entities.
                _ if element.kind == Kind::Subprogram
                    || element.has_flag(flags::STATIC_MEMBER)
                    || is_nested_type(element) =>
                {
                    this.add_child(id, Some(element));
                    return Ok(());
                }
                _ => this.begin_type(element, depth + 1)?,
            }
            this.end_die();
            Ok(())
        })
    }

    fn begin_enumerator(&mut self, node: &Node, enumeration: &Node) -> Result<()> {
        self.begin_named_die(gimli::DW_TAG_enumerator, node);
        let value = node.get(Field::Value).as_int().unwrap_or(0);
        let size = TypeSize {
            bit_width: enumeration.get_integer(Field::Size).max(64),
            is_signed: node.get_integer(Field::IsUnsigned) == 0,
        };
        self.add_integer(gimli::DW_AT_const_value, size.normalise_constant(value));
        Ok(())
    }

    fn begin_variant(&mut self, member: &Node<'a>, discriminant_type: Option<MetadataId>, depth: u32) -> Result<()> {
        self.begin_die(gimli::DW_TAG_variant);
        if let Some(value) = member.get(Field::ExtraData).as_int() {
            self.add_typed_constant(gimli::DW_AT_discr_value, value, discriminant_type)?;
        }
        self.begin_type(member, depth + 1)?;
        self.end_die();
        Ok(())
    }

    fn begin_subrange(&mut self, node: &Node) -> Result<()> {
        let is_generic = node.kind == Kind::GenericSubrange;
        self.begin_named_die(
            if is_generic { gimli::DW_TAG_generic_subrange } else { gimli::DW_TAG_subrange_type },
            node,
        );
        self.add_reference(
            gimli::DW_AT_type,
            node.get_node(Field::BaseType).map_or(EntityKey::IndexType, EntityKey::Node),
        );
        self.add_nonzero(gimli::DW_AT_byte_size, node.get_integer(Field::Size) / 8);
        self.add_dynamic_attribute(gimli::DW_AT_lower_bound, node, Field::LowerBound)?;
        // A count of -1 denotes an array of unknown length.
        if node.get(Field::Count).as_int() != Some(-1) {
            self.add_dynamic_attribute(gimli::DW_AT_count, node, Field::Count)?;
        }
        self.add_dynamic_attribute(gimli::DW_AT_upper_bound, node, Field::UpperBound)?;
        self.add_dynamic_attribute(gimli::DW_AT_byte_stride, node, Field::Stride)
    }

    /// Adds attribute `name` from `field` of `node`, which may be a constant, a variable or an expression.
    fn add_dynamic_attribute(&mut self, name: DwAt, node: &Node, field: Field) -> Result<()> {
        match *node.get(field) {
            metadata::Operand::Int(value) => self.add_integer(name, value),
            metadata::Operand::Node(id) if self.with_node(id, |_, node| Ok(node.kind != Kind::Expression))? => {
                self.add_reference(name, EntityKey::Node(id));
            }
            metadata::Operand::Node(id) => {
                let operations = self.read_expression_elements(Some(id))?;
                if let Some(expression) = DiExpression::parse_elements(&operations)
                    .and_then(|parsed| parsed.build_location(ResultKind::Address, &[]))
                {
                    self.add_expression(name, &expression);
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn add_template_parameters(&mut self, list: Option<MetadataId>, depth: u32) -> Result<()> {
        self.for_each_node(list, |this, _, node| {
            match node.kind {
                Kind::TemplateTypeParameter => this.begin_named_die(gimli::DW_TAG_template_type_parameter, node),
                // A parameter pack cannot contain another pack.
                Kind::TemplateValueParameter if depth < 2 => this.begin_named_die(node.get_tag(), node),
                _ => {
                    return Err(node.create_error(format!(
                        "expected a template parameter, found node kind {:?} at pack depth {depth}",
                        node.kind
                    )));
                }
            }
            this.add_field_reference(gimli::DW_AT_type, node, Field::Type);
            this.add_flag(gimli::DW_AT_default_value, node.get_integer(Field::Defaulted) != 0);
            match node.get(Field::Value) {
                &metadata::Operand::Int(value) => {
                    this.add_typed_constant(gimli::DW_AT_const_value, value, node.get_node(Field::Type))?
                }
                metadata::Operand::String(name) => this.add_string(gimli::DW_AT_GNU_template_name, name),
                &metadata::Operand::Node(pack) => this.add_template_parameters(Some(pack), depth + 1)?,
                &metadata::Operand::Global(global) => {
                    if let Some(address) =
                        DiExpression::default().build_location(ResultKind::Value, &[this.get_global_address(global)])
                    {
                        this.add_expression(gimli::DW_AT_location, &address);
                    }
                }
                _ => {}
            }
            this.end_die();
            Ok(())
        })
    }
}

fn is_member(node: &Node) -> bool {
    matches!(node.get_tag(), gimli::DW_TAG_member | gimli::DW_TAG_inheritance | gimli::DW_TAG_variable)
}

fn is_nested_type(node: &Node) -> bool {
    let is_component = is_member(node) || matches!(node.get_tag(), gimli::DW_TAG_variant_part | gimli::DW_TAG_friend);
    matches!(node.kind, Kind::CompositeType | Kind::DerivedType) && !is_component
}
