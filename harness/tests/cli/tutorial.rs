pub fn follow(_: &std::ffi::OsStr) {}
