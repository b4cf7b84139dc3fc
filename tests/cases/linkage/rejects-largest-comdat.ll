; error: 3:1 ELF has only `any` and `nodeduplicate` comdats
$data = comdat largest
@data = global i32 1, comdat
