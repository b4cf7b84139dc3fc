//! Tests `--summary` and `--diff` on archives, linked files, directories and saved summaries, and their options.

use llc_tests::{CC, CLANG, ScriptCase, Trial, create_script_tests};

/// `compile OBJECT IR` compiles a module. `compare` prints the output and the exit code of `--diff`.
const PRELUDE: &str = r#"
compile() { printf '%s\n' "$2" | llc-rs -o "$1"; }
compare() { llc-rs --diff "$@" 2>&1 && echo 0 || echo $?; }
compile a.o '@a = global i8 1'; compile b.o '@b = global i8 1'; compile weak.o '@a = weak global i8 1'
"#;

const CASES: &[ScriptCase] = &[
    (
        "archives_are_compared_by_member",
        "ar rc old.a a.o; cp weak.o a.o; ar rcT new.a b.o a.o; compare old.a new.a",
        "a.o: symbol a: binding was global, is now weak\nmember b.o is only in the second\n\
         b.o: symbol b is only in the second\n1\n",
    ),
    (
        "duplicate_archive_members_are_distinct",
        "ar qc old.a a.o a.o; ar qc new.a a.o; cp weak.o a.o; ar q new.a a.o; compare old.a new.a",
        "a.o #2: symbol a: binding was global, is now weak\n1\n",
    ),
    (
        "directories_are_compared_by_relative_path",
        "mkdir -p old/lib new/lib; ar rc old/lib/x.a a.o; cp weak.o a.o; ar rc new/lib/x.a a.o
        echo 1 > old/notes; echo 2 > new/notes; ln -s lib old/link; ln -s absent new/link; compare old new | cut -d, -f1",
        "lib/x.a(a.o): symbol a: binding was global\nmember link: link was lib\nmember notes: contents was 2 bytes\n1\n",
    ),
    (
        "shared_libraries_show_versions_and_hardening",
        "echo 'V1 { a; };' > old.map; echo 'V2 { a; };' > new.map
        cc -shared a.o -Wl,-soname,one,--version-script=old.map,-z,now,-z,noexecstack -o old.so
        cc -shared a.o -Wl,-soname,two,--version-script=new.map,-z,lazy,-z,execstack -o new.so; compare old.so new.so | sed 's/^machine [^:]*: //'",
        "soname was one, is now two\nversions was V1, is now V2\nbind now was yes, is now no\n\
         executable stack was no, is now yes\nsymbol a@@V1 is only in the first\nsymbol a@@V2 is only in the second\n1\n",
    ),
    (
        "executables_show_needed_libraries",
        "llc-rs -filetype=exe x.ll; llc-rs --summary x | grep -o 'needed: .*\\|symbol puts@GLIBC'",
        "needed: libc.so.6\nsymbol puts@GLIBC\n",
    ),
    (
        "saved_summaries_open_on_either_side",
        r"llc-rs x.ll -o x.o; ar rc x.a a.o x.o
        for flags in '' --json --with-code '--with-layout --json'; do
            llc-rs --summary x.a $flags | sed 's/$/\r/' | iconv -t utf-16 > saved; compare saved x.a; compare x.a saved
        done | uniq
        llc-rs --summary a.o > saved; compare weak.o saved",
        "0\nsymbol a: binding was weak, is now global\n1\n",
    ),
    (
        "saved_summary_lacking_requested_detail_is_rejected",
        "llc-rs x.ll -o x.o; llc-rs --summary x.o > saved; compare saved x.o --with-code",
        "llc-rs: error: the comparison uses `--with-code`, but `saved` was saved without it\n2\n",
    ),
    (
        "names_are_demangled",
        "compile y.o '@a = global i8 1  @_ZN2ns1fEi = global i8 1  @_RNvC5crate4item = global i8 1'
        compare a.o y.o --demangle; compare a.o y.o --demangle --ignore 'ns::*' --ignore '_R*'",
        "symbol crate::item is only in the second\nsymbol ns::f(int) is only in the second\n1\n0\n",
    ),
    (
        "text_is_shown_as_text_and_can_be_ignored",
        r#"compile old.o '!llvm.ident = !{!0}  !0 = !{!"version 1"}'; compile new.o '!llvm.ident = !{!0}  !0 = !{!"version 2"}'
        compare old.o new.o; compare old.o new.o --ignore '.com*'"#,
        "section .comment: bytes at 0 was \"\\0version 1\\0\", is now \"\\0version 2\\0\"\n1\n0\n",
    ),
    (
        "large_difference_is_abbreviated",
        "compile old.o '@a = global <4096 x i64> splat (i64 1)'; compile new.o '@a = global <4096 x i64> splat (i64 2)'
        compare old.o new.o | tail -n +5",
        "symbol a: 1024 byte ranges differ; 1020 not shown\n1\n",
    ),
    (
        "hidden_code_difference_is_noted",
        "llc-rs x.ll -o old.o; sed 's/ret i32 0/ret i32 1/' x.ll | llc-rs -o new.o; compare old.o new.o; compare old.o old.o",
        "llc-rs: warning: only machine code or private data differs; `--with-code` shows it\n0\n0\n",
    ),
    (
        "bidirectional_controls_are_escaped",
        r#"compile y.o '@a = global i8 1  @"b\E2\80\AE" = global i8 1'; compare a.o y.o; compare a.o y.o --json | grep name"#,
        "symbol b\\u{202e} is only in the second\n1\n    \"name\": \"b\\u202e\"\n",
    ),
];

const CLANG_CASES: &[ScriptCase] = &[
    (
        "crel_relocations_are_read",
        "echo 'extern int x; int *p = &x;' > p.c; clang-22 -c p.c -o plain.o
        clang-22 -c p.c -Wa,--crel,--allow-experimental-crel -o crel.o; cmp -s plain.o crel.o || compare plain.o crel.o --with-code",
        "0\n",
    ),
    (
        "compressed_sections_are_decompressed",
        "seq 200 | sed 's/.*/int variable&;/' > p.c; clang-22 -g -c p.c -o plain.o; objcopy plain.o
        for format in zlib zlib-gnu zstd; do
            objcopy --compress-debug-sections=$format plain.o y.o; cmp -s plain.o y.o || compare plain.o y.o --with-code
        done",
        "0\n0\n0\n",
    ),
];

pub fn create_tests() -> Vec<Trial> {
    let mut tests = create_script_tests(PRELUDE, &[CC], CASES);
    tests.extend(create_script_tests(PRELUDE, &[CC, CLANG], CLANG_CASES));
    tests
}
