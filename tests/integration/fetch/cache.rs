//! Sharing the cache, interrupting a download, and removing what is old.

use super::setup::{BAD_SIZE, SIZED, Setup, call, files_below, with_each_engine};
use crate::providers::stand_in::eventually;
use crate::support::Run;
use std::fs;
use std::os::unix::process::ExitStatusExt;

const ARCHIVE: &str = "module.tar.gz";

fn with_one_call(setup: &Setup) {
    setup.publish("net", "1.0.0", &[SIZED, ("README.md", "")]);
    setup
        .project
        .write("main.tf", &call("net", "1.0.0", BAD_SIZE));
}

#[test]
#[ignore = "needs tofu and terraform"]
fn processes_that_fetch_at_once_download_once() {
    with_each_engine(|setup| {
        with_one_call(&setup);
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    setup
                        .run("check --fetch")
                        .exits(1)
                        .says("error[wrong-type]")
                });
            }
        });
        assert_eq!(setup.registry.count(ARCHIVE), 1);
    });
}

#[test]
#[ignore = "needs tofu and terraform"]
fn an_interrupted_download_leaves_nothing_that_is_trusted() {
    with_each_engine(|setup| {
        with_one_call(&setup);
        setup.registry.state().stalls = true;
        for (before, signal) in [libc::SIGTERM, libc::SIGKILL].into_iter().enumerate() {
            let mut fetch = setup.command("fetch").spawn().unwrap();
            eventually("the download began", || {
                setup.registry.count(ARCHIVE) > before
            });
            // SAFETY: the process is this test's own child.
            assert_eq!(unsafe { libc::kill(fetch.id() as i32, signal) }, 0);
            assert_eq!(fetch.wait().unwrap().signal(), Some(signal));
            if signal == libc::SIGTERM {
                assert!(files_below(&setup.home.path("tmp")).is_empty());
            }
            setup.run("check").exits(0).says("run `tfguard fetch`");
        }
        setup
            .run("TFGUARD_FETCH_TIMEOUT=1 fetch")
            .exits(1)
            .says("more than 1 second");
        setup.registry.state().stalls = false;
        setup
            .run("check --fetch")
            .exits(1)
            .says("error[wrong-type]");
    });
}

#[test]
#[ignore = "needs tofu and terraform"]
fn any_part_of_the_cache_can_be_deleted() {
    with_each_engine(|setup| {
        with_one_call(&setup);
        for extension in ["json", "tf"] {
            setup.run("check --fetch").exits(1);
            let mut files = setup.cache_files();
            files.retain(|file| file.extension().is_some_and(|it| it == extension));
            files.iter().for_each(|file| fs::remove_file(file).unwrap());
            setup.run("check").exits(0).says("run `tfguard fetch`");
        }
        setup.run("check --fetch").exits(1);
    });
}

#[test]
#[ignore = "needs tofu and terraform"]
fn what_has_not_been_used_for_90_days_is_removed() {
    with_each_engine(|setup| {
        for name in ["used", "unused"] {
            setup.publish(name, "1.0.0", &[(&format!("{name}.tf"), SIZED.1)]);
            setup
                .project
                .write(&format!("{name}/main.tf"), &call(name, "1.0.0", BAD_SIZE));
        }
        setup.project.write("empty/main.tf", "");
        setup.run("fetch").exits(0);
        let long_ago = ["cache", "-exec", "touch", "-t", "200001010000", "{}", "+"];
        Run::of(setup.home.command("find").args(long_ago)).exits(0);
        setup.run("check used").exits(1);
        setup.run("fetch empty").exits(0);
        let has = |name: &str| setup.cache_files().iter().any(|file| file.ends_with(name));
        assert!(has("used.tf") && !has("unused.tf"));
        setup.run("check used").exits(1);
    });
}
