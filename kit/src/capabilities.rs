use serde::Serialize;

/// What a provider claims. `false` means "not shown by a capture", never "the CLI cannot".
///
/// Start from [`Capabilities::NONE`]; the `claims-backed` clause asks for evidence of each claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    /// Events reach the host while the CLI still runs.
    pub live_events: bool,
    /// A usage limit is read from fields or the exit code, whatever its wording.
    pub structural_rate_limit: bool,
    /// A usage limit is read from its wording.
    pub text_rate_limit: TextRateLimit,
    /// The result says when the history was compacted.
    pub structural_compaction: bool,
    /// Where the session id comes from.
    pub session_id_source: SessionIdSource,
    /// `read_only` keeps the agent from writing.
    pub read_only_execution: bool,
    /// Two calls can run in one folder at once.
    pub concurrent_calls_same_workspace: bool,
    /// `budget_usd` stops a call.
    pub per_call_budget: bool,
    /// The result has a cost.
    pub usd_reporting: bool,
    /// The result has token counts.
    pub token_reporting: bool,
    /// The result names the model that answered.
    pub reports_model: bool,
    /// The result says how much of the quota is used.
    pub quota_reporting: bool,
    /// `compact` compacts the session's history.
    pub manual_compaction: bool,
    /// `fork` continues a session under a new id.
    pub session_fork: bool,
    /// The provider can tell whether the CLI is logged in.
    pub auth_status: bool,
    /// How the host's MCP server reaches the CLI.
    pub thread_tools: ThreadTools,
    /// `autocompact_tokens` sets when the CLI compacts by itself.
    pub autocompact_window: bool,
    /// `ok` needs the CLI's own word that the turn ended well, besides exit 0.
    pub turn_verdict: bool,
    /// The result counts the requests made to the model.
    pub inference_count: bool,
    /// The result has the context size of the last request.
    pub context_per_inference: bool,
    /// `writable_roots` lets the agent write outside its workspace.
    pub sandbox_writable_roots: bool,
    /// `instructions` reach the model beside the prompt.
    pub standing_instructions: bool,
}

impl Capabilities {
    /// No claim at all.
    pub const NONE: Self = Self {
        live_events: false,
        structural_rate_limit: false,
        text_rate_limit: TextRateLimit::Unknown,
        structural_compaction: false,
        session_id_source: SessionIdSource::None,
        read_only_execution: false,
        concurrent_calls_same_workspace: false,
        per_call_budget: false,
        usd_reporting: false,
        token_reporting: false,
        reports_model: false,
        quota_reporting: false,
        manual_compaction: false,
        session_fork: false,
        auth_status: false,
        thread_tools: ThreadTools::None,
        autocompact_window: false,
        turn_verdict: false,
        inference_count: false,
        context_per_inference: false,
        sandbox_writable_roots: false,
        standing_instructions: false,
    };
}

impl Default for Capabilities {
    fn default() -> Self {
        Self::NONE
    }
}

/// Whether a usage limit is read from the CLI's wording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TextRateLimit {
    /// Nobody has looked.
    Unknown,
    /// The wording is not read.
    None,
    /// The wording is read, and a `limit` capture shows it.
    Verified,
}

/// Where the session id comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SessionIdSource {
    /// The provider does not resume sessions.
    None,
    /// The CLI prints it.
    FromStream,
    /// The provider chooses it with [`Host::new_id`](crate::Host::new_id) and tells the CLI.
    Assigned,
}

/// How the host's MCP server reaches the CLI.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ThreadTools {
    /// It does not.
    None,
    /// An argument or a variable adds it to the person's own servers.
    ConfigOverride,
}
