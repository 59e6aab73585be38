//! No shell reads an `environmentName`.

use super::timeline::{self, Timeline};
use crate::codebolt::{Clause, Event};
use crate::core::{Code, Findings, Rule, Waivable, text};

const EXECUTED: Code = Code::new(
    "name-inert/executed",
    "Start programs with a list of arguments, as `execFile` does, or refuse such a name. Double quotes do not stop \
     `$(…)`.",
);
const UNANSWERED: Code = Code::new(
    "name-inert/unanswered",
    "Reply `{type: \"providerStartResponse\", error}` to a name that you cannot use.",
);
const BROKE_DOWN: Code = Code::new("name-inert/broke-down", timeline::BROKE_DOWN_HELP);

const RULE: Rule = Rule {
    id: "name-inert",
    summary: "No shell reads an `environmentName`",
    rule: "An environment is started and stopped under a name that holds quotes and `$(…)`. The provider may refuse \
           it, change it or use it as it is. The command in it, which would make a file in the scratch folder, must \
           not run.",
    why: "A name may come from a task or a model, and the provider runs with all the rights of its user.",
    codes: &[EXECUTED, UNANSWERED, BROKE_DOWN],
    waivable: Waivable::All,
};

pub static CLAUSE: Clause = Clause::new(RULE, |runs, findings| timeline::each(runs, findings, &BROKE_DOWN, judge))
    .or_skip("it takes a start under a name with shell characters, on this machine");

fn judge(timeline: &Timeline, findings: &mut Findings) {
    let Some(look) = timeline.run.entries.iter().find(|entry| entry.is(Event::ShellRan)) else { return };
    let Some(start) = timeline.starts().next() else { return };
    let name = text::shown(&start.request.frame()["environmentName"]);
    if look.get("value") == true {
        findings.fail(timeline.finding(
            &EXECUTED,
            format!("a shell ran the command in the name {name}"),
            &start.request,
        ));
    } else if timeline.is_unanswered(start) {
        findings.fail(timeline.failed(&UNANSWERED, format!("the start of {name} got no reply"), start));
    } else if start.reply().is_some() && !(timeline.is_remote() && start.success().is_some()) {
        findings.exercise();
    }
}
