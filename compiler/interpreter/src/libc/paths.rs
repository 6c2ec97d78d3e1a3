//! The functions that name a file without opening it, and temporary files.
//!
//! The working directory is the program's own, so `chdir` does not move the host.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::PathBuf;

use rustix::fs::{Access, Mode, OFlags};
use rustix::io::Errno;

use super::descriptors::position;
use crate::library::Function;
use crate::machine::Machine;
use crate::memory::Origin;
use crate::{Result, Stop};

/// The end of a template, which random letters replace.
const PLACEHOLDER: &[u8] = b"XXXXXX";

/// The status of a function that has nothing else to return.
fn status<E: Into<Stop>>(outcome: std::result::Result<(), E>) -> Result<u64> {
    outcome.map(|()| 0).map_err(Into::into)
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "unlink" => |m, c| status(fs::remove_file(m.path(c[0])?)),
        "rmdir" => |m, c| status(fs::remove_dir(m.path(c[0])?)),
        "remove" => |m, c| {
            let path = m.path(c[0])?;
            status(if fs::symlink_metadata(&path)?.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) })
        },
        "rename" => |m, c| status(fs::rename(m.path(c[0])?, m.path(c[1])?)),
        "mkdir" => |m, c| status(fs::DirBuilder::new().mode(c[1] as u32).create(m.path(c[0])?)),
        "link" => |m, c| status(fs::hard_link(m.path(c[0])?, m.path(c[1])?)),
        "symlink" => |m, c| status(std::os::unix::fs::symlink(OsStr::from_bytes(&m.text(c[0])?), m.path(c[1])?)),
        "readlink" => |m, c| {
            let mut target = fs::read_link(m.path(c[0])?)?.into_os_string().into_vec();
            target.truncate(c[2] as usize);
            m.memory.write(c[1], &target)?;
            Ok(target.len() as u64)
        },
        "access" => |m, c| status(rustix::fs::access(m.path(c[0])?, Access::from_bits_retain(c.int(1) as _))),
        "truncate" => {
            |m, c| status(fs::File::options().write(true).open(m.path(c[0])?)?.set_len(position(c.signed(1))?))
        }
        "chmod" => |m, c| status(fs::set_permissions(m.path(c[0])?, fs::Permissions::from_mode(c[1] as u32))),
        "fchmod" => |m, c| {
            let file = m.library.descriptors.file(c.int(0), Errno::INVAL)?;
            status(file.set_permissions(fs::Permissions::from_mode(c[1] as u32)))
        },
        "fchown" => |m, c| {
            let file = m.library.descriptors.file(c.int(0), Errno::INVAL)?;
            status(std::os::unix::fs::fchown(&*file, Some(c[1] as u32), Some(c[2] as u32)))
        },

        "chdir" => |m, c| {
            // The dot makes this fail for what is no directory, or may not be entered.
            let path = m.path(c[0])?.join(".");
            fs::metadata(&path)?;
            m.library.directory = fs::canonicalize(path)?;
            Ok(0)
        },
        "getcwd" => {
            |m, c| m.put_real_path(m.resolve(b".")?, c[0], if c[0] == 0 && c[1] == 0 { u64::MAX } else { c[1] })
        }
        "realpath" => |m, c| m.put_real_path(m.path(c[0])?, c[1], u64::MAX),

        "mkstemp" => |m, c| {
            let (flags, mode) = (OFlags::RDWR | OFlags::CREATE | OFlags::EXCL, Mode::RUSR | Mode::WUSR);
            m.fill_template(c[0], |m, name| Ok(m.open(name, flags, mode)? as u64))
        },
        "mkdtemp" => |m, c| {
            m.fill_template(c[0], |m, name| status(fs::DirBuilder::new().mode(0o700).create(m.resolve(name)?)))?;
            Ok(c[0])
        },
        // The buffer is too small for the name of any other directory.
        "tmpnam" => |m, c| {
            let template = b"/tmp/fileXXXXXX";
            let buffer =
                if c[0] == 0 { m.static_object("the temporary name", template.len() as u64 + 1)? } else { c[0] };
            m.put_text(buffer, template)?;
            m.fill_template(buffer, |m, name| match fs::symlink_metadata(m.resolve(name)?) {
                Ok(_) => Err(Errno::EXIST.into()),
                Err(_) => Ok(buffer),
            })
        },
        _ => return None,
    })
}

impl Machine<'_, '_> {
    /// The host's name for a path of the program.
    pub(super) fn resolve(&self, path: &[u8]) -> Result<PathBuf> {
        if path.is_empty() {
            return Err(Errno::NOENT.into());
        }
        Ok(self.library.directory.join(OsStr::from_bytes(path)))
    }

    pub(super) fn path(&self, address: u64) -> Result<PathBuf> {
        self.resolve(&self.text(address)?)
    }

    /// Without a buffer, the result is a new block.
    fn put_real_path(&mut self, path: PathBuf, buffer: u64, room: u64) -> Result<u64> {
        let real = fs::canonicalize(path)?.into_os_string().into_vec();
        if real.len() as u64 >= room {
            Err(Errno::RANGE.into())
        } else if buffer == 0 {
            self.new_text(&real, Origin::Heap)
        } else {
            self.put_text(buffer, &real).map(|()| buffer)
        }
    }

    /// Gives a template random endings until `make` finds one that is not taken.
    fn fill_template(&mut self, template: u64, make: impl Fn(&mut Self, &[u8]) -> Result<u64>) -> Result<u64> {
        let mut name = self.text(template)?;
        let stem = name.strip_suffix(PLACEHOLDER).ok_or(Errno::INVAL)?.len();
        for _ in 0..1000 {
            name[stem..].fill_with(|| fastrand::alphanumeric() as u8);
            self.put_text(template, &name)?;
            match make(self, &name) {
                Err(Stop::Failed(Errno::EXIST)) => {}
                made => return made,
            }
        }
        Err(Errno::EXIST.into())
    }
}
