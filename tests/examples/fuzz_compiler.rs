//! A libFuzzer target for the whole compiler. `docs/testing.md` has the command that runs it.
//!
//! Every input must compile or be rejected without an internal error, on both targets at `-O0` and `-O2`.

#![no_main]

use llc_rs::{Architecture, CodegenOptions, OptLevel, Options};
use llc_tests::libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

/// Classes of tokens that are often interchangeable in valid IR.
const TOKEN_CLASSES: [&str; 9] = [
    "i1 i2 i7 i8 i16 i24 i32 i33 i63 i64 i65 i80 i128 i129 i256 ptr",
    "half bfloat float double x86_fp80 fp128",
    "0 1 2 3 4 5 7 8 16 17 31 32 63 64 65 128 255 256 4096 4294967296 -1 undef poison",
    "add sub mul udiv sdiv urem srem shl lshr ashr and or xor",
    "fadd fsub fmul fdiv frem",
    "eq ne ugt uge ult ule sgt sge slt sle",
    "private internal weak weak_odr linkonce linkonce_odr available_externally hidden dso_local",
    "ccc fastcc coldcc tailcc ghccc swiftcc swifttailcc preserve_mostcc preserve_allcc win64cc",
    "nounwind alwaysinline noinline returns_twice noreturn sspreq naked strictfp optsize uwtable",
];

fuzz_target!(|bytes: &[u8]| {
    let no_assembler = |_: Architecture, _: &[u8]| Err("the assembler is disabled during fuzzing".to_owned());
    for architecture in [Architecture::X86_64, Architecture::Aarch64] {
        for level in [OptLevel::None, OptLevel::Default] {
            let codegen = CodegenOptions { level, ..CodegenOptions::default() };
            let options =
                Options { architecture: Some(architecture), codegen, assembler: &no_assembler, ..Options::default() };
            if let Err(failure) = llc_rs::compile(bytes, &options) {
                assert!(!failure.is_internal(), "{architecture:?} at {level:?}: {failure}");
                break;
            }
        }
    }
});

// Byte-level mutations rarely produce valid IR, so most mutations replace tokens.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let mutated_text = str::from_utf8(&data[..size]).ok().and_then(|text| replace_token(text, &mut rng));
    match mutated_text.filter(|text| text.len() <= max_size && rng.u8(..4) > 0) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
});

/// Replaces one or all occurrences of a random token in `text` with another token of its class. Value names also form a
/// class.
fn replace_token(text: &str, rng: &mut fastrand::Rng) -> Option<String> {
    let is_separator = |character: char| !character.is_alphanumeric() && !"%@._-".contains(character);
    let segments = text.split_inclusive(is_separator);
    let tokens: Vec<&str> = segments.clone().map(|segment| segment.trim_end_matches(is_separator)).collect();
    let value_names: Vec<&str> = tokens.iter().copied().filter(|token| token.starts_with(['%', '@'])).collect();
    let token_class: Vec<&str> = rng.choice(TOKEN_CLASSES)?.split(' ').collect();
    let token_class = if rng.u8(..4) == 0 { value_names } else { token_class };
    let indices: Vec<usize> = (0..tokens.len()).filter(|&index| token_class.contains(&tokens[index])).collect();
    let (selected_index, replacement, replaces_all) = (rng.choice(indices)?, rng.choice(token_class)?, rng.bool());
    let mutated_segments = segments.zip(&tokens).enumerate().flat_map(|(index, (segment, &token))| {
        let is_replaced = index == selected_index || replaces_all && token == tokens[selected_index];
        [if is_replaced { replacement } else { token }, &segment[token.len()..]]
    });
    Some(mutated_segments.collect())
}
