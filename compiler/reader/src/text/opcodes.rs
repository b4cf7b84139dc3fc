//! Maps instruction mnemonics to opcodes.

use llc_ir::{BinaryOp, CastOp, TailCallKind};

#[derive(Clone, Copy)]
pub enum Opcode {
    Pure(Operation),
    Alloca,
    Load,
    Store,
    Fence,
    CmpXchg,
    AtomicRmw,
    VaArg,
    Freeze,
    Phi,
    LandingPad,
    Call(TailCallKind),
    Invoke,
    CallBranch,
    Return,
    Branch,
    Switch,
    IndirectBranch,
    Resume,
    Unreachable,
    WindowsExceptions,
}

/// The instructions that are also constant expressions in some LLVM release.
#[derive(Clone, Copy)]
pub enum Operation {
    Binary(BinaryOp),
    Cast(CastOp),
    FNeg,
    ICmp,
    FCmp,
    Select,
    GetElementPtr,
    ExtractElement,
    InsertElement,
    Shuffle,
    ExtractValue,
    InsertValue,
}

macro_rules! opcodes {
    ($($name:literal $opcode:expr,)*) => {
        pub const NAMES: &[&[u8]] = &[$($name),*];

        #[inline]
        pub fn parse_opcode(keyword: &[u8]) -> Option<Opcode> {
            use {BinaryOp::*, CastOp::*, Opcode::*, Operation::*};
            match keyword {
                $($name => Some($opcode),)*
                _ => None,
            }
        }
    };
}

opcodes! {
    b"add" Pure(Binary(Add)), b"sub" Pure(Binary(Sub)), b"mul" Pure(Binary(Mul)), b"udiv" Pure(Binary(UDiv)),
    b"sdiv" Pure(Binary(SDiv)), b"urem" Pure(Binary(URem)), b"srem" Pure(Binary(SRem)), b"shl" Pure(Binary(Shl)),
    b"lshr" Pure(Binary(LShr)), b"ashr" Pure(Binary(AShr)), b"and" Pure(Binary(And)), b"or" Pure(Binary(Or)),
    b"xor" Pure(Binary(Xor)), b"fadd" Pure(Binary(FAdd)), b"fsub" Pure(Binary(FSub)), b"fmul" Pure(Binary(FMul)),
    b"fdiv" Pure(Binary(FDiv)), b"frem" Pure(Binary(FRem)),
    b"trunc" Pure(Cast(Trunc)), b"zext" Pure(Cast(ZExt)), b"sext" Pure(Cast(SExt)), b"fptrunc" Pure(Cast(FPTrunc)),
    b"fpext" Pure(Cast(FPExt)), b"fptoui" Pure(Cast(FPToUI)), b"fptosi" Pure(Cast(FPToSI)),
    b"uitofp" Pure(Cast(UIToFP)), b"sitofp" Pure(Cast(SIToFP)), b"ptrtoint" Pure(Cast(PtrToInt)),
    b"ptrtoaddr" Pure(Cast(PtrToInt)), b"inttoptr" Pure(Cast(IntToPtr)), b"bitcast" Pure(Cast(BitCast)),
    b"addrspacecast" Pure(Cast(AddrSpaceCast)),
    b"fneg" Pure(FNeg), b"icmp" Pure(ICmp), b"fcmp" Pure(FCmp), b"select" Pure(Select),
    b"getelementptr" Pure(GetElementPtr), b"extractelement" Pure(ExtractElement),
    b"insertelement" Pure(InsertElement), b"shufflevector" Pure(Shuffle), b"extractvalue" Pure(ExtractValue),
    b"insertvalue" Pure(InsertValue),
    b"alloca" Alloca, b"load" Load, b"store" Store, b"fence" Fence, b"cmpxchg" CmpXchg, b"atomicrmw" AtomicRmw,
    b"va_arg" VaArg, b"freeze" Freeze, b"phi" Phi, b"landingpad" LandingPad,
    b"call" Call(TailCallKind::Unmarked), b"tail" Call(TailCallKind::Tail), b"musttail" Call(TailCallKind::MustTail), b"notail" Call(TailCallKind::NoTail),
    b"invoke" Invoke, b"callbr" CallBranch,
    b"ret" Return, b"br" Branch, b"switch" Switch, b"indirectbr" IndirectBranch, b"resume" Resume,
    b"unreachable" Unreachable,
    b"catchswitch" WindowsExceptions, b"catchpad" WindowsExceptions, b"catchret" WindowsExceptions,
    b"cleanuppad" WindowsExceptions, b"cleanupret" WindowsExceptions,
}
