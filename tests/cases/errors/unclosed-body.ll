; error: 2:22 unclosed `{`
define void @first() {
  ret void

define void @second() {
  ret void
}
