//! Inline assembly.
//!
//! Cranelift does not support inline assembly. A statement is a patch site, for which the machine-code stage loads the
//! inputs into registers and reserves the size of the assembled template. The system assembler measures every template
//! of the module in one run, after which the functions that have one are compiled again. A blank template needs neither.

mod allocate;
mod cfi;
mod constraint;
mod naked;
mod operand;
mod operand_buffer;
mod placement;
mod select;
mod template;
mod text;
mod writer;

use llc_ir::{Diagnostic, Position, Result};
pub use naked::{NakedFunction, lower_naked_function};
pub use text::{split_statements, strip_comments};

use crate::call_info::{AsmCall, AsmResult};
use crate::clif::types;
use crate::features::Subtarget;
use crate::{Builder, Code, ExceptionHandler, Reg, RegSet};
use operand::Statement;
use operand_buffer::OperandBuffer;
use template::Template;

/// One architecture's assembly language.
pub trait AsmSyntax {
    fn get_asm_info(&self) -> &'static AsmInfo;

    /// Converts syntax in `text` that only LLVM's assembler accepts to GNU syntax, preserving line numbers.
    fn convert_to_gnu_syntax(&self, text: &[u8]) -> Vec<u8>;

    /// Parses a target-specific constraint `code` other than a register name.
    fn parse_constraint_code(&self, code: &str) -> Option<ConstraintKind>;

    /// Returns the register that the lower-case `name` or subregister `name` refers to, if an operand can use it.
    fn parse_register(&self, name: &str) -> Option<Reg>;

    /// Whether the subregister `_name` includes bit 0 of its register.
    fn is_low_subregister(&self, _name: &str) -> bool {
        true
    }

    /// Returns the size in bytes of the widest value that the vector `register` can hold.
    fn get_vector_register_size(&self, register: Reg, subtarget: &Subtarget) -> u64;

    /// Formats an operand for substitution into a template. Returns `None` if `modifier` is invalid for `location`.
    fn format_operand(&self, location: &OperandLocation, modifier: Option<char>, is_intel: bool) -> Option<String>;

    /// Sets `register` to `value`, preserving the flags.
    fn encode_move_immediate(&self, code: &mut Code, register: Reg, value: u16);

    /// Sets the low byte of `register` to 1 if `condition` is true and to 0 otherwise, preserving the flags.
    fn encode_set_condition(&self, code: &mut Code, register: Reg, condition: u8);

    /// Returns the code that follows the stores of the outputs. It pops `_x87_pop_count` inputs. `_has_wide_vectors` is
    /// whether an operand has more than 128 bits.
    fn encode_cleanup(&self, _x87_pop_count: usize, _has_wide_vectors: bool) -> Code {
        Code::default()
    }
}

pub struct AsmInfo {
    /// The registers for the `r` constraint, in allocation order.
    pub general_registers: &'static [Reg],
    /// The vector registers that Cranelift allocates.
    pub vector_registers: &'static [Reg],
    /// The registers that an unwinder must be able to restore.
    pub callee_saved: RegSet,
    /// The prefix, other than `//`, that starts a comment at any column.
    pub comment_prefix: &'static str,
    /// The directive that emits machine code, and the size in bytes of each of its operands.
    pub raw_code_directive: (&'static str, usize),
    /// The first instruction of an indirectly callable function when branch target enforcement is enabled.
    pub entry_marker: &'static str,
    /// The instruction for `llvm.trap`.
    pub trap_instruction: &'static str,
    pub jump_mnemonic: &'static str,
    /// The directive that emits the constants that instructions have requested.
    pub literal_pool_directive: &'static str,
    pub has_intel_dialect: bool,
    /// Whether a memory operand can name a symbol, without a register.
    pub has_symbol_addressing: bool,
}

/// The kind of operand that one constraint code allows.
#[derive(Clone, Copy, Debug)]
pub enum ConstraintKind {
    Register(Reg),
    Class(&'static [Reg]),
    Memory,
    /// The operand is an address, and is formatted as a memory operand.
    Address,
    /// An immediate that satisfies this predicate on its value and bit width.
    Signed(fn(i64, u32) -> bool),
    Unsigned(fn(u64, u32) -> bool),
    /// The constant 0, formatted as the zero register.
    Zero,
    Symbol,
    /// A flag output for this condition code.
    Condition(u8),
}

/// The location of an operand while the template executes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OperandLocation {
    Register {
        register: Reg,
        size: u64,
    },
    Memory {
        base: Reg,
        address_space: u32,
    },
    /// The memory at a symbol, given as an expression.
    SymbolMemory(String),
    Integer(i64),
    ZeroRegister,
    /// The address of a symbol, given as an expression.
    Symbol(String),
    Label(String),
}

/// Parses the flag output constraint `code`. `names` lists the synonyms of each condition, indexed by encoding.
pub fn parse_flag_output(names: &[&str], code: &str) -> Option<ConstraintKind> {
    let name = code.strip_prefix("{@cc")?.strip_suffix('}')?;
    let encoding = names.iter().position(|synonyms| synonyms.split(' ').any(|synonym| synonym == name))?;
    Some(ConstraintKind::Condition(encoding as u8))
}

/// An inline assembly error without a source position, which `into_diagnostic` adds.
enum InlineAsmError {
    Invalid(String),
    Unsupported(String),
}

impl InlineAsmError {
    fn into_diagnostic(self, position: Position) -> Box<Diagnostic> {
        match self {
            Self::Invalid(message) => Diagnostic::new_invalid(position, message),
            Self::Unsupported(message) => Diagnostic::new_unsupported(position, message),
        }
    }
}

/// Emits a call to inline assembly. `handler` is its unwind destination.
pub fn emit_inline_asm(builder: &mut Builder, call: &AsmCall, handler: Option<ExceptionHandler>) -> Result<AsmResult> {
    emit_statement(builder, call, handler).map_err(|error| error.into_diagnostic(builder.position))
}

fn emit_statement(
    builder: &mut Builder,
    call: &AsmCall,
    handler: Option<ExceptionHandler>,
) -> Result<AsmResult, InlineAsmError> {
    let syntax: &dyn AsmSyntax = builder.target.get_asm_syntax();
    let id = compute_unique_id(call, builder.assembly.len());
    let (statement, text) = prepare_statement(syntax, builder.subtarget, call, id)?;
    if text::is_blank(&text) {
        let result = operand_buffer::emit_blank_statement(builder, &statement, call.asm.side_effects)?;
        return Ok(AsmResult {
            result,
            exit_index: (call.label_count > 0).then(|| builder.emit_int_constant(types::I32, 0)),
        });
    }
    if let Some(instruction) = text::find_function_exit(&text) {
        return Err(InlineAsmError::Unsupported(format!(
            "inline assembly cannot use `{instruction}` to leave a function that has a prologue: \
             use a `naked` function or module-level assembly"
        )));
    }
    let buffer = OperandBuffer::new(builder, &statement)?;
    let code = placement::place_statement(builder, call, &buffer, &text)?;
    buffer.store_inputs(builder)?;
    builder.emit_inline_code(code, handler);
    let buffer = buffer.load_registers(builder);
    let exit_index = buffer.get_exit_index(builder);
    Ok(AsmResult { result: buffer.load_outputs(builder)?, exit_index })
}

/// Returns a statement ID that is unique in the module and independent of the function compilation order.
fn compute_unique_id(call: &AsmCall, site_index: usize) -> usize {
    site_index * call.module.globals.len() + call.function.as_u32() as usize
}

/// Assigns a location to each operand, and returns the statement and its expanded template.
fn prepare_statement<'a>(
    syntax: &dyn AsmSyntax,
    subtarget: &Subtarget,
    call: &AsmCall<'a>,
    id: usize,
) -> Result<(Statement<'a>, Vec<u8>), InlineAsmError> {
    let asm_info = syntax.get_asm_info();
    let is_intel = call.asm.intel_dialect && asm_info.has_intel_dialect;
    let template = Template::parse_template(&call.asm.template, is_intel)?;
    let mut statement = Statement::new(syntax, subtarget, call, id, template.collect_named_registers(syntax))?;
    allocate::allocate_registers(&mut statement, asm_info, |index| template.references_operand(index))?;
    let mut text = text::strip_comments(&template.expand_operands(syntax, &statement)?, asm_info.comment_prefix);
    if is_intel && !text::is_blank(&text) {
        text = [b".intel_syntax noprefix\n", &text::convert_intel_to_gnu(&text)[..], b"\n.att_syntax"].concat();
    }
    Ok((statement, text))
}
