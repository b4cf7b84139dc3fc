//! Builds `call`, `invoke` and `callbr` instructions.

use llc_ir::{
    BlockId, Call, Callee, Convention, FunctionFlags, GlobalId, InlineAsm, Intrinsic, NodeFlags, Op, Param,
    ParamAttributes, ParamFlags, Result, TailCallKind, Type, Value,
};
use smallvec::SmallVec;

use super::Builder;
use crate::attributes::AttributeSet;
use crate::intrinsics::{self, IntrinsicKind};
use crate::verify::check_param;

pub enum CallTarget<'n> {
    Pointer(Value),
    Asm(Box<InlineAsm>),
    /// An intrinsic need not be declared.
    Intrinsic {
        intrinsic_kind: IntrinsicKind,
        name: &'n [u8],
        declaration: Option<GlobalId>,
    },
}

impl CallTarget<'_> {
    /// Whether the call is expanded within the function, and so does not expose the fixed `vscale`.
    pub fn accepts_scalable_vectors(&self) -> bool {
        use Intrinsic::{PatchPoint, StackMap, Statepoint};
        matches!(self, Self::Intrinsic { intrinsic_kind, .. } if !matches!(intrinsic_kind, IntrinsicKind::Plain(Statepoint | StackMap | PatchPoint)))
    }
}

#[derive(Clone, Copy)]
pub enum CallKind<'t> {
    Plain(TailCallKind),
    Invoke([BlockId; 2]),
    Branch(&'t [BlockId]),
}

/// The operands and attributes of a call, excluding its callee and successor edges.
pub struct CallSite {
    pub convention: Convention,
    pub flags: FunctionFlags,
    pub math_flags: NodeFlags,
    pub result: Param,
    /// The arguments, followed by the operand bundle operands.
    pub operands: SmallVec<Value, 12>,
    /// One entry per argument.
    pub attributes: SmallVec<ParamAttributes, 8>,
    pub named_arguments: Option<u32>,
    pub bundles: Vec<(Box<str>, u32)>,
    /// The function that a trap intrinsic calls instead of trapping.
    trap_function: Option<Box<str>>,
}

impl CallSite {
    #[inline]
    pub fn new(convention: Convention, result: Param, math_flags: NodeFlags) -> Self {
        let (flags, operands, attributes, named_arguments, bundles, trap_function) = Default::default();
        Self { convention, flags, math_flags, result, operands, attributes, named_arguments, bundles, trap_function }
    }

    /// Applies the function attributes of a call of `target`.
    #[inline]
    pub fn set_attributes(&mut self, attributes: &AttributeSet, target: &CallTarget) {
        use Intrinsic::{DebugTrap, Trap, UbsanTrap};
        self.flags = attributes.flags;
        if let CallTarget::Intrinsic { intrinsic_kind: IntrinsicKind::Plain(Trap | DebugTrap | UbsanTrap), .. } = target
        {
            self.trap_function = attributes.get_trap_function().map(Box::from);
        }
    }

    #[inline]
    pub fn get_arguments(&self) -> &[Value] {
        &self.operands[..self.attributes.len()]
    }
}

impl Builder<'_> {
    /// Returns the call's result, or `None` if the result type is `void`.
    pub fn build_call(&mut self, kind: CallKind, target: CallTarget, site: &mut CallSite) -> Result<Option<Value>> {
        let callee = match target {
            CallTarget::Pointer(pointer) => {
                self.require_address(pointer)?;
                self.check_operands(site)?;
                site.operands.push(pointer);
                if self.has_no_builtin_attributes && self.is_builtin_disabled(pointer) {
                    site.flags |= FunctionFlags::NO_BUILTIN;
                }
                Callee::Pointer
            }
            CallTarget::Asm(asm) => {
                self.check_operands(site)?;
                let label_count = if let CallKind::Branch(targets) = kind { targets.len() - 1 } else { 0 };
                self.check_constraints(&asm.constraints, site, label_count)?;
                Callee::Asm(asm)
            }
            CallTarget::Intrinsic { intrinsic_kind, name, declaration } => {
                if let Some(declaration) = declaration {
                    self.check_against_declaration(declaration, site)?;
                }
                if let Some(name) = site.trap_function.take() {
                    return self.build_trap_call(kind, &name, site);
                }
                match intrinsics::expand_intrinsic(self, intrinsic_kind, name, site)? {
                    intrinsics::Expansion::Call(callee) => callee,
                    intrinsics::Expansion::Expanded(result) => return self.finish_intrinsic_call(kind, result),
                }
            }
        };
        let tail = if let CallKind::Plain(tail) = kind { tail } else { TailCallKind::Unmarked };
        if tail == TailCallKind::MustTail {
            self.check_must_tail(site)?;
        }
        let is_asm = matches!(callee, Callee::Asm(_));
        let arguments = self.body.add_attributes(&site.attributes);
        let call = self.body.calls.push(Call {
            callee,
            convention: site.convention,
            tail,
            flags: site.flags,
            result: site.result.attributes,
            arguments,
            fixed_argument_count: site.named_arguments,
            bundles: std::mem::take(&mut site.bundles),
        });
        let (op, targets) = match &kind {
            CallKind::Plain(_) => (Op::Call(call), None),
            CallKind::Invoke(targets) => {
                self.has_landing_pads = true;
                (Op::Invoke(call), Some(&targets[..]))
            }
            CallKind::Branch(targets) => {
                self.require_condition(is_asm, "the callee of `callbr` must be inline assembly")?;
                let labels = targets.iter().skip(1);
                site.operands.extend(labels.map(|label| self.build_block_address(self.get_owner(), label.as_u32())));
                (Op::CallBranch(call), Some(*targets))
            }
        };
        let value = self.emit_node(op, site.result.ty, &site.operands);
        if tail == TailCallKind::MustTail {
            self.scratch.must_tail_calls.push((self.block, value));
        }
        if let Some(targets) = targets {
            self.finish_block(targets);
        }
        Ok((site.result.ty != Type::VOID).then_some(value))
    }

    fn build_trap_call(&mut self, kind: CallKind, name: &str, site: &mut CallSite) -> Result<Option<Value>> {
        let function = self.context.find_implicit_function(name).ok_or_else(|| {
            self.create_error(format!("undefined global `@{name}` in the attribute \"trap-func-name\""))
                .with_help("declare it, or move the attribute to an attribute group")
        })?;
        site.attributes.iter_mut().for_each(|attributes| attributes.flags |= ParamFlags::ZERO_EXT);
        let callee = self.build_global_address(function)?;
        self.build_call(kind, CallTarget::Pointer(callee), site)
    }

    /// Whether the caller has the attribute `"no-builtins"`, or `"no-builtin-NAME"` with the name of `callee`.
    fn is_builtin_disabled(&self, callee: Value) -> bool {
        let globals = &self.context.module.globals;
        let Op::Global { global: callee, .. } = self.body[callee].op else { return false };
        globals[self.get_owner()].attributes.strings.iter().any(|(key, _)| {
            &**key == "no-builtins" || key.as_bytes().strip_prefix(b"no-builtin-") == Some(&globals[callee].name)
        })
    }

    fn finish_intrinsic_call(&mut self, kind: CallKind, result: Option<Value>) -> Result<Option<Value>> {
        match kind {
            CallKind::Plain(_) => {}
            CallKind::Invoke(targets) => {
                // Keep the unwind edge until the phis and the landing pad have been verified against it.
                self.emit_terminator(Op::Jump, &[], &targets);
                self.scratch.nounwind_invoke_blocks.push(self.block);
                self.has_landing_pads = true;
            }
            CallKind::Branch(_) => return Err(self.create_error("the callee of `callbr` must be inline assembly")),
        }
        Ok(result)
    }

    /// Checks the arguments in `site` against `params`, the parameter types of the call's function type.
    pub fn check_arguments(&self, site: &mut CallSite, params: &[Type], variadic: bool) -> Result<()> {
        let arguments = site.get_arguments();
        if arguments.len() < params.len() || arguments.len() > params.len() && !variadic {
            let (expected, found) = (params.len(), arguments.len());
            return Err(
                self.create_error(format!("the function type has {expected} parameters, but the call passes {found}"))
            );
        }
        if let Some(index) = arguments.iter().zip(params).position(|(&argument, &ty)| self.get_type(argument) != ty) {
            self.require_type(arguments[index], &format!("argument {}", index + 1), params[index])?;
        }
        site.named_arguments = variadic.then_some(params.len() as u32);
        Ok(())
    }

    pub fn check_operands(&self, site: &CallSite) -> Result<()> {
        if site.result.ty != Type::VOID {
            check_param(self.get_type_rules(), &site.result)?;
        }
        for (&argument, &attributes) in site.operands.iter().zip(&site.attributes) {
            check_param(self.get_type_rules(), &Param { ty: self.get_type(argument), attributes })?;
        }
        Ok(())
    }

    fn check_against_declaration(&self, declaration: GlobalId, site: &CallSite) -> Result<()> {
        let callee = &self.context.module.globals[declaration];
        let function = callee.as_function().expect("intrinsics are functions");
        let fixed_arguments =
            site.named_arguments.map_or(site.get_arguments(), |count| &site.get_arguments()[..count as usize]);
        if self.fix_vscale(function.result.ty) == site.result.ty
            && function.variadic == site.named_arguments.is_some()
            && function
                .params
                .iter()
                .map(|param| self.fix_vscale(param.ty))
                .eq(fixed_arguments.iter().map(|&argument| self.get_type(argument)))
        {
            return Ok(());
        }
        Err(self
            .create_error(format!("this call does not match the declaration of `{}`", callee.get_display_name()))
            .with_label(callee.position, "declared here"))
    }

    fn check_must_tail(&self, site: &CallSite) -> Result<()> {
        let caller = self.get_function();
        let require_match = |condition, property: &str| {
            if condition {
                Ok(())
            } else {
                Err(self.create_error(format!("a `musttail` call must have its caller's {property}")))
            }
        };
        require_match(caller.convention == site.convention, "calling convention")?;
        require_match(caller.result.ty == site.result.ty, "result type")?;
        require_match(caller.variadic == site.named_arguments.is_some(), "variadic arguments")?;
        if matches!(site.convention, Convention::TAIL | Convention::SWIFT_TAIL) {
            return Ok(());
        }
        let ignored_flags = ParamFlags::NO_ALIAS | ParamFlags::RETURNED | ParamFlags::ZERO_EXT | ParamFlags::SIGN_EXT;
        let fixed_count = site.named_arguments.map_or(usize::MAX, |count| count as usize);
        let arguments = site.operands.iter().zip(&site.attributes).take(fixed_count);
        let arguments =
            arguments.map(|(&argument, attributes)| (self.get_type(argument), attributes.flags - ignored_flags));
        require_match(
            caller.params.iter().map(|param| (param.ty, param.attributes.flags - ignored_flags)).eq(arguments),
            "parameters",
        )
    }

    /// Checks that the inline assembly `constraints` match the call's arguments, results and labels.
    fn check_constraints(&self, constraints: &str, site: &mut CallSite, label_count: usize) -> Result<()> {
        let (mut output_count, mut input_count, mut label_constraint_count, mut previous_rank) = (0, 0, 0, 0);
        for constraint in constraints.split(',').filter(|_| !constraints.is_empty()) {
            let code = constraint.trim_start_matches(['=', '~', '!']);
            let is_indirect = code.starts_with('*');
            self.require_condition(
                !code.trim_start_matches(['*', '&', '%']).is_empty(),
                "an inline asm constraint is empty",
            )?;
            let (rank, takes_argument) = match constraint.as_bytes()[0] {
                b'=' => (0, is_indirect),
                b'~' => (2, false),
                b'!' => (1, false),
                _ => (1, true),
            };
            self.require_condition(
                rank >= previous_rank,
                "inline asm constraints must be in the order outputs, inputs, clobbers",
            )?;
            previous_rank = rank;
            output_count += u64::from(rank == 0 && !is_indirect);
            label_constraint_count += usize::from(constraint.starts_with('!'));
            if takes_argument && input_count < site.attributes.len() {
                if is_indirect {
                    self.require_address(site.operands[input_count])?;
                } else {
                    site.attributes[input_count].pointee = None;
                }
            }
            input_count += usize::from(takes_argument);
        }
        let result = site.result.ty;
        let result_count = match self.types.get_compound(result) {
            Some(llc_ir::Compound::Struct { fields, .. }) if fields.len() > 1 => fields.len() as u64,
            _ => u64::from(result != Type::VOID),
        };
        self.require_condition(
            output_count == result_count,
            "the inline asm's output constraints do not match its result type",
        )?;
        self.require_condition(
            input_count == site.attributes.len(),
            "the inline asm's input constraints do not match its arguments",
        )?;
        // Before LLVM 15, labels were `blockaddress` arguments.
        self.require_condition(
            label_constraint_count == 0 || label_constraint_count == label_count,
            "the label constraints do not match the labels",
        )
    }
}
