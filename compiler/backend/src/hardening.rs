//! The mitigations that change a function's branches and returns.

#[derive(Clone, Copy, Debug, Default)]
pub struct Hardening {
    /// `speculative_load_hardening`: a barrier starts each successor of a conditional or indirect branch.
    pub fences_branch_targets: bool,
    /// Whether indirect calls, including tail calls, are retpolines.
    pub uses_call_retpolines: bool,
    /// Whether indirect jumps within a function are retpolines.
    pub uses_jump_retpolines: bool,
    /// Whether the retpolines are the `__x86_indirect_thunk_*` functions, which the program defines.
    pub uses_external_thunks: bool,
    /// Whether a branch to an external thunk has a `cs` prefix, which gives a kernel room to patch it.
    pub pads_thunk_branches: bool,
    /// `fn_ret_thunk_extern`: a return is a jump to `__x86_return_thunk`.
    pub uses_return_thunk: bool,
    /// Straight-line speculation: whether it is stopped after each return, indirect jump or indirect call.
    pub stops_after_returns: bool,
    pub stops_after_jumps: bool,
    pub stops_after_calls: bool,
    /// `shadowcallstack`: return addresses are reloaded from a separate stack.
    pub has_shadow_call_stack: bool,
    /// Whether the object declares that it supports a hardware shadow stack.
    pub has_hardware_shadow_stack: bool,
    /// The number of NOPs between the kCFI type identifier of a function and its entry point.
    pub kcfi_prefix_nop_count: u8,
}

impl Hardening {
    #[inline]
    pub fn changes_indirect_branches(&self) -> bool {
        self.uses_call_retpolines | self.uses_jump_retpolines | self.stops_after_jumps | self.stops_after_calls
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndirectBranchKind {
    Call,
    TailCall,
    /// A jump within the function, at which any register may be live.
    Local,
}

impl From<crate::BranchKind> for IndirectBranchKind {
    fn from(kind: crate::BranchKind) -> Self {
        if kind == crate::BranchKind::Call { Self::Call } else { Self::TailCall }
    }
}
