; target: aarch64
; run: exit 1
; link: backtrace.c
declare i32 @reaches_main()

define i32 @main() uwtable "sign-return-address"="all" "sign-return-address-key"="b_key" "branch-target-enforcement" {
  %found = callbr i32 asm sideeffect "bl $1; adr x9, ${2:l}; br x9", "={x0},S,!i,~{x9},~{lr}"(ptr @reaches_main) to label %next [label %taken]
next:
  ret i32 0
taken:
  ret i32 %found
}
