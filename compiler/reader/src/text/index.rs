//! Builds the module from the scanned top-level entities, each kind after the kinds that it can reference.

use llc_ir::{Comdat, Diagnostic, GlobalId, MetadataId, Position, Result};

use super::TextReader;
use super::escapes::unescape_string;
use super::globals::Header;
use super::names::{Name, NameMap};
use super::scan::{ModuleIndex, Span, create_expected_entity_error, create_redefinition_error};
use crate::Input;
use crate::context::{Context, Reader, map_in_parallel};
use crate::intrinsics::NOOP_INTRINSIC;
use crate::types::define_types_topologically;

/// Up to this header count, serial parsing is faster than starting worker threads.
const PARALLEL_HEADER_COUNT_THRESHOLD: usize = 1024;

pub fn read_module<'a>(bytes: &'a [u8], module_index: ModuleIndex, context: Context) -> Result<Input<'a>> {
    let mut reader = TextReader {
        bytes,
        context,
        type_names: Default::default(),
        named_types: Vec::new(),
        group_numbers: Default::default(),
        groups: Vec::new(),
        global_names: Default::default(),
        contents: Default::default(),
        comdat_names: Default::default(),
        metadata: index_metadata_nodes(&module_index.metadata)?,
        block_maps: Default::default(),
        scratch_pool: Default::default(),
    };
    let module = reader.context.get_module_mut();
    (module.source_filename, module.assembly) = (module_index.source_filename, module_index.assembly);
    reader.add_comdats(module_index.comdats)?;
    reader.add_types(&module_index.types)?;
    module_index.groups.iter().try_for_each(|&position| reader.add_attribute_group(position))?;
    reader.add_globals(&module_index.globals)?;
    reader.add_named_metadata(&module_index.named_metadata)?;
    let names = reader.find_implicit_functions();
    reader.context.declare_implicit_functions(reader.groups.iter(), &names);
    reader.finalise_module()
}

impl<'a> TextReader<'a> {
    /// Returns the functions that bodies may use without a declaration or an attribute group.
    fn find_implicit_functions(&self) -> Vec<Box<str>> {
        const TRAP_ATTRIBUTE: &[u8] = b"\"trap-func-name\"";
        let parse_name = |offset: usize| {
            let mut parser = self.create_parser(Position((offset + TRAP_ATTRIBUTE.len()) as u32));
            parser.consume_punct(b'=').then(|| parser.parse_utf8_string().ok())?.filter(|name| !name.is_empty())
        };
        let mut names = Vec::new();
        if self.context.declares_trap_intrinsic() {
            names.extend(memchr::memmem::find_iter(self.bytes, TRAP_ATTRIBUTE).filter_map(parse_name));
        }
        if self.context.has_coroutines() && memchr::memmem::find(self.bytes, NOOP_INTRINSIC.as_bytes()).is_some() {
            names.push(NOOP_INTRINSIC.into());
        }
        names
    }

    fn add_comdats(&mut self, comdats: Vec<Comdat>) -> Result<()> {
        self.comdat_names.reserve_names(comdats.len());
        for (index, comdat) in (0..).zip(&comdats) {
            let name = Name::Text(self.create_parser(comdat.position).get_unescaped_name());
            let report_redefinition = |first| {
                create_redefinition_error(&format!("${name}"), comdat.position, comdats[first as usize].position)
            };
            self.comdat_names.define_name(name.clone(), index).map_err(report_redefinition)?;
        }
        self.context.get_module_mut().comdats = comdats.into();
        Ok(())
    }

    fn add_types(&mut self, definitions: &[Position]) -> Result<()> {
        self.type_names.reserve_names(definitions.len());
        for (index, &position) in (0..).zip(definitions) {
            let name = self.create_parser(position).get_name();
            let report_redefinition =
                |first| create_redefinition_error(&format!("%{name}"), position, definitions[first as usize]);
            self.type_names.define_name(name.clone(), index).map_err(report_redefinition)?;
        }
        self.named_types = vec![None; definitions.len()];
        let define = |index: usize| {
            let mut parser = self.create_parser(definitions[index]);
            let (ty, unresolved) = (parser.parse_type_definition()?, parser.unresolved);
            self.named_types[index] = ty;
            Ok(unresolved)
        };
        define_types_topologically(definitions.len(), define, |index| definitions[index])
    }

    fn add_attribute_group(&mut self, position: Position) -> Result<()> {
        let mut parser = self.create_parser(position);
        let (number, group) = parser.parse_attribute_group()?;
        let warnings = parser.warnings;
        self.context.get_module_mut().warnings.extend(warnings);
        match self.group_numbers.define_name(Name::Number(number), self.groups.len() as u32) {
            Ok(()) => self.groups.push(group),
            Err(existing_index) => self.groups[existing_index as usize].merge_attributes(&group),
        }
        Ok(())
    }

    fn add_globals(&mut self, spans: &[Span]) -> Result<()> {
        let parse = |span: &Span| self.create_parser(span.start).parse_header(span.length);
        let mut headers = map_in_parallel(spans, spans.len() > PARALLEL_HEADER_COUNT_THRESHOLD, parse)?;
        check_global_numbering(&headers)?;
        headers.sort_by_cached_key(|header| header.global.kind.get_order());
        let module = self.context.get_module_mut();
        module.globals.reserve_exact(headers.len());
        self.global_names.reserve_names(headers.len());
        self.contents.reserve_exact(headers.len());
        for Header { global, name, contents, warnings } in headers {
            let (position, id) = (global.position, module.globals.push(global));
            if let Err(other) = self.global_names.define_name(name.clone(), id.as_u32()) {
                let other = &module.globals[GlobalId::from_u32(other)];
                let hint = (!other.is_definition || !module.globals[id].is_definition).then_some(
                    "remove the declaration: a global is declared or defined once, before or after its uses",
                );
                let (first, second) = (position.min(other.position), position.max(other.position));
                return Err(create_redefinition_error(&format!("@{name}"), second, first).with_optional_help(hint));
            }
            self.contents.push(contents);
            module.warnings.extend(warnings);
        }
        Ok(())
    }

    /// named := "!"name "=" "!" "{" nodes "}"
    fn add_named_metadata(&mut self, definitions: &[Position]) -> Result<()> {
        let mut name_indices = NameMap::default();
        for &position in definitions {
            let mut parser = self.create_parser(position);
            let (name, mut nodes) = (unescape_string(&parser.get_text()[1..]), Vec::new());
            parser.advance_token();
            parser.expect_punct(b'=')?;
            parser.expect_punct(b'!')?;
            parser.for_each_item(b"{}", |parser| parser.parse_node_reference().map(|node| nodes.push(node)))?;
            parser.expect_entity_end()?;
            let named_metadata = &mut self.context.get_module_mut().named_metadata;
            match name_indices.define_name(Name::Text(name.clone()), named_metadata.len() as u32) {
                Ok(()) => named_metadata.push((String::from_utf8_lossy(&name).into(), nodes)),
                Err(existing_index) => named_metadata[existing_index as usize].1.extend(nodes),
            }
        }
        Ok(())
    }
}

fn index_metadata_nodes(nodes: &[(u32, MetadataId)]) -> Result<NameMap<'static>> {
    let mut map = NameMap::default();
    for &(number, id) in nodes {
        let report_redefinition =
            |first| create_redefinition_error(&format!("!{number}"), Position(id.as_u32()), Position(first));
        map.define_name(Name::Number(number), id.as_u32()).map_err(report_redefinition)?;
    }
    Ok(map)
}

fn check_global_numbering(headers: &[Header]) -> Result<()> {
    let mut next_number = 0;
    for header in headers {
        if let Name::Number(number) = header.name {
            if number < next_number {
                let message = format!("expected global number `@{next_number}` or higher, found `@{number}`");
                return Err(Diagnostic::new_invalid(header.global.position, message));
            }
            next_number = number + 1;
        }
    }
    Ok(())
}

impl super::Parser<'_, '_> {
    pub fn expect_entity_end(&self) -> Result<()> {
        if self.is_at_entity() { Ok(()) } else { Err(create_expected_entity_error(self)) }
    }
}
