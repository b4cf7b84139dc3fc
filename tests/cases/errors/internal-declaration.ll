; error: 2:23 must be `external` or `extern_weak`
declare internal void @missing()
