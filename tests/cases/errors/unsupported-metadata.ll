; error: 2:13 the metadata `!pcsections` is not supported
define void @covered() !pcsections !0 {
  ret void
}

!0 = !{!"section"}
