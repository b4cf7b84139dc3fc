; error: 2:1 `.bss.own` can hold only zeros
@data = global i32 1, section ".bss.own"
