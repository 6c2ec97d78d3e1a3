//! What passes between the runner and the helper. Both are compiled with this file.

/// Set to the runner's process id, so that the helper can tell the tool from a program that the tool starts.
pub const PARENT_VARIABLE: &core::ffi::CStr = c"FLINT_WARM_PARENT";

/// The variables that differ from command to command. A copy that is shared has the first command's.
pub const VARYING: [&core::ffi::CStr; 4] = [c"LIT_CURRENT_TESTCASE", c"PWD", c"OLDPWD", c"_"];

/// The helper's first message. After it, each command gets two: its process id, and its wait status.
#[repr(C)]
#[derive(Default)]
pub struct Ready {
    /// The address of the arguments that the process was started with.
    pub arguments: u64,
    /// 1 if a constructor has asked for one of [`VARYING`].
    pub has_read_varying: u64,
}

/// The start of a request, which is sent with three descriptors. C strings follow it: the directory, the arguments and the
/// environment. A request with no arguments asks for code to be mapped from the first descriptor.
#[repr(C)]
#[derive(Default)]
pub struct Header {
    /// The size of the strings.
    pub bytes: u64,
    pub arguments: u64,
    pub variables: u64,
    pub umask: u64,
    /// The starts and ends of code and data, and the starts of heap and stack, which the kernel wants to hear again.
    pub layout: [u64; 6],
    /// The address and the size of the code to be mapped.
    pub code: [u64; 2],
}
