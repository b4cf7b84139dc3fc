//! Reads the contents of the linked module from its inputs.

use cranelift_entity::PrimaryMap;
use llc_ir::metadata::{self, Operand};
use llc_ir::{
    Body, ComdatId, DebugLocation, DebugRecord, Global, GlobalId, MemoryAccess, MetadataId, Node, Op, Result, Source,
    Value,
};
use llc_reader::Input;
use rustc_hash::FxHashMap;

use crate::positions::InputRange;

/// One input module, and the ids of its entities in the linked module.
pub struct Unit<'a> {
    pub input: Input<'a>,
    pub range: InputRange,
    /// The lower bound of the unit's metadata ids. The modules of one bitcode file share `range`.
    first_metadata_id: u32,
    /// `None` for a comdat that was discarded in favour of another unit's.
    pub comdats: PrimaryMap<ComdatId, Option<ComdatId>>,
    pub globals: PrimaryMap<GlobalId, GlobalId>,
    /// The private copy of each overridden definition that an alias or an ifunc still points to.
    pub private_copies: FxHashMap<GlobalId, GlobalId>,
}

/// The origin of a global of the linked module.
pub enum Definition {
    Input {
        unit_index: usize,
        global: GlobalId,
        is_indirect: bool,
    },
    /// The concatenation of `appending` arrays.
    Constant(Box<Body>, Value),
}

pub struct LinkedSource<'a> {
    pub units: Vec<Unit<'a>>,
    pub definitions: PrimaryMap<GlobalId, Definition>,
}

impl<'a> Unit<'a> {
    pub fn new(input: Input<'a>, range: InputRange, bit_offset: u32) -> Self {
        let (comdats, globals, private_copies) = Default::default();
        Self { input, range, first_metadata_id: range.start + bit_offset, comdats, globals, private_copies }
    }

    pub fn get_global(&self, id: GlobalId) -> &Global {
        &self.input.module.globals[id]
    }

    pub fn is_in_discarded_comdat(&self, global: &Global) -> bool {
        global.comdat.is_some_and(|comdat| self.comdats[comdat].is_none())
    }

    /// Reads an initialiser, but leaves the ids in `body` as those of this unit.
    pub fn read_unlinked_initializer(&self, global: GlobalId, body: &mut Body) -> Result<Value> {
        self.input.source.read_initializer(global, body).map_err(|error| self.range.relocate_error(error))
    }

    /// Converts the ids and positions in `body` to those of the linked module. `is_indirect` is set for the target of
    /// an alias or an ifunc.
    pub fn relocate_body(&self, body: &mut Body, is_indirect: bool) {
        let range = self.range;
        // These patterns name every field, so that a new one cannot keep the ids of the input.
        let Body {
            nodes,
            debug_records,
            warnings,
            max_branch_count: _,
            blocks: _,
            calls: _,
            inline_sites: _,
            value_pool: _,
            byte_pool: _,
            index_pool: _,
            attribute_pool: _,
            personality: _,
            prefix: _,
            prologue: _,
            names: _,
        } = body;
        let get_original = |global| self.private_copies.get(&global).copied().unwrap_or(self.globals[global]);
        for Node { op, position, location, ty: _, operands: _, flags: _ } in nodes.values_mut() {
            match op {
                Op::Global { global, .. } | Op::DsoLocalEquivalent(global) if is_indirect => {
                    *global = get_original(*global)
                }
                Op::Global { global, .. } | Op::DsoLocalEquivalent(global) => *global = self.globals[*global],
                Op::BlockAddress { function, .. } => *function = get_original(*function),
                Op::Metadata(id) => *id = range.relocate_metadata(*id),
                Op::Load(access) | Op::Store(access) | Op::CmpXchg(access) | Op::AtomicRmw(_, access) => {
                    let MemoryAccess { type_tag, align: _, volatile: _, ordering: _ } = access;
                    *type_tag = type_tag.map(|id| range.relocate_metadata(id)).into();
                }
                _ => {}
            }
            *position = range.relocate_position(*position);
            let DebugLocation { metadata, inline_site: _ } = location;
            *metadata = metadata.map(|id| range.relocate_metadata(id)).into();
        }
        for DebugRecord { entity, expression, kind: _, fragment: _ } in debug_records.values_mut() {
            *entity = range.relocate_metadata(*entity);
            *expression = expression.map(|id| range.relocate_metadata(id));
        }
        warnings.iter_mut().for_each(|warning| range.relocate_diagnostic(warning));
    }
}

impl Source for LinkedSource<'_> {
    fn read_body(&self, function: GlobalId, body: &mut Body) -> Result<()> {
        let Definition::Input { unit_index, global, .. } = self.definitions[function] else {
            unreachable!("only variables are concatenated")
        };
        let unit = &self.units[unit_index];
        unit.input.source.read_body(global, body).map_err(|error| unit.range.relocate_error(error))?;
        unit.relocate_body(body, false);
        Ok(())
    }

    fn read_initializer(&self, global: GlobalId, body: &mut Body) -> Result<Value> {
        match self.definitions[global] {
            Definition::Input { unit_index, global, is_indirect } => {
                let value = self.units[unit_index].read_unlinked_initializer(global, body)?;
                self.units[unit_index].relocate_body(body, is_indirect);
                Ok(value)
            }
            Definition::Constant(ref constant, value) => {
                body.clone_from(constant);
                Ok(value)
            }
        }
    }

    fn read_metadata<'s>(&'s self, id: MetadataId, node: &mut metadata::Node<'s>) -> Result<()> {
        let unit = &self.units[self.units.partition_point(|unit| unit.first_metadata_id <= id.as_u32()) - 1];
        let local_id = MetadataId::from_u32(id.as_u32() - unit.range.start);
        unit.input.source.read_metadata(local_id, node).map_err(|error| unit.range.relocate_error(error))?;
        node.position = unit.range.relocate_position(node.position);
        for operand in node.fields.iter_mut().map(|field| &mut field.1).chain(&mut node.elements) {
            match operand {
                Operand::Node(id) => *id = unit.range.relocate_metadata(*id),
                Operand::Global(global) => *global = unit.globals[*global],
                Operand::Null | Operand::String(_) | Operand::Int(_) | Operand::Other => {}
            }
        }
        Ok(())
    }
}
