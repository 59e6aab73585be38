use clausal_clauses::agent_cli::subject::CrashKind::Threw;
use serde_json::json;

use crate::fixture::Fault::*;
use crate::fixture::*;

#[test]
fn a_later_api_version() {
    compares(
        &earns("identity/api-version", &[Manifest(|manifest| manifest["apiVersion"] = json!("1"))]),
        "1",
        r#""1""#,
    );
}

#[test]
fn a_name_that_is_not_the_folders() {
    compares(
        &earns("identity/name", &[Manifest(|manifest| manifest["name"] = json!("other"))]),
        r#""acme""#,
        r#""other""#,
    );
}

#[test]
fn a_bare_file_with_a_name_that_is_no_tag() {
    earns(
        "identity/name",
        &[Folder(|bare| bare.folder = None), Manifest(|manifest| manifest["name"] = json!("Acme CLI"))],
    );
}

#[test]
fn a_launcher_or_a_path_as_the_binary() {
    earns("identity/binary", &[Manifest(|manifest| manifest["binary"] = json!("Python3.12.exe"))]);
    earns("identity/binary", &[Manifest(|manifest| manifest["binary"] = json!("./acme"))]);
}

#[test]
fn a_capability_of_the_wrong_type() {
    earns("identity/capabilities", &[Manifest(|manifest| manifest["capabilities"]["sessionFork"] = json!("yes"))]);
}

#[test]
fn a_missing_method() {
    let lacks_it = Manifest(|manifest| manifest["missingMethods"] = json!(["execute"]));
    earns("identity/methods", &[lacks_it, Crashes(Threw, |_| true)]);
}

#[test]
fn a_blank_author() {
    earns("identity/meta", &[Folder(|provider| provider.folder.as_mut().unwrap().author = Some(" ".into()))]);
}

#[test]
fn near_miss_a_bare_file_whose_binary_only_begins_like_a_shell() {
    passes(&[
        Folder(|bare| bare.folder = None),
        Manifest(|manifest| {
            manifest["name"] = json!("shell-gpt2");
            manifest["binary"] = json!("shell-gpt");
            manifest["capabilities"]["futureThing"] = json!(false);
            manifest["capabilities"]["sessionIdSource"] = json!("from-closing-event");
        }),
    ]);
}

#[test]
fn a_slip_in_a_capabilitys_word() {
    let slip = Manifest(|manifest| manifest["capabilities"]["textRateLimit"] = json!("unkown"));
    compares(&earns("identity/capabilities", &[slip]), r#""unknown""#, r#""unkown""#);
    let slip = Manifest(|manifest| manifest["capabilities"]["sessionIdSource"] = json!("fromStream"));
    compares(&earns("identity/capabilities", &[slip]), r#""from-stream""#, r#""fromStream""#);
}
