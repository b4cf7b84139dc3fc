int variable = 2;
int function(void) { return 3; }
int local_variable = 5;
int local_function(void) { return 7; }
int protected_function(void) { return 11; }
