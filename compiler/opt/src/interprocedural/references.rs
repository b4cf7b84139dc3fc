//! Collects the globals that one definition refers to.

use cranelift_entity::EntitySet;
use llc_ir::{BlockId, Body, Callee, GlobalId, Module, Op, Value};

use super::constant_arguments::Argument;
use crate::inline::matches_signature;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UseKind {
    /// The callee of a call that matches its signature.
    Call,
    /// The address of a simple load.
    Load,
    /// The address of a simple store.
    Store,
    Escape,
}

#[derive(Default)]
pub struct References {
    /// One entry per use, in program order. Debug records are not uses.
    pub uses: Vec<(GlobalId, UseKind)>,
    /// The callee, index and value of each argument of a call to a function with local linkage.
    pub arguments: Vec<(GlobalId, u32, Argument)>,
    /// The inline assembly templates, which may refer to symbols by name.
    pub assembly: Vec<u8>,
    pub instruction_count: u32,
}

struct ReferenceCollector<'a> {
    body: &'a Body,
    references: References,
    visited_constants: EntitySet<Value>,
    worklist: Vec<Value>,
}

impl References {
    pub fn from_initializer(body: &Body, value: Value) -> Self {
        let mut collector = ReferenceCollector::new(body);
        collector.visit_operand(value, UseKind::Escape);
        collector.references
    }

    pub fn from_function(module: &Module, body: &Body) -> Self {
        let mut collector = ReferenceCollector::new(body);
        for value in [body.personality, body.prefix, body.prologue].into_iter().flatten() {
            collector.visit_operand(value, UseKind::Escape);
        }
        for block in body.blocks.values() {
            block.insts.iter().for_each(|&inst| collector.visit_instruction(module, inst));
            for &argument in block.edges.iter().flat_map(|edge| &body[edge.arguments]) {
                collector.visit_operand(argument, UseKind::Escape);
            }
        }
        collector.references
    }
}

impl<'a> ReferenceCollector<'a> {
    fn new(body: &'a Body) -> Self {
        Self { body, references: References::default(), visited_constants: EntitySet::new(), worklist: Vec::new() }
    }

    #[inline]
    fn visit_instruction(&mut self, module: &Module, inst: Value) {
        let (body, mut operands) = (self.body, self.body.get_operands(inst));
        match body[inst].op {
            Op::Debug(_) => return,
            Op::Load(access) | Op::Store(access) if access.is_simple() => {
                self.visit_operand(operands[0], if operands.len() == 1 { UseKind::Load } else { UseKind::Store });
                operands = &operands[1..];
            }
            Op::Call(call) | Op::Invoke(call) | Op::CallBranch(call) => {
                if let Callee::Asm(asm) = &body[call].callee {
                    self.references.assembly.extend(asm.template.iter().chain(b"\n"));
                } else if let Some(callee) = body.get_direct_callee(inst)
                    && matches_signature(body, inst, &module.globals[callee])
                {
                    self.references.uses.push((callee, UseKind::Call));
                    operands = &operands[..operands.len() - 1];
                    if module.globals[callee].linkage.is_local() {
                        self.record_arguments(callee, operands);
                    }
                }
            }
            _ => {}
        }
        self.references.instruction_count += 1;
        operands.iter().for_each(|&operand| self.visit_operand(operand, UseKind::Escape));
    }

    fn record_arguments(&mut self, callee: GlobalId, arguments: &[Value]) {
        const MAX_SEARCHED_PARAMS: usize = 16;
        for (index, &value) in (0..).zip(arguments) {
            let mut params = self.body[BlockId::ENTRY].params.iter().take(MAX_SEARCHED_PARAMS);
            let argument = match self.body[value].op {
                op @ (Op::Scalar(_) | Op::Global { .. }) => Argument::Constant(op),
                Op::Param if let Some(index) = params.position(|&param| param == value) => Argument::CallerParam(index),
                _ => Argument::Varying,
            };
            self.references.arguments.push((callee, index, argument));
        }
    }

    #[inline]
    fn visit_operand(&mut self, operand: Value, mut kind: UseKind) {
        let mut next = Some(operand).filter(|&operand| self.body[operand].is_constant());
        while let Some(constant) = next {
            match self.body[constant].op {
                Op::Global { global, .. } => self.references.uses.push((global, kind)),
                Op::DsoLocalEquivalent(global) | Op::BlockAddress { function: global, .. } => {
                    self.references.uses.push((global, UseKind::Escape))
                }
                _ if self.body[constant].operands.len > 0 && self.visited_constants.insert(constant) => {
                    self.worklist.extend(self.body.get_operands(constant))
                }
                _ => {}
            }
            (next, kind) = (self.worklist.pop(), UseKind::Escape);
        }
    }
}
