; run: exit 0
; target: x86_64
; flags: -mattr=+avx
; link: count-accesses.c
@accessors = constant [6 x ptr] [
  ptr @load_vector,
  ptr @store_vector,
  ptr @load_extended,
  ptr @store_extended,
  ptr @store_quad,
  ptr null
]

define void @load_vector(ptr %page) {
  load volatile <4 x double>, ptr %page
  ret void
}

define void @store_vector(ptr %page) {
  store volatile <8 x i32> zeroinitializer, ptr %page
  ret void
}

define void @load_extended(ptr %page) {
  load volatile x86_fp80, ptr %page
  ret void
}

define void @store_extended(ptr %page) {
  store volatile x86_fp80 zeroinitializer, ptr %page
  ret void
}

define void @store_quad(ptr %page) {
  store volatile fp128 zeroinitializer, ptr %page
  ret void
}
