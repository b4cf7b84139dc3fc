//! Builds the text of one function and tracks the values in scope at the insertion point.

use std::fmt::{self, Display};

use fastrand::Rng;

use super::calls::{LandingPad, Signature};
use super::memory::{Buffer, Variable};
use super::types::{I64, Type};
use super::{choose_item, join_with_commas};

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub name: String,
}

impl Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.ty, self.name)
    }
}

/// The end of a block, and the values that dominate it.
#[derive(Clone)]
pub struct InsertionPoint {
    pub block: String,
    pub values: Vec<Value>,
}

pub struct Builder<'a> {
    pub rng: &'a mut Rng,
    /// The types that the program uses. The set is small, so that operands of the same type are usually available.
    pub type_pool: &'a [Type],
    /// The name of a constant struct with one field for each type in `type_pool`.
    pub table: &'a str,
    pub callees: &'a [Signature],
    pub insertion_point: InsertionPoint,
    pub buffers: Vec<Buffer>,
    pub variables: Vec<Variable>,
    /// The innermost landing pad.
    pub landing_pad: Option<LandingPad>,
    pub allocas: Vec<String>,
    pub lines: Vec<String>,
    /// The names of the values that have no uses yet.
    unused_values: Vec<String>,
    name_count: u32,
}

impl<'a> Builder<'a> {
    pub fn new(rng: &'a mut Rng, type_pool: &'a [Type], table: &'a str, callees: &'a [Signature]) -> Self {
        let insertion_point = InsertionPoint { block: "entry".into(), values: Vec::new() };
        let (buffers, variables, allocas, lines, unused_values) = Default::default();
        Self {
            rng,
            type_pool,
            table,
            callees,
            insertion_point,
            buffers,
            variables,
            landing_pad: None,
            allocas,
            lines,
            unused_values,
            name_count: 0,
        }
    }

    pub fn sample_one_in(&mut self, denominator: u32) -> bool {
        self.rng.u32(..denominator) == 0
    }

    pub fn choose_item<T: Clone>(&mut self, choices: &[T]) -> T {
        choose_item(self.rng, choices)
    }

    pub fn choose_type(&mut self) -> Type {
        self.choose_item(self.type_pool)
    }

    pub fn choose_type_where(&mut self, predicate: impl Fn(&Type) -> bool) -> Type {
        let types: Vec<_> = self.type_pool.iter().filter(|ty| predicate(ty)).cloned().collect();
        self.rng.choice(types).unwrap_or(I64)
    }

    pub fn create_unique_name(&mut self, prefix: &str) -> String {
        self.name_count += 1;
        format!("{prefix}{}", self.name_count)
    }

    pub fn emit_line(&mut self, line: impl Display) {
        self.lines.push(format!("  {line}"));
    }

    pub fn start_block(&mut self, block: &str) {
        self.lines.push(format!("{block}:"));
        self.insertion_point.block = block.into();
    }

    /// Emits an instruction and returns the name of its result.
    pub fn emit_assignment(&mut self, instruction: impl Display) -> String {
        let name = self.create_unique_name("%v");
        self.emit_line(format!("{name} = {instruction}"));
        name
    }

    pub fn emit_value(&mut self, ty: &Type, instruction: impl Display) -> Value {
        Value { ty: ty.clone(), name: self.emit_assignment(instruction) }
    }

    pub fn emit_binary(&mut self, operation: &str, lhs: &Value, rhs: impl Display) -> Value {
        self.emit_value(&lhs.ty, format!("{operation} {lhs}, {rhs}"))
    }

    pub fn emit_intrinsic(
        &mut self,
        ty: &Type,
        name: &str,
        arguments: impl IntoIterator<Item = impl Display>,
    ) -> Value {
        self.emit_value(ty, format!("call {ty} @llvm.{name}({})", join_with_commas(arguments)))
    }

    /// Makes `value` available as an operand of later instructions.
    pub fn add_available_value(&mut self, value: Value) {
        self.unused_values.push(value.name.clone());
        self.insertion_point.values.push(value);
    }

    pub fn generate_constant(&mut self, ty: &Type) -> Value {
        Value { ty: ty.clone(), name: ty.generate_constant(self.rng) }
    }

    /// Chooses one of `values` with type `ty`, with a bias towards recent ones, or generates a constant.
    pub fn choose_value(&mut self, values: &[Value], ty: &Type) -> Value {
        let mut candidates: Vec<_> = values.iter().rev().filter(|value| value.ty == *ty).collect();
        candidates.truncate(self.choose_item(&[1, 3, usize::MAX]));
        match self.rng.choice(candidates).filter(|_| !self.sample_one_in(6)) {
            Some(value) => {
                self.unused_values.retain(|name| *name != value.name);
                value.clone()
            }
            None => self.generate_constant(ty),
        }
    }

    pub fn generate_operand(&mut self, ty: &Type) -> Value {
        if !self.insertion_point.values.iter().any(|value| value.ty == *ty) {
            let value = self.load_opaque_value(ty);
            self.insertion_point.values.push(value);
        }
        // Truncation leaves undefined upper bits in the register, which every use must ignore.
        if matches!(ty, Type::Int(..64)) && self.sample_one_in(10) {
            let wide = self.load_opaque_value(&I64);
            return self.emit_int_cast(&wide, ty);
        }
        // A single-use load may be folded into its user.
        if self.sample_one_in(8) {
            return self.load_opaque_value(ty);
        }
        let values = std::mem::take(&mut self.insertion_point.values);
        let value = self.choose_value(&values, ty);
        self.insertion_point.values = values;
        value
    }

    pub fn generate_any_operand(&mut self) -> Value {
        let ty = self.choose_type();
        self.generate_operand(&ty)
    }

    /// Adds to the checksum most of the unused values from `start_index` onwards.
    pub fn checksum_unused_values(&mut self, start_index: usize) {
        let values =
            self.insertion_point.values[start_index..].iter().filter(|value| self.unused_values.contains(&value.name));
        let mut sum: Option<Value> = None;
        for value in values.cloned().collect::<Vec<_>>() {
            if !self.sample_one_in(8) {
                let hash = self.emit_hash(&value);
                sum = Some(sum.map_or(hash.clone(), |sum| self.emit_binary("sub", &hash, sum.name)));
            }
        }
        if let Some(sum) = sum {
            let checksum_function =
                self.choose_item(&["update_checksum", "update_checksum_inline", "update_checksum_inline"]);
            self.emit_line(format!("call void @{checksum_function}({sum})"));
        }
    }

    /// Returns an `i64` hash of `value`, or of two of its members if it is a vector or aggregate.
    fn emit_hash(&mut self, value: &Value) -> Value {
        let [first, second] = match value.ty {
            Type::Float(bits) => {
                let bits = self.emit_value(&Type::Int(bits), format!("bitcast {value} to i{bits}"));
                return self.emit_hash(&bits);
            }
            Type::Int(..=64) => return self.emit_int_cast(value, &I64),
            Type::Int(bits) => {
                let shifted = self.emit_binary("lshr", value, 64);
                let high_bits = self.emit_int_cast(&shifted, &Type::Int(bits - 64));
                [self.emit_int_cast(value, &I64), self.emit_hash(&high_bits)]
            }
            _ => [(); 2].map(|()| {
                let member = self.emit_extract(value);
                self.emit_hash(&member)
            }),
        };
        let scaled = self.emit_binary("mul", &first, 5);
        self.emit_binary("add", &scaled, second.name)
    }
}
