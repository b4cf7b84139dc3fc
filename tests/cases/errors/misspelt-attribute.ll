; error: 2:25 unknown keyword `zeroxt`
declare void @callee(i8 zeroxt)
