; compare-with-llc: symbols
$"a, comdat" = comdat any

@"a, comdat" = global ptr @"1st; .error", comdat
@"1st; .error" = global ptr @"%rax # é", section "a séction, too"
@"%rax # é" = internal global ptr @"$dollar"
@"$dollar" = global ptr @"x0"
@x0 = external global i8
