//! Classifies intrinsics by name.

mod arbitrary_fp;
mod coroutines;
mod expand;
mod matrix;
mod predicated;
mod shuffles;
mod signature;

use llc_ir::suggest::with_suggestion;
use llc_ir::{BinaryOp, CastOp, DebugRecordKind, Diagnostic, Intrinsic, Position};

pub use coroutines::NOOP_INTRINSIC;
pub use expand::{Expansion, expand_intrinsic};

use self::coroutines::CoroutineOp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntrinsicKind {
    /// An intrinsic that is passed to code generation.
    Plain(Intrinsic),
    /// `llvm.experimental.constrained.*`
    Constrained(ConstrainedOp),
    /// `llvm.dbg.*`
    Debug(DebugRecordKind),
    /// An optimisation hint, whose result is undefined.
    Hint,
    /// Returns its first argument.
    Identity,
    /// Returns its first argument, which usually equals the second.
    Expect,
    /// Returns `true`.
    AlwaysTrue,
    ToHalf,
    FromHalf,
    ToArbitraryFloat,
    FromArbitraryFloat,
    /// `llvm.masked.udiv` and the other divisions and remainders.
    MaskedDivision(BinaryOp),
    LoopTrap,
    TypeTest,
    CheckedLoad {
        is_relative: bool,
    },
    Coroutine(CoroutineOp),
    PreserveArrayIndex,
    PreserveStructIndex,
    Shuffle(ShuffleKind),
    /// `llvm.vector.partial.reduce.*`
    PartialReduction(BinaryOp),
    VScale,
    /// AVX-512's `kadd`, which adds two masks as integers.
    MaskAdd,
    /// AVX-512's `ktest`: whether the second mask has no lane in common with the first, or with its complement.
    MaskTest {
        complements: bool,
    },
    /// `llvm.vp.*` or `llvm.experimental.vp.*`
    Predicated,
    /// `llvm.matrix.*`
    Matrix,
    /// `llvm.x86.*` or `llvm.aarch64.*`
    Target,
    /// An LLVM intrinsic that is not supported.
    Unsupported,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstrainedOp {
    Binary(BinaryOp),
    Cast(CastOp),
    Compare { signaling: bool },
    Plain(Intrinsic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShuffleKind {
    Reverse,
    Insert,
    Extract,
    Splice,
    SpliceLeft,
    SpliceRight,
    Interleave,
    Deinterleave,
    Step,
}

/// The intrinsic names, including legacy ones, that are not the name of an [`Intrinsic`] variant.
const EXPANDED_INTRINSICS: &[(&str, IntrinsicKind)] = {
    use IntrinsicKind::*;
    use ShuffleKind::*;
    &[
        ("dbg.declare", Debug(DebugRecordKind::Declare)),
        ("dbg.addr", Debug(DebugRecordKind::Declare)),
        ("dbg.value", Debug(DebugRecordKind::Value)),
        ("dbg.assign", Debug(DebugRecordKind::Value)),
        ("dbg.label", Debug(DebugRecordKind::Label)),
        ("assume", Hint),
        ("codeview.annotation", Hint),
        ("donothing", Hint),
        ("experimental.noalias.scope.decl", Hint),
        ("fake.use", Hint),
        ("invariant.end", Hint),
        ("invariant.start", Hint),
        ("pcmarker", Hint),
        ("pseudoprobe", Hint),
        ("sideeffect", Hint),
        ("stackprotectorcheck", Hint),
        ("va_end", Hint),
        ("var.annotation", Hint),
        ("annotation", Identity),
        ("arithmetic.fence", Identity),
        ("expect", Expect),
        ("invariant.group.barrier", Identity),
        ("launder.invariant.group", Identity),
        ("preserve.static.offset", Identity),
        ("preserve.union.access.index", Identity),
        ("ptr.annotation", Identity),
        ("ssa.copy", Identity),
        ("strip.invariant.group", Identity),
        ("allow.runtime.check", AlwaysTrue),
        ("allow.ubsan.check", AlwaysTrue),
        ("experimental.widenable.condition", AlwaysTrue),
        ("convert.to.fp16", ToHalf),
        ("convert.from.fp16", FromHalf),
        ("convert.to.arbitrary.fp", ToArbitraryFloat),
        ("convert.from.arbitrary.fp", FromArbitraryFloat),
        ("masked.udiv", MaskedDivision(BinaryOp::UDiv)),
        ("masked.sdiv", MaskedDivision(BinaryOp::SDiv)),
        ("masked.urem", MaskedDivision(BinaryOp::URem)),
        ("masked.srem", MaskedDivision(BinaryOp::SRem)),
        ("looptrap", LoopTrap),
        ("type.test", TypeTest),
        ("public.type.test", TypeTest),
        ("type.checked.load", CheckedLoad { is_relative: false }),
        ("type.checked.load.relative", CheckedLoad { is_relative: true }),
        ("coro.resume", Coroutine(CoroutineOp::Resume)),
        ("coro.destroy", Coroutine(CoroutineOp::Destroy)),
        ("coro.subfn.addr", Coroutine(CoroutineOp::FunctionAddress)),
        ("coro.done", Coroutine(CoroutineOp::Done)),
        ("coro.promise", Coroutine(CoroutineOp::Promise)),
        ("coro.free", Coroutine(CoroutineOp::Free)),
        ("coro.noop", Coroutine(CoroutineOp::Noop)),
        ("coro.await.suspend.void", Coroutine(CoroutineOp::AwaitSuspend)),
        ("coro.await.suspend.bool", Coroutine(CoroutineOp::AwaitSuspend)),
        ("coro.alloc", AlwaysTrue),
        ("coro.dead", Hint),
        ("coro.prepare.retcon", Identity),
        ("coro.begin.custom.abi", Unsupported),
        ("coro.id.async", Unsupported),
        ("coro.suspend.async", Unsupported),
        ("coro.end.async", Unsupported),
        ("write_volatile_register", Plain(Intrinsic::WriteRegister)),
        ("preserve.array.access.index", PreserveArrayIndex),
        ("preserve.struct.access.index", PreserveStructIndex),
        ("vector.reverse", Shuffle(Reverse)),
        ("vector.insert", Shuffle(Insert)),
        ("vector.extract", Shuffle(Extract)),
        ("vector.splice", Shuffle(Splice)),
        ("vector.splice.left", Shuffle(SpliceLeft)),
        ("vector.splice.right", Shuffle(SpliceRight)),
        ("vector.interleave", Shuffle(Interleave)),
        ("vector.deinterleave", Shuffle(Deinterleave)),
        ("vector.partial.reduce.add", PartialReduction(BinaryOp::Add)),
        ("vector.partial.reduce.fadd", PartialReduction(BinaryOp::FAdd)),
        ("stepvector", Shuffle(Step)),
        ("flt.rounds", Plain(Intrinsic::GetRounding)),
        ("aarch64.neon.frintn", Plain(Intrinsic::RoundEven)),
        ("aarch64.thread.pointer", Plain(Intrinsic::ThreadPointer)),
        ("arm.thread.pointer", Plain(Intrinsic::ThreadPointer)),
        ("aarch64.rbit", Plain(Intrinsic::BitReverse)),
        ("vector.reduce.v2.fadd", Plain(Intrinsic::ReduceFAdd)),
        ("vector.reduce.v2.fmul", Plain(Intrinsic::ReduceFMul)),
        ("vscale", VScale),
        ("vp", Predicated),
        ("experimental.vp", Predicated),
        ("matrix", Matrix),
        ("x86.avx512.kadd", MaskAdd),
        ("x86.avx512.ktestc", MaskTest { complements: true }),
        ("x86.avx512.ktestz", MaskTest { complements: false }),
        ("x86", Target),
        ("aarch64", Target),
    ]
};

const CONSTRAINED_OPERATIONS: &[(&str, ConstrainedOp)] = {
    use ConstrainedOp::*;
    &[
        ("fadd", Binary(BinaryOp::FAdd)),
        ("fsub", Binary(BinaryOp::FSub)),
        ("fmul", Binary(BinaryOp::FMul)),
        ("fdiv", Binary(BinaryOp::FDiv)),
        ("frem", Binary(BinaryOp::FRem)),
        ("fptosi", Cast(CastOp::FPToSI)),
        ("fptoui", Cast(CastOp::FPToUI)),
        ("sitofp", Cast(CastOp::SIToFP)),
        ("uitofp", Cast(CastOp::UIToFP)),
        ("fptrunc", Cast(CastOp::FPTrunc)),
        ("fpext", Cast(CastOp::FPExt)),
        ("fcmp", Compare { signaling: false }),
        ("fcmps", Compare { signaling: true }),
    ]
};

/// The names and family prefixes of unsupported LLVM intrinsics.
const UNSUPPORTED_PREFIXES: &str = "alloc.token.id allow.sanitize amdgcn arm asan avr bpf call.preallocated callbr.landingpad \
    coro dx eh.exceptioncode eh.exceptionpointer eh.padparam eh.recoverfp eh.sjlj.callsite \
    eh.sjlj.functioncontext eh.sjlj.lsda eh.sjlj.setup.dispatch experimental.convergence experimental.deoptimize \
    experimental.gc.get experimental.get.vector.length experimental.guard experimental.vector.histogram \
    experimental.vector.match fptrunc.round get.fpenv get.fpmode hexagon \
    hwasan icall.branch.funnel instrprof localaddress localescape localrecover loongarch loop mips nvvm objc \
    ppc protected.field.ptr ptrauth r600 reloc.none reset.fpenv reset.fpmode riscv s390 seh \
    set.fpenv set.fpmode set.loop.iterations sincospi spv start.loop.iterations structured swift test.set \
    test.start ve wasm xcore xray";

fn iter_named_intrinsics() -> impl Iterator<Item = (&'static str, IntrinsicKind)> {
    Intrinsic::ALL
        .iter()
        .map(|&intrinsic| (intrinsic.name(), IntrinsicKind::Plain(intrinsic)))
        .chain(EXPANDED_INTRINSICS.iter().copied())
}

/// Returns the entry with the longest name that equals `name` without its type suffixes.
fn find_longest_prefix<T>(name: &[u8], entries: impl Iterator<Item = (&'static str, T)>) -> Option<T> {
    let matches_prefix = |base: &str| {
        // The interleave factor directly follows the base name, without a `.`.
        let has_factor_suffix = base.ends_with("interleave");
        name.strip_prefix(base.as_bytes()).is_some_and(|rest| has_factor_suffix || matches!(rest, [] | [b'.', ..]))
    };
    entries.filter(|entry| matches_prefix(entry.0)).max_by_key(|entry| entry.0.len()).map(|entry| entry.1)
}

/// Returns the kind of the intrinsic `name`, or `None` if `name` lacks the `llvm.` prefix.
pub fn resolve_intrinsic(name: &[u8]) -> Option<IntrinsicKind> {
    let name = name.strip_prefix(b"llvm.")?;
    if let Some(operation) = name.strip_prefix(b"experimental.constrained.") {
        let pure = Intrinsic::ALL.iter().filter(|intrinsic| intrinsic.is_pure());
        let entries = pure.map(|&intrinsic| (intrinsic.name(), ConstrainedOp::Plain(intrinsic)));
        let constrained = find_longest_prefix(operation, entries.chain(CONSTRAINED_OPERATIONS.iter().copied()));
        return Some(constrained.map_or(IntrinsicKind::Unknown, IntrinsicKind::Constrained));
    }
    let find_stabilised = || {
        let name = name.strip_prefix(b"experimental.")?;
        find_longest_prefix(name, iter_named_intrinsics().filter(|entry| entry.0.contains("vector")))
    };
    let find_unsupported =
        || find_longest_prefix(name, UNSUPPORTED_PREFIXES.split(' ').map(|base| (base, IntrinsicKind::Unsupported)));
    Some(
        find_longest_prefix(name, iter_named_intrinsics())
            .or_else(find_stabilised)
            .or_else(find_unsupported)
            .unwrap_or(IntrinsicKind::Unknown),
    )
}

#[cold]
fn create_unknown_intrinsic_error(name: &[u8], position: Position) -> Box<Diagnostic> {
    let full_name = String::from_utf8_lossy(name);
    let is_type =
        |part: &&str| part.starts_with(['i', 'f', 'p', 'v']) && part[1..].starts_with(|c: char| c.is_ascii_digit());
    let base = full_name.split('.').skip(1).take_while(|part| !is_type(part)).collect::<Vec<_>>().join(".");
    let error = Diagnostic::new_invalid(position, format!("unknown intrinsic `{full_name}`"));
    with_suggestion(error, "llvm.", base.as_bytes(), iter_named_intrinsics().map(|entry| entry.0))
}
