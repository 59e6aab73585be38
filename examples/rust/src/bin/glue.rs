//! Lets clausal call the adapter.

use std::sync::atomic::{AtomicBool, Ordering};

use codex_adapter::Call;
use serde_json::{Value, json};

static IS_CANCELLED: AtomicBool = AtomicBool::new(false);

fn answer(call: &Value) -> Value {
    let text = |key: &str| call[key].as_str();
    let [prompt, cwd, binary] = ["prompt", "cwd", "binary"].map(|key| text(key).unwrap_or_default());
    let call = Call { prompt, cwd, binary, model: text("model"), session_id: text("sessionId") };
    match codex_adapter::run(&call, &IS_CANCELLED) {
        Ok(turn) => json!({"ok": true, "reply": turn.reply, "sessionId": turn.session_id, "usage": turn.usage}),
        Err(error) => json!({"ok": false, "error": error.to_string()}),
    }
}

fn main() -> std::io::Result<()> {
    // A panic in a turn's thread must end the glue, as it would a host that calls the adapter directly.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(101);
    }));
    println!("{}", json!({"ready": {}}));
    for line in std::io::stdin().lines() {
        let message: Value = serde_json::from_str(&line?)?;
        IS_CANCELLED.store(message.get("cancel").is_some(), Ordering::Relaxed);
        if let Some(call) = message.get("call").cloned() {
            std::thread::spawn(move || println!("{}", json!({"return": answer(&call)})));
        }
    }
    Ok(())
}
