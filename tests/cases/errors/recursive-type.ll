; error: 2:1 recursive type contains itself
%outer = type { [2 x %inner] }
%inner = type { %outer }
