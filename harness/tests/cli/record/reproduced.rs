//! `reproduced`.

use super::{CAPTURES, PROVIDER, Parrot, RECORD_CONFIG};
use crate::support::Ran;

fn recorded(scenarios: &str) -> Parrot {
    let parrot = Parrot::new();
    parrot.capture(scenarios).exits(0);
    parrot
}

fn verify(parrot: &Parrot, flags: &str) -> Ran {
    parrot.run(format!("verify --unconfined --clause reproduced {flags}").trim_end())
}

#[test]
fn honest_captures_pass_and_those_that_no_script_repeats_are_counted() {
    let parrot = recorded("");
    verify(&parrot, "--strict").exits(0).says("pass   reproduced");
    parrot.project.edit(&format!("{CAPTURES}/limit.meta.json"), "scripted-model", "log");
    parrot.project.edit(&format!("{CAPTURES}/limit.meta.json"), "\"limit\": true", "\"limit\": false");
    verify(&parrot, "--strict").exits(0).says("no script can repeat 1 more");
}

#[test]
fn an_edited_expectation_effect_call_or_stream_differs() {
    for (file, old, new, change) in [
        ("hello.meta.json", "\"usage\"", "\"comment\"", "`expect.usage` was absent"),
        ("hello.meta.json", "\"sha256\"", "\"comment\"", "the digest was absent"),
        ("hello.meta.json", "\"args\": [", "\"args\": [\"--extra\",", "the call was `--extra"),
        ("hello.meta.json", "\"expect\"", "\"observed\": {\"posted\": true}, \"expect\"", "`observed.posted` was true"),
        ("hello.stdout.jsonl", "\"text\"", "\"words\"", "/text added (string), which the provider reads"),
    ] {
        let parrot = recorded("hello");
        parrot.project.edit(&format!("{CAPTURES}/{file}"), old, new);
        verify(&parrot, "").exits(1).says("reproduced/differs").says(change);
    }
}

#[test]
fn a_flag_that_is_misspelt_in_the_provider_and_in_the_captures_is_refused() {
    let parrot = recorded("hello");
    parrot.project.edit(PROVIDER, "--resume", "--resum");
    parrot.project.edit(&format!("{CAPTURES}/resume.meta.json"), "--resume", "--resum");
    verify(&parrot, "").exits(1).says("reproduced/refused");
}

#[test]
fn without_that_release_it_is_a_skip_and_a_strangers_package_is_not_fetched() {
    let parrot = recorded("hello");
    parrot.set("PARROT_VERSION", "2.0");
    parrot.project.write(
        RECORD_CONFIG,
        format!("package = \"npm:parrot\"\n{}", parrot.project.read(RECORD_CONFIG).replace("package =", "# ")),
    );
    let ran = verify(&parrot, "--clause identity --install").exits(0);
    ran.says("is not on PATH: `--install --approved` fetches it").never_says("Installing");
    verify(&parrot, "--clause identity --strict").exits(3);
}

#[test]
fn scrub_does_not_bless_an_edit_that_came_with_a_secret() {
    let parrot = recorded("");
    parrot.project.edit(&format!("{CAPTURES}/hello.stdout.jsonl"), "hello", &format!("hello {}", super::planted_key()));
    parrot.run("scrub").exits(0).says("Redacted 1 of");
    parrot.run("check --clause captures").exits(1).says("captures/edited");
}
