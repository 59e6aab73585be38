export { serve } from "./serve.js";
export { standIn } from "./stand-in.js";
