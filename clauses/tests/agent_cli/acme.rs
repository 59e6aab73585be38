//! The correct provider.

use clausal_kit::json::{self, Value, json};
use clausal_kit::{
    AuthStatus, Capabilities, Host, Invocation, Manifest, Provider, Quota, RateLimit, Request, SessionIdSource,
    TextRateLimit, ThreadTools, Turn, Usage, reset,
};

pub struct Acme;

impl Provider for Acme {
    fn manifest(&self) -> Manifest {
        let capabilities = Capabilities {
            context_per_inference: true,
            inference_count: true,
            live_events: true,
            quota_reporting: true,
            reports_model: true,
            session_id_source: SessionIdSource::FromStream,
            structural_rate_limit: true,
            text_rate_limit: TextRateLimit::None,
            thread_tools: ThreadTools::ConfigOverride,
            token_reporting: true,
            turn_verdict: true,
            usd_reporting: true,
            ..Capabilities::NONE
        };
        Manifest::new("acme", "acme", capabilities)
    }

    fn execute(&self, host: &Host, request: &Request) -> Turn {
        let mut turn = Turn::from(host.run_emitting(&invocation(host, request)));
        let events: Vec<Value> = json::events(&turn.stdout).collect();
        let (start, end) = (json::last(&events, &["session"]), json::last(&events, &["end"]));
        let steps: Vec<_> = events.iter().filter(|event| event["type"] == "step").collect();
        let last_step = events.rsplit(|event| event["type"] == "tool").next().unwrap_or_default();
        let texts = last_step.iter().filter(|event| event["type"] == "text");

        turn.ok &= end["status"] == "done";
        turn.session_id = json::text(&start["id"]);
        turn.model = json::text(&start["model"]);
        turn.reply = turn.ok.then(|| texts.filter_map(|event| event["text"].as_str()).collect());
        turn.usage = end.get("usage").map(|usage| Usage {
            input_tokens: json::count(&usage["input"]),
            cached_input_tokens: json::count(&usage["cached"]),
            output_tokens: json::count(&usage["output"]),
            cumulative: true,
        });
        turn.cost_usd = end["cost"].as_f64();
        turn.inferences = Some(steps.len() as u64);
        turn.context_tokens = steps.last().and_then(|step| step["input"].as_u64());
        turn.compacted = events.iter().any(|event| event["type"] == "compacted");
        let used = json::last(&events, &["quota"])["used"].as_f64();
        turn.quota = used.map(|used_fraction| Quota { used_fraction, resets_at: None });
        turn.rate_limit = (end["error"]["status"] == 429).then(|| RateLimit {
            resets_at: end["error"]["resetsAt"].as_i64().and_then(reset::epoch_seconds),
            message: json::text(&end["error"]["message"]).unwrap_or_default(),
        });
        turn
    }

    fn auth_status(&self, host: &Host) -> AuthStatus {
        let answer = host.run(&host.invocation(["whoami"])).ok().and_then(|output| json::event(&output.stdout));
        answer.and_then(|answer| answer["signedIn"].as_bool()).map_or(AuthStatus::UNKNOWN, AuthStatus::known)
    }
}

fn invocation(host: &Host, request: &Request) -> Invocation {
    let server = host.mcp().map(|server| json!({"command": server.command, "args": server.args}).to_string());
    host.invocation(["run", "--json"])
        .option("--model", host.model())
        .option("--effort", host.effort())
        .option("--resume", request.session_id.as_deref())
        .option("--mcp", server)
        .flag("--read-only", request.read_only)
        .flag("--fork", request.fork)
        .flag("--compact", request.compact)
        .option("--budget", request.budget_usd.map(|dollars| dollars.to_string()))
        .option("--window", request.autocompact_tokens.map(|tokens| tokens.to_string()))
        .option("--instructions", request.instructions.as_deref())
        .args(request.writable_roots.iter().map(|root| format!("--writable={root}")))
        .stdin(&request.prompt)
}
