//! The HTML report: one page that loads nothing and runs no script.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::{Environment, UndefinedBehavior, Value, context};

use super::{human, markdown};
use crate::run::{Outcome, ProviderOutcome, Report};
use crate::sys::{Exit, console};

const PAGE: &str = include_str!("page.html");

/// A provider, and its place in the report, which its anchors carry.
type Placed<'a> = (usize, &'a ProviderOutcome);

pub fn render(report: &Report) -> String {
    let placed = || report.providers.iter().enumerate();
    let mut contracts = BTreeMap::<&str, Vec<Placed>>::new();
    placed().for_each(|(place, provider)| contracts.entry(&provider.contract).or_default().push((place, provider)));
    let page = context! {
        headline => markdown::headline(report),
        passed => report.exit() == Exit::Passed,
        tally => format!("{}: {}", human::subjects(report), human::tally(report.checks())),
        notes => report.notes.clone(),
        waivers => list(&report.new_waivers, |new| context! {
            provider => new.provider.clone(), code => new.code.clone(), reason => new.reason.clone(),
        }),
        contracts => list(contracts, |(id, providers)| matrix(id, &providers)),
        releases => list(&report.matrix, |row| context! {
            provider => row.provider.clone(),
            cli => row.cli.clone(),
            cells => list(&row.releases, |cell| context! {
                release => cell.release.clone(), status => cell.status.word(), remarks => cell.remarks.clone(),
            }),
        }),
        capabilities => capabilities(placed().collect()),
        coverage => Value::from_iter(placed().filter_map(coverage)),
        providers => list(placed(), details),
    };

    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    // Only what a macro of the page has rendered is marked as safe.
    environment.set_formatter(|output, state, value| match value.is_safe() {
        true => minijinja::escape_formatter(output, state, value),
        false => minijinja::escape_formatter(output, state, &Value::from(console::safe(&value.to_string()))),
    });
    // The name's ending turns HTML escaping on.
    environment.render_named_str("page.html", PAGE, page).expect("the template fits its values") + "\n"
}

fn list<T>(items: impl IntoIterator<Item = T>, value: impl FnMut(T) -> Value) -> Value {
    items.into_iter().map(value).collect()
}

fn matrix(contract: &str, providers: &[Placed]) -> Value {
    // The longest list gives the order. A filtered run may add a check to one provider alone.
    let mut lists: Vec<&Vec<Outcome>> = providers.iter().map(|(_, provider)| &provider.checks).collect();
    lists.sort_by_key(|checks| std::cmp::Reverse(checks.len()));
    let mut seen = BTreeSet::new();
    let ids: Vec<&str> = lists.into_iter().flatten().map(|check| check.id).filter(|id| seen.insert(*id)).collect();
    let row = |(place, provider): &Placed| {
        let status = |id: &&str| provider.checks.iter().find(|check| check.id == *id).map(|check| check.status.word());
        context! { place => *place, name => provider.name.clone(), cells => list(&ids, |id| context! { id => *id, status => status(id) }) }
    };
    context! { id => contract, checks => ids.clone(), rows => list(providers, row) }
}

fn evidence(provider: &ProviderOutcome) -> BTreeMap<&str, BTreeSet<(&str, Option<&str>)>> {
    let mut places = BTreeMap::<_, BTreeSet<_>>::new();
    for found in provider.checks.iter().flat_map(|check| &check.evidence) {
        places.entry(&*found.capability).or_default().insert((&*found.place, found.origin.as_deref()));
    }
    places
}

fn capabilities(providers: Vec<Placed>) -> Value {
    let backed = providers.into_iter().map(|(place, provider)| (place, provider, evidence(provider)));
    let backed: Vec<_> = backed.filter(|(.., evidence)| !evidence.is_empty()).collect();
    let names: BTreeSet<&str> = backed.iter().flat_map(|(.., evidence)| evidence.keys().copied()).collect();
    let rows = list(&backed, |(place, provider, evidence)| {
        let cells = list(&names, |name| context! { name => *name, is_backed => evidence.contains_key(name) });
        context! { place => *place, name => provider.name.clone(), cells }
    });
    context! { names => Value::from_iter(names), rows }
}

fn coverage((place, provider): Placed) -> Option<Value> {
    let (check, percent) = provider.checks.iter().find_map(|check| Some((check, check.percent?)))?;
    let (name, status) = (provider.name.clone(), check.status.word());
    Some(context! { place, name, status, percent, shown => markdown::percentage(percent) })
}

fn details((place, provider): Placed) -> Value {
    let check = |check: &Outcome| {
        let findings = list(&check.findings, |finding| {
            let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
            let fields = [
                ("where", provider.file_of(finding).map(|file| file + &line)),
                ("variation", finding.variation.clone()),
                ("expected", finding.expected.clone()),
                ("actual", finding.actual.clone()),
            ];
            let exchange = finding.exchange_fields().into_iter().map(|(label, text)| (label, Some(text.into())));
            let ends = [
                ("waived", finding.waived.clone()),
                ("fix", Some(finding.help.clone())),
                ("replay", finding.replay.clone()),
            ];
            let fields = fields
                .into_iter()
                .chain(exchange)
                .chain(ends)
                .filter_map(|(label, text)| Some(context! { label, text => text? }));
            context! {
                code => finding.code,
                message => finding.message.clone(),
                excerpt => finding.excerpt.clone(),
                is_waived => finding.waived.is_some() || finding.known,
                fields => Value::from_iter(fields),
            }
        });
        let remarks = Value::from_iter(check.reason.iter().chain(&check.notes).cloned());
        context! { id => check.id, status => check.status.word(), replays => check.replays, remarks, findings }
    };
    let claims = list(evidence(provider), |(name, places)| {
        context! { name, places => list(places, |(place, origin)| context! { place, origin }) }
    });
    context! {
        place,
        name => provider.name.clone(),
        path => provider.path.clone(),
        status => human::status_of(provider).word(),
        tally => human::tally(provider.checks.iter()),
        checks => list(&provider.checks, check),
        claims,
    }
}
