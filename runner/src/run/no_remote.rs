//! `remote` for a build without the feature: its flags are errors.

use std::convert::Infallible;
use std::ffi::OsString;
use std::marker::PhantomData;

use anyhow::{Result, bail};

use super::cache::Shelf;
use super::executor::Dispatcher;
use crate::model::history::History;
use crate::model::outcome::Outcome;
use crate::model::test::{Suite, Test};
use crate::settings::{self, Execution};
use crate::sys::mailbox::ForkServer;
use crate::sys::scratch::Scratch;

const ABSENT: &str = "this lit was built without the feature 'remote'";

pub fn act(_: &[OsString]) -> Result<u8> {
    bail!(ABSENT)
}

pub struct Servers;

impl Servers {
    pub fn connect(settings: &settings::Remote) -> Result<Servers> {
        if settings.remote_executor.is_some() || settings.remote_cache.is_some() {
            bail!(ABSENT);
        }
        Ok(Servers)
    }

    pub fn shelf(&self) -> Option<&dyn Shelf> {
        None
    }
}

pub struct Remote<'a>(Infallible, PhantomData<&'a ()>);

impl<'a> Remote<'a> {
    pub fn new(
        _: &Servers,
        _: &[Test],
        _: &Execution,
        _: Option<&ForkServer>,
        _: &Scratch,
        _: fn(&Suite) -> History,
    ) -> Result<Option<Remote<'a>>> {
        Ok(None)
    }

    pub fn dispatcher(&self) -> &dyn Dispatcher {
        match self.0 {}
    }

    pub fn count(&self, _: &Outcome) {}

    pub fn conclude(&self, _: bool) -> Result<()> {
        Ok(())
    }
}
