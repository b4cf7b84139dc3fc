//! Landing pads and `resume`.

use llc_backend::clif::{BlockArg, InstBuilder};
use llc_backend::repr::Representation;
use llc_backend::{ExceptionHandler, UNREACHABLE};
use llc_ir::{BlockId, Body, CastOp, Edge, GlobalId, Op, Type, Value};
use llc_linkage::{Clause, ExceptionTable, LandingPad};
use rustc_hash::FxHashMap;

use super::Translator;
use crate::legalise::{Legaliser, Val};

#[derive(Default)]
pub(super) struct ExceptionTableBuilder {
    table: ExceptionTable,
    landing_pad_indices: FxHashMap<BlockId, u32>,
    selectors: FxHashMap<Option<GlobalId>, u32>,
}

impl ExceptionTableBuilder {
    pub fn into_table(self) -> Option<ExceptionTable> {
        (!self.table.landing_pads.is_empty()).then_some(self.table)
    }
}

/// Returns the `landingpad` instruction at the start of `block`, if any.
pub fn find_landing_pad(body: &Body, block: BlockId) -> Option<Value> {
    let first = body[block].insts.iter().copied().find(|&inst| !matches!(body[inst].op, Op::Debug(_)))?;
    matches!(body[first].op, Op::LandingPad { .. }).then_some(first)
}

impl Translator<'_> {
    pub(super) fn lower_unwind_edge(&mut self, edge: &Edge) -> ExceptionHandler {
        let (block, mut arguments) = self.lower_edge(edge);
        arguments.splice(..0, [0, 1].map(BlockArg::TryCallExn));
        let cached_index = self.exceptions.landing_pad_indices.get(&edge.target).copied();
        ExceptionHandler {
            landing_pad: cached_index.unwrap_or_else(|| self.register_landing_pad(edge.target)),
            block,
            arguments,
        }
    }

    /// Adds a synthetic cleanup landing pad without clauses, and returns its index.
    pub fn add_cleanup_pad(&mut self) -> u32 {
        let pads = &mut self.exceptions.table.landing_pads;
        pads.push(LandingPad { clauses: Vec::new(), cleanup: true });
        pads.len() as u32 - 1
    }

    fn register_landing_pad(&mut self, block: BlockId) -> u32 {
        let (body, pad) =
            (self.body, find_landing_pad(self.body, block).expect("an unwind edge leads to a landing pad"));
        let clauses = body.get_operands(pad).iter().map(|&clause| {
            if !self.legaliser.builder.types.is_aggregate(body.get_type(clause)) {
                return Clause::Catch(self.get_selector(clause));
            }
            Clause::Filter(match body[clause].op {
                Op::Aggregate => {
                    body.get_operands(clause).iter().map(|&type_info| self.get_selector(type_info)).collect()
                }
                // Every member is null, so a single null entry is equivalent.
                _ => (self.legaliser.builder.types.get_member_count(body.get_type(clause)) > 0)
                    .then(|| self.intern_type_info(None))
                    .into_iter()
                    .collect(),
            })
        });
        let pad = LandingPad { clauses: clauses.collect(), cleanup: body[pad].op == Op::LandingPad { cleanup: true } };
        let pad_index = self.exceptions.table.landing_pads.len() as u32;
        self.exceptions.table.landing_pads.push(pad);
        self.exceptions.landing_pad_indices.insert(block, pad_index);
        pad_index
    }

    /// Returns the selector value that the personality routine produces for `type_info`.
    pub fn get_selector(&mut self, mut type_info: Value) -> u32 {
        while let Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) = self.body[type_info].op {
            type_info = self.body.get_operands(type_info)[0];
        }
        match self.body[type_info].op {
            Op::Global { global, offset: 0 } => self.intern_type_info(Some(global)),
            Op::Scalar(0) | Op::Undef => self.intern_type_info(None),
            _ => {
                self.legaliser.builder.report_unsupported("exception type info must be a global or null");
                0
            }
        }
    }

    fn intern_type_info(&mut self, type_info: Option<GlobalId>) -> u32 {
        let ExceptionTableBuilder { table, selectors, .. } = &mut self.exceptions;
        *selectors.entry(type_info).or_insert_with(|| {
            table.type_infos.push(type_info);
            table.type_infos.len() as u32
        })
    }

    /// Returns the exception pointer and the selector as a pair. A non-aggregate result type receives only the pointer.
    pub(super) fn lower_landing_pad(&mut self, inst: Value) -> Val {
        self.reload_relocated_pointers(inst);
        self.lower_unsafe_stack_resumption();
        let (ty, block) = (self.body.get_type(inst), self.get_or_create_block(self.block));
        let payload =
            [0, 1].map(|index| Val::from_part(Type::I64, self.legaliser.builder.func.dfg.block_params(block)[index]));
        let field = |this: &mut Legaliser, ty: Type, index: usize| match payload.get(index) {
            Some(&word) if ty.is_int() || ty.is_pointer() => this.emit_zext(word, ty),
            _ => this.emit_zero(ty),
        };
        if self.legaliser.get_shape(ty) == Representation::Memory {
            self.legaliser.builder.report_unsupported("a `landingpad` of more than 128 bytes is not supported");
            return self.legaliser.emit_zero(ty);
        }
        if self.legaliser.builder.types.is_aggregate(ty) {
            self.legaliser.build_aggregate(ty, field)
        } else {
            field(&mut self.legaliser, ty, 0)
        }
    }

    pub(super) fn lower_resume(&mut self, inst: Value) {
        self.lower_shadow_stack_pop();
        let [mut exception] = self.lower_operands(inst);
        if self.legaliser.builder.types.get_member_count(exception.ty) > 0 {
            exception = self.legaliser.extract_member(exception, &[0]);
        }
        if exception.ty.is_int() || exception.ty.is_pointer() {
            let exception = self.legaliser.emit_zext(exception, Type::PTR);
            self.legaliser.builder.emit_runtime_call("_Unwind_Resume", &[exception.get_single_part()], &[]);
        } else {
            self.legaliser
                .builder
                .report_unsupported("`resume` requires the exception pointer as the first member of its operand");
        }
        self.legaliser.builder.ins().trap(UNREACHABLE);
    }
}
