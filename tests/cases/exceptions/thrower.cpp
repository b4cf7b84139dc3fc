extern "C" void throw_int(int value) { throw value; }
