//! `check` gives the same bytes however its jobs are spread over threads.

use crate::base::world::{Overlay, World};
use crate::fuzzing::every_format;
use crate::plan::config::Loader;
use crate::project::repository::{self, Choice};
use fastrand::Rng;
use std::sync::Arc;

/// Roots that share one child. Some send its output to something sensitive, so they differ on what is secret in it.
fn repository(rng: &mut Rng) -> Overlay {
    let mut world = Overlay::empty();
    let mut write = |name: String, text: String| world.write(name.as_ref(), text.into_bytes());
    let shared = "variable \"n\" {}\nlocals { sum = [\"shared-word\", var.n + 1] }\noutput \"o\" { value = local.sum }\n";
    write("shared/main.tf".to_owned(), shared.to_owned());
    for root in 0..rng.usize(4..12) {
        let call = "variable \"n\" {}\nmodule \"m\" {\n source = \"../shared\"\n n = var.n\n}\n";
        let output = format!(
            "output \"o\" {{\n value = module.m.o\n sensitive = {}\n}}\n",
            rng.bool()
        );
        write(format!("root{root}/main.tf"), format!("{call}{output}"));
        for file in 0..rng.usize(1..4) {
            let value = rng
                .choice(["1", "\"many\"", "[1]", "{ a = 1, a = 2 }"])
                .unwrap();
            write(
                format!("root{root}/env{file}.tfvars"),
                format!("n = {value}\n"),
            );
        }
    }
    world
}

fn report(world: Arc<dyn World>, threads: usize) -> String {
    let loader = Loader::new(world);
    let plan = repository::plan(&loader, &Choice::Paths(vec![Default::default()])).unwrap();
    every_format(
        repository::check(
            &loader,
            &plan.tasks,
            threads,
            repository::OtherRuns::MayExist,
        )
        .findings,
    )
}

#[test]
fn check_gives_the_same_bytes_on_one_thread_and_on_many() {
    let mut rng = Rng::with_seed(10);
    let mut marked_by_some = 0;
    for _ in 0..20 {
        let world: Arc<dyn World> = Arc::new(repository(&mut rng));
        let alone = report(world.clone(), 1);
        for threads in [2, 8] {
            assert_eq!(report(world.clone(), threads), alone);
        }
        let is_marked = alone.contains("(sensitive)");
        assert!(!is_marked || !alone.contains("shared-word"), "{alone}");
        marked_by_some += usize::from(is_marked);
    }
    assert!(
        marked_by_some > 10,
        "a job marked the shared word only {marked_by_some} times"
    );
}
