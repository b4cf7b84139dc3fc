; compare-with-llc: symbols
@terabyte = global [1099511627776 x i8] zeroinitializer
