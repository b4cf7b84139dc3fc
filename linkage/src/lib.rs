//! Symbols, sections and ELF output for llc-rs.
//!
//! A [`Plan`] determines the symbol name and access model of each global. The job for each global then produces a
//! [`Fragment`], and a [`Merge`] combines the fragments in source order. This crate does not decode instructions.

mod code;
mod debug;
mod disassembly;
mod elf_target;
mod fragment;
pub mod inspect;
mod merge;
mod model;
mod plan;
mod validate;
mod write;

pub use code::*;
pub use debug::*;
pub use disassembly::*;
pub use elf_target::{ElfTarget, RelocationKind, Thunk};
pub use fragment::Fragment;
pub use merge::{Assemble, FunctionAssembly, Merge, measure_templates};
pub use model::Object;
pub use plan::{Plan, SectionOptions};
