SECTIONS {
    . = 0x40100000;
    .text : { *(.text .text.*) }
}
