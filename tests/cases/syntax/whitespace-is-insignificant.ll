; run: exit 42
define i32 @main(){%a=call i32 @forty()%b=extractvalue{i32,i8}{i32 2,i8 0},0 ; a comment with } and "
%c=add i32 %a,%b ret i32 %c}@braces=constant[2 x i8]c"}{"define i32 @forty()prefix{i8
} {i8 1
} { /* a block comment with }
and a " */ br label %"odd } name" "odd } name": br label %-1 -1: ret i32 40
  }
