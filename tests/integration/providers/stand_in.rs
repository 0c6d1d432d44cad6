//! A project in which `init` seems to have installed a provider named `toy`.

use super::server::{Call, Complaint, Conduct, State, error, serve};
use crate::support::{Project, Run, TFGUARD, stand_in, with_line};
use base64::Engine;
use rmpv::Value;
use sha2::{Digest, Sha256};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub const ADDRESS: &str = "registry.opentofu.org/hashicorp/toy";
pub const LOCK_FILE: &str = ".terraform.lock.hcl";
pub const PAINTED: &str =
    "variable \"colour\" {}\nresource \"toy_box\" \"b\" { colour = var.colour }\n";
pub const GOOD: &str = "plan -var colour=red";
pub const BAD: &str = "plan -var colour=Blue";

pub struct Toy {
    pub project: Project,
    state: Arc<Mutex<State>>,
}

/// The usual rule of the stand-in.
pub fn red_or_blue(arguments: &Value) -> Vec<Complaint> {
    match arguments["colour"].as_str() {
        None | Some("red" | "blue") => Vec::new(),
        Some(other) => {
            let words = format!(r#"expected colour to be one of ["red" "blue"], got {other}"#);
            vec![error("colour", words)]
        }
    }
}

/// Where a provider's package lies in a data folder.
pub fn package_folder(name: &str) -> String {
    let system = std::env::consts::OS.replace("macos", "darwin");
    let processor = std::env::consts::ARCH.replace("x86_64", "amd64");
    let processor = processor.replace("aarch64", "arm64");
    format!("providers/registry.opentofu.org/hashicorp/{name}/1.2.0/{system}_{processor}")
}

/// Waits for something that another process is about to do.
#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let held = (0..3000).any(|_| {
        holds() || {
            std::thread::sleep(Duration::from_millis(10));
            false
        }
    });
    assert!(held, "it never happened that {what}");
}

/// A dead process that nobody has waited for yet still answers to `kill`.
pub fn is_running(process: &str) -> bool {
    let status = fs::read_to_string(format!("/proc/{process}/stat")).unwrap_or_default();
    // SAFETY: signal zero is not sent.
    !status.contains(") Z") && unsafe { libc::kill(process.parse().unwrap(), 0) } == 0
}

impl Toy {
    pub fn new(configuration: &str) -> Toy {
        let files = [
            ("main.tf", configuration),
            (LOCK_FILE, ""),
            ("notes/starts", ""),
        ];
        let state = State {
            conduct: Conduct::Judges(red_or_blue),
            size_type: r#""number""#,
            needs_schema_call: false,
            calls: Vec::new(),
        };
        let toy = Toy {
            project: Project::new(&files),
            state: Arc::new(Mutex::new(state)),
        };
        serve(&toy.project.path("notes/socket"), toy.state.clone());
        toy.install("toy");
        toy
    }

    pub fn that(self, conduct: Conduct) -> Toy {
        self.server().conduct = conduct;
        self
    }

    /// Installs the stand-in under a name, and adds it to the lock file.
    pub fn install(&self, name: &str) {
        let file = format!("terraform-provider-{name}_v1.2.0");
        let program = format!(".terraform/{}/{file}", package_folder(name));
        self.project.install(stand_in("provider"), &program);
        let digest = Sha256::digest(self.project.read(&program));
        let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let listing = Sha256::digest(format!("{digest}  {file}\n"));
        let hash = base64::engine::general_purpose::STANDARD.encode(listing);
        let entry = format!(
            "provider \"{}\" {{\n  version = \"1.2.0\"\n  hashes = [\n    \"h1:{hash}\",\n  ]\n}}\n",
            ADDRESS.replace("toy", name)
        );
        self.project
            .write(LOCK_FILE, &(self.project.read(LOCK_FILE) + &entry));
    }

    pub fn server(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// `STAND_IN_START` is the protocol to speak, or a way to misbehave.
    pub fn prepare(&self, program: &str) -> Command {
        let mut command = self.project.command(program);
        command.env("STAND_IN_NOTES", self.project.path("notes"));
        command.env("STAND_IN_START", "5");
        command.env("XDG_CACHE_HOME", self.project.path("cache"));
        command.env("TFGUARD_ENGINE", "tofu");
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.prepare(TFGUARD);
        with_line(&mut command, line);
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// Runs, and checks that the engine was reached.
    #[track_caller]
    pub fn passes(&self, line: &str) -> Run {
        let run = self.run(line).exits(0);
        assert!(run.reached_engine(), "{}", run.text());
        run
    }

    #[track_caller]
    pub fn passes_quietly(&self, line: &str) {
        assert_eq!(self.passes(line).stderr, "");
    }

    #[track_caller]
    pub fn blocks(&self, line: &str) -> Run {
        self.run(line)
            .exits(1)
            .says("provider-refused")
            .lacks("ENGINE")
    }

    pub fn cache_files(&self) -> Vec<PathBuf> {
        let folders = fs::read_dir(self.project.path("cache/tfguard")).unwrap();
        let files = folders.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
        files.map(|file| file.unwrap().path()).collect()
    }

    pub fn starts(&self) -> usize {
        self.project.read("notes/starts").lines().count()
    }

    /// The arguments of each request to validate so far.
    pub fn sent(&self) -> Vec<Value> {
        self.server()
            .calls
            .iter()
            .filter_map(Call::arguments)
            .collect()
    }

    pub fn methods(&self) -> Vec<String> {
        let server = self.server();
        server
            .calls
            .iter()
            .map(|call| call.method.clone())
            .collect()
    }

    /// The id of each program that was started, the id of its child, and the folder of its socket.
    pub fn traces(&self) -> Vec<[String; 3]> {
        let words = |line: &str| line.splitn(3, ' ').map(str::to_owned).collect::<Vec<_>>();
        let starts = self.project.read("notes/starts");
        starts
            .lines()
            .map(|line| words(line).try_into().unwrap())
            .collect()
    }

    #[track_caller]
    pub fn left_nothing_behind(&self) {
        assert!(self.starts() > 0, "no provider was started");
        for [program, child, folder] in self.traces() {
            assert!(!is_running(&program), "the provider still runs");
            assert!(!Path::new(&folder).exists(), "{folder} is still there");
            eventually("the provider's child ended", || !is_running(&child));
        }
    }
}
