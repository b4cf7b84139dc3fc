//! Generates loads, stores, memory intrinsics and allocas. Every access is in bounds and reads only initialised memory.

use super::builder::{Builder, Value};
use super::types::{BOOL, I64, Type};

/// The sizes of the global buffer and of the buffer parameter of each function.
pub const GLOBAL_BYTES: u32 = 320;
pub const PARAMETER_BYTES: u32 = 32;

/// A memory range that may be loaded or stored as any padding-free type.
#[derive(Clone)]
pub struct Buffer {
    pub address: String,
    pub size: u32,
    /// Whether the buffer is an entire alloca or global, and therefore disjoint from every other such buffer.
    pub is_distinct_object: bool,
}

/// An alloca that is accessed only as its own type and the types of its members.
#[derive(Clone)]
pub struct Variable {
    address: String,
    ty: Type,
}

impl Builder<'_> {
    pub fn access_memory(&mut self) {
        match self.rng.u32(..13) {
            0 => self.emit_memory_intrinsic(),
            10 => self.pass_pointer_through_memory(),
            11 => self.load_from_constant(),
            12 if self.rng.bool() => self.emit_atomic(),
            1 => {
                let (first, second, condition) =
                    (self.choose_buffer(1), self.choose_buffer(1), self.generate_condition());
                let address =
                    self.emit_assignment(format!("select {condition}, ptr {}, ptr {}", first.address, second.address));
                self.buffers.push(Buffer { address, size: first.size.min(second.size), is_distinct_object: false });
            }
            2..=5 if !self.variables.is_empty() => {
                let variable = self.choose_item(&self.variables.clone());
                let Variable { address, ty } = self.choose_subobject(variable);
                self.emit_load_or_store(&ty, &address);
            }
            _ => {
                let ty = self.choose_type_where(Type::is_padding_free);
                let (address, _) = self.choose_address(ty.get_bit_width() / 8);
                self.emit_load_or_store(&ty, &format!("{address}, align 1"));
            }
        }
    }

    fn pass_pointer_through_memory(&mut self) {
        let (buffer, slot) = (self.choose_buffer(1), self.emit_alloca("ptr"));
        self.emit_line(format!("store ptr {}, ptr {slot}", buffer.address));
        let address = self.emit_assignment(format!("load ptr, ptr {slot}"));
        self.buffers.push(Buffer { address, is_distinct_object: false, ..buffer });
    }

    /// Loads a field of the program's constant table, or a subobject of one.
    fn load_from_constant(&mut self) {
        let table = Variable { address: self.table.into(), ty: Type::Struct(self.type_pool.to_vec()) };
        let Variable { address, ty } = self.choose_subobject(table);
        let value = self.emit_value(&ty, format!("load {ty}, ptr {address}"));
        self.add_available_value(value);
    }

    fn choose_subobject(&mut self, Variable { mut address, mut ty }: Variable) -> Variable {
        while ty.is_aggregate() && !self.sample_one_in(3) {
            let index = self.rng.usize(..ty.get_member_types().len());
            address = self.emit_assignment(format!("getelementptr inbounds {ty}, ptr {address}, i32 0, i32 {index}"));
            ty = ty.get_member_types().swap_remove(index);
        }
        Variable { address, ty }
    }

    /// Emits an atomic operation on the global, the only buffer with a known alignment.
    fn emit_atomic(&mut self) {
        let ty = self.choose_type_where(|ty| matches!(ty, Type::Int(8 | 16 | 32 | 64)));
        let (index, value) = (self.rng.u32(..4), self.generate_operand(&ty));
        let address = self.emit_assignment(format!("getelementptr {ty}, ptr {}, i32 {index}", self.buffers[0].address));
        let old_value =
            match self.choose_item(&["add", "sub", "xchg", "nand", "xor", "min", "max", "umin", "umax", "cmpxchg"]) {
                "cmpxchg" => {
                    let current = self.emit_value(&I64, format!("load i64, ptr {address}, align 1"));
                    let expected =
                        if self.rng.bool() { self.emit_int_cast(&current, &ty) } else { self.generate_operand(&ty) };
                    let pair = Type::Struct(vec![ty, BOOL]);
                    let pair =
                        self.emit_value(&pair, format!("cmpxchg ptr {address}, {expected}, {value} seq_cst seq_cst"));
                    self.emit_extract(&pair)
                }
                operation => self.emit_value(&ty, format!("atomicrmw {operation} ptr {address}, {value} monotonic")),
            };
        self.add_available_value(old_value);
    }

    fn emit_load_or_store(&mut self, ty: &Type, address: &str) {
        let volatile = if self.sample_one_in(12) { "volatile " } else { "" };
        let load = format!("load {volatile}{ty}, ptr {address}");
        let value = match self.rng.u32(..5) {
            0 | 1 => {
                let value = self.emit_value(ty, load);
                return self.add_available_value(value);
            }
            2 if matches!(ty.get_lane_type(), Type::Int(_)) => {
                let (old_value, rhs) = (self.emit_value(ty, load), self.generate_operand(ty));
                let operation = self.choose_item(&["add", "sub", "and", "or", "xor"]);
                self.emit_binary(operation, &old_value, rhs.name)
            }
            _ => self.generate_operand(ty),
        };
        self.emit_line(format!("store {volatile}{value}, ptr {address}"));
    }

    /// Returns a value of type `ty` that the compiler is unlikely to constant-fold.
    pub fn load_opaque_value(&mut self, ty: &Type) -> Value {
        if ty.is_padding_free() {
            let (address, _) = self.choose_address(ty.get_bit_width() / 8);
            return self.emit_value(ty, format!("load {ty}, ptr {address}, align 1"));
        }
        if ty.is_aggregate() {
            return self.generate_constant(ty);
        }
        let wide = self
            .load_opaque_value(&ty.with_lane(Type::Int(ty.get_lane_type().get_bit_width().next_power_of_two().max(8))));
        self.emit_int_cast(&wide, ty)
    }

    /// Chooses a buffer of at least `size` bytes, with a bias towards recent ones.
    fn choose_buffer(&mut self, size: u32) -> Buffer {
        let mut candidates: Vec<_> = self.buffers.iter().rev().filter(|buffer| buffer.size >= size).cloned().collect();
        candidates.truncate(self.choose_item(&[2, usize::MAX]));
        self.choose_item(&candidates)
    }

    /// Returns the address of a random range of `size` bytes, and the buffer that contains it.
    pub fn choose_address(&mut self, size: u32) -> (String, Buffer) {
        let buffer = self.choose_buffer(size);
        let max_offset = buffer.size - size;
        let stride = self.choose_item(&[1, 2, 4, 4, 8, 8]);
        let index = match self.sample_one_in(8) {
            true => self.emit_bounded_index(max_offset / stride + 1).to_string(),
            false => format!("i64 {}", self.rng.u32(..=max_offset.min(24) / stride)),
        };
        (
            self.emit_assignment(format!("getelementptr inbounds i{}, ptr {}, {index}", 8 * stride, buffer.address)),
            buffer,
        )
    }

    fn emit_memory_intrinsic(&mut self) {
        let size = self.choose_item(&[0, 1, 3, 4, 8, 8, 12, 16, 16, 23, 32, 40, 100]);
        let ((destination_address, destination), (source_address, source)) =
            (self.choose_address(size), self.choose_address(size));
        let length =
            if self.sample_one_in(6) { self.emit_bounded_index(size + 1).to_string() } else { format!("i64 {size}") };
        if self.sample_one_in(4) {
            let byte = self.generate_operand(&Type::Int(8));
            return self
                .emit_line(format!("call void @llvm.memset(ptr {destination_address}, {byte}, {length}, i1 false)"));
        }
        let are_disjoint =
            destination.is_distinct_object && source.is_distinct_object && destination.address != source.address;
        let name = if are_disjoint { "memcpy" } else { "memmove" };
        self.emit_line(format!(
            "call void @llvm.{name}(ptr {destination_address}, ptr {source_address}, {length}, i1 false)"
        ));
    }

    pub fn emit_alloca(&mut self, ty: impl std::fmt::Display) -> String {
        let address = self.create_unique_name("%slot");
        self.allocas.push(format!("  {address} = alloca {ty}"));
        address
    }

    pub fn declare_variable(&mut self) {
        let value = self.generate_any_operand();
        let address = self.emit_alloca(&value.ty);
        self.emit_line(format!("store {value}, ptr {address}"));
        self.variables.push(Variable { address, ty: value.ty });
    }

    /// Runs `emit_body` with a new buffer in scope: either a static alloca with lifetime markers or a dynamic alloca.
    pub fn with_buffer(&mut self, emit_body: impl FnOnce(&mut Self)) {
        let size = self.choose_item(&[4, 8, 12, 16, 24, 32, 40, 64, 136]);
        let align = self.choose_item(&[1, 8, 8, 16, 16, 64]);
        let (address, cleanup_instruction);
        if self.sample_one_in(6) {
            let saved_stack_pointer = self.emit_assignment("call ptr @llvm.stacksave()");
            let extra_size = self.emit_bounded_index(64);
            let count = self.emit_binary("add", &extra_size, size);
            address = self.emit_assignment(format!("alloca i8, {count}, align {align}"));
            cleanup_instruction = format!("call void @llvm.stackrestore(ptr {saved_stack_pointer})");
        } else {
            address = self.emit_alloca(format!("[{size} x i8], align {align}"));
            self.emit_line(format!("call void @llvm.lifetime.start(ptr {address})"));
            cleanup_instruction = format!("call void @llvm.lifetime.end(ptr {address})");
        }
        let initialiser = match self.sample_one_in(3) {
            true => format!("memset(ptr {address}, i8 {}", self.rng.i8(..)),
            false => format!("memcpy(ptr {address}, ptr {}", self.choose_address(size).0),
        };
        self.emit_line(format!("call void @llvm.{initialiser}, i64 {size}, i1 false)"));
        let outer_buffer_count = self.buffers.len();
        self.buffers.push(Buffer { address, size, is_distinct_object: true });
        emit_body(self);
        let final_value = self.load_opaque_value(&I64);
        self.add_available_value(final_value);
        self.buffers.truncate(outer_buffer_count);
        self.emit_line(cleanup_instruction);
    }
}
