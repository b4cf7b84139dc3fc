//! The parameter and result types of each intrinsic.

use llc_ir::{Compound, Intrinsic, Op, Result, Type, Value};

use crate::ir_builder::Builder;

/// The constraint on one parameter or result of a signature. Most are relative to the intrinsic's overloaded type.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TypeConstraint {
    /// The overloaded type itself.
    Overloaded,
    /// The lane type of the overloaded type.
    Lane,
    /// `Mask`, `Ints` and `Pointers`: `i1`, integer or pointer lanes, with the lane count of the overloaded type.
    Mask,
    Ints,
    Pointers,
    Exact(Type),
    Pointer,
    Integer,
    /// An integer literal with the given type and maximum value.
    Literal(Type, u64),
    /// An integer literal of any type.
    Immediate,
    /// A metadata node.
    Metadata,
    Any,
    Pair(&'static (TypeConstraint, TypeConstraint)),
    /// Any number of additional arguments.
    Variadic,
}

/// The kinds of type that an intrinsic may be overloaded on.
#[derive(Clone, Copy)]
enum Overload {
    None,
    /// `Int`, `Float` and `Address` accept a scalar or a vector.
    Int,
    Float,
    Address,
    IntVector,
    FloatVector,
    MaskVector,
    Vector,
}

const VOID: TypeConstraint = TypeConstraint::Exact(Type::VOID);
const I32: TypeConstraint = TypeConstraint::Exact(Type::I32);
const PTR: TypeConstraint = TypeConstraint::Exact(Type::PTR);
const TOKEN: TypeConstraint = TypeConstraint::Exact(Type::TOKEN);
const FLAG: TypeConstraint = TypeConstraint::Literal(Type::I1, 1);
const COUNT: TypeConstraint = TypeConstraint::Literal(Type::I32, u32::MAX as u64);
const ID: TypeConstraint = TypeConstraint::Literal(Type::I64, u64::MAX);

fn get_signature(intrinsic: Intrinsic) -> (Overload, TypeConstraint, &'static [TypeConstraint]) {
    use Intrinsic::*;
    use Overload::{Address, Float, FloatVector, Int, IntVector, MaskVector, None, Vector};
    use TypeConstraint::*;
    match intrinsic {
        BitReverse | BSwap | CtPop => (Int, Overloaded, &[Overloaded]),
        Abs | Ctlz | Cttz => (Int, Overloaded, &[Overloaded, FLAG]),
        SMax | SMin | UMax | UMin | ClMul | PDep | PExt | SAddSat | UAddSat | SSubSat | USubSat | SShlSat | UShlSat => {
            (Int, Overloaded, &[Overloaded, Overloaded])
        }
        SCmp | UCmp => (Int, Ints, &[Overloaded, Overloaded]),
        FShl | FShr => (Int, Overloaded, &[Overloaded, Overloaded, Overloaded]),
        PtrMask => (Address, Overloaded, &[Overloaded, Ints]),
        SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => {
            (Int, Pair(&(Overloaded, Mask)), &[Overloaded, Overloaded])
        }
        SMulFix | UMulFix | SMulFixSat | UMulFixSat | SDivFix | UDivFix | SDivFixSat | UDivFixSat => {
            (Int, Overloaded, &[Overloaded, Overloaded, COUNT])
        }
        FAbs | Sqrt | Canonicalize | Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven | Sin | Cos | Tan
        | ASin | ACos | ATan | SinH | CosH | TanH | Exp | Exp2 | Exp10 | Log | Log2 | Log10 => {
            (Float, Overloaded, &[Overloaded])
        }
        CopySign | MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum | ATan2 | Pow => {
            (Float, Overloaded, &[Overloaded, Overloaded])
        }
        Fma | FMulAdd => (Float, Overloaded, &[Overloaded, Overloaded, Overloaded]),
        LRound | LLRound | LRint | LLRint | FPToSISat | FPToUISat => (Float, Ints, &[Overloaded]),
        SinCos | ModF => (Float, Pair(&(Overloaded, Overloaded)), &[Overloaded]),
        PowI => (Float, Overloaded, &[Overloaded, Integer]),
        LdExp => (Float, Overloaded, &[Overloaded, Ints]),
        FrExp => (Float, Pair(&(Overloaded, Ints)), &[Overloaded]),
        IsFPClass => (Float, Mask, &[Overloaded, Literal(Type::I32, 0x3ff)]),
        ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSMax | ReduceSMin | ReduceUMax
        | ReduceUMin => (IntVector, Lane, &[Overloaded]),
        ReduceFAdd | ReduceFMul => (FloatVector, Lane, &[Lane, Overloaded]),
        ReduceFMax | ReduceFMin | ReduceFMaximum | ReduceFMinimum => (FloatVector, Lane, &[Overloaded]),
        ActiveLaneMask => (MaskVector, Overloaded, &[Integer, Integer]),
        CttzElements => (IntVector, Integer, &[Overloaded, FLAG]),
        VectorCompress => (Vector, Overloaded, &[Overloaded, Mask, Overloaded]),
        ExtractLastActive => (Vector, Lane, &[Overloaded, Mask, Lane]),
        IsConstant => (None, Exact(Type::I1), &[Any]),
        ObjectSize => (None, Integer, &[Pointer, FLAG]),
        EhTypeIdFor => (None, I32, &[Pointer]),
        ThreadLocalAddress => (Address, Overloaded, &[Overloaded]),
        AdjustTrampoline => (None, Pointer, &[Pointer]),
        ThreadPointer | AddressOfReturnAddress | SpOnEntry | StackAddress | StackSave | StackGuard => {
            (None, Pointer, &[])
        }
        LoadRelative => (None, Pointer, &[Pointer, Integer]),
        MaskedLoad | MaskedExpandLoad => (Vector, Overloaded, &[Pointer, Mask, Overloaded]),
        MaskedGather => (Vector, Overloaded, &[Pointers, Mask, Overloaded]),
        MaskedStore | MaskedCompressStore => (Vector, VOID, &[Overloaded, Pointer, Mask]),
        MaskedScatter => (Vector, VOID, &[Overloaded, Pointers, Mask]),
        ReturnAddress | FrameAddress => (None, Pointer, &[COUNT]),
        EhDwarfCfa => (None, Pointer, &[I32]),
        DynamicAreaOffset => (None, Integer, &[]),
        GetRounding => (None, I32, &[]),
        SetRounding => (None, VOID, &[I32]),
        GcResult => (None, Any, &[TOKEN]),
        GcRelocate => (Address, Overloaded, &[TOKEN, COUNT, COUNT]),
        MemCpy | MemCpyInline | MemMove => (None, VOID, &[Pointer, Pointer, Integer, FLAG]),
        MemSet | MemSetInline => (None, VOID, &[Pointer, Exact(Type::I8), Integer, FLAG]),
        MemSetPattern => (None, VOID, &[Pointer, Any, Integer, FLAG]),
        MemCpyAtomic | MemMoveAtomic => (None, VOID, &[Pointer, Pointer, Integer, COUNT]),
        MemSetAtomic => (None, VOID, &[Pointer, Exact(Type::I8), Integer, COUNT]),
        LifetimeStart | LifetimeEnd | VaStart | StackRestore | SjLjLongJmp => (None, VOID, &[Pointer]),
        Prefetch => (None, VOID, &[Pointer, Literal(Type::I32, 1), Literal(Type::I32, 3), Literal(Type::I32, 1)]),
        ClearCache | VaCopy | StackProtector | GcRoot => (None, VOID, &[Pointer, Pointer]),
        Trap | DebugTrap | EhUnwindInit => (None, VOID, &[]),
        CondLoop => (None, VOID, &[Exact(Type::I1)]),
        UbsanTrap => (None, VOID, &[Literal(Type::I8, 255)]),
        ReadCycleCounter | ReadSteadyCounter => (None, Exact(Type::I64), &[]),
        ReadRegister | ReadVolatileRegister => (None, Integer, &[Metadata]),
        WriteRegister => (None, VOID, &[Metadata, Integer]),
        InitTrampoline | GcWrite => (None, VOID, &[Pointer, Pointer, Pointer]),
        SjLjSetJmp => (None, I32, &[Pointer]),
        EhReturn => (None, VOID, &[Integer, Pointer]),
        GcRead => (None, Pointer, &[Pointer, Pointer]),
        Statepoint => (None, TOKEN, &[ID, COUNT, Pointer, COUNT, COUNT, Variadic]),
        CoroId => (None, TOKEN, &[I32, Pointer, Pointer, Pointer]),
        CoroIdRetcon | CoroIdRetconOnce => (None, TOKEN, &[COUNT, COUNT, PTR, Pointer, Pointer, Pointer]),
        CoroBegin => (None, PTR, &[TOKEN, PTR]),
        CoroFrame => (None, PTR, &[]),
        CoroSize | CoroAlign => (None, Integer, &[]),
        CoroSave => (None, TOKEN, &[Pointer]),
        CoroSuspend => (None, Exact(Type::I8), &[TOKEN, FLAG]),
        CoroSuspendRetcon => (None, Any, &[Variadic]),
        CoroEnd => (None, Exact(Type::I1), &[Pointer, FLAG, TOKEN]),
        CoroEndResults => (None, TOKEN, &[Variadic]),
        CoroIsInRamp => (None, Exact(Type::I1), &[]),
        CoroAllocaAlloc => (None, TOKEN, &[Integer, COUNT]),
        CoroAllocaGet => (None, PTR, &[TOKEN]),
        CoroAllocaFree => (None, VOID, &[TOKEN]),
        CoroAwaitSuspendHandle => (None, VOID, &[PTR, PTR, PTR]),
        StackMap => (None, VOID, &[ID, COUNT, Variadic]),
        PatchPoint => (None, Any, &[ID, COUNT, Pointer, Immediate, Variadic]),
    }
}

/// Returns the number of non-variadic arguments of `intrinsic` in LLVM 23.
pub fn get_arity(intrinsic: Intrinsic) -> usize {
    get_signature(intrinsic).2.iter().filter(|&&constraint| constraint != TypeConstraint::Variadic).count()
}

struct SignatureChecker<'c, 'b> {
    builder: &'c Builder<'b>,
    overloaded: Type,
}

pub fn check_signature(builder: &Builder, intrinsic: Intrinsic, result_type: Type, arguments: &[Value]) -> Result<()> {
    let (overload, result_constraint, constraints) = get_signature(intrinsic);
    let report_mismatch = |message: String| Err(builder.create_error(format!("`llvm.{}` {message}", intrinsic.name())));
    let arity = get_arity(intrinsic);
    if arguments.len() < arity || arguments.len() > arity && constraints.last() != Some(&TypeConstraint::Variadic) {
        return report_mismatch(format!("expects {arity} arguments, found {}", arguments.len()));
    }
    let overloaded = constraints
        .iter()
        .position(|&constraint| constraint == TypeConstraint::Overloaded)
        .map_or(result_type, |index| builder.get_type(arguments[index]));
    let checker = SignatureChecker { builder, overloaded };
    if !checker.matches_overload(overload) {
        return report_mismatch(format!("cannot be overloaded on `{}`", builder.types.display_type(overloaded)));
    }
    for (argument_number, (&constraint, &argument)) in (1..).zip(constraints.iter().zip(arguments)) {
        let ty = builder.get_type(argument);
        if !checker.matches_constraint(constraint, ty) {
            return report_mismatch(format!(
                "cannot take `{}` as argument {argument_number}",
                builder.types.display_type(ty)
            ));
        }
        match (constraint, builder.body[argument].op) {
            (TypeConstraint::Literal(_, maximum), Op::Scalar(value)) if value > maximum => {
                return report_mismatch(format!(
                    "requires argument {argument_number} to be at most {maximum}, found {value}"
                ));
            }
            (TypeConstraint::Literal(..) | TypeConstraint::Immediate, Op::Scalar(_))
            | (TypeConstraint::Metadata, Op::Metadata(_)) => {}
            (TypeConstraint::Literal(..) | TypeConstraint::Immediate, _) => {
                return report_mismatch(format!("requires a literal as argument {argument_number}"));
            }
            (TypeConstraint::Metadata, _) => {
                return report_mismatch(format!("requires a metadata node as argument {argument_number}"));
            }
            _ => {}
        }
    }
    let may_be_void = matches!(intrinsic, Intrinsic::PatchPoint | Intrinsic::CoroSuspendRetcon | Intrinsic::CoroEnd);
    if !checker.matches_constraint(result_constraint, result_type) && (!may_be_void || result_type != Type::VOID) {
        return report_mismatch(format!("has invalid result type `{}`", builder.types.display_type(result_type)));
    }
    match checker.find_constraint_violation(intrinsic, result_type, arguments) {
        Some(message) => report_mismatch(message.into()),
        None => Ok(()),
    }
}

impl SignatureChecker<'_, '_> {
    fn matches_overload(&self, overload: Overload) -> bool {
        let lane = self.builder.types.get_lane_type(self.overloaded);
        let is_vector = lane != self.overloaded;
        match overload {
            Overload::None => true,
            Overload::Int => lane.is_int(),
            Overload::Float => lane.as_float().is_some(),
            Overload::Address => lane.is_pointer(),
            Overload::IntVector => is_vector && lane.is_int(),
            Overload::FloatVector => is_vector && lane.as_float().is_some(),
            Overload::MaskVector => is_vector && lane == Type::I1,
            Overload::Vector => is_vector,
        }
    }

    fn matches_constraint(&self, constraint: TypeConstraint, ty: Type) -> bool {
        let types = self.builder.types;
        let matches_lanes = |predicate: fn(Type) -> bool| {
            let lanes = |ty| types.as_vector(ty).map(|(_, lanes)| lanes);
            predicate(types.get_lane_type(ty)) && lanes(ty) == lanes(self.overloaded)
        };
        match constraint {
            TypeConstraint::Overloaded => ty == self.overloaded,
            TypeConstraint::Lane => ty == types.get_lane_type(self.overloaded),
            TypeConstraint::Mask => matches_lanes(|lane| lane == Type::I1),
            TypeConstraint::Ints => matches_lanes(Type::is_int),
            TypeConstraint::Pointers => matches_lanes(Type::is_pointer),
            TypeConstraint::Exact(expected) | TypeConstraint::Literal(expected, _) => ty == expected,
            TypeConstraint::Pointer => ty.is_pointer(),
            TypeConstraint::Integer | TypeConstraint::Immediate => ty.is_int(),
            TypeConstraint::Metadata => ty == Type::METADATA,
            TypeConstraint::Any | TypeConstraint::Variadic => types.is_sized(ty),
            TypeConstraint::Pair(&(first, second)) => match types.get_compound(ty) {
                Some(Compound::Struct { fields, packed: false, .. }) => {
                    matches!(**fields, [first_field, second_field] if self.matches_constraint(first, first_field) && self.matches_constraint(second, second_field))
                }
                _ => false,
            },
        }
    }

    /// Checks the constraints that a signature cannot express. Returns the message for a violated one.
    fn find_constraint_violation(
        &self,
        intrinsic: Intrinsic,
        result_type: Type,
        arguments: &[Value],
    ) -> Option<&'static str> {
        use Intrinsic::*;
        let (types, body) = (self.builder.types, &*self.builder.body);
        let get_lane_width = |ty| types.get_bit_width(types.get_lane_type(ty));
        let get_literal = |index: usize| body.get_scalar_bits(arguments[index]).unwrap_or(0) as u64;
        let (is_valid, message) = match intrinsic {
            BSwap => (get_lane_width(result_type) % 16 == 0, "requires a bit width that is a multiple of 16"),
            SCmp | UCmp => (get_lane_width(result_type) >= 2, "requires a result of at least 2 bits"),
            SMulFix | SMulFixSat | SDivFix | SDivFixSat => {
                (get_literal(2) < get_lane_width(result_type), "requires a scale less than the operand bit width")
            }
            UMulFix | UMulFixSat | UDivFix | UDivFixSat => {
                (get_literal(2) <= get_lane_width(result_type), "requires a scale of at most the operand bit width")
            }
            ActiveLaneMask => {
                (body.get_type(arguments[0]) == body.get_type(arguments[1]), "requires arguments of the same type")
            }
            CoroSize | CoroAlign => (get_lane_width(result_type) <= 64, "requires a result of at most 64 bits"),
            CoroAllocaGet | CoroAllocaFree => (
                body[arguments[0]].op == Op::Intrinsic(CoroAllocaAlloc),
                "requires the result of a preceding `llvm.coro.alloca.alloc`",
            ),
            ThreadLocalAddress => (result_type.is_pointer(), "requires a scalar pointer"),
            MemCpyAtomic | MemMoveAtomic | MemSetAtomic => {
                (get_literal(3).is_power_of_two(), "requires an element size that is a power of two")
            }
            Statepoint => (
                get_literal(3) <= arguments.len() as u64 - 5,
                "declares a call argument count (argument 4) that exceeds the actual count",
            ),
            PatchPoint => (
                get_literal(3) <= arguments.len() as u64 - 4,
                "declares a call argument count (argument 4) that exceeds the actual count",
            ),
            _ => return None,
        };
        (!is_valid).then_some(message)
    }
}
