; error: 2:13 strategy `custom` is not supported
define void @f() gc "custom" {
  ret void
}
