//! Formats the blocks of a function, with phis for block parameters.

use cranelift_entity::SecondaryMap;
use llc_ir::cfg::{DominatorTree, EdgeRef};
use llc_ir::{BlockId, Body, GlobalId, Op, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Printer, format_name, format_string, is_name_byte, join_items};

pub(super) struct FunctionPrinter<'a> {
    pub printer: &'a Printer<'a>,
    pub id: GlobalId,
    pub body: &'a Body,
    names: SecondaryMap<Value, String>,
    /// The edges that pass through a block of their own. A phi has one value per predecessor, not per edge.
    split_edges: FxHashSet<(BlockId, usize)>,
    /// The definitions of the lookup tables that the function uses.
    tables: String,
}

impl Printer<'_> {
    pub(super) fn format_function(&self, id: GlobalId, body: &Body) -> Result<String> {
        let mut cfg = DominatorTree::default();
        cfg.compute_tree(body);
        let blocks = cfg.order.get_reverse_postorder();
        let mut function = FunctionPrinter {
            printer: self,
            id,
            body,
            names: SecondaryMap::new(),
            split_edges: FxHashSet::default(),
            tables: String::new(),
        };
        function.name_values(blocks);
        for &block in blocks.iter().filter(|&&block| !body[block].params.is_empty()) {
            for edges in cfg.predecessors.get_edges(block).chunk_by(|a, b| a.from == b.from) {
                function.split_edges.extend(edges[1..].iter().map(|edge| (edge.from, edge.index as usize)));
            }
        }
        let param_names: Vec<String> =
            body[BlockId::ENTRY].params.iter().map(|&param| function.names[param].clone()).collect();
        let signature = self.module.globals[id].as_function().expect("only functions have bodies");
        let mut text = format!("define{}", self.format_function_header(id, signature, Some(&param_names)));
        for (keyword, value) in
            [("prefix", body.prefix), ("prologue", body.prologue), ("personality", body.personality)]
        {
            text.extend(
                value
                    .map(|value| self.format_typed_constant(body, value))
                    .transpose()?
                    .map(|value| format!(" {keyword} {value}")),
            );
        }
        text += " {\n";
        for &block in blocks {
            function.write_block(&mut text, block, cfg.predecessors.get_edges(block))?;
        }
        Ok(format!("\n{}{text}}}\n", function.tables))
    }

    /// Returns the name that the input gives the instruction or parameter from which `value` derives.
    fn find_source_name(&self, body: &Body, value: Value) -> Option<&[u8]> {
        let (_, input, offset) = self.input.locate_position(body[value].position)?;
        let text = input.get(offset..)?.strip_prefix(b"%")?;
        match text.strip_prefix(b"\"") {
            Some(quoted) => quoted.split(|&byte| byte == b'"').next(),
            None => text
                .split(|&byte| !is_name_byte(byte))
                .next()
                .filter(|name| name.first().is_some_and(|first| !first.is_ascii_digit())),
        }
    }
}

impl FunctionPrinter<'_> {
    /// Assigns a unique name to each value. Names that start with `block` are reserved for labels.
    fn name_values(&mut self, blocks: &[BlockId]) {
        let (body, mut use_counts) = (self.body, FxHashMap::<&[u8], u32>::default());
        let mut taken_names: FxHashSet<Vec<u8>> = FxHashSet::default();
        for &block in blocks {
            // The last node of an instruction is its result.
            let insts = body[block]
                .insts
                .chunk_by(|&a, &b| body[a].position == body[b].position && body[a].position.get_offset().is_some());
            for &value in body[block].params.iter().chain(insts.flat_map(|nodes| nodes.iter().rev())) {
                if body.get_type(value) != Type::VOID {
                    let base = self
                        .printer
                        .find_source_name(body, value)
                        .filter(|name| !name.starts_with(b"block"))
                        .unwrap_or(b"v");
                    let count = use_counts.entry(base).or_default();
                    let mut name = base.to_vec();
                    while *count > 0 && name.len() == base.len() || !taken_names.insert(name.clone()) {
                        *count += 1;
                        name = [base, format!(".{count}").as_bytes()].concat();
                    }
                    self.names[value] = format!("%{}", format_name(&name));
                }
            }
            for &operand in body[block].insts.iter().flat_map(|&inst| body.get_operands(inst)) {
                if let (Op::DataAddress(bytes), true) = (body[operand].op, self.names[operand].is_empty()) {
                    self.names[operand] = format!("@table.{}.{}", self.id.as_u32(), self.tables.len());
                    let (name, contents) = (&self.names[operand], format_string(&body[bytes]));
                    self.tables += &format!("{name} = private constant [{} x i8] c{contents}\n", bytes.len);
                }
            }
        }
    }

    pub fn format_value(&self, value: Value) -> Result<String> {
        if self.names[value].is_empty() {
            self.printer.format_constant(self.body, value)
        } else {
            Ok(self.names[value].clone())
        }
    }

    pub fn format_typed_value(&self, value: Value) -> Result<String> {
        Ok(format!("{} {}", self.printer.format_type(self.body.get_type(value)), self.format_value(value)?))
    }

    /// Returns the label that edge `index` of `block` branches to.
    pub fn format_target(&self, block: BlockId, index: usize) -> String {
        let is_split = self.split_edges.contains(&(block, index));
        if is_split {
            format!("label %{block}.edge{index}")
        } else {
            format!("label %{}", self.body[block].edges[index].target)
        }
    }

    fn write_block(&self, text: &mut String, block: BlockId, incoming: &[EdgeRef]) -> Result<()> {
        let body = self.body;
        *text += &format!("{block}:\n");
        for (param_index, &param) in body[block].params.iter().enumerate().filter(|_| block != BlockId::ENTRY) {
            let format_entry = |&EdgeRef { from, index }: &EdgeRef| {
                let value = self.format_value(body[body[from].edges[index as usize].arguments][param_index])?;
                let suffix = if self.split_edges.contains(&(from, index as usize)) {
                    format!(".edge{index}")
                } else {
                    String::new()
                };
                Ok(format!("[{value}, %{from}{suffix}]"))
            };
            let entries = join_items(incoming.iter().map(format_entry).collect::<Result<Vec<_>>>()?);
            *text += &format!(
                "  {} = phi {} {entries}\n",
                self.names[param],
                self.printer.format_type(body.get_type(param))
            );
        }
        for &inst in body[block].insts.iter().filter(|&&inst| !matches!(body[inst].op, Op::Debug(_))) {
            let assignment =
                if self.names[inst].is_empty() { String::new() } else { format!("{} = ", self.names[inst]) };
            *text += &format!("  {assignment}{}\n", self.format_instruction(block, inst)?);
        }
        for (index, edge) in
            body[block].edges.iter().enumerate().filter(|entry| self.split_edges.contains(&(block, entry.0)))
        {
            *text += &format!("{block}.edge{index}:\n  br label %{}\n", edge.target);
        }
        Ok(())
    }
}
