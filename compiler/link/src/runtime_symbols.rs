//! The symbols that code outside the IR may use by name.

use std::sync::LazyLock;

use llc_ir::Intrinsic;
use rustc_hash::FxHashSet;

/// The functions that generated code may call, other than reserved names and those named after an intrinsic. `f`, `l`
/// and `f128` variants are implied.
const LIBCALLS: &str = "memcmp bcmp fmod fmin fmax fminimum_num fmaximum_num mcount strlen llvm_gc_root_chain";

/// The functions and variables that glibc or musl lets a program replace, and then uses itself.
const INTERPOSABLE_SYMBOLS: &str = "malloc calloc realloc reallocarray free aligned_alloc memalign posix_memalign valloc pvalloc \
    malloc_usable_size free_sized free_aligned_sized environ stdin stdout stderr optarg optind opterr optopt \
    program_invocation_name program_invocation_short_name error_print_progname error_one_per_line error_message_count \
    argp_program_version argp_program_version_hook argp_program_bug_address argp_err_exit_status obstack_exit_failure \
    obstack_alloc_failed_handler tzname timezone daylight signgam getdate_err re_syntax_options matherr";

/// The manglings of `std` and of the namespaces of the C++ runtime.
const CXX_RUNTIME_NAMESPACES: [&str; 8] = ["St", "Sa", "Sb", "Ss", "Si", "So", "9__gnu_cxx", "10__cxxabiv1"];

/// Whether the optimiser or the code generator may emit a call of the C library function `name`.
pub fn is_libcall_name(name: &[u8]) -> bool {
    static NAMES: LazyLock<FxHashSet<&[u8]>> = LazyLock::new(|| {
        let intrinsics = Intrinsic::ALL.iter().map(|intrinsic| intrinsic.name());
        LIBCALLS.split(' ').chain(intrinsics).map(str::as_bytes).collect()
    });
    let mut bases = ["", "f", "l", "f128"].into_iter().filter_map(|suffix| name.strip_suffix(suffix.as_bytes()));
    bases.any(|base| NAMES.contains(base))
}

/// Whether the C or C++ runtime may refer to the definition `name`. `is_inline_function` is set if every other
/// definition is equivalent to it.
pub fn is_reachable_from_runtime(name: &[u8], is_inline_function: bool) -> bool {
    match name {
        // `operator new` and `operator delete`
        [b'_', b'Z', b'n', b'w' | b'a', ..] | [b'_', b'Z', b'd', b'l' | b'a', ..] => true,
        [b'_', b'Z', mangled @ ..] => {
            // Skip the prefixes of special, local and nested names, and the qualifiers of a member function.
            let start = mangled.iter().position(|letter| !b"TVIGZNKRHW".contains(letter)).unwrap_or(0);
            !is_inline_function
                && CXX_RUNTIME_NAMESPACES.iter().any(|namespace| mangled[start..].starts_with(namespace.as_bytes()))
        }
        [b'_', b'R', b'N' | b'I', ..] => false, // Mangled by rustc.
        [b'_', ..] => !is_inline_function,
        _ => is_libcall_name(name) || INTERPOSABLE_SYMBOLS.split(' ').any(|symbol| symbol.as_bytes() == name),
    }
}
