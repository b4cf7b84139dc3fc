//! Folds scalar loads from the initialisers of small read-only globals.

use std::sync::OnceLock;

use cranelift_entity::EntityRef;
use llc_ir::{Body, Global, GlobalId, Module, Op, Type, Types, Value};

use crate::context::ModuleContext;
use crate::sroa::iter_members;

const MAX_INITIALIZER_BYTES: u64 = 2048;

/// The result of a load from a constant global.
#[derive(Clone, Copy)]
pub enum LoadedConstant {
    Bits(u128),
    Address { global: GlobalId, offset: i64 },
    Undef,
}

/// The byte representation of an initialiser.
struct InitializerBytes {
    bytes: Box<[ConstantByte]>,
    addresses: Vec<(usize, LoadedConstant)>,
}

#[derive(Clone, Copy, PartialEq)]
enum ConstantByte {
    Known(u8),
    Undef,
    /// Not known until link time.
    Unknown,
}

pub struct ConstantGlobals {
    /// Indexed by global id; variables have the lowest ids.
    initializers: Box<[OnceLock<Option<Box<InitializerBytes>>>]>,
}

impl ConstantGlobals {
    pub fn new(module: &Module) -> Self {
        let variables = module.globals.values().take_while(|global| global.as_variable().is_some());
        Self { initializers: variables.map(|_| OnceLock::new()).collect() }
    }
}

impl ModuleContext<'_> {
    /// Whether the global `id` is a variable that is declared constant, or that no code can write.
    pub fn is_read_only(&self, id: GlobalId) -> bool {
        let usage = || self.get_call_graph().map(|call_graph| call_graph.get_usage(id));
        self.module.globals[id].as_variable().is_some_and(|variable| {
            !variable.externally_initialized
                && (variable.constant || usage().is_some_and(|usage| !usage.escapes && !usage.is_stored))
        })
    }

    pub fn load_constant(&self, global: GlobalId, offset: i64, ty: Type) -> Option<LoadedConstant> {
        let (offset, size) = (usize::try_from(offset).ok()?, self.module.types.get_store_size(ty) as usize);
        let initializer =
            self.constant_globals.initializers.get(global.index()).filter(|_| self.is_read_only(global))?;
        let initializer = initializer.get_or_init(|| self.read_initializer_bytes(global)).as_ref()?;
        let bytes = initializer.bytes.get(offset..offset + size).filter(|_| ty.is_scalar() && size <= 16)?;
        if bytes.iter().all(|&byte| byte == ConstantByte::Undef) {
            return Some(LoadedConstant::Undef);
        }
        let bits = bytes.iter().rev().try_fold(0, |bits: u128, byte| match *byte {
            ConstantByte::Known(byte) => Some(bits << 8 | u128::from(byte)),
            ConstantByte::Undef => Some(bits << 8),
            ConstantByte::Unknown => None,
        });
        let find_address =
            || initializer.addresses.iter().find(|entry| entry.0 == offset && ty == Type::PTR).map(|entry| entry.1);
        bits.map(LoadedConstant::Bits).or_else(find_address)
    }

    fn read_initializer_bytes(&self, id: GlobalId) -> Option<Box<InitializerBytes>> {
        let global = &self.module.globals[id];
        let variable = global.as_variable()?;
        let size = self.module.types.get_store_size(variable.value_type);
        if size > MAX_INITIALIZER_BYTES || !has_definitive_definition(self.module, id) {
            return None;
        }
        let mut body = Body::default();
        // Errors are reported by the job that compiles the variable.
        let value = self.source.read_initializer(id, &mut body).ok()?;
        let mut initializer =
            InitializerBytes { bytes: vec![ConstantByte::Known(0); size as usize].into(), addresses: Vec::new() };
        initializer.write_constant_bytes(&self.module.types, &body, value, 0);
        Some(Box::new(initializer))
    }
}

impl InitializerBytes {
    fn write_constant_bytes(&mut self, types: &Types, body: &Body, value: Value, offset: usize) {
        let ty = body.get_type(value);
        let bytes = &mut self.bytes[offset..offset + types.get_store_size(ty) as usize];
        let mut copy_bytes = |source_bytes: &[u8]| {
            bytes.iter_mut().zip(source_bytes).for_each(|(byte, &known)| *byte = ConstantByte::Known(known))
        };
        match body[value].op {
            Op::Zero => {}
            Op::Scalar(bits) => copy_bytes(&bits.to_le_bytes()),
            Op::Bytes(byte_range) => copy_bytes(&body[byte_range]),
            Op::Undef => bytes.fill(ConstantByte::Undef),
            Op::Aggregate if types.is_aggregate(ty) => {
                for (index, _, member_offset) in iter_members(types, ty) {
                    self.write_constant_bytes(
                        types,
                        body,
                        body.get_operands(value)[index as usize],
                        offset + member_offset as usize,
                    );
                }
            }
            Op::Global { global, offset: addend } if ty == Type::PTR => {
                bytes.fill(ConstantByte::Unknown);
                self.addresses.push((offset, LoadedConstant::Address { global, offset: addend }));
            }
            _ => bytes.fill(ConstantByte::Unknown),
        }
    }
}

/// Whether this module's definition of the global `id`, or an equivalent one, is guaranteed to be used at run time.
pub fn has_definitive_definition(module: &Module, id: GlobalId) -> bool {
    let global = &module.globals[id];
    global.is_definition
        && !global.linkage.is_interposable()
        && (global.dso_local || module.get_int_flag("SemanticInterposition") == 0)
}

/// Whether any function can use the address of `global` as a constant. The linker may discard a local symbol with its
/// COMDAT group.
pub fn is_referenceable(global: &Global) -> bool {
    global.thread_local.is_none() && !(global.linkage.is_local() && global.comdat.is_some())
}
