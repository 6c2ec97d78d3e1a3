//! The flags of the small built-ins.

use std::ffi::{OsStr, OsString};

use super::Lacks;
use crate::sys;

/// Arguments, sorted into flags without values and operands.
pub struct Flags<'a> {
    pub letters: Vec<u8>,
    pub operands: Vec<&'a OsStr>,
}

impl<'a> Flags<'a> {
    /// Accepts the one-letter flags in `short`, also in clusters, and the `long` flags, each of which stands for a letter.
    pub fn parse(
        arguments: impl IntoIterator<Item = &'a OsString>,
        short: &str,
        long: &[(&str, u8)],
    ) -> Result<Flags<'a>, Lacks> {
        let mut flags = Flags { letters: Vec::new(), operands: Vec::new() };
        let mut arguments = arguments.into_iter().map(OsString::as_os_str);
        while let Some(argument) = arguments.next() {
            match sys::bytes(argument) {
                b"--" => flags.operands.extend(&mut arguments),
                [b'-', cluster @ ..] if !cluster.is_empty() => match long.iter().find(|(name, _)| argument == *name) {
                    Some((_, letter)) => flags.letters.push(*letter),
                    None if cluster.iter().all(|letter| short.as_bytes().contains(letter)) => {
                        flags.letters.extend(cluster)
                    }
                    None => return Err(Lacks(argument.display().to_string())),
                },
                _ => flags.operands.push(argument),
            }
        }
        Ok(flags)
    }

    pub fn has(&self, letter: u8) -> bool {
        self.letters.contains(&letter)
    }
}
