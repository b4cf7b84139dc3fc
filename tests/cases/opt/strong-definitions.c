const long setting = 4;

long answer(void) { return 2; }
