; compare-with-llc: symbols
@mergeable = unnamed_addr constant i64 7, section "own"
@constant = constant i64 7, section "own"
@zero = global i64 0, section "own"
@packed = global i64 1, section "unpadded", align 1
@bss = global i64 0, section ".bss.own"
@tbss = thread_local global i64 0, section ".tbss.own"
@note = constant [3 x i32] zeroinitializer, section ".note.own"
@array = global ptr null, section ".preinit_array"
@excluded = global i32 1, section "dropped", !exclude !{}
@annotation = private constant i32 1, section "llvm.metadata"
@pragma = global i32 1 "data-section"="from_pragma" "bss-section"="unused"
