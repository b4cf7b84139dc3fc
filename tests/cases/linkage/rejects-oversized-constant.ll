; error: 2:1 larger than the limit of 4 GiB
@terabyte = constant [1099511627776 x i8] zeroinitializer
