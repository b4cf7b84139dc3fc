int variable = 2;
int tentative = 3;
int function(void) { return 5; }
