//! Sets linker options that reduce start-up time. For a tiny module, dynamic relocation of the executable would take
//! 20% of the run time, and loading the unwinder as a shared library 10%.

fn main() {
    let get_target_cfg = |name: &str| std::env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    if get_target_cfg("OS") == "linux"
        && get_target_cfg("ENV") == "gnu"
        && !get_target_cfg("FEATURE").contains("crt-static")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-lgcc_eh,--pop-state");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
