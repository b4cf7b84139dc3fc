; run: exit 42
%list = type { %cell*, void (%list)* }
%cell = type { %list, i32 }

@cell = global %cell { %list { %cell* @cell, void (%list)* null }, i32 30 }
@value = alias i32, getelementptr inbounds (%cell, %cell* @cell, i32 0, i32 1)

declare void @llvm.memcpy.p0i8.p0i8.i64(i8*, i8* nocapture readonly, i64, i32, i1) argmemonly
declare void @llvm.lifetime.start.p0i8(i64, i8*)
declare i32 @llvm.ctlz.i32(i32)

define i32 @by_value(%cell* byval, i32) {
  %3 = getelementptr %cell, %cell* %0, i32 0, i32 1
  %4 = load i32, i32* %3
  store i32 0, i32* %3
  %5 = add i32 %4, %1
  ret i32 %5
}

define i32 @main() {
  %copy = alloca i32
  %bytes = bitcast i32* %copy to i8*
  call void @llvm.lifetime.start.p0i8(i64 4, i8* %bytes)
  %sum = call i32 @by_value(%cell* byval @cell, i32 1)
  call void @llvm.memcpy.p0i8.p0i8.i64(i8* %bytes, i8* bitcast (i32* @value to i8*), i64 4, i32 4, i1 false)
  %kept = load i32, i32* %copy
  %zeros = call i32 @llvm.ctlz.i32(i32 4096)
  %eleven = sub i32 %kept, %zeros
  %status = add i32 %sum, %eleven
  ret i32 %status
}
