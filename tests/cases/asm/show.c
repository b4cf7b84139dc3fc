#include <stdio.h>

void show(long value) { printf("%lx\n", value); }

void show_double(double value) { printf("%g\n", value); }
