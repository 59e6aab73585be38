// A client on the official ACP library. Its arguments are the CLI's.
import { spawn } from "node:child_process";
import { Readable, Writable } from "node:stream";
import { PROTOCOL_VERSION, client, methods, ndJsonStream } from "@agentclientprotocol/sdk";
import { serve } from "clausal";

serve(async ({ prompt, cwd, binary, sessionId }, signal) => {
  const child = spawn(binary, process.argv.slice(2), { cwd });
  let [reply, stderr] = ["", ""];
  child.stderr.on("data", (chunk) => (stderr = (stderr + chunk).slice(-4000)));
  const ended = new Promise((resolve) => child.on("error", resolve).on("close", resolve));

  /** @param {any} request */
  const allow = ({ params }) => {
    const { optionId } = params.options.find((/** @type {any} */ option) => option.kind === "allow_once");
    return { outcome: { outcome: "selected", optionId } };
  };
  /** @param {any} notification */
  const collect = ({ params: { update } }) => {
    if (update.sessionUpdate === "agent_message_chunk") reply += update.content.text ?? "";
    if (update.sessionUpdate === "tool_call") reply = "";
  };
  /** @param {any} agent */
  const turn = async (agent) => {
    const { initialize, session } = methods.agent;
    await agent.request(initialize, { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
    if (sessionId) await agent.request(session.load, { sessionId, cwd, mcpServers: [] });
    else ({ sessionId } = await agent.request(session.new, { cwd, mcpServers: [] }));
    // A loaded session replays its history.
    reply = "";
    signal.addEventListener("abort", () => agent.notify(session.cancel, { sessionId }).catch(() => {}));
    return agent.request(session.prompt, { sessionId, prompt: [{ type: "text", text: prompt }] });
  };

  const { stopReason, failure } = await client({ name: "glue" })
    .onRequest(methods.client.session.requestPermission, allow)
    .onNotification(methods.client.session.update, collect)
    .connectWith(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)), turn)
    .catch((/** @type {any} */ error) => ({ failure: `${error.message} ${JSON.stringify(error.data ?? "")}` }));
  child.kill("SIGKILL");
  await ended;
  if (stopReason === "end_turn") return { ok: true, reply, sessionId };
  return { ok: false, error: `${failure ?? stopReason}\n${stderr}` };
});
