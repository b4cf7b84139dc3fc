; error: 2:1 only an array can be `appending`
@list = appending global i8 0
