//! Reuses Cranelift's output for functions with equal Cranelift IR. That IR names no symbol, so about half of the
//! instances of C++ templates and Rust generics equal an earlier function.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};

use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::function::FunctionStencil;
use llc_backend::clif;
use llc_backend::features::{IsaVariant, Subtarget};
use llc_ir::{GlobalId, Result};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Context;
use crate::function::TranslatedFunction;

/// Larger functions seldom repeat.
const MAX_INSTRUCTION_COUNT: usize = 128;
const SHARD_COUNT: usize = 16;
/// Bounds the memory of the cache: an entry takes about 10 KB.
const MAX_ENTRIES_PER_SHARD: usize = 128;

/// Shared by all threads. A hit returns what compiling would, so the output does not depend on scheduling.
#[derive(Default)]
pub struct CodeCache([Mutex<Shard>; SHARD_COUNT]);

#[derive(Default)]
struct Shard {
    /// Keyed by hash. An entry is stored only when its hash occurs for the second time.
    entries: FxHashMap<u64, Option<Arc<Entry>>>,
    stored_count: usize,
}

/// Every input of Cranelift, and its output.
struct Entry {
    function: GlobalId,
    variant: IsaVariant,
    stencil: FunctionStencil,
    falls_through_if_true: Vec<clif::Inst>,
    code: Arc<CompiledCode>,
}

impl CodeCache {
    /// Returns the result of `compile` for `translated`, which is the body of `function`, or for an equal function.
    pub(crate) fn get_or_compile(
        &self,
        cx: &Context,
        function: GlobalId,
        variant: IsaVariant,
        translated: &mut TranslatedFunction,
        compile: impl FnOnce(&mut TranslatedFunction) -> Result<CompiledCode>,
    ) -> Result<Arc<CompiledCode>> {
        let stencil = &translated.built.func.stencil;
        if stencil.dfg.num_insts() > MAX_INSTRUCTION_COUNT {
            return compile(translated).map(Arc::new);
        }
        let hash = FxBuildHasher.hash_one((stencil, &translated.falls_through_if_true));
        let lock_shard = || self.0[(hash >> 32) as usize % SHARD_COUNT].lock().unwrap_or_else(PoisonError::into_inner);
        let mut is_repeated = true;
        let entry = lock_shard()
            .entries
            .entry(hash)
            .or_insert_with(|| {
                is_repeated = false;
                None
            })
            .clone();
        let get_attributes = |id| &cx.module.globals[id].attributes;
        if let Some(entry) = &entry
            && entry.variant == variant
            && Subtarget::has_same_subtarget(get_attributes(entry.function), get_attributes(function))
            && entry.stencil == *stencil
            && entry.falls_through_if_true == translated.falls_through_if_true
        {
            return Ok(entry.code.clone());
        }
        let code = Arc::new(compile(translated)?);
        if is_repeated
            && entry.is_none()
            && let mut shard = lock_shard()
            && shard.stored_count < MAX_ENTRIES_PER_SHARD
        {
            let stencil = translated.built.func.stencil.clone();
            let falls_through_if_true = translated.falls_through_if_true.clone();
            let entry = Entry { function, variant, stencil, falls_through_if_true, code: code.clone() };
            shard.entries.insert(hash, Some(Arc::new(entry)));
            shard.stored_count += 1;
        }
        Ok(code)
    }
}
