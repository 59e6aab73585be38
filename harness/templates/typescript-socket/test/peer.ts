import { on, once } from "node:events";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import { WebSocketServer } from "ws";

import type { Frame } from "../src/socket";

/** A server for one test. Call `accept` before the code under test can have dialled. */
export async function listen() {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  onTestFinished(() => {
    for (const client of server.clients) client.terminate();
    server.close();
  });
  async function accept() {
    const [socket] = await once(server, "connection");
    const messages = on(socket, "message");
    return {
      send: (frame: Frame) => socket.send(JSON.stringify(frame)),
      close: () => socket.close(),
      /** The next frame of this type. */
      async next(type: string): Promise<Frame> {
        for (;;) {
          const frame = JSON.parse((await messages.next()).value[0]);
          if (frame.type === type) return frame;
        }
      },
    };
  }
  return { port: String((server.address() as AddressInfo).port), accept };
}
