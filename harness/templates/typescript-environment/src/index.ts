import { Provider } from "./provider";

new Provider(process.env).app.on("close", () => process.exit());
