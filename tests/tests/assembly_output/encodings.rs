//! Checks each backend's claim that an instruction's text is reproducible, on random encodings and against LLVM's
//! disassembler.

use fastrand::Rng;
use llc_linkage::{REFERENCE_PLACEHOLDER, Reference};
use llc_tests::{CLANG, OBJDUMP, Sandbox, Target, Trial, create_test};

const SAMPLE_COUNT: usize = 20_000;
const START_ADDRESS: u64 = 1 << 32;

pub fn create_tests() -> Vec<Trial> {
    let create_target_test = |target: Target| {
        let name = format!("random_encodings_round_trip::{}", target.get_name());
        create_test(name, &[target.get_c_compiler(), CLANG, OBJDUMP], move |sandbox| {
            check_random_encodings(sandbox, target)
        })
    };
    Target::ALL.map(create_target_test).into()
}

fn generate_encoding(target: Target, rng: &mut Rng) -> Vec<u8> {
    if target == Target::Aarch64 {
        return rng.u32(..).to_le_bytes().into();
    }
    let prefixes: [&[u8]; 9] =
        [&[], &[0x48], &[0x41], &[0x66], &[0x0f], &[0x66, 0x0f], &[0x66, 0x0f, 0x38], &[0xc5], &[0xc4, 0xc1]];
    let prefix = prefixes[rng.usize(..prefixes.len())];
    prefix.iter().copied().chain((0..12).map(|index| if index < 3 || rng.bool() { rng.u8(..) } else { 0 })).collect()
}

/// Returns the text of the instructions of `source` as LLVM disassembles them, with their offsets.
fn assemble_and_list(sandbox: &Sandbox, assembler: &[String], source: &str) -> Vec<String> {
    sandbox.write_file("code.s", source);
    sandbox.create_command(&assembler[0]).with_args(&assembler[1..]).with_args(["-c", "code.s"]).assert_success();
    crate::read_disassembly(sandbox, "code.o")
}

fn check_random_encodings(sandbox: &Sandbox, target: Target) {
    let elf_target = [&llc_backend_x86::ELF_TARGET, &llc_backend_aarch64::ELF_TARGET][target as usize];
    let (mut rng, mut samples) = (Rng::with_seed(0), Vec::new());
    for _ in 0..SAMPLE_COUNT {
        let (bytes, mut is_first) = (generate_encoding(target, &mut rng), true);
        (elf_target.disassembler)(&bytes, START_ADDRESS, &[], &mut |instruction| {
            if std::mem::take(&mut is_first) && instruction.is_reproducible {
                let prefix = instruction.relaxation.map_or("", |relaxation| relaxation.long_form_prefix);
                let offset = match instruction.reference {
                    Some(Reference::Address(address)) => address.wrapping_sub(START_ADDRESS).cast_signed(),
                    _ => 0,
                };
                let text = instruction.text.replace(REFERENCE_PLACEHOLDER, &format!(".{offset:+}"));
                let directive = match bytes.as_slice().try_into() {
                    Ok(word) => format!(".inst {}\n", u32::from_le_bytes(word)),
                    Err(_) => format!(
                        ".byte {}\n",
                        Vec::from_iter(bytes[..instruction.size].iter().map(u8::to_string)).join(",")
                    ),
                };
                // The size of a short branch depends on the instructions that it spans, which are arbitrary here.
                samples.extend(
                    (instruction.size != 2 || instruction.reference.is_none())
                        .then(|| (directive, format!("{prefix}{text}\n"))),
                );
            }
        });
    }
    let assemblers = crate::get_assembler_commands(target);
    let list_bytes = |samples: &[(String, String)]| {
        assemble_and_list(sandbox, &assemblers[0], &String::from_iter(samples.iter().map(|sample| &*sample.0)))
    };
    // Generated code has no reserved encoding.
    let mut listing = list_bytes(&samples).into_iter();
    samples.retain(|_| target != Target::Aarch64 || listing.next().is_some_and(|line| !line.contains("<unknown>")));
    assert!(samples.len() > SAMPLE_COUNT / 10, "only {} encodings are reproducible", samples.len());
    let (expected, source) = (list_bytes(&samples), String::from_iter(samples.iter().map(|sample| &*sample.1)));
    for assembler in &assemblers {
        let actual = assemble_and_list(sandbox, assembler, &format!("{}{source}", elf_target.assembly_preamble));
        let normalise = |line: &String| {
            // These have two encodings that LLVM prints with the operands in either order.
            let mut words = Vec::from_iter(line.split([' ', '\t', ',']).map(String::from));
            if line.contains("test") || line.contains("xchg") {
                words.sort();
            }
            words
        };
        assert_eq!(
            expected.iter().zip(&actual).find(|(expected, actual)| normalise(expected) != normalise(actual)),
            None
        );
        assert_eq!(expected.len(), actual.len());
    }
}
