#include <stdio.h>

int compute_result(void);

int main(void) { printf("%d\n", compute_result()); }
