; compare-with-llc: symbols
module asm ".data"
module asm ".globl table, renamed, promoted"
module asm ".type table, %object"
module asm "table: .quad internal, .Lprivate, external + 8"
module asm ".size table, 24"
module asm "label:"
module asm ".set renamed, external"
module asm ".weak optional"
module asm ".section own,\22aG\22,%progbits,signature,comdat"
module asm ".long 7"

@internal = internal constant i32 1
@private = private constant i32 2
@external = constant i32 3
@promoted = constant i32 4
@table = external global i64
@label = external hidden global i64
@optional = external global i64
@uses = constant [2 x ptr] [ptr @table, ptr @optional]
