//! Links LLVM modules into one, by the rules of `llvm-link`, and internalises a whole program.
//!
//! No IR is copied. Linking builds the combined symbol table, and its [`llc_ir::Source`] reads each body from the input
//! that defines it and then renumbers the body's references.

mod appending;
mod comdats;
mod flags;
mod internalise;
mod positions;
mod runtime_symbols;
mod source;
mod symbols;

use std::sync::Arc;

use llc_ir::{Module, Result, Types, collect_results};
use llc_reader::{Input, ReadOptions, Triple};
use rayon::prelude::*;

pub use crate::internalise::internalise_program;
pub use crate::positions::PositionMap;
use crate::source::{LinkedSource, Unit};

/// Reads `inputs`, which `positions` was created from, as one module. Uses the thread pool if `is_parallel` is set.
pub fn read_inputs<'a>(
    inputs: &[&'a [u8]],
    positions: &PositionMap,
    options: &ReadOptions,
    is_parallel: bool,
) -> Result<Input<'a>> {
    let scanned = map_items(inputs.iter().zip(positions.get_ranges()).collect(), is_parallel, |(bytes, &range)| {
        let modules = llc_reader::scan_modules(bytes).map_err(|error| range.relocate_error(error))?;
        Ok(modules.into_iter().map(move |module| (module, range)))
    });
    let scanned: Vec<_> = collect_results(scanned.into_iter())?.into_iter().flatten().collect();
    let triples = scanned.iter().map(|(module, range)| {
        let Triple { text, position } = module.get_triple().clone();
        Triple { text, position: range.relocate_position(position) }
    });
    let triples = Vec::from_iter(triples);
    let target = llc_reader::select_target(options, &triples)?;
    let triple = triples.iter().map(|triple| &*triple.text).find(|text| !text.is_empty()).unwrap_or_default();
    let empty_module = Module::new(
        target,
        llc_ir::OperatingSystem::from_triple(triple),
        Arc::new(Types::new(target.create_data_layout())),
    );
    let units = map_items(scanned, is_parallel, |(module, range)| {
        let bit_offset = module.get_bit_offset();
        let input = module.index_module(empty_module.clone(), options.debug_info);
        Ok(Unit::new(input.map_err(|error| range.relocate_error(error))?, range, bit_offset))
    });
    match <[Unit; 1]>::try_from(collect_results(units.into_iter())?) {
        Ok([unit]) => Ok(unit.input),
        Err(units) => link_units(units, empty_module),
    }
}

fn link_units(mut units: Vec<Unit>, mut module: Module) -> Result<Input> {
    comdats::select_comdats(&mut units, &mut module)?;
    let mut definitions = symbols::resolve_symbols(&mut units, &mut module)?;
    appending::concatenate_arrays(&units, &mut module, &mut definitions)?;
    module.source_filename = units.first().and_then(|unit| unit.input.module.source_filename.clone());
    for Unit { input, range, .. } in &units {
        let lines = input.module.assembly.iter();
        module.assembly.extend(lines.map(|(position, line)| (range.relocate_position(*position), line.clone())));
        let warnings = input.module.warnings.iter();
        module.warnings.extend(warnings.map(|warning| *range.relocate_error(Box::new(warning.clone()))));
    }
    let source = LinkedSource { units, definitions };
    flags::merge_named_metadata(&source, &mut module)?;
    Ok(Input { module: Arc::new(module), source: Box::new(source) })
}

/// Applies `map` to `items` and preserves their order.
fn map_items<T: Send, R: Send>(items: Vec<T>, is_parallel: bool, map: impl Fn(T) -> R + Sync + Send) -> Vec<R> {
    if is_parallel && items.len() > 1 {
        items.into_par_iter().map(map).collect()
    } else {
        items.into_iter().map(map).collect()
    }
}
