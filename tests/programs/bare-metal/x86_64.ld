SECTIONS {
    . = 0xffffffff80100000;
    .text : AT(0x100000) { *(.text .text.* .ltext) }
    .note : { *(.note.*) }
    .data : { *(.rodata .rodata.* .data .data.*) }
}
