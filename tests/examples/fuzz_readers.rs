//! A libFuzzer target for both readers. `docs/testing.md` has the command that runs it.
//!
//! Every input must be rejected or produce well-formed function bodies.

#![no_main]

use std::collections::HashSet;

use llc_ir::metadata::Node;
use llc_ir::{Body, DebugInfo, MetadataId, Result, Source, TargetInfo, Value};
use llc_link::PositionMap;
use llc_reader::ReadOptions;

static TARGETS: &[&TargetInfo] = &[&llc_backend_x86::TARGET_INFO, &llc_backend_aarch64::TARGET_INFO];

llc_tests::libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(read_entire_module(bytes)));

fn read_entire_module(bytes: &[u8]) -> Result<()> {
    let options = ReadOptions { supported_targets: TARGETS, target: None, debug_info: DebugInfo::Source };
    let input = llc_link::read_inputs(&[bytes], &PositionMap::new(&[bytes])?, &options, false)?;
    let mut metadata: Vec<_> = input.module.named_metadata.iter().flat_map(|entry| entry.1.clone()).collect();
    let mut body = Body::default();
    for (id, global) in input.module.globals.iter().filter(|(_, global)| global.is_definition) {
        metadata.extend(global.attachments.iter().map(|entry| entry.1));
        if global.as_function().is_none() {
            if let Ok(value) = input.source.read_initializer(id, &mut body) {
                assert!(body[value].is_constant());
            }
        } else if input.source.read_body(id, &mut body).is_ok() {
            verify_body(&body);
            metadata.extend(body.nodes.values().filter_map(|node| node.location.metadata.expand()));
            metadata.extend(body.debug_records.values().map(|record| record.entity));
        }
    }
    read_reachable_metadata(&*input.source, metadata)
}

fn verify_body(body: &Body) {
    let defined_values: HashSet<Value> =
        body.blocks.values().flat_map(|block| block.params.iter().chain(&block.insts)).copied().collect();
    let is_defined = |value: &Value| body[*value].is_constant() || defined_values.contains(value);
    for block in body.blocks.values() {
        for &inst in &block.insts {
            assert_eq!(body[inst].op.is_terminator(), inst == block.get_terminator());
            assert!(body.get_operands(inst).iter().all(is_defined));
        }
        for edge in &block.edges {
            let get_types = |values: &[Value]| values.iter().map(|&value| body.get_type(value)).collect::<Vec<_>>();
            assert_eq!(get_types(&body[edge.arguments]), get_types(&body[edge.target].params));
            assert!(body[edge.arguments].iter().all(is_defined));
        }
    }
}

fn read_reachable_metadata(source: &dyn Source, mut worklist: Vec<MetadataId>) -> Result<()> {
    let (mut visited, mut node) = (HashSet::new(), Node::default());
    while let Some(id) = worklist.pop() {
        if visited.insert(id) {
            source.read_metadata(id, &mut node)?;
            let operands = node.fields.iter().map(|field| &field.1).chain(&node.elements);
            worklist.extend(operands.filter_map(|operand| operand.as_node()));
        }
    }
    Ok(())
}
