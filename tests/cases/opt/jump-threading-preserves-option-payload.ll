; run: exit 0
; stdout: 2c
; stdout: 63
; Jump threading duplicates the block that tests the tag for each edge, so its values need phis in later blocks.
define i64 @unwrap_or(i64 %input) noinline {
entry:
  %is_some = icmp ugt i64 %input, 10
  br i1 %is_some, label %some, label %none
some:
  call void @opaque()
  br label %match
none:
  call void @opaque()
  br label %match
match:
  %tag = phi i64 [ 1, %some ], [ 0, %none ]
  %payload = phi i64 [ %input, %some ], [ 49, %none ]
  %doubled = shl i64 %payload, 1
  %has_value = trunc i64 %tag to i1
  br i1 %has_value, label %join, label %fallback
fallback:
  call void @opaque()
  br label %join
join:
  %extra = phi i64 [ 2, %match ], [ 1, %fallback ]
  %sum = add i64 %doubled, %extra
  ret i64 %sum
}

define weak void @opaque() {
  ret void
}

define i32 @main() {
  %some = call i64 @unwrap_or(i64 21)
  call void @show(i64 %some)
  %none = call i64 @unwrap_or(i64 0)
  call void @show(i64 %none)
  ret i32 0
}

@format = private constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
