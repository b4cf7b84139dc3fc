; error: 2:1 must have default visibility
@local = internal hidden global i8 0
