//! The provider between two real sockets, on a real repository.

use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::JoinHandle;
use std::time::Duration;

use git_worktree::Settings;
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

struct Peer(WebSocket<TcpStream>);

impl Peer {
    fn accept(listener: &TcpListener) -> Self {
        let (stream, _) = listener.accept().unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Self(tungstenite::accept(stream).unwrap())
    }

    fn send(&mut self, frame: Value) {
        self.0.send(Message::text(frame.to_string())).unwrap();
    }

    fn until(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        let next = || serde_json::from_str(self.0.read().unwrap().to_text().unwrap()).unwrap();
        std::iter::repeat_with(next).take(10_000).find(fits).unwrap()
    }

    fn reply(&mut self) -> Value {
        self.until(|frame| ["type", "action"].iter().any(|key| frame[key].to_string().contains("Response")))
    }

    fn ask(&mut self, request: &str, mut frame: Value) -> Value {
        frame["type"] = request.into();
        self.send(frame);
        self.reply()
    }
}

struct Bench {
    app: Peer,
    server: TcpListener,
    project: PathBuf,
    provider: JoinHandle<()>,
}

impl Bench {
    fn new(test: &str) -> Self {
        let project = std::env::temp_dir().join(format!("git-worktree-{}-{test}", std::process::id()));
        std::fs::create_dir(&project).unwrap();
        std::fs::write(project.join("a.txt"), "hello\n").unwrap();
        std::fs::write(project.join("gone.txt"), "one\ntwo\n").unwrap();
        git(&project, "init");
        git(&project, "add .");
        git(&project, "commit -m first");
        let [app, server] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let settings = Settings::read(|name| match name {
            "SOCKET_PORT" => Some(app.local_addr().unwrap().port().to_string()),
            "AGENT_SERVER_PORT" => Some(server.local_addr().unwrap().port().to_string()),
            _ => name.contains("HEARTBEAT").then(|| "50".into()),
        });
        let settings = settings.unwrap();
        let provider = std::thread::spawn(|| git_worktree::run(settings).unwrap());
        Self { app: Peer::accept(&app), server, project, provider }
    }

    fn begin_start(&mut self) -> Peer {
        self.app.send(json!({"type": "providerStart", "environmentName": "env", "projectPath": self.project}));
        Peer::accept(&self.server)
    }

    fn start(&mut self) -> (Peer, PathBuf) {
        let mut server = self.begin_start();
        server.send(json!({"type": "registered"}));
        (server, self.app.reply()["message"]["workspacePath"].as_str().unwrap().into())
    }

    /// The application leaves, and nothing may stay behind.
    fn finish(self) {
        drop(self.app);
        self.provider.join().unwrap();
        assert!(!self.project.join(".worktree").exists());
        std::fs::remove_dir_all(self.project).unwrap();
    }
}

fn git(folder: &Path, args: &str) -> String {
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgSign=false"];
    let output = Command::new("git").current_dir(folder).args(identity).args(args.split(' ')).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_stop_keeps_a_branch_only_if_it_has_commits() {
    let mut bench = Bench::new("branch");
    let (_server, workspace) = bench.start();
    assert!(bench.app.ask("providerStop", json!({}))["error"].is_null());
    assert_eq!((workspace.exists(), git(&bench.project, "branch --list codebolt/*")), (false, String::new()));

    let (_server, workspace) = bench.start();
    git(&workspace, "rm gone.txt");
    git(&workspace, "commit -m work");
    assert_eq!(bench.app.ask("closeSignal", json!({}))["type"], "closeSignalResponse");
    let (_server, workspace) = bench.start();
    assert!(workspace.join("a.txt").exists() && !workspace.join("gone.txt").exists());
    bench.finish();
}

#[test]
fn a_start_fails_on_a_bad_name_a_server_that_hangs_up_or_a_second_environment() {
    let mut bench = Bench::new("failures");
    let named = |name: &str| json!({"environmentName": name, "projectPath": bench.project});
    let [bad, other, same] = ["../x", "other", "env"].map(named);
    assert!(bench.app.ask("providerStart", bad)["error"].to_string().contains("no environment name"));
    drop(bench.begin_start());
    assert_eq!(bench.app.reply()["error"], "the agent server closed the link");
    let _started = bench.start();
    assert_eq!(bench.app.ask("providerStart", other)["error"], "stop the environment env first");
    assert_eq!(bench.app.ask("providerStart", same)["message"]["success"], true);
    bench.finish();
}

#[test]
fn frames_wait_for_the_link_to_come_back() {
    let mut bench = Bench::new("reconnect");
    drop(bench.start());
    bench.app.until(|frame| frame["status"] == "degraded");
    // The provider hears nothing while it dials, so its call is taken first.
    let mut server = Peer::accept(&bench.server);
    bench.app.send(json!({"type": "note"}));
    bench.app.ask("providerAgentStart", json!({"userMessage": {"type": "messageResponse"}}));
    server.send(json!({"type": "registered"}));
    assert_eq!([(); 2].map(|()| server.until(|_| true)["type"].take()), ["note", "messageResponse"]);
    bench.app.until(|frame| frame["status"] == "healthy");
    bench.app.until(|frame| frame["environmentId"] == "env");
    bench.finish();
}

#[test]
fn the_diff_shows_what_the_file_operations_did() {
    let mut bench = Bench::new("files");
    let (_server, workspace) = bench.start();
    let operations = [
        ("providerWriteFile", json!({"path": "d/b.txt", "content": "b\n"})),
        ("providerCreateFolder", json!({"path": "e"})),
        ("providerCopyFolder", json!({"sourcePath": "d", "destinationPath": "e/d"})),
        ("providerCopyFile", json!({"sourcePath": "d/b.txt", "destinationPath": "a.txt"})),
        ("providerRenameItem", json!({"oldPath": "e/d/b.txt", "newPath": "é.txt"})),
        ("providerDeleteFolder", json!({"path": "d"})),
        ("providerDeleteFile", json!({"path": "gone.txt"})),
    ];
    for (request, frame) in operations {
        assert_eq!(bench.app.ask(request, frame)["message"]["success"], true, "{request}");
    }
    assert_eq!(bench.app.ask("providerReadFile", json!({"path": workspace.join("é.txt")}))["message"], "b\n");
    assert_eq!(bench.app.ask("providerGetTreeChildren", json!({"path": "root"}))["message"][1]["id"], "e");

    let diff = bench.app.ask("providerGetDiffFiles", json!({}))["message"].take();
    let row = |file: &Value| json!([file["path"], file["status"], file["changes"]["changes"]]);
    let rows: Value = diff["files"].as_array().unwrap().iter().map(row).collect();
    assert_eq!(rows, json!([["a.txt", "modified", 2], ["gone.txt", "deleted", 2], ["é.txt", "added", 1]]));
    assert!(diff["files"][1]["diff"].as_str().unwrap().ends_with("-one\n-two\n"));
    assert_eq!(git(&workspace, "diff --cached"), "");
    bench.finish();
}

#[test]
fn the_project_the_repository_and_the_workspace_itself_are_out_of_reach() {
    let mut bench = Bench::new("paths");
    let _started = bench.start();
    for path in ["../../a.txt", ".git", "."] {
        assert!(
            bench.app.ask("providerWriteFile", json!({"path": path, "content": ""}))["error"].is_string(),
            "{path}"
        );
    }
    let onto_itself = json!({"sourcePath": "a.txt", "destinationPath": "./a.txt"});
    assert_eq!(bench.app.ask("providerCopyFile", onto_itself)["error"], "cannot copy something into itself");
    assert_eq!(bench.app.ask("providerFly", json!({}))["error"], "`providerFly` is not supported");
    bench.finish();
}

#[test]
fn the_work_is_listed_patched_and_pushed() {
    let mut bench = Bench::new("handover");
    let status = |bench: &mut Bench| bench.app.ask("environmentHeartbeat", json!({}))["status"].take();
    let start = json!({"environmentName": "env", "projectPath": bench.project});
    let foreseen = bench.app.ask("providerProspectivePath", start)["message"]["resolvedPath"].take();
    assert_eq!(status(&mut bench), "unreachable");
    let (_server, workspace) = bench.start();
    assert_eq!((foreseen, status(&mut bench)), (json!(workspace), json!("active")));

    bench.app.ask("providerWriteFile", json!({"path": "d/b.txt", "content": "b\n"}));
    let project = bench.app.ask("providerGetFullProject", json!({}));
    assert_eq!(project["message"]["structure"][1]["children"][0]["id"], "d/b.txt");
    assert!(bench.app.ask("providerMergeAsPatch", json!({}))["message"].as_str().unwrap().ends_with("+b\n"));
    assert!(bench.app.ask("providerSendPR", json!({}))["error"].is_string());
    let origin = bench.project.join("origin.git");
    git(&bench.project, "init --bare origin.git");
    git(&bench.project, &format!("remote add origin {}", origin.display()));
    bench.app.ask("providerSendPR", json!({}));
    assert_eq!(git(&origin, "branch").trim(), "codebolt/env");
    bench.finish();
}
