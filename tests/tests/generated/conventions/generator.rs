//! Generates a random signature with its caller and callee.

use fastrand::Rng;
use llc_tests::Target;

use super::function_builder::FunctionBuilder;
use super::{CallTestCase, ParameterKinds};
use crate::random::choose_item;
use crate::types::{BFLOAT, DOUBLE, FLOAT, HALF, Lane, QUAD, Ty, TypeTree, X87};

/// The partially built caller and callee.
#[derive(Default)]
struct CallBuilder {
    caller: FunctionBuilder,
    callee: FunctionBuilder,
    params: Vec<String>,
    arguments: Vec<String>,
    /// A description of each leaf, for mismatch reports.
    leaf_descriptions: Vec<String>,
}

pub struct CallGenerator {
    pub target: Target,
    pub convention: &'static str,
    pub parameter_kinds: ParameterKinds,
    pub rng: Rng,
}

impl CallGenerator {
    fn choose_leaf_type(&mut self) -> Ty {
        let extended_type = if self.target == Target::X86_64 { X87 } else { QUAD };
        let int_lanes = [1, 8, 16, 24, 32, 32, 48, 64, 64, 64, 65, 128, 200].map(Lane::Int);
        let lanes = [Lane::Int(1), Lane::Int(8), Lane::Int(16), Lane::Int(32), Lane::Int(64), HALF, FLOAT, DOUBLE];
        match self.rng.u8(..10) {
            0..5 => choose_item(&mut self.rng, &int_lanes).to_scalar(),
            5..8 => {
                choose_item(&mut self.rng, &[HALF, BFLOAT, FLOAT, FLOAT, DOUBLE, DOUBLE, DOUBLE, QUAD, extended_type])
                    .to_scalar()
            }
            _ => match choose_item(&mut self.rng, &lanes).to_vector(choose_item(&mut self.rng, &[1, 2, 2, 3, 4, 4, 8]))
            {
                // llc crashes on `<3 x float>` or stores a fourth lane.
                ty if ty == FLOAT.to_vector(3) && self.target == Target::Aarch64 => FLOAT.to_vector(4),
                ty => ty,
            },
        }
    }

    fn choose_type_tree(&mut self, depth: u32) -> TypeTree {
        match self.rng.u8(..8) {
            0 if depth < 2 => TypeTree::Struct(
                (0..self.rng.usize(1..5 - 2 * depth as usize)).map(|_| self.choose_type_tree(depth + 1)).collect(),
            ),
            1 if depth < 2 => TypeTree::Array(Box::new(self.choose_type_tree(2)), self.rng.usize(1..5)),
            _ => TypeTree::Leaf(self.choose_leaf_type()),
        }
    }

    fn choose_extension(&mut self, type_tree: &TypeTree) -> &'static str {
        match type_tree {
            TypeTree::Leaf(Ty { lane: Lane::Int(..32), lane_count: None }) => {
                choose_item(&mut self.rng, &["", "zeroext", "signext"])
            }
            _ => "",
        }
    }

    /// Reserves one of `register_count` registers for `sret`. Narrow integers can use only the C convention's argument
    /// registers, so their number is limited.
    fn choose_scalar_params(&mut self, register_count: usize) -> Vec<TypeTree> {
        let (mut lanes, mut free_register_count) = (Vec::new(), self.rng.usize(..register_count));
        while free_register_count > 0 {
            let bits =
                choose_item(&mut self.rng, if lanes.len() < 2 { &[1, 8, 16, 64] } else { &[24, 32, 64, 64, 128] });
            let Some(remaining_count) = free_register_count.checked_sub(bits as usize / 128 + 1) else { break };
            lanes.push(Lane::Int(bits));
            free_register_count = remaining_count;
        }
        for _ in 0..self.rng.usize(..=8) {
            lanes.insert(self.rng.usize(..=lanes.len()), choose_item(&mut self.rng, &[HALF, FLOAT, DOUBLE, QUAD]));
        }
        lanes.into_iter().map(|lane| TypeTree::Leaf(lane.to_scalar())).collect()
    }

    fn choose_params(&mut self) -> Vec<TypeTree> {
        if let ParameterKinds::Scalars(register_count) = self.parameter_kinds {
            return self.choose_scalar_params(register_count);
        }
        let ParameterKinds::RegisterSized(max_int_count, max_float_count) = self.parameter_kinds else {
            return (0..self.rng.usize(..16)).map(|_| self.choose_type_tree(0)).collect();
        };
        let mut lanes =
            [vec![Lane::Int(64); self.rng.usize(..=max_int_count)], vec![DOUBLE; self.rng.usize(..=max_float_count)]]
                .concat();
        self.rng.shuffle(&mut lanes);
        lanes.into_iter().map(|lane| TypeTree::Leaf(lane.to_scalar())).collect()
    }

    /// Returns whether the convention accepts parameters of any type, not only register-sized ones.
    fn accepts_any_type(&self) -> bool {
        matches!(self.parameter_kinds, ParameterKinds::AnyType | ParameterKinds::Variadic)
    }

    pub fn generate_call(&mut self, signature_index: usize) -> CallTestCase {
        let mut builder = CallBuilder::default();
        // On x86-64, llc restores the callee-saved registers of these two conventions even if they hold the return
        // value.
        let supports_any_result = !matches!(self.convention, "coldcc" | "cxx_fast_tlscc");
        let has_any_result = !matches!(self.parameter_kinds, ParameterKinds::RegisterSized(..));
        let result = if has_any_result && supports_any_result {
            self.choose_type_tree(0)
        } else {
            TypeTree::Leaf(Lane::Int(64).to_scalar())
        };
        let uses_sret = has_any_result && self.rng.u8(..6) == 0;
        if uses_sret {
            builder.caller.code.emit_instruction(format!("%result = alloca {result}"));
            builder.params.push(format!("ptr sret({result}) %result"));
            builder.arguments.push(builder.params[0].clone());
        }
        for (index, type_tree) in self.choose_params().iter().enumerate() {
            self.add_named_argument(&mut builder, &format!("%p{index}"), type_tree);
        }
        if self.accepts_any_type() && self.convention != "win64cc" && self.rng.u8(..4) == 0 {
            self.add_special_argument(&mut builder);
        }
        let is_variadic = self.parameter_kinds == ParameterKinds::Variadic && self.rng.bool();
        let callee_type = if is_variadic { self.add_variadic_arguments(&mut builder) } else { String::new() };
        self.finish_call(builder, signature_index, &callee_type, &result, uses_sret)
    }

    fn add_named_argument(&mut self, builder: &mut CallBuilder, name: &str, type_tree: &TypeTree) {
        let CallBuilder { caller, callee, params, arguments, leaf_descriptions } = builder;
        let (mut value, mut received) = (caller.load_value(type_tree), name.to_owned());
        let mut ty = format!("{type_tree} {}", self.choose_extension(type_tree));
        if self.accepts_any_type()
            && self.rng.u8(..10) == 0
            && type_tree.get_leaves().iter().all(|leaf| leaf.0.get_bit_width() % 8 == 0)
        {
            let align = choose_item(&mut self.rng, &[8, 8, 16]);
            let copy = caller.code.emit_value(format!("alloca {type_tree}, align {align}"));
            caller.code.emit_instruction(format!("store {type_tree} {value}, ptr {copy}, align {align}"));
            (value, ty) = (copy, format!("ptr byval({type_tree}) align {align}"));
            received = callee.code.emit_value(format!("load {type_tree}, ptr {received}, align {align}"));
        } else if ty.ends_with("ext") {
            // The callee depends on the extension attribute only if it uses the extended value.
            let cast = if ty.ends_with("signext") { "sext" } else { "zext" };
            let wide = callee.code.emit_value(format!("{cast} {type_tree} {received} to i32"));
            callee.store_value(&TypeTree::Leaf(Lane::Int(32).to_scalar()), &wide);
            caller.next_leaf_index += 1;
        }
        callee.store_value(type_tree, &received);
        leaf_descriptions.resize(callee.next_leaf_index, name.into());
        params.push(format!("{ty} {name}"));
        arguments.push(format!("{ty} {value}"));
    }

    /// Adds a `nest` or `swiftself` pointer argument, which has a dedicated register.
    fn add_special_argument(&mut self, builder: &mut CallBuilder) {
        let CallBuilder { caller, callee, params, arguments, leaf_descriptions } = builder;
        let (attribute, i64_type) =
            (choose_item(&mut self.rng, &["nest", "swiftself"]), TypeTree::Leaf(Lane::Int(64).to_scalar()));
        let (bits, received) = (caller.load_value(&i64_type), callee.code.emit_value("ptrtoint ptr %special to i64"));
        arguments.push(format!("ptr {attribute} {}", caller.code.emit_value(format!("inttoptr i64 {bits} to ptr"))));
        params.push(format!("ptr {attribute} %special"));
        callee.store_value(&i64_type, &received);
        leaf_descriptions.push(attribute.into());
    }

    /// Emits the call and the return, and stores the result in the caller.
    fn finish_call(
        &mut self,
        builder: CallBuilder,
        signature_index: usize,
        callee_type: &str,
        result: &TypeTree,
        uses_sret: bool,
    ) -> CallTestCase {
        let CallBuilder { mut caller, mut callee, params, arguments, mut leaf_descriptions } = builder;
        callee.code.emit_instruction("call void @clobber_registers()");
        let returned = callee.load_value(result);
        leaf_descriptions.resize(callee.next_leaf_index, "return value".into());
        let ty = if uses_sret { "void".into() } else { format!("{} {result}", self.choose_extension(result)) };
        let (convention, arguments) = (self.convention, arguments.join(", "));
        let call = format!("call {convention} {ty} {callee_type} @callee{signature_index}({arguments})");
        let live_values = self.create_live_values(&mut caller, result.get_leaves().len());
        let received = if uses_sret {
            callee.code.emit_instruction(format!("store {result} {returned}, ptr %result\n  ret void"));
            caller.code.emit_instruction(call);
            caller.code.emit_value(format!("load {result}, ptr %result"))
        } else {
            callee.code.emit_instruction(format!("ret {result} {returned}"));
            caller.code.emit_value(call)
        };
        caller.store_value(result, &received);
        live_values.iter().for_each(|(type_tree, value)| caller.store_value(type_tree, value));
        leaf_descriptions.resize(caller.next_leaf_index, "value live across the call".into());
        let features =
            if self.target == Target::X86_64 && self.rng.bool() { "\"target-features\"=\"+avx\"" } else { "" };
        let header = format!("{convention} {ty} @callee{signature_index}({}) {features}", params.join(", "));
        let mut definitions = format!("define {header} {{\n{}}}\n", callee.code.text);
        let is_in_registers =
            uses_sret || matches!(result, TypeTree::Leaf(Ty { lane, lane_count: None }) if lane.get_bit_width() <= 128);
        if let Some(thunk_body) = self
            .generate_tail_call_thunk(&ty, &format!("implementation{signature_index}"), &params)
            .filter(|_| is_in_registers)
        {
            definitions = definitions.replacen("@callee", "@implementation", 1)
                + &format!("define {header} {{\n{thunk_body}}}\n");
        }
        CallTestCase {
            leaf_descriptions,
            declaration: format!("declare {header}\n"),
            callee: definitions,
            caller: format!(
                "define void @caller{signature_index}() {features} {{\n{}  ret void\n}}\n",
                caller.code.text
            ),
        }
    }

    /// Loads values that the caller keeps in callee-saved registers across the call. Their slots follow the
    /// `result_leaf_count` slots of the result.
    fn create_live_values(
        &mut self,
        caller: &mut FunctionBuilder,
        result_leaf_count: usize,
    ) -> Vec<(TypeTree, String)> {
        let (first_leaf_index, count) = (caller.next_leaf_index, choose_item(&mut self.rng, &[0, 8, 40]));
        caller.next_leaf_index += result_leaf_count;
        let candidate_types =
            [Lane::Int(64).to_scalar(), Lane::Int(64).to_scalar(), DOUBLE.to_scalar(), FLOAT.to_vector(4)];
        let type_trees: Vec<_> =
            (0..count).map(|_| TypeTree::Leaf(choose_item(&mut self.rng, &candidate_types))).collect();
        let values = type_trees.iter().map(|type_tree| (type_tree.clone(), caller.load_value(type_tree))).collect();
        caller.next_leaf_index = first_leaf_index;
        values
    }

    /// Returns the body of a thunk that forwards `params` to `target` with a `musttail` call.
    fn generate_tail_call_thunk(&mut self, ty: &str, target: &str, params: &[String]) -> Option<String> {
        // llc's tail calls lose `byval` copies, and clobber callee-saved registers beyond those of the C convention.
        let is_correct_in_llc = params.iter().all(|param| !param.contains("byval") && param != "...");
        let can_tail_call =
            matches!(self.convention, "ccc" | "fastcc" | "tailcc" | "swiftcc" | "ghccc" | "preserve_nonecc");
        if !(is_correct_in_llc && can_tail_call && self.rng.bool()) {
            return None;
        }
        let call = format!("musttail call {} {ty} @{target}({})", self.convention, params.join(", "));
        let return_type = ty.trim_start_matches("zeroext").trim_start_matches("signext");
        Some(if ty == "void" {
            format!("  {call}\n  ret void\n")
        } else {
            format!("  %r = {call}\n  ret {return_type} %r\n")
        })
    }

    /// Adds variadic arguments and returns the parameter type list, which a variadic call must specify.
    fn add_variadic_arguments(&mut self, builder: &mut CallBuilder) -> String {
        let CallBuilder { caller, callee, params, arguments, leaf_descriptions } = builder;
        let types: Vec<_> = params.iter().map(|param| get_param_type(param)).chain(["..."]).collect();
        let types = format!("({})", types.join(", "));
        params.push("...".into());
        // The callee passes its `va_list` to a C function, because llc's `va_arg` lowering is incomplete.
        callee.code.emit_instruction("%list = alloca [32 x i8], align 8\n  call void @llvm.va_start(ptr %list)");
        for _ in 0..self.rng.usize(..20) {
            let candidate_types = [
                Lane::Int(32).to_scalar(),
                Lane::Int(64).to_scalar(),
                DOUBLE.to_scalar(),
                QUAD.to_scalar(),
                FLOAT.to_vector(4),
            ];
            let type_index = self.rng.usize(..candidate_types.len());
            arguments.push(format!(
                "{} {}",
                candidate_types[type_index],
                caller.load_value(&TypeTree::Leaf(candidate_types[type_index]))
            ));
            let address = callee.emit_next_slot_address("@output_leaves");
            callee.code.emit_instruction(format!(
                "call void @read_variadic_argument(ptr %list, i32 {type_index}, ptr {address})"
            ));
        }
        leaf_descriptions.resize(callee.next_leaf_index, "variadic argument".into());
        types
    }
}

/// Returns the type of `param`, without its attributes and name.
fn get_param_type(param: &str) -> &str {
    if param.starts_with("ptr") {
        return "ptr";
    }
    let (ty, _) = param.rsplit_once(" %").expect("parameter has no name");
    ty.trim_end_matches("zeroext").trim_end_matches("signext")
}
