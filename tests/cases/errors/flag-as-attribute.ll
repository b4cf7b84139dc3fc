; error: 2:26 expected `,` or `)`, found `nuw`
declare void @callee(ptr nuw %address)
