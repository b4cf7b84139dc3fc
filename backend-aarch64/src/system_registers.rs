//! Access to system registers, and to x18, by name.

use llc_backend::RegisterAccess;

/// The `PSTATE` fields, to which `msr` writes a four-bit immediate.
const PSTATE_FIELDS: [&str; 9] = ["allint", "daifclr", "daifset", "dit", "pan", "spsel", "ssbs", "tco", "uao"];

/// Returns the template and the constraints of the access. `name` may be `op0:op1:CRn:CRm:op2`.
pub fn get_access_template(name: &str, access: RegisterAccess) -> Option<(String, &'static str)> {
    let name = match name.split(':').collect::<Vec<_>>()[..] {
        [op0, op1, crn, crm, op2] => format!("s{op0}_{op1}_c{crn}_c{crm}_{op2}"),
        _ => name.to_ascii_lowercase(),
    };
    let is_general_purpose = matches!(&*name, "sp" | "fp" | "lr")
        || name.strip_prefix(['x', 'w']).is_some_and(|number| number.parse::<u8>().is_ok());
    let is_identifier = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    Some(match access {
        RegisterAccess::Write | RegisterAccess::WriteConstant(_) if matches!(&*name, "x18" | "w18") => {
            ("mov x18, $0".into(), "r")
        }
        _ if is_general_purpose || !is_identifier => return None,
        RegisterAccess::Read => (format!("mrs $0, {name}"), "=r"),
        RegisterAccess::WriteConstant(value @ ..16) if PSTATE_FIELDS.contains(&&*name) => {
            (format!("msr {name}, #{value}"), "r")
        }
        RegisterAccess::Write | RegisterAccess::WriteConstant(_) => (format!("msr {name}, $0"), "r"),
    })
}
