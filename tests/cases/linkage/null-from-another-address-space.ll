; compare-with-llc: symbols
@cast = global ptr addrspace(1) addrspacecast (ptr null to ptr addrspace(1))
@member = global { i32, ptr } { i32 0, ptr addrspacecast (ptr addrspace(1) null to ptr) }
@plain = global ptr addrspace(1) null
@address = global ptr addrspace(1) addrspacecast (ptr @plain to ptr addrspace(1))
