//! What is started, what it is sent, and that nothing it does stops the engine or outlives tfguard.

use super::server::{Complaint, Conduct, error};
use super::stand_in::{BAD, GOOD, LOCK_FILE, PAINTED, Toy, eventually, package_folder};
use crate::support::{Run, TFGUARD};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

#[test]
fn a_program_that_the_lock_file_does_not_vouch_for_is_never_started() {
    let folder = format!(".terraform/{}", package_folder("toy"));
    let program = format!("{folder}/terraform-provider-toy_v1.2.0");
    let edit = |toy: &Toy, file: &str, from: &str, to: &str| {
        toy.project
            .write(file, &toy.project.read(file).replace(from, to));
    };
    let changes: [&dyn Fn(&Toy); 6] = [
        &|toy| edit(toy, &program, "Stands", "stands"),
        &|toy| toy.project.write(&format!("{folder}/library.so"), "more"),
        &|toy| edit(toy, LOCK_FILE, "h1:", "h1:A"),
        &|toy| edit(toy, LOCK_FILE, "h1:", "zh:"),
        &|toy| edit(toy, LOCK_FILE, "]", ""),
        &|toy| std::fs::remove_file(toy.project.path(LOCK_FILE)).unwrap(),
    ];
    for change in changes {
        let toy = Toy::new(PAINTED);
        // The hash is remembered only once the file is no longer brand new.
        eventually("the hash was remembered", || {
            toy.blocks(BAD);
            toy.cache_files()
                .iter()
                .any(|file| file.extension().unwrap() == "hash")
        });
        let before = toy.starts();
        change(&toy);
        toy.passes_quietly(BAD);
        assert_eq!(toy.starts(), before);
    }
}

#[test]
fn a_provider_is_asked_only_for_schemas_and_validation() {
    let configuration = r#"
        provider "toy" { colour = "red" }
        resource "toy_box" "b" {}
        data "toy_box" "b" {}
        ephemeral "toy_box" "b" {}
    "#;
    let five = [
        "GetSchema",
        "PrepareProviderConfig",
        "ValidateDataSourceConfig",
        "ValidateEphemeralResourceConfig",
        "ValidateResourceTypeConfig",
    ];
    let six = [
        "GetProviderSchema",
        "ValidateDataResourceConfig",
        "ValidateEphemeralResourceConfig",
        "ValidateProviderConfig",
        "ValidateResourceConfig",
    ];
    for (protocol, expected) in [(5, five), (6, six)] {
        let toy = Toy::new(configuration);
        toy.passes_quietly(&format!("STAND_IN_START={protocol} plan"));
        let mut methods = toy.methods();
        methods.sort();
        assert_eq!(
            methods,
            expected.map(|name| format!("/tfplugin{protocol}.Provider/{name}"))
        );
        toy.left_nothing_behind();
    }
}

#[test]
fn a_provider_that_fails_to_start_is_ended_with_its_children_and_the_engine_runs() {
    for (conduct, words) in [
        ("crashes", "stopped"),
        ("babbles", "protocol"),
        ("floods", "protocol"),
        ("7", "protocol"),
    ] {
        let toy = Toy::new(PAINTED);
        let run = toy.passes(&format!("STAND_IN_START={conduct} {BAD}"));
        run.says("warning[not-checked]")
            .says("hashicorp/toy")
            .says(words);
        toy.left_nothing_behind();
    }
}

#[test]
fn a_provider_that_fails_in_a_call_is_ended_with_its_children_and_the_engine_runs() {
    for (conduct, words) in [
        (Conduct::HangsUp, "stopped"),
        (Conduct::SendsGarbage, "protocol"),
    ] {
        let toy = Toy::new(PAINTED).that(conduct);
        toy.passes(BAD).says("warning[not-checked]").says(words);
        toy.left_nothing_behind();
    }
}

#[test]
fn providers_that_hang_as_they_start_share_one_budget() {
    let toy = Toy::new(&format!("{PAINTED}resource \"game_box\" \"b\" {{}}\n"));
    toy.install("game");
    let mut command = toy.command(&format!("STAND_IN_START=hangs {BAD}"));
    let tfguard = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    eventually("both ran at once", || {
        let running = toy.traces().into_iter();
        running
            .filter(|[program, ..]| super::stand_in::is_running(program))
            .count()
            == 2
    });
    let run = Run::from(tfguard.wait_with_output().unwrap());
    run.exits(0)
        .says("ENGINE")
        .says("hashicorp/game")
        .says("hashicorp/toy")
        .says("8 seconds");
    toy.left_nothing_behind();
}

#[test]
fn a_provider_that_hangs_in_a_call_shows_progress_on_a_terminal_and_is_ended() {
    let toy = Toy::new(PAINTED).that(Conduct::Hangs);
    let mut command = toy.command(BAD);
    command.env("TERM", "xterm").stdin(Stdio::inherit());
    let mut terminal = rexpect::session::spawn_command(command, Some(60_000)).unwrap();
    terminal.exp_string("asking hashicorp/toy").unwrap();
    terminal.exp_string("8 seconds").unwrap();
    terminal.exp_string("ENGINE").unwrap();
    toy.left_nothing_behind();
}

#[test]
fn a_complaint_about_no_argument_or_a_warning_blocks_nothing() {
    fn nonsense(_: &rmpv::Value) -> Vec<Complaint> {
        let warning = Complaint {
            is_error: false,
            ..error("colour", "colour is deprecated")
        };
        vec![
            error("", "The client is not set up"),
            error("flavour.3", "No"),
            warning,
        ]
    }
    let toy = Toy::new(PAINTED).that(Conduct::Judges(nonsense));
    toy.passes_quietly(GOOD);
    assert_eq!(toy.sent().len(), 1);
}

fn signal(tfguard: &Child, signal: i32) {
    // SAFETY: the process is this test's own child.
    assert_eq!(unsafe { libc::kill(tfguard.id() as i32, signal) }, 0);
}

#[test]
fn a_signal_ends_tfguard_and_leaves_no_process_or_socket() {
    for number in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        for (start, calls) in [("hangs", 0), ("5", 2)] {
            let toy = Toy::new(PAINTED).that(Conduct::Hangs);
            let mut command = toy.command(&format!("STAND_IN_START={start} {BAD}"));
            // SAFETY: the closure makes one async-signal-safe call. The tests themselves may run under `nohup`.
            unsafe {
                std::os::unix::process::CommandExt::pre_exec(&mut command, move || {
                    libc::signal(number, libc::SIG_DFL);
                    Ok(())
                })
            };
            let tfguard = command.stdout(Stdio::piped()).spawn().unwrap();
            eventually("it hung", || {
                toy.starts() == 1 && toy.methods().len() == calls
            });
            signal(&tfguard, number);
            let output = tfguard.wait_with_output().unwrap();
            assert_eq!(output.status.signal(), Some(number));
            assert_eq!(output.stdout, b"");
            toy.left_nothing_behind();
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_engine_inherits_no_child_no_descriptor_and_no_change_to_its_signals() {
    let toy = Toy::new(PAINTED);
    let report = "read -r children </proc/$$/task/$$/children; echo \"$children\"; ls /proc/$$/fd; grep -E '^Sig(Ign|Blk)' /proc/self/status";
    toy.project.script("bin/tofu", report);
    let inherited = |providers: &str| {
        let line = format!("trap '' HUP; exec '{TFGUARD}' {GOOD}");
        let mut shell = toy.prepare("sh");
        shell.env("TFGUARD_ENGINE", toy.project.path("bin/tofu"));
        Run::of(
            shell
                .env("TFGUARD_PROVIDERS", providers)
                .args(["-c", &line]),
        )
        .says("SigIgn")
        .stdout
    };
    assert_eq!(inherited("off"), inherited("on"));
    assert_eq!(toy.starts(), 1);
}

#[test]
fn no_secret_is_sent() {
    let configuration = r#"
        variable "marked" { sensitive = true }
        variable "db_password" {}
        variable "for_the_code" {}
        variable "for_once" {}
        variable "locks" { type = any }
        resource "toy_box" "b" {
          colour = "Blue"
          shade  = "dark ${var.for_the_code}"
          labels = { a = var.marked, b = var.db_password, c = "plain" }
          extra  = { deep = [var.marked] }
          code   = var.for_the_code
          once   = var.for_once
          locks  = var.locks
          slot { toy = upper(var.marked) }
          slot { toy = "https://ann:otter6@example.test" }
        }
    "#;
    let toy = Toy::new(configuration);
    let values = r#"
        db_password  = "otter2"
        for_the_code = "otter3"
        for_once     = "otter4"
        locks        = [{ kind = "dial", pin = "otter5" }]
    "#;
    toy.project.write("terraform.tfvars", values);
    toy.blocks("STAND_IN_START=6 TF_VAR_marked=otter1 plan")
        .lacks("otter");
    let sent = format!("{:?}", toy.sent()).to_lowercase();
    assert!(sent.contains("plain") && !sent.contains("otter"), "{sent}");
    assert!(!toy.project.read("notes/environment").contains("otter"));
}

#[test]
fn a_providers_words_cannot_steer_the_terminal() {
    let shouts = |_: &rmpv::Value| vec![error("colour", "bad\u{1b}[2J\r\n::error::colour")];
    let toy = Toy::new(PAINTED).that(Conduct::Judges(shouts));
    toy.blocks(GOOD)
        .lacks("\u{1b}")
        .lacks("\r")
        .lacks("\n::error");
}
