; run: exit 7
target datalayout = "e-ve-pz1(private):64:64"

module asm(target_features: "", target_cpu: "generic")
    ".pushsection .rodata"
    "status: .byte 4"
module asm ".popsection"

@status = external hidden constant i8
@addend = global i32 3, section "typed", !elf_section_properties !0

define float @convert(i32 %value) flatten noipa nooutline denormal_fpenv(ieee|dynamic, float: ieee) prefalign(256) {
  %converted = uitofp nnan nneg i32 %value to float
  ret float %converted
}

define i32 @main() {
  %byte = load i8, ptr @status
  %addend = load i32, ptr @addend
  %base = sitofp reassoc i8 %byte to float
  %converted = call float @convert(i32 %addend)
  %sum = fadd float %base, %converted
  %integer = fptosi float %sum to i32
  %misalignment = and i32 ptrtoint (ptr @convert to i32), 255
  %status = add i32 %integer, %misalignment
  ret i32 %status
}

!0 = !{i32 1, i32 4}
