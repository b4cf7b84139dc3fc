// Starts at EL1 with alignment checks enabled. Floating-point and vector instructions stay disabled.
    .text
    .globl _start
_start:
    mrs x0, sctlr_el1
    orr x0, x0, #2
    msr sctlr_el1, x0
    adr x0, vectors
    msr vbar_el1, x0
    isb
    ldr x0, =stack_top
    mov sp, x0
    bl kernel_main
    // As on x86-64, the exit code is odd.
    orr w1, w0, #1
exit:
    ldr x0, =0x20026            // ADP_Stopped_ApplicationExit
    stp x0, x1, [sp, #-16]!
    mov x1, sp
    mov x0, #0x18               // semihosting's SYS_EXIT
    hlt #0xf000

    .balign 2048
vectors:
    .zero 0x200
    // Any exception but a supervisor call exits with its class.
    mrs x1, esr_el1
    lsr x1, x1, #26
    cmp x1, #0x15
    b.ne exit
    str x30, [sp, #-16]!
    bl handle_exception
    ldr x30, [sp], #16
    eret

    .data
    .balign 16
    .zero 8192
stack_top:
