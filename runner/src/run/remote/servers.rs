//! The servers of a run, and what happens when one cannot be used.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::{Context, Result, bail};
use flint_remote::{Client, Error, Options};

use crate::run::cache::Shelf;
use crate::run::executor::ShouldStop;
use crate::settings;
use crate::sys::console::warn;
use crate::sys::{self, files, secret};

/// One server.
pub struct Server {
    pub client: Client,
    url: String,
    /// What becomes of the run without it.
    consequence: &'static str,
    is_down: AtomicBool,
}

impl Server {
    /// Whether it has been given up for the rest of the run.
    pub fn is_down(&self) -> bool {
        self.is_down.load(Ordering::Relaxed)
    }

    /// Gives it up, with one warning however many calls have failed.
    pub fn give_up(&self, reason: &str) {
        if !self.is_down.swap(true, Ordering::Relaxed) {
            warn(format_args!("lost the server {}: {reason}; {}", self.url, self.consequence));
        }
    }
}

/// The farm and the remote cache, which may be one server.
pub struct Servers<'a> {
    pub settings: &'a settings::Remote,
    executor: Option<Arc<Server>>,
    cache: Option<RemoteCache>,
}

impl<'a> Servers<'a> {
    /// Connects to those that `settings` name. One that cannot be used is left out with a warning, if that is allowed.
    pub fn connect(settings: &'a settings::Remote) -> Result<Servers<'a>> {
        let mut servers = Servers { settings, executor: None, cache: None };
        let mut server = None;
        if let Some(url) = &settings.remote_executor {
            let consequence = if settings.no_remote_fallback { "no test can run" } else { "the tests run here" };
            server = servers.open(url, consequence)?;
            match &server {
                Some(_) if !cfg!(warm_start) => {
                    servers.do_without(url, "this lit is not for 64-bit Linux with glibc", consequence)?;
                }
                Some(server) if !server.client.can_execute() => {
                    servers.do_without(url, "it executes no actions", consequence)?;
                }
                _ => servers.executor = server.clone(),
            }
        }
        let Some(url) = &settings.remote_cache else { return Ok(servers) };
        if settings.remote_cache != settings.remote_executor {
            server = servers.open(url, "only the local cache is used")?;
        }
        let Some(server) = server else { return Ok(servers) };
        if settings.remote_cache_write && !server.client.can_store() {
            servers.do_without(url, "it allows no writes to its cache", "no pass is shared")?;
        }
        servers.cache = Some(RemoteCache {
            may_read: !settings.no_remote_cache_read,
            may_write: AtomicBool::new(settings.remote_cache_write && server.client.can_store()),
            hits: AtomicUsize::new(0),
            server,
        });
        Ok(servers)
    }

    fn open(&self, url: &str, consequence: &'static str) -> Result<Option<Arc<Server>>> {
        match Client::connect(&options(self.settings, url)?, &|| sys::interrupt().is_some()) {
            Ok(client) => {
                Ok(Some(Arc::new(Server { client, url: url.into(), consequence, is_down: AtomicBool::new(false) })))
            }
            Err(Error::Stopped) => Ok(None),
            Err(Error::Invalid(reason)) => bail!(reason),
            Err(error) => self.do_without(url, &error.to_string(), consequence).map(|()| None),
        }
    }

    fn do_without(&self, url: &str, reason: &str, consequence: &str) -> Result<()> {
        if self.settings.no_remote_fallback {
            bail!("cannot use the server {url}: {reason}");
        }
        warn(format_args!("cannot use the server {url}: {reason}; {consequence}"));
        Ok(())
    }

    /// The farm.
    pub fn executor(&self) -> Option<&Server> {
        self.executor.as_deref()
    }

    /// The remote cache.
    pub fn shelf(&self) -> Option<&dyn Shelf> {
        self.cache.as_ref().map(|cache| cache as &dyn Shelf)
    }

    /// How many passes the remote cache has given.
    pub fn cache_hits(&self) -> usize {
        self.cache.as_ref().map_or(0, |cache| cache.hits.load(Ordering::Relaxed))
    }

    /// The files that hold credentials.
    pub fn secret_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.settings.remote_headers.iter().chain(&self.settings.remote_key)
    }
}

fn options(settings: &settings::Remote, url: &str) -> Result<Options> {
    let read = |path: &Option<PathBuf>| path.as_deref().map(files::read).transpose();
    let mut headers = Vec::new();
    if let Some(path) = &settings.remote_headers {
        headers.extend(parse_headers(&files::read_text(path)?, path)?);
    }
    if let Some(text) = secret::headers() {
        headers.extend(parse_headers(&text.to_string_lossy(), secret::HEADERS_VARIABLE.as_ref())?);
    }
    Ok(Options {
        url: url.into(),
        instance: settings.remote_instance.clone().unwrap_or_default(),
        headers,
        authority: read(&settings.remote_ca)?,
        identity: read(&settings.remote_cert)?.zip(read(&settings.remote_key)?),
        retries: settings.remote_retries,
        actions: settings.remote_jobs.get(),
    })
}

/// An error names the line, and never shows it.
fn parse_headers(text: &str, origin: &Path) -> Result<Vec<(String, String)>> {
    let mut headers = Vec::new();
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        if !line.is_empty() && !line.starts_with('#') {
            let (name, value) = line
                .split_once(':')
                .with_context(|| format!("{}:{number}: expected 'Name: value'", origin.display()))?;
            headers.push((name.trim().to_ascii_lowercase(), value.trim().into()));
        }
    }
    Ok(headers)
}

struct RemoteCache {
    server: Arc<Server>,
    may_read: bool,
    may_write: AtomicBool,
    hits: AtomicUsize,
}

impl Shelf for RemoteCache {
    fn may_read(&self) -> bool {
        self.may_read && !self.server.is_down()
    }

    fn may_write(&self) -> bool {
        self.may_write.load(Ordering::Relaxed) && !self.server.is_down()
    }

    fn get(&self, key: &str, should_stop: ShouldStop<'_>) -> Option<Vec<u8>> {
        let found = self.server.client.look_up(key, &|| should_stop() || self.server.is_down());
        if let Err(Error::Unusable(reason)) = &found {
            self.server.give_up(reason);
        }
        found.ok()?
    }

    fn put(&self, key: &str, bytes: Vec<u8>, should_stop: ShouldStop<'_>) {
        // A server that refuses our writes may still be read.
        if let Err(error) = self.server.client.store(key, bytes, &|| should_stop() || !self.may_write())
            && error != Error::Stopped
            && self.may_write.swap(false, Ordering::Relaxed)
        {
            warn(format_args!("cannot write to the cache of {}: {error}; no more passes are shared", self.server.url));
        }
    }

    fn count_hit(&self) {
        self.hits.fetch_add(1, Ordering::Relaxed);
    }
}
