//! Tests several inputs through the command line.

use llc_tests::{CC, LLVM_AS, ScriptCase, Tool, Trial, create_script_tests};

const PRELUDE: &str = r#"
list_symbols() { nm --format=posix "$1" | cut -d ' ' -f 1,2 | LC_ALL=C sort; }
link_lines() { echo "$1" > a.ll; echo "$2" > b.ll; llc-rs a.ll b.ll -o all.o 2>&1 | grep '^[ab].ll' || true; }
"#;

const CASES: &[ScriptCase] = &[
    (
        "duplicate_definition_reports_both_locations",
        "link_lines '@x = global i8 1' '\n@x = global i8 2'; test ! -e all.o",
        "b.ll:2:1: error: `@x` is defined twice\na.ll:1:1: note: the first definition\n",
    ),
    (
        "duplicate_definition_in_bitcode_names_both_files",
        "echo '@x = global i8 1' | llvm-as-22 -o a.bc; cp a.bc b.bc; llc-rs a.bc b.bc 2>&1 || true",
        "b.bc: error: `@x` is defined twice\nhelp: the first definition: a.bc\n",
    ),
    (
        "error_in_a_later_input_has_its_own_line",
        "link_lines '@x = global i8 1' 'define void @f() {\n  ret i8 0\n}' | cut -d ' ' -f 1",
        "b.ll:2:3:\nb.ll:1:13:\n",
    ),
    (
        "conflicts_are_errors",
        r#"link_lines 'target triple = "x86_64"' 'target triple = "aarch64"'
        link_lines '@x = thread_local global i8 0' '@x = external global i8'
        flag='!llvm.module.flags = !{!0} !0 = !{i32 1, !"wchar_size", i32'; link_lines "$flag 2}" "$flag 4}"
        link_lines '$c = comdat any' '$c = comdat nodeduplicate'
        link_lines '@x = appending global [1 x i8] [i8 1]' '@x = appending global [1 x i16] [i16 1]'"#,
        "b.ll:1:17: error: cannot link a module for `aarch64` with one for `x86_64`\na.ll:1:17: note: the other triple\n\
         b.ll:1:1: error: `@x` is `thread_local` in only one module\na.ll:1:1: note: the other symbol\n\
         b.ll:1:33: error: the module flag `wchar_size` has conflicting values\na.ll:1:33: note: the other flag\n\
         b.ll:1:1: error: cannot link the comdat `$c`: its selection kinds differ\na.ll:1:1: note: the other comdat\n\
         b.ll:1:1: error: the `appending` arrays `@x` differ in their element types\na.ll:1:1: note: the first array\n",
    ),
    (
        "largest_comdat_is_selected",
        "link_lines '$c = comdat largest @c = global i8 1, comdat' '$c = comdat largest @c = global i64 2, comdat'
        nm --format=posix all.o",
        "c D 0 8\n",
    ),
    (
        "constructors_and_local_symbols_of_each_input_are_kept",
        r#"for name in a b; do cat > $name.ll <<END
        @name = private constant [2 x i8] c"$name\\00"
        @llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 65535, ptr @print, ptr null}]
        declare i32 @puts(ptr)
        define internal void @print() { call i32 @puts(ptr @name) ret void }
END
        done
        llvm-as-22 b.ll; echo 'define i32 @main() { ret i32 0 }' | llc-rs --run a.ll - b.bc"#,
        "a\nb\n",
    ),
    (
        "multi_module_bitcode_is_linked",
        "for name in a b; do echo \"@$name = global i8 1\" | llvm-as-22 -o $name.bc; done
        llvm-cat-22 -b a.bc b.bc -o all.bc; llc-rs all.bc -o all.o; list_symbols all.o",
        "a D\nb D\n",
    ),
    (
        "each_input_is_a_compile_unit",
        "printf '\n\ndefine void @f() {\n  ret void\n}' > b.ll; llc-rs -g x.ll b.ll -o all.o
        llvm-dwarfdump-22 --verify --quiet all.o
        llvm-dwarfdump-22 --name=f all.o | grep -o 'b\\.ll\\|line.*'; llvm-dwarfdump-22 all.o | grep -c DW_TAG_compile_unit",
        "b.ll\nline\t(3)\n2\n",
    ),
    (
        "internalize_keeps_only_reachable_symbols",
        r#"cat > a.ll <<END
        module asm ".quad in_assembly"
        @llvm.used = appending global [1 x ptr] [ptr @listed], section "llvm.metadata"
        @in_assembly = global i8 1
        @listed = global i8 1
        @reachable = global i8 1
        @unreachable = global ptr @missing
        @missing = external hidden global i8
        define ptr @malloc(i64) { ret ptr null }
END
        echo '@reachable = external global i8 @entry = global ptr @reachable' > b.ll
        llc-rs a.ll b.ll --internalize --export=entry,typo -o all.o 2>&1; list_symbols all.o"#,
        "llc-rs: warning: no input defines the export `typo`\nentry D\nin_assembly D\nlisted D\nmalloc T\nreachable d\n",
    ),
    (
        "type_test_is_accepted_only_as_a_hint",
        r#"start='define void @f(ptr %p) { %t = call i1 @llvm.type.test(ptr %p, metadata !"T")'
        link_lines "$start call void @llvm.assume(i1 %t) ret void }" ''; test -e all.o
        link_lines "$start br i1 %t, label %a, label %a a: ret void }" '' | cut -d ' ' -f 2-"#,
        "error: the result of a type test is supported only as an operand of `llvm.assume`\n",
    ),
    (
        "output_is_independent_of_the_thread_count",
        "for name in a b c; do
            seq 300 | sed \"s/.*/define internal i8 @f&() { ret i8 1 } @$name& = global ptr @f&/\" > $name.ll
        done
        for count in 1 4; do llc-rs -j$count a.ll b.ll c.ll --internalize --export=a1,c9 -o $count.o; done
        cmp 1.o 4.o; list_symbols 1.o | wc -l",
        "4\n",
    ),
    (
        "optimised_modules_are_inlined_into_a_whole_program",
        "echo 'define i32 @get_status() local_unnamed_addr willreturn { ret i32 0 }' > a.ll
        echo 'declare i32 @get_status() define i32 @main() local_unnamed_addr { %s = tail call i32 @get_status() ret i32 %s }' > b.ll
        llc-rs a.ll b.ll --internalize -o all.o; list_symbols all.o",
        "main T\n",
    ),
    (
        "executable_with_an_object_is_not_internalised",
        "echo 'define i32 @callback() { ret i32 0 }' > b.ll
        echo 'int callback(void); int call(void) { return callback(); }' | cc -xc -c - -o c.o
        llc-rs -filetype=exe x.ll b.ll c.o; list_symbols x | grep callback
        llc-rs -filetype=exe x.ll b.ll; list_symbols x | grep -c callback || true",
        "callback T\n0\n",
    ),
];

pub fn create_tests() -> Vec<Trial> {
    create_script_tests(PRELUDE, &[CC, LLVM_AS, Tool::new("nm", "binutils")], CASES)
}
