$data = comdat any

@data = linkonce_odr global i32 4, comdat
@alias = dso_local alias i32, ptr @data

define i32 @load() {
  %value = load i32, ptr @alias
  ret i32 %value
}
