//! Probes for dependent operations, connected through branches, loops and allocas. They detect incorrect padding bits
//! and incorrect fusion or folding, which single-operation probes cannot.

use llc_tests::Target;

use super::integers::{emit_safe_divisor, emit_shift_amount};
use super::{BOOL, I32, ProbeGenerator};
use crate::types::{Lane, Ty};

const BUFFER_BYTES: u32 = 64;

struct ChainGenerator<'a> {
    generator: &'a mut ProbeGenerator,
    lane_count: Option<u32>,
    /// The values that dominate the current block.
    values: Vec<(Ty, String)>,
    block: String,
}

pub fn generate_chain(generator: &mut ProbeGenerator) -> Option<()> {
    // llc miscompiles stores of `<3 x i8>` on AArch64.
    let odd_lane_count = (generator.target == Target::X86_64).then_some(3);
    let lane_count = generator.choose_item(&[None, None, None, None, Some(2), odd_lane_count, Some(4)]);
    for buffer in ["%first", "%second"] {
        generator.probe.code.emit_instruction(format!("{buffer} = alloca [{BUFFER_BYTES} x i8], align 16"));
        let byte = generator.generate_operand(Lane::Int(8).to_scalar());
        generator
            .probe
            .code
            .emit_instruction(format!("call void @llvm.memset(ptr {buffer}, i8 {byte}, i64 {BUFFER_BYTES}, i1 false)"));
    }
    let mut chain = ChainGenerator { generator, lane_count, values: Vec::new(), block: "entry".into() };
    for _ in 0..3 {
        let ty = chain.choose_type();
        chain.values.push((ty, chain.generator.probe.load_input(ty)));
    }
    chain.emit_operations(16, 0);
    for (ty, value) in chain.values.split_off(chain.values.len() - 6) {
        chain.generator.probe.store_output(ty, &value);
    }
    Some(())
}

impl ChainGenerator<'_> {
    fn choose_type(&mut self) -> Ty {
        let lane = std::iter::repeat_with(|| self.generator.choose_int_lane())
            .find(|lane| self.lane_count.is_none() || lane.get_bit_width() <= 64);
        Ty { lane: lane.expect("the iterator is infinite"), lane_count: self.lane_count }
    }

    /// Chooses a dominating value, with a bias towards the most recent ones.
    fn choose_recent_value(&mut self) -> (Ty, String) {
        let window_size = if self.generator.rng.bool() { 3 } else { self.values.len() };
        self.values[self.values.len() - 1 - self.generator.rng.usize(..window_size)].clone()
    }

    fn generate_operand(&mut self, ty: Ty) -> String {
        if self.generator.rng.u8(..4) == 0 {
            return ty.format_splat(ty.lane.to_scalar().generate_constant(&mut self.generator.rng));
        }
        let (source_type, value) = self.choose_recent_value();
        if source_type.get_bit_width() < ty.get_bit_width() && self.generator.rng.bool() {
            return self.generator.emit_value(format!("sext {source_type} {value} to {ty}"));
        }
        self.generator.probe.code.emit_casts(&value, &[source_type, ty])
    }

    /// Returns a scalar of type `lane`, extracted from lane 0 if the chain uses vectors.
    fn generate_scalar(&mut self, lane: Lane) -> String {
        let ty = Ty { lane, lane_count: self.lane_count };
        let value = self.generate_operand(ty);
        if self.lane_count.is_none() {
            value
        } else {
            self.generator.emit_value(format!("extractelement {ty} {value}, i32 0"))
        }
    }

    fn emit_instruction(&mut self, instruction: String) {
        self.generator.probe.code.emit_instruction(instruction);
    }

    fn start_block(&mut self, name: &str) {
        self.emit_instruction(format!("{name}:"));
        self.block = name.into();
    }

    fn emit_operations(&mut self, count: u32, depth: u32) {
        for _ in 0..count {
            let ty = if self.generator.rng.u8(..3) == 0 { self.choose_type() } else { self.choose_recent_value().0 };
            let result = match self.generator.rng.u8(..16) {
                0 if depth < 2 => (ty, self.emit_branches(ty, depth + 1)),
                1 if depth < 2 => (ty, self.emit_loop(ty, depth + 1)),
                2..5 => self.emit_store_and_load(ty),
                5..8 => self.emit_comparison(ty),
                _ => (ty, self.emit_arithmetic(ty)),
            };
            self.values.push(result);
        }
    }

    fn emit_arithmetic(&mut self, ty: Ty) -> String {
        let (lhs, rhs) = (self.generate_operand(ty), self.generate_operand(ty));
        let names = [
            "add", "add", "sub", "mul", "and", "and", "or", "xor", "xor", "shl", "lshr", "ashr", "udiv", "srem",
            "smax", "umin", "uadd.sat", "fshl",
        ];
        let operands = [(ty, &*lhs), (ty, &*rhs)];
        let generator = &mut *self.generator;
        match generator.choose_item(&names) {
            name @ ("smax" | "umin" | "uadd.sat") => generator.emit_intrinsic(ty, name, &operands),
            "fshl" => generator.emit_intrinsic(ty, "fshl", &[operands[0], operands[0], operands[1]]),
            name @ ("shl" | "lshr" | "ashr") => {
                let shift_amount = emit_shift_amount(generator, ty, &rhs);
                generator.emit_binary(name, ty, &lhs, &shift_amount)
            }
            "srem" if ty.lane == BOOL => lhs,
            name @ ("udiv" | "srem") => {
                let rhs = emit_safe_divisor(generator, ty, &lhs, &rhs);
                generator.emit_binary(name, ty, &lhs, &rhs)
            }
            name => generator.emit_binary(name, ty, &lhs, &rhs),
        }
    }

    fn emit_comparison(&mut self, ty: Ty) -> (Ty, String) {
        let (lhs, rhs) = (self.generate_operand(ty), self.generate_operand(ty));
        let predicate =
            self.generator.choose_item(&["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"]);
        let condition = self.generator.emit_binary(&format!("icmp {predicate}"), ty, &lhs, &rhs);
        if self.generator.rng.bool() {
            return (ty.with_lane(BOOL), condition);
        }
        let other = self.generate_operand(ty);
        (ty, self.generator.probe.emit_select(ty, &condition, &lhs, &other))
    }

    /// Stores to a buffer, then loads from a range that may overlap the store.
    fn emit_store_and_load(&mut self, ty: Ty) -> (Ty, String) {
        let (store_type, load_type) = (ty.get_storage_type(), self.choose_type().get_storage_type());
        let (value, address) =
            (self.generate_operand(store_type), self.emit_buffer_address(store_type.get_bit_width() / 8));
        self.emit_instruction(format!("store {store_type} {value}, ptr {address}, align 1"));
        if self.generator.rng.u8(..3) == 0 {
            let size = self.generator.choose_item(&[1, 3, 8, 12, 16, 23, 40, BUFFER_BYTES]);
            let (destination, source) = (self.emit_buffer_address(size), self.emit_buffer_address(size));
            self.emit_instruction(format!(
                "call void @llvm.memmove(ptr {destination}, ptr {source}, i64 {size}, i1 false)"
            ));
        }
        let address = self.emit_buffer_address(load_type.get_bit_width() / 8);
        (load_type, self.generator.emit_value(format!("load {load_type}, ptr {address}, align 1")))
    }

    fn emit_buffer_address(&mut self, size: u32) -> String {
        let offset = self.generator.choose_item(&[0, 0, 0, 1, 4, 8, 8, 16]).min(BUFFER_BYTES - size);
        let buffer = self.generator.choose_item(&["%first", "%second"]);
        self.generator.emit_value(format!("getelementptr i8, ptr {buffer}, i64 {offset}"))
    }

    /// Emits operations whose results go out of scope afterwards, and returns one value of type `ty`.
    fn emit_scoped_operations(&mut self, ty: Ty, depth: u32) -> String {
        let (outer_value_count, count) = (self.values.len(), self.generator.rng.u32(..3));
        self.emit_operations(count, depth);
        let value = self.generate_operand(ty);
        self.values.truncate(outer_value_count);
        value
    }

    fn emit_branches(&mut self, ty: Ty, depth: u32) -> String {
        let [join, arms @ ..] = [(); 4].map(|()| self.generator.probe.code.create_unique_name());
        let lane = ty.lane;
        let arms = if lane.get_bit_width() < 4 || self.generator.rng.bool() {
            let condition = self.generate_scalar(BOOL);
            self.emit_instruction(format!("br i1 {condition}, label %{}, label %{}", arms[0], arms[1]));
            &arms[..2]
        } else {
            let (value, first_case, stride) =
                (self.generate_scalar(lane), self.generator.rng.i32(-4..2), self.generator.rng.i32(1..3));
            let cases =
                (0..6).map(|case| format!("{lane} {}, label %{}", first_case + case * stride, arms[case as usize % 3]));
            self.emit_instruction(format!(
                "switch {lane} {value}, label %{} [{}]",
                arms[0],
                cases.collect::<Vec<_>>().join(" ")
            ));
            &arms[..]
        };
        let mut incoming = Vec::new();
        for arm in arms {
            self.start_block(arm);
            let value = self.emit_scoped_operations(ty, depth);
            incoming.push(format!("[{value}, %{}]", self.block));
            self.emit_instruction(format!("br label %{join}"));
        }
        self.start_block(&join);
        self.generator.emit_value(format!("phi {ty} {}", incoming.join(", ")))
    }

    /// Emits a loop of at most four iterations whose two phis are swapped on each iteration.
    fn emit_loop(&mut self, ty: Ty, depth: u32) -> String {
        let [header, latch, exit, count, lhs, rhs, next] =
            [(); 7].map(|()| self.generator.probe.code.create_unique_name());
        let (initial_values, iteration_count, preheader) =
            ([(); 2].map(|()| self.generate_operand(ty)), self.generate_scalar(I32), self.block.clone());
        let iteration_count = self.generator.emit_binary("and", I32.to_scalar(), &iteration_count, "3");
        self.emit_instruction(format!("br label %{header}"));
        self.start_block(&header);
        self.emit_instruction(format!(
            "%{count} = phi i32 [{iteration_count}, %{preheader}], [%{count}.next, %{latch}]"
        ));
        self.emit_instruction(format!("%{lhs} = phi {ty} [{}, %{preheader}], [%{rhs}, %{latch}]", initial_values[0]));
        self.emit_instruction(format!("%{rhs} = phi {ty} [{}, %{preheader}], [%{next}, %{latch}]", initial_values[1]));
        self.values.extend([lhs.as_str(), &rhs].map(|name| (ty, format!("%{name}"))));
        let value = self.emit_scoped_operations(ty, depth);
        self.emit_instruction(format!("br label %{latch}"));
        self.start_block(&latch);
        self.emit_instruction(format!("%{next} = xor {ty} {value}, %{lhs}\n  %{count}.next = sub i32 %{count}, 1"));
        let is_done = self.generator.emit_value(format!("icmp eq i32 %{count}, 0"));
        self.emit_instruction(format!("br i1 {is_done}, label %{exit}, label %{header}"));
        self.start_block(&exit);
        format!("%{next}")
    }
}
