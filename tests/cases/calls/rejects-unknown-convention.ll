; error: 4:3 cc 1000
declare cc 1000 void @strange()
define void @caller() {
  call cc 1000 void @strange()
  ret void
}
