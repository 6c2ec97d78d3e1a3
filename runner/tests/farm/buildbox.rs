//! A real server, whose workers have a bare root.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::project::{Project, eventually};

/// The server. It is killed when this is dropped.
pub struct BuildBox {
    pub url: String,
    port: u16,
    store: tempfile::TempDir,
    process: Child,
}

fn programs() -> String {
    std::env::var("BUILDBOX_BIN").unwrap_or_else(|_| "/opt/buildbox".into())
}

/// A port that was ours a moment ago, and on which nothing listens.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn spawn(port: u16, store: &tempfile::TempDir) -> Child {
    let mut command = Command::new(format!("{}/buildbox-casd", programs()));
    command.arg(format!("--bind=127.0.0.1:{port}")).arg(format!("--buildbox-run={}/buildbox-run", programs()));
    command.args(["--jobs=2", "--reserved=1M"]).arg(store.path().join("store")).env("BUILDBOX_STAGER", "copy-or-link");
    let process = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    assert!(eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok()), "BuildBox does not start");
    process
}

impl BuildBox {
    /// `None` if it or its sandbox is missing.
    pub fn start(project: &Project) -> Option<BuildBox> {
        if !project.has(&format!("test -x {}/buildbox-casd && bwrap --unshare-all --bind / / true", programs())) {
            return None;
        }
        let (port, store) = (free_port(), tempfile::tempdir().unwrap());
        Some(BuildBox { url: format!("grpc://127.0.0.1:{port}"), port, process: spawn(port, &store), store })
    }

    pub fn kill(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }

    /// Kills it, and starts it again on the same port.
    pub fn restart(&mut self, keeps_its_store: bool) {
        self.kill();
        std::thread::sleep(Duration::from_millis(200));
        if !keeps_its_store {
            self.store = tempfile::tempdir().unwrap();
        }
        self.process = spawn(self.port, &self.store);
    }
}

impl Drop for BuildBox {
    fn drop(&mut self) {
        self.kill();
    }
}
