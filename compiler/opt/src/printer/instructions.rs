//! Formats instructions, without the name of their result.

use llc_ir::{
    BlockId, CallId, Callee, MemoryAccess, NodeFlags, Op, Ordering, Result, RmwOp, TailCallKind, Type, UNDEFINED_LANE,
    Value,
};
use rustc_hash::FxHashSet;

use super::attributes::{format_convention, format_function_flags};
use super::function::FunctionPrinter;
use super::{create_unprintable_error, format_keyword, format_string, join_items};

/// Indexed by the bits of the predicate.
const FLOAT_PREDICATE_KEYWORDS: [&str; 16] =
    ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true"];

impl FunctionPrinter<'_> {
    pub fn format_instruction(&self, block: BlockId, inst: Value) -> Result<String> {
        let (body, node) = (self.body, &self.body[inst]);
        if node.flags.contains(NodeFlags::STRICT) {
            return Err(create_unprintable_error(node.position, "a constrained floating-point operation"));
        }
        let operands = body
            .get_operands(inst)
            .iter()
            .map(|&operand| self.format_typed_value(operand))
            .collect::<Result<Vec<_>>>()?;
        let (ty, list, target) =
            (self.printer.format_type(node.ty), operands.join(", "), |index| self.format_target(block, index));
        let format_pair =
            || Result::<_>::Ok(format!("{}, {}", operands[0], self.format_value(body.get_operands(inst)[1])?));
        let format_path = |path: &[u32]| join_items(path.iter().map(u32::to_string));
        let is_float = self.printer.module.types.get_lane_type(node.ty).as_float().is_some();
        let math_flags = if is_float { format_math_flags(node.flags) } else { String::new() };
        Ok(match node.op {
            Op::Binary(op) => format!("{}{math_flags} {}", format_keyword(op), format_pair()?),
            Op::FNeg => format!("fneg {list}"),
            Op::ICmp(predicate) => format!("icmp {} {}", format_keyword(predicate), format_pair()?),
            Op::FCmp(predicate) => {
                format!("fcmp {} {}", FLOAT_PREDICATE_KEYWORDS[usize::from(predicate.bits())], format_pair()?)
            }
            Op::Cast(op) => format!("{} {list} to {ty}", format_keyword(op)),
            Op::Select | Op::Freeze | Op::ExtractElement | Op::InsertElement | Op::Resume => {
                format!("{} {list}", format_keyword(node.op))
            }
            Op::Offset(offset) => format!("getelementptr i8, {list}, i64 {offset}"),
            Op::Index { scale } => format!("getelementptr [{scale} x i8], {list}"),
            Op::Shuffle(mask) => {
                let lanes = body[mask]
                    .iter()
                    .map(|&lane| if lane == UNDEFINED_LANE { "i32 poison".into() } else { format!("i32 {lane}") });
                format!("shufflevector {list}, <{} x i32> <{}>", mask.len, join_items(lanes))
            }
            Op::ExtractValue(path) => format!("extractvalue {list}, {}", format_path(&body[path])),
            Op::InsertValue(path) => format!("insertvalue {list}, {}", format_path(&body[path])),
            Op::Alloca { element, align } => {
                let keyword = if node.flags.contains(NodeFlags::SWIFT_ERROR) { "alloca swifterror" } else { "alloca" };
                format!(
                    "{keyword} {}, {list}, align {}{}",
                    self.printer.format_type(element),
                    align.to_bytes(),
                    ty.replace("ptr ", ", ").replace("ptr", "")
                )
            }
            Op::Load(access) => format_access("load", access, &format!("{ty}, {list}")),
            Op::Store(access) => format_access("store", access, &format!("{}, {}", operands[1], operands[0])),
            Op::Fence { ordering, single_thread } => {
                format!(
                    "fence{}{}",
                    if single_thread { " syncscope(\"singlethread\")" } else { "" },
                    format_ordering(ordering)
                )
            }
            Op::CmpXchg(access) => {
                let failure = match access.ordering {
                    Ordering::Release => Ordering::Monotonic,
                    Ordering::AcqRel => Ordering::Acquire,
                    ordering => ordering,
                };
                format_access(
                    "cmpxchg",
                    MemoryAccess { ordering: failure, ..access },
                    &(list + format_ordering(access.ordering)),
                )
            }
            Op::AtomicRmw(op, access) => format_access("atomicrmw", access, &format!("{} {list}", format_rmw_op(op))),
            Op::VaArg => format!("va_arg {list}, {ty}"),
            Op::LandingPad { cleanup } => {
                let clauses = operands
                    .iter()
                    .map(|clause| format!(" {} {clause}", if clause.starts_with('[') { "filter" } else { "catch" }));
                format!("landingpad {ty}{}{}", if cleanup { " cleanup" } else { "" }, String::from_iter(clauses))
            }
            Op::Intrinsic(intrinsic) => format!("call{math_flags} {ty} @llvm.{}({list})", intrinsic.name()),
            Op::Call(call) => {
                let prefix = match body[call].tail {
                    TailCallKind::Unmarked => "",
                    TailCallKind::Tail => "tail ",
                    TailCallKind::MustTail => "musttail ",
                    TailCallKind::NoTail => "notail ",
                };
                format!("{prefix}call{}", self.format_call(inst, call)?)
            }
            Op::Invoke(call) => {
                format!("invoke{} to {} unwind {}", self.format_call(inst, call)?, target(0), target(1))
            }
            Op::CallBranch(call) => {
                format!(
                    "callbr{} to {} [{}]",
                    self.format_call(inst, call)?,
                    target(0),
                    join_items((1..body[block].edges.len()).map(target))
                )
            }
            Op::Return if operands.is_empty() => "ret void".into(),
            Op::Return => format!("ret {list}"),
            Op::Jump => format!("br {}", target(0)),
            Op::Branch => format!("br {list}, {}, {}", target(0), target(1)),
            Op::Switch => {
                let cases = (1..operands.len()).map(|index| format!("\n    {}, {}", operands[index], target(index)));
                format!("switch {}, {} [{}\n  ]", operands[0], target(0), String::from_iter(cases))
            }
            Op::IndirectBranch if operands.len() > 1 => self.format_indirect_branch(block, inst, &operands[0]),
            Op::IndirectBranch | Op::Unreachable => "unreachable".into(),
            op => unreachable!("{op:?} is not an instruction"),
        })
    }

    /// Formats a `switch` on the offset of `address` from the function.
    fn format_indirect_branch(&self, block: BlockId, inst: Value, address: &str) -> String {
        let (mut offsets, function) = (FxHashSet::default(), self.printer.format_global_name(self.id));
        let targets = self.body.get_operands(inst)[1..].iter().enumerate().skip(1);
        let cases = targets.map(|(index, &target)| {
            // A repeated target needs an edge too, under a case that never matches.
            let offset = match self.body[target].op {
                Op::BlockAddress { block, .. } if offsets.insert(block) => i64::from(block),
                _ => -(index as i64),
            };
            format!("\n    i64 {offset}, {}", self.format_target(block, index))
        });
        format!(
            "%{block}.address = ptrtoint {address} to i64\n  %{block}.offset = sub i64 %{block}.address, ptrtoint (ptr {function} to i64)\n  \
             switch i64 %{block}.offset, {} [{}\n  ]",
            self.format_target(block, 0),
            String::from_iter(cases)
        )
    }

    /// Formats the part of a call, invoke or callbr that follows its opcode.
    fn format_call(&self, inst: Value, call: CallId) -> Result<String> {
        let (body, printer, call) = (self.body, self.printer, &self.body[call]);
        let (arguments, mut rest) = body.get_operands(inst).split_at(call.arguments.len as usize);
        let callee = match &call.callee {
            Callee::Pointer => self.format_value(rest[rest.len() - 1])?,
            Callee::TargetIntrinsic(name) => format!("@{name}"),
            Callee::Intrinsic(intrinsic) => {
                return Err(create_unprintable_error(body[inst].position, &format!("`llvm.{}`", intrinsic.name())));
            }
            Callee::Asm(asm) => {
                let keywords =
                    [(asm.side_effects, " sideeffect"), (asm.intel_dialect, " inteldialect"), (asm.unwinds, " unwind")];
                let keywords: String =
                    keywords.into_iter().filter_map(|(is_set, keyword)| is_set.then_some(keyword)).collect();
                format!("asm{keywords} {}, {}", format_string(&asm.template), format_string(asm.constraints.as_bytes()))
            }
        };
        let mut formatted = Vec::new();
        for (&argument, &attributes) in arguments.iter().zip(&body[call.arguments]) {
            let attributes = printer.format_param_attributes(attributes, !matches!(call.callee, Callee::Pointer));
            formatted.push(format!(
                "{}{attributes} {}",
                printer.format_type(body.get_type(argument)),
                self.format_value(argument)?
            ));
        }
        let mut ty = body.get_type(inst);
        if let Some(count) = call.fixed_argument_count {
            let params: Vec<Type> =
                arguments[..count as usize].iter().map(|&argument| body.get_type(argument)).collect();
            ty = printer.module.types.get_function_type(ty, &params, true);
            let is_forwarding = call.tail == TailCallKind::MustTail
                && printer.module.globals[self.id].as_function().is_some_and(|function| function.variadic);
            formatted.extend(is_forwarding.then(|| "...".into()));
        }
        let mut bundles = Vec::new();
        for (tag, count) in &call.bundles {
            let values = rest
                .split_off(..*count as usize)
                .unwrap_or_default()
                .iter()
                .map(|&value| self.format_typed_value(value));
            bundles.push(format!(
                "{}({})",
                format_string(tag.as_bytes()),
                join_items(values.collect::<Result<Vec<_>>>()?)
            ));
        }
        let bundles = if bundles.is_empty() { String::new() } else { format!(" [{}]", join_items(bundles)) };
        let (convention, result) =
            (format_convention(call.convention), printer.format_param_attributes(call.result, false));
        Ok(format!(
            "{convention}{result} {} {callee}({}){}{bundles}",
            printer.format_type(ty),
            join_items(formatted),
            format_function_flags(call.flags)
        ))
    }
}

fn format_math_flags(flags: NodeFlags) -> String {
    let keywords = [(NodeFlags::REASSOCIATE, " reassoc"), (NodeFlags::NO_SIGNED_ZEROS, " nsz")];
    keywords.into_iter().filter_map(|(flag, keyword)| flags.contains(flag).then_some(keyword)).collect()
}

fn format_ordering(ordering: Ordering) -> &'static str {
    ["", " unordered", " monotonic", " acquire", " release", " acq_rel", " seq_cst"][ordering as usize]
}

fn format_access(opcode: &str, access: MemoryAccess, operands: &str) -> String {
    let atomic =
        if access.ordering != Ordering::NotAtomic && matches!(opcode, "load" | "store") { " atomic" } else { "" };
    let volatile = if access.volatile { " volatile" } else { "" };
    format!(
        "{opcode}{atomic}{volatile} {operands}{}, align {}",
        format_ordering(access.ordering),
        access.align.to_bytes()
    )
}

fn format_rmw_op(op: RmwOp) -> String {
    let mut keyword = format_keyword(op);
    if matches!(op, RmwOp::UIncWrap | RmwOp::UDecWrap | RmwOp::USubCond | RmwOp::USubSat) {
        keyword.insert("uinc".len(), '_');
    }
    keyword
}
