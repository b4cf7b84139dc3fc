//! Tests signals, unusual output paths and the text of diagnostics. A mock assembler triggers each event at a known
//! point of the compilation.

use llc_tests::{CC, ScriptCase, Tool, Trial, create_script_tests};

/// `asm.ll` is large enough for several threads. `mock COMMAND` writes an assembler that runs `COMMAND` first.
const PRELUDE: &str = r#"
(echo 'module asm "nop"'; seq 2000 | sed 's/.*/define i64 @f&() { ret i64 & }/') > asm.ll
mock() { printf '#!/bin/sh\n%s\nexec as "$@"\n' "$1" > mock; chmod +x mock; }
start_jobserver() { mkfifo tokens; exec 3<> tokens; printf +++ >&3; export MAKEFLAGS=--jobserver-auth=fifo:tokens; }
count_tokens='dd if=tokens iflag=nonblock bs=16 count=1 status=none | tee taken | wc -c; cat taken > tokens'
"#;

const CASES: &[ScriptCase] = &[
    (
        "jobserver_tokens_are_acquired_and_released",
        r#"start_jobserver; mock "($count_tokens) > available"
        llc-rs asm.ll --assembler=./mock -o y.o; eval "$count_tokens"
        test $(nproc) = 1 || test $(cat available) -lt 3
        cat asm.ll asm.ll | llc-rs 2> /dev/null || echo $?; eval "$count_tokens""#,
        "3\n1\n3\n",
    ),
    (
        "sigpipe_releases_jobserver_tokens",
        r#"start_jobserver; (llc-rs asm.ll -o - || echo $? > status) | head -c 1 > /dev/null; cat status; eval "$count_tokens""#,
        "141\n3\n",
    ),
    (
        "sigterm_during_assembly_releases_tokens_and_files",
        r#"start_jobserver; mkdir tmp; mock 'kill $PPID'
        TMPDIR=$PWD/tmp llc-rs asm.ll --assembler=./mock -o y.o || echo $?; eval "$count_tokens"; ls -A tmp; test ! -e y.o"#,
        "143\n3\n",
    ),
    (
        "truncated_input_is_reported",
        r#"echo old > y.o; echo 'module asm "invalid"' >> asm.ll; mock ': > asm.ll'
        llc-rs asm.ll --assembler=./mock -o y.o 2>&1 || echo $?; cat y.o"#,
        "llc-rs: error: cannot read `asm.ll`: the file changed while it was being read\n1\nold\n",
    ),
    (
        "modified_input_is_reported",
        "mock 'echo >> asm.ll'; llc-rs asm.ll --assembler=./mock -o y.o 2> /dev/null || echo $?; test ! -e y.o",
        "1\n",
    ),
    (
        "dangling_symlink_is_replaced_atomically",
        "mkdir out; ln -s second first; ln -s out/real.o second
        (ulimit -f 1; llc-rs asm.ll -o first 2> /dev/null) || echo $?; ls -A out
        llc-rs x.ll -o first; test -L first; test -L second; ls -A out",
        "1\nreal.o\n",
    ),
    (
        "redirected_input_is_not_overwritten",
        "cp x.ll y.ll; llc-rs -o y.ll < y.ll 2>&1 || llc-rs y.ll -o - 2>&1 >> y.ll || cmp x.ll y.ll",
        "llc-rs: error: the output would overwrite the input, `<stdin>`\n\
         llc-rs: error: the output would overwrite the input, `y.ll`\n",
    ),
    (
        "file_in_unwritable_directory_is_overwritten",
        r#"mkdir out; cp asm.ll out/y.o; chmod a-w out; llc-rs x.ll -o y.o
        test $(id -u) != 0 || unprivileged='setpriv --bounding-set=-dac_override --inh-caps=-dac_override'
        $unprivileged llc-rs x.ll -o out/y.o; cmp y.o out/y.o
        $unprivileged llc-rs x.ll -o out/z.o 2>&1 || chmod u+w out"#,
        "llc-rs: error: cannot write `out/z.o`: Permission denied (os error 13)\n",
    ),
    (
        "missing_temporary_directory_is_named",
        "for arguments in 'asm.ll -o y.o' '--run x.ll'; do TMPDIR=absent llc-rs $arguments 2>&1 | grep -o 'directory `.*)'; done | cut -d: -f1",
        "directory `absent` (TMPDIR)\ndirectory `absent` (TMPDIR)\n",
    ),
    (
        "binary_input_is_not_quoted",
        r"llc-rs x.ll -o y.o; ar rc y.a y.o; printf '\037\213\010\000' > y.gz; for file in y.o y.a y.gz; do llc-rs $file 2>&1 | grep -v ^help; done",
        "y.o: error: expected LLVM IR as text or bitcode, found an ELF file\n\
         y.a: error: expected LLVM IR as text or bitcode, found an archive\n\
         y.gz: error: expected LLVM IR as text or bitcode, found a binary file\n",
    ),
    (
        "carriage_return_ends_response_file_line",
        r"printf 'x.ll\r-o\ry.o\r' > options; llc-rs @options; ls y.o",
        "y.o\n",
    ),
    (
        "usage_errors_follow_error_format",
        r#"echo --error-format json > options
        for arguments in '--error-format=json --filetpye' '@options -dwarf64'; do llc-rs $arguments 2>&1 | cut -d, -f1,2; done"#,
        "{\"severity\":\"error\",\"message\":\"unknown option `--filetpye`; did you mean `--filetype`?\"\n\
         {\"severity\":\"error\",\"message\":\"llc's `-dwarf64` is not supported\"\n",
    ),
    (
        "unprintable_characters_in_names_are_escaped",
        r#"printf '%s\n' 'define void @"a\0Ab\E2\80\AE"() { ret i32 0 }' > y.ll; llc-rs y.ll 2>&1 | grep ^note
        llc-rs y.ll --error-format=json 2>&1 | grep -c 'a\\nb\\u202e'"#,
        "note: in @a\\nb\\u{202e}\n1\n",
    ),
];

pub fn create_tests() -> Vec<Trial> {
    create_script_tests(PRELUDE, &[CC, Tool::new("setpriv", "util-linux")], CASES)
}
