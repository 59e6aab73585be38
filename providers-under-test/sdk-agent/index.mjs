import sdk from "@codebolt/codeboltjs";

import { serve } from "./src/agent.mjs";

serve(sdk.default);
