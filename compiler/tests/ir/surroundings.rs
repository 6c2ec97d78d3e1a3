//! A program that `lli` runs inside this process has a directory, variables and descriptors of its own.

use std::os::fd::AsRawFd;
use std::path::Path;

use flint_compiler::{Exit, Invocation, Tool};

/// The exit code of a `main` with this body, where the variable `GIVEN` is `inner`.
fn status(directory: &Path, body: &str) -> u8 {
    let module = format!(
        r#"@given = constant [6 x i8] c"GIVEN\00"
        @path = constant [5 x i8] c"PATH\00"
        @file = constant [5 x i8] c"file\00"
        declare ptr @getenv(ptr)
        declare i32 @setenv(ptr, ptr, i32)
        declare i32 @chdir(ptr)
        declare i32 @creat(ptr, i32)
        declare i32 @close(i32)
        declare ptr @__errno_location()
        define i32 @main() {{ entry: {body} }}"#
    );
    let invocation = Invocation {
        args: &[],
        directory,
        stdin: &mut module.as_bytes(),
        stdout: &mut std::io::sink(),
        stderr: &mut std::io::stderr(),
        notes: None,
        threads: 1,
    };
    let variable = |name: &str| if name == "GIVEN" { Some("inner".into()) } else { None };
    match Tool::Lli.run_in_environment(invocation, &|| false, &variable) {
        Exit::Code(code) => code,
        Exit::Abort => panic!("it aborted"),
    }
}

#[test]
fn the_directory_and_the_variables_are_the_invocations() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("inner")).unwrap();
    let before = std::env::current_dir().unwrap();
    let body = "%inner = call ptr @getenv(ptr @given)
        call i32 @chdir(ptr %inner)
        call i32 @creat(ptr @file, i32 384)
        call i32 @setenv(ptr @given, ptr @file, i32 1)
        %path = call ptr @getenv(ptr @path)
        %has_path = icmp ne ptr %path, null
        %status = zext i1 %has_path to i32
        ret i32 %status";
    assert_eq!(status(folder.path(), body), 0);
    assert!(folder.path().join("inner/file").exists());
    assert_eq!(std::env::current_dir().unwrap(), before);
    assert_eq!(std::env::var_os("GIVEN"), None);
}

#[test]
fn the_hosts_descriptors_are_out_of_reach() {
    let file = tempfile::tempfile().unwrap();
    let body = format!("%status = call i32 @close(i32 {}) ret i32 %status", file.as_raw_fd());
    assert_eq!(status(Path::new(""), &body), u8::MAX);
    file.metadata().unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn files_are_limited_and_closed_even_after_a_fault() {
    let folder = tempfile::tempdir().unwrap();
    let opens_all = "br label %again
        again: %number = call i32 @creat(ptr @file, i32 384)
        %has_failed = icmp slt i32 %number, 0
        br i1 %has_failed, label %done, label %again
        done: %place = call ptr @__errno_location()
        %errno = load i32, ptr %place
        ret i32 %errno";
    const TOO_MANY_FILES: u8 = 24;
    assert_eq!(status(folder.path(), opens_all), TOO_MANY_FILES);
    assert_eq!(status(folder.path(), "call i32 @creat(ptr @file, i32 384) unreachable"), 1);

    let file = folder.path().canonicalize().unwrap().join("file");
    for descriptor in std::fs::read_dir("/proc/self/fd").unwrap() {
        assert_ne!(descriptor.unwrap().path().read_link().ok().as_ref(), Some(&file));
    }
}
