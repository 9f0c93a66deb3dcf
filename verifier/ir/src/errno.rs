//! The values of `errno`.

pub const ERANGE: i32 = 34;
/// What `errno` holds where its real value is not known. A run that reads it then is unsupported.
pub const UNKNOWN: i32 = i32::MIN;
