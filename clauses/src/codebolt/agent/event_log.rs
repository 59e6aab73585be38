//! The application's event logs, which last as long as the agent's process.

use serde_json::{Value, json};

use crate::codebolt::items_of;

#[derive(Default)]
pub struct EventLog {
    instances: Vec<Value>,
    events: Vec<Value>,
}

impl EventLog {
    /// The `data` of the reply to `eventLog.<request>`. A query is not evaluated: it gives all events of its log.
    pub fn answer(&mut self, request: &str, params: &Value) -> Value {
        let instance =
            [&params["instanceId"], &params["query"]["from"]["instance"]].into_iter().find(|id| id.is_string());
        let own: Vec<_> =
            self.events.iter().filter(|event| instance.is_none_or(|id| event["instanceId"] == *id)).collect();
        match request {
            "createInstance" => {
                let id = format!("log-{}", self.instances.len() + 1);
                self.instances.push(json!({"id": id, "name": params["name"], "description": params["description"]}));
                json!({"instance": self.instances.last()})
            }
            "getInstance" | "updateInstance" => {
                json!({"instance": self.instances.iter().find(|known| Some(&known["id"]) == instance)})
            }
            "listInstances" => json!({"instances": self.instances}),
            "appendEvent" => json!({"event": self.append(params, instance)}),
            "appendEvents" => {
                let events: Vec<_> =
                    items_of(&params["events"]).iter().map(|event| self.append(event, instance)).collect();
                json!({"count": events.len(), "events": events})
            }
            "queryEvents" => json!({"result": {"total": own.len(), "events": own}}),
            "getInstanceStats" => json!({"instanceId": instance, "eventCount": own.len()}),
            _ => json!({}),
        }
    }

    fn append(&mut self, given: &Value, instance: Option<&Value>) -> Value {
        let mut event = if given.is_object() { given.clone() } else { json!({}) };
        event["id"] = format!("event-{}", self.events.len() + 1).into();
        event["instanceId"] = json!(instance);
        self.events.push(event.clone());
        event
    }
}
