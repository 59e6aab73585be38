//! A fault in a file that several providers share, such as their map, is told once.

use std::collections::HashMap;

use super::{ProviderOutcome, Status};
use crate::sys::Exit;

/// The checks whose findings can be about a shared file alone, whichever provider meets them.
const CHECKS: [&str; 2] = ["allowlisted", "captures"];

/// Leaves each such finding with the first provider that has it. A check that is left with none is skipped.
pub fn tell_once(providers: &mut [ProviderOutcome]) {
    let mut first_with = HashMap::new();
    for provider in providers {
        let mut checks = std::mem::take(&mut provider.checks);
        for check in checks.iter_mut().filter(|check| CHECKS.contains(&check.id)) {
            let mut teller = None;
            check.findings.retain(|finding| {
                let is_shared = finding.file.as_ref().is_some_and(|file| file.starts_with("../"));
                if !is_shared || finding.known || finding.waived.is_some() {
                    return true;
                }
                let fault = (finding.code, provider.file_of(finding), finding.line, finding.message.clone());
                let first = first_with.entry(fault).or_insert_with(|| provider.name.clone());
                if *first != provider.name {
                    teller = Some(first.clone());
                }
                *first == provider.name
            });
            if let Some(teller) = teller.filter(|_| check.open_findings().next().is_none()) {
                (check.status, check.exit, check.blocked) = (Status::Skip, Exit::Passed, true);
                check.reason = Some(format!("a shared file has a fault, which is told under `{teller}`"));
            }
        }
        provider.checks = checks;
    }
}
