; compare-with-llc: symbols
$shared = comdat any
$distinct = comdat nodeduplicate
$no_such_symbol = comdat any

@shared = linkonce_odr global ptr @member, comdat
@member = private constant i32 1, comdat($shared)
@distinct = global i32 2, comdat
@orphan = weak_odr global i32 3, section "own", comdat($no_such_symbol)
@elsewhere = external global i32
@llvm.global_ctors = appending global [4 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @plain, ptr null },
  { i32, ptr, ptr } { i32 5, ptr @keyed, ptr @shared },
  { i32, ptr, ptr } { i32 7, ptr @keyed, ptr @elsewhere },
  { i32, ptr, ptr } { i32 65535, ptr @keyed, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 200, ptr @plain, ptr null }]

declare void @plain()
declare void @keyed()
