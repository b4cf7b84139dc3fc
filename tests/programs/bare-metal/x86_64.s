# Enters long mode from the PVH entry point, with the first gigabyte mapped at 0 and at BASE. SSE stays disabled.
    .set BASE, 0xffffffff80000000

    .section .note.Xen, "a", @note
    .balign 4
    .long 4, 8, 18
    .asciz "Xen"
    .quad _start - BASE

    .text
    .globl _start
    .code32
_start:
    mov $0x20, %eax             # CR4.PAE
    mov %eax, %cr4
    mov $top_table - BASE, %eax
    mov %eax, %cr3
    mov $0xc0000080, %ecx       # EFER.LME
    rdmsr
    or $0x100, %eax
    wrmsr
    mov $0x80000001, %eax       # CR0.PG and CR0.PE
    mov %eax, %cr0
    lgdt gdt_descriptor - BASE
    ljmp $8, $start64 - BASE

    .macro set_gate vector, handler
    mov $\handler, %rax
    mov %rax, idt + 16 * \vector + 4
    mov %ax, idt + 16 * \vector
    movl $0x8e000008, idt + 16 * \vector + 2
    .endm

    .code64
start64:
    xor %eax, %eax
    mov %eax, %ss
    mov $stack_top, %rsp
    set_gate 3, handle_breakpoint
    set_gate 13, handle_fault
    lidt idt_descriptor
    mov $kernel_main, %rax
    call *%rax
    # isa-debug-exit exits with twice the value plus one.
    shr %eax
    out %eax, $0xf4

    .data
    .balign 4096
top_table:
    .quad gigabyte_table - BASE + 3
    .fill 510, 8, 0
    .quad gigabyte_table - BASE + 3
gigabyte_table:
    .quad 0x83
    .fill 509, 8, 0
    .quad 0x83, 0
gdt:
    .quad 0, 0x00af9a000000ffff
gdt_descriptor:
    .word 15
    .long gdt - BASE
idt_descriptor:
    .word 16 * 16 - 1
    .quad idt
    .balign 16
idt:
    .zero 16 * 16 + 8192
stack_top:
