; error: 3:12 the assembler reports
module asm ".text"
module asm ".no_such_directive"
