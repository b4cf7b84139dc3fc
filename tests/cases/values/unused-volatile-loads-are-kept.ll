; Cranelift drops an unused load unless it has the `volatile` flag.
; run: exit 0
; link: count-accesses.c
@accessors = constant [7 x ptr] [
  ptr @load_byte,
  ptr @load_double,
  ptr @load_vector,
  ptr @load_quad,
  ptr @load_atomically,
  ptr @copy_to_unused_slot,
  ptr null
]

define void @load_byte(ptr %page) {
  load volatile i8, ptr %page
  ret void
}

define void @load_double(ptr %page) {
  load volatile double, ptr %page
  ret void
}

define void @load_vector(ptr %page) {
  load volatile <4 x i32>, ptr %page
  ret void
}

define void @load_quad(ptr %page) {
  load volatile fp128, ptr %page
  ret void
}

define void @load_atomically(ptr %page) {
  load atomic volatile i64, ptr %page monotonic, align 8
  ret void
}

define void @copy_to_unused_slot(ptr %page) {
  %slot = alloca i64
  call void @llvm.memcpy(ptr %slot, ptr %page, i64 8, i1 true)
  ret void
}
