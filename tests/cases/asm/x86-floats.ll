; target: x86_64
; run: exit 0
; link: show.c
; compare-with-llc: output
declare void @show_double(double)

define i32 @main() {
  %root = call x86_fp80 asm "fsqrt", "={st},0"(x86_fp80 0xK40039000000000000000)
  %angle = call x86_fp80 asm "fpatan", "={st},0,{st(1)},~{st(1)}"(x86_fp80 %root, x86_fp80 %root)
  %a = fptrunc x86_fp80 %angle to double
  call void @show_double(double %a)
  br label %again

; An input that is not popped would overflow the x87 register stack.
again:
  %total = phi double [0.0, %0], [%next, %again]
  %next = call double asm "fadd $2, $0", "=&{st},0,f"(double %total, double 1.0)
  %more = fcmp olt double %next, 20.0
  br i1 %more, label %again, label %done

done:
  call void @show_double(double %next)
  %both = call {double, float} asm "fsincos", "={st},={st(1)},0"(double 1.0)
  %sine = extractvalue {double, float} %both, 1
  %b = fpext float %sine to double
  call void @show_double(double %b)
  %lanes = call <2 x double> asm "xorps %xmm7, %xmm7; addpd $2, $0", "=x,0,x,~{xmm7}"(<2 x double> <double 1.0, double 2.0>, <2 x double> <double 3.0, double 4.5>)
  %c = extractelement <2 x double> %lanes, i32 1
  call void @show_double(double %c)
  %d = call double asm "cvtss2sd $1, $0", "=x,x"(float 2.5)
  call void @show_double(double %d)
  %e = call double asm "btcq $$63, $0", "=r,0"(double %d)
  call void @show_double(double %e)
  ret i32 0
}
