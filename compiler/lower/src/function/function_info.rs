//! Properties of the reachable code, collected in one pass before translation.

use cranelift_entity::EntityRef;
use llc_ir::Intrinsic::{SjLjSetJmp, VaStart};
use llc_ir::cfg::{BlockOrder, reset_table};
use llc_ir::{BlockId, Body, CastOp, Op, Value};

use super::calls;
use crate::Context;

#[derive(Clone, Copy, Default)]
pub(super) struct UseInfo {
    /// The saturating count of uses other than as the address of a load or store.
    pub count: u8,
    /// The saturating count of uses as the index of an address.
    pub index_count: u8,
    /// `Some(is_signed)` if the value is sign- or zero-extended.
    pub extension: Option<bool>,
}

#[derive(Default)]
pub(super) struct FunctionInfo {
    pub allocas: Vec<(BlockId, Value)>,
    pub calls_returns_twice: bool,
    pub starts_va_list: bool,
}

impl FunctionInfo {
    pub fn analyse_body(cx: &Context, body: &Body, order: &BlockOrder, uses: &mut Vec<UseInfo>) -> Self {
        let mut info = Self::default();
        reset_table(uses, body.nodes.len(), UseInfo::default());
        let count_uses = |uses: &mut [UseInfo], values: &[Value]| {
            values.iter().for_each(|value| uses[value.index()].count = uses[value.index()].count.saturating_add(1));
        };
        for &block in order.get_reverse_postorder() {
            for &inst in &body[block].insts {
                let mut operands = body.get_operands(inst);
                match body[inst].op {
                    Op::Debug(_) => continue,
                    Op::Load(_) | Op::Store(_) | Op::Offset(_) => operands = &operands[1..],
                    Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)) => {
                        uses[operands[0].index()].extension = Some(op == CastOp::SExt)
                    }
                    Op::Index { .. } => {
                        let index = &mut uses[operands[1].index()];
                        (index.extension, index.index_count) = (Some(true), index.index_count.saturating_add(1));
                    }
                    Op::Alloca { .. } => info.allocas.push((block, inst)),
                    Op::Intrinsic(VaStart) => info.starts_va_list = true,
                    Op::Intrinsic(SjLjSetJmp) => info.calls_returns_twice = true,
                    Op::Call(_) | Op::Invoke(_) => info.calls_returns_twice |= calls::can_return_twice(cx, body, inst),
                    _ => {}
                }
                count_uses(uses, operands);
            }
            body[block].edges.iter().for_each(|edge| count_uses(uses, &body[edge.arguments]));
        }
        info
    }
}
