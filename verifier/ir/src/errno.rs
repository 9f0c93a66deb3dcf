//! The values of `errno`.

pub const ENOENT: i32 = 2;
pub const EBADF: i32 = 9;
pub const EINVAL: i32 = 22;
pub const ERANGE: i32 = 34;
/// What `errno` holds where its real value is not known. A run that reads it then is unsupported.
pub const UNKNOWN: i32 = i32::MIN;

/// What `perror` prints for an error that the library may set.
pub fn message(error: i32) -> Option<&'static str> {
    Some(match error {
        0 => "Success",
        ENOENT => "No such file or directory",
        EBADF => "Bad file descriptor",
        EINVAL => "Invalid argument",
        ERANGE => "Numerical result out of range",
        _ => return None,
    })
}
