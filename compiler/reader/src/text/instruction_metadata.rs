//! Parses debug records and instruction metadata attachments.

use llc_ir::metadata::Node;
use llc_ir::{DebugRecord, DebugRecordKind, MetadataId, NodeFlags, Result, Source, Value};
use smallvec::SmallVec;

use super::BodyParser;
use super::lexer::Token;

type DebugValues = SmallVec<Value, 2>;

impl BodyParser<'_, '_> {
    pub fn parse_debug_value(&mut self) -> Result<Value> {
        let ty = self.parse_type()?;
        if self.token != Token::Local {
            return self.parse_constant(ty);
        }
        let (id, position) = self.parse_local()?;
        self.builder.reference_local(id, ty, position)
    }

    /// record := "#dbg_"kind "(" arguments "," location ")"
    pub fn parse_debug_record(&mut self) -> Result<()> {
        let kind = match self.get_text() {
            b"#dbg_declare" | b"#dbg_declare_value" => DebugRecordKind::Declare,
            b"#dbg_value" | b"#dbg_assign" => DebugRecordKind::Value,
            b"#dbg_label" => DebugRecordKind::Label,
            _ => return Err(self.create_expected_error("a debug record such as `#dbg_value`")),
        };
        self.builder.position = self.get_position();
        self.advance_token();
        self.parse_debug_arguments(kind, true)
    }

    /// Parses the arguments of a debug record if `is_record` is set, otherwise of a debug intrinsic, whose arguments
    /// have the `metadata` type and include no location.
    pub fn parse_debug_arguments(&mut self, kind: DebugRecordKind, is_record: bool) -> Result<()> {
        if !self.builder.context.is_debug_info_enabled() {
            return self.skip_group(b'(');
        }
        let (mut values, mut nodes) = (DebugValues::new(), SmallVec::<MetadataId, 6>::new());
        let mut is_location_next = kind != DebugRecordKind::Label;
        self.for_each_item(b"()", |parser| {
            // Before LLVM 6, `llvm.dbg.value` took an offset, which was always zero.
            if parser.token == Token::IntType && !is_record {
                return parser.parse_typed_constant().map(drop);
            }
            if !is_record {
                parser.expect_keyword("metadata")?;
            }
            if std::mem::take(&mut is_location_next) {
                parser.parse_debug_values(&mut values)
            } else if parser.is_at_node() {
                parser.parse_node_reference().map(|node| nodes.push(node))
            } else {
                parser.parse_debug_value().map(drop)
            }
        })?;
        let location = if is_record { nodes.pop() } else { None };
        let record = match (kind, &nodes[..]) {
            (DebugRecordKind::Label, &[subject]) => {
                DebugRecord { kind, entity: subject, expression: None, fragment: None }
            }
            (DebugRecordKind::Declare | DebugRecordKind::Value, &[subject, expression, ..]) => {
                DebugRecord { kind, entity: subject, expression: Some(expression), fragment: None }
            }
            _ => {
                return Err(self
                    .builder
                    .create_error(format!("invalid metadata argument count {} in a debug record", nodes.len())));
            }
        };
        self.builder.emit_debug_record(record, &values, location);
        Ok(())
    }

    /// values := typed-value | "!DIArgList" "(" typed-values ")" | node
    fn parse_debug_values(&mut self, values: &mut DebugValues) -> Result<()> {
        let mut parse_operand = |parser: &mut Self| parser.parse_debug_value().map(|value| values.push(value));
        if self.parser.lexer.consume_if(self.get_text() == b"!DIArgList") {
            self.for_each_item(b"()", parse_operand)
        } else if self.is_at_node() {
            self.parse_node_reference().map(drop)
        } else {
            parse_operand(self)
        }
    }

    /// attachment := "!"name node
    #[inline]
    pub fn parse_instruction_attachment(&mut self) -> Result<()> {
        self.require_token(Token::MetadataName, "a metadata attachment")?;
        let kind = self.get_text();
        self.advance_token();
        let is_debug_info_enabled = self.builder.context.is_debug_info_enabled();
        if kind == b"!dbg"
            && !is_debug_info_enabled
            && self.parser.lexer.consume_if(self.token == Token::MetadataNumber)
        {
            return Ok(());
        }
        let node = self.parse_node_reference()?;
        if kind == b"!dbg" && is_debug_info_enabled {
            self.builder.set_location(node);
        } else if kind == b"!tbaa"
            && let Some(access) = self.builder.get_current_access()
        {
            self.builder.set_type_tag(access, node);
        } else if kind == b"!pcsections" {
            return Err(self.builder.create_pc_sections_error());
        } else if kind == b"!coro.outside.frame"
            && let Some(alloca) = self.builder.get_coroutine_alloca()
        {
            self.builder.body[alloca].flags |= NodeFlags::OUTSIDE_FRAME;
        } else if kind == b"!prof"
            && let Some(block) = self.builder.get_conditional_block()
        {
            let mut profile = Node::default();
            self.parser.text.read_metadata(node, &mut profile)?;
            self.builder.apply_branch_weights(block, &profile);
        }
        Ok(())
    }
}
