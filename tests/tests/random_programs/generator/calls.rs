//! Generates calls, tail calls and exception handling. A function calls only previously defined functions, so there is
//! no recursion.

use super::builder::{Builder, InsertionPoint, Value};
use super::join_with_commas;
use super::memory::PARAMETER_BYTES;
use super::types::Type;

#[derive(Clone)]
pub struct Signature {
    pub name: String,
    pub convention: &'static str,
    pub result: Type,
    /// The type of the first parameter, which points to a buffer.
    pub pointer_type: String,
    pub parameters: Vec<Type>,
}

/// A landing pad, and the invokes that unwind to it.
pub struct LandingPad {
    label: String,
    incoming: Vec<InsertionPoint>,
}

impl Builder<'_> {
    pub fn emit_random_call(&mut self) {
        match self.rng.choice(self.callees).filter(|_| self.landing_pad.is_none() || !self.sample_one_in(3)) {
            Some(callee) => self.emit_function_call(callee),
            None if self.landing_pad.is_some() || self.sample_one_in(8) => {
                let condition = self.generate_condition();
                self.emit_call_or_invoke("", &format!("void @throw_if({condition})"));
            }
            None => {}
        }
    }

    pub fn emit_function_call(&mut self, callee: &Signature) {
        let (buffer, _) = self.choose_address(PARAMETER_BYTES);
        let (call, name) = (self.generate_call_operands(callee, &buffer), self.create_unique_name("%result"));
        self.emit_call_or_invoke(&format!("{name} = "), &call);
        self.add_available_value(Value { ty: callee.result.clone(), name });
    }

    /// Passes `global` as the buffer, because a tail callee must not access the caller's allocas.
    pub fn emit_tail_call(&mut self, tail_call_kind: &str, callee: &Signature, global: &str) -> Value {
        let call = self.generate_call_operands(callee, global);
        self.emit_value(&callee.result, format!("{tail_call_kind} call {call}"))
    }

    fn generate_call_operands(&mut self, callee: &Signature, buffer: &str) -> String {
        let Signature { name, convention, result, pointer_type, parameters } = callee;
        let mut name = name.clone();
        if self.sample_one_in(6) {
            let (slot, volatile) = (self.emit_alloca("ptr"), self.choose_item(&["", "volatile"]));
            self.emit_line(format!("store ptr {name}, ptr {slot}"));
            name = self.emit_assignment(format!("load {volatile} ptr, ptr {slot}"));
        }
        let arguments = parameters.iter().map(|ty| self.generate_operand(ty).to_string());
        format!(
            "{convention} {result} {name}({})",
            join_with_commas([format!("{pointer_type} {buffer}")].into_iter().chain(arguments))
        )
    }

    fn emit_call_or_invoke(&mut self, assignment: &str, call: &str) {
        let Some(landing_pad) = &mut self.landing_pad else {
            return self.emit_line(format!("{assignment}call {call}"));
        };
        landing_pad.incoming.push(self.insertion_point.clone());
        let (unwind_label, normal_label) = (landing_pad.label.clone(), self.create_unique_name("returned"));
        self.emit_line(format!("{assignment}invoke {call} to label %{normal_label} unwind label %{unwind_label}"));
        self.start_block(&normal_label);
    }

    /// Emits `emit_body` and calls that share one landing pad, which either catches the exception or cleans up and
    /// resumes.
    pub fn emit_try_region(&mut self, emit_body: impl FnOnce(&mut Self)) {
        let resumes = self.sample_one_in(4);
        self.with_landing_pad(resumes, |builder| {
            builder.emit_random_call();
            emit_body(builder);
            builder.emit_random_call();
        });
    }

    pub fn with_landing_pad(&mut self, resumes: bool, emit_body: impl FnOnce(&mut Self)) {
        let (dominating_values, label, join) =
            (self.insertion_point.values.clone(), self.create_unique_name("pad"), self.create_unique_name("join"));
        let outer_landing_pad = self.landing_pad.replace(LandingPad { label, incoming: Vec::new() });
        self.emit_scope(emit_body);
        let pad = std::mem::replace(&mut self.landing_pad, outer_landing_pad)
            .expect("the landing pad was removed by the body");
        self.emit_line(format!("br label %{join}"));
        let mut incoming = vec![self.insertion_point.clone()];

        self.insertion_point.values = dominating_values.clone();
        self.start_block(&pad.label);
        let phis = self.create_incomplete_phis(true);
        self.complete_phis(phis, &pad.incoming);
        let clause = if resumes { "cleanup" } else { "catch ptr null" };
        let exception = self.emit_assignment(format!("landingpad {{ptr, i32}} {clause}"));
        self.checksum_unused_values(dominating_values.len());
        if resumes {
            self.emit_line(format!("resume {{ptr, i32}} {exception}"));
        } else {
            let object = self.emit_assignment(format!("extractvalue {{ptr, i32}} {exception}, 0"));
            self.emit_line(format!("call void @catch_exception(ptr {object})"));
            self.emit_scope(Self::access_memory);
            self.emit_line(format!("br label %{join}"));
            incoming.push(self.insertion_point.clone());
        }

        self.insertion_point.values = dominating_values;
        self.start_block(&join);
        let phis = self.create_incomplete_phis(true);
        self.complete_phis(phis, &incoming);
    }
}
