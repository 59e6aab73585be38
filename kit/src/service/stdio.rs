//! The service's side of the protocol.

use std::boxed::Box;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::string::{String, ToString};

use serde_json::{Value, json};

use super::{Instance, Result, Service};

/// Answers the host on stdio until it hangs up. Whatever else the program prints is passed over.
pub fn serve<S: Service>() -> io::Result<()> {
    // The host reports the last line that it has seen, so the place and the message share one.
    std::panic::set_hook(Box::new(|panic| std::eprintln!("{}", panic.to_string().replace('\n', " "))));
    let mut instances = BTreeMap::new();
    reply(&json!(0), Ok(json!({"protocol": 1})))?;
    for line in io::stdin().lines() {
        let mut request: Value = serde_json::from_str(&line?)?;
        let outcome = answer::<S>(&mut instances, &mut request);
        reply(&request["id"], outcome)?;
    }
    Ok(())
}

fn answer<S: Service>(instances: &mut BTreeMap<String, Instance<S>>, request: &mut Value) -> Result<Value> {
    let name = request["instance"].to_string();
    if request["op"] == "create" {
        let instance = Instance::create(request["config"].take())?;
        let methods = json!(instance.names());
        instances.insert(name, instance);
        return Ok(methods);
    }
    let args = request["args"].take();
    let method = request["method"].as_str().ok_or("the request names no method")?;
    instances.get_mut(&name).ok_or("no such instance has been created")?.call(method, args)
}

fn reply(id: &Value, outcome: Result<Value>) -> io::Result<()> {
    let reply = match outcome {
        Ok(result) => json!({"reply": id, "result": result}),
        Err(error) => json!({"reply": id, "error": error.to_string()}),
    };
    // The first newline ends any line that the service has left open.
    io::stdout().write_all(std::format!("\n{reply}\n").as_bytes())
}
