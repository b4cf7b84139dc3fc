; The `.second.ll` module is linked second, so the linker discards its copy of the comdat group.
; link: alias-into-a-discarded-comdat.second.ll
; run: exit 4
$data = comdat any

@data = linkonce_odr global i32 4, comdat
@alias = dso_local alias i32, ptr @data

declare i32 @load()

define i32 @main() {
  %value = call i32 @load()
  ret i32 %value
}
