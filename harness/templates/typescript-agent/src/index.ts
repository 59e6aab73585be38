import { serve } from "./app";

serve(process.env).on("close", () => process.exit());
