import { randomUUID } from "node:crypto";

import { answer, type Ask } from "./agent";
import { dial, type Frame, messageOf, send } from "./socket";

/** Dials the application, and takes one turn at a time. */
export function serve(variables: NodeJS.ProcessEnv) {
  const waiting = new Map<string, (reply: Frame) => void>();
  let turns = Promise.resolve();

  const app = dial(variables.SOCKET_PORT ?? "", "/codebolt", { agentId: variables.agentId ?? "" }, (frame) => {
    if (frame.type === "messageResponse") turns = turns.then(() => turn(frame));
    waiting.get(frame.requestId)?.(frame);
    waiting.delete(frame.requestId);
  });

  const ask: Ask = (request) =>
    new Promise((resolve) => {
      const requestId = randomUUID();
      waiting.set(requestId, resolve);
      send(app, { ...request, requestId });
    });

  async function turn(prompt: Frame) {
    // Codebolt spells it with one "p".
    try {
      send(app, { type: "processStoped", message: await answer(ask, prompt.message.userMessage) });
    } catch (error) {
      send(app, { type: "processStoped", error: messageOf(error) });
    }
  }

  return app;
}
