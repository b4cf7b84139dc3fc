; error: 2:32 string
@greeting = constant [2 x i8] c"hi
@farewell = constant [3 x i8] c"bye"
