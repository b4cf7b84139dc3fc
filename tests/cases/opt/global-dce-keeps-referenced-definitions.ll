; run: exit 7
; ir: module excludes @unreferenced
; ir: module excludes @inlined
; ir: module excludes @only_from_dead_code
; ir: module contains @named_by_assembly
; ir: module contains @same_comdat =
; ir: module contains @in_section =
$group = comdat any
@same_comdat = linkonce_odr global i32 1, comdat($group)
@group = linkonce_odr global i32 3, comdat
@only_from_dead_code = internal global i32 0
@in_section = internal global i32 0, section "registry"
module asm ".pushsection .data; .quad named_by_assembly; .popsection"

define internal void @named_by_assembly() {
  ret void
}

define linkonce_odr hidden void @unreferenced() {
  store i32 1, ptr @only_from_dead_code
  ret void
}

define internal i32 @inlined(i32 %value) {
  %sum = add i32 %value, 4
  ret i32 %sum
}

define i32 @main() {
  %value = load i32, ptr @group
  %sum = call i32 @inlined(i32 %value)
  ret i32 %sum
}
