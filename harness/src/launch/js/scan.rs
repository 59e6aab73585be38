//! What a module's syntax tree shows. It runs in a sealed child, as deep nesting overflows the parser's stack.

use std::borrow::Cow;
use std::collections::BTreeSet;

use clausal_clauses::core::text;
use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{BinaryOperator, BindingPattern, Expression, Statement, UnaryOperator};
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::{AstNode, Semantic, SemanticBuilder};
use oxc_span::{GetSpan, SourceType};
use serde::{Deserialize, Serialize};

use super::lacking;

const BANNED: [&str; 5] = ["fetch", "process", "require", "eval", "Function"];
const MOST_FAULTS: usize = 20;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fault {
    Syntax(String),
    Import(String),
    Banned(String),
    Lacking(String),
    NoDefaultExport,
}

/// A fault and its byte offset.
pub type Found = (u32, Fault);

/// A mention of a global, bare or through `globalThis`.
struct Mention<'a> {
    name: Cow<'a, str>,
    offset: u32,
    /// It only asks whether the global is there, or supplies it.
    probes: bool,
}

/// The faults of a module, in the order in which they stand.
pub fn scan(source: &str) -> Vec<Found> {
    let faults = analyse(source, |semantic| {
        let mut found: Vec<Found> = semantic.nodes().iter().filter_map(import).collect();
        found.extend(globals(semantic));
        if !semantic.nodes().iter().any(is_default_export) {
            found.push((source.trim_end().len() as u32, Fault::NoDefaultExport));
        }
        found.sort();
        found.truncate(MOST_FAULTS);
        found
    });
    faults.unwrap_or_else(|syntax| vec![syntax])
}

pub fn probes_for_lacking(source: &str) -> bool {
    let is_probe = |mention: &Mention| mention.probes && lacking::way_round(&mention.name).is_some();
    lacking::names().any(|name| source.contains(name))
        && analyse(source, |semantic| all_mentions(semantic).iter().any(is_probe)).unwrap_or(false)
}

/// The first line of the first loop that plainly has no way out, and does not end before `line`.
pub fn endless_loop(source: &str, line: usize) -> Option<usize> {
    let from: usize = source.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let start = analyse(source, |semantic| {
        let kinds = || semantic.nodes().iter().map(AstNode::kind);
        let exits: BTreeSet<u32> = kinds().filter(is_exit).map(|kind| kind.span().start).collect();
        let mut loops = kinds().filter(has_fixed_test).map(|kind| kind.span());
        loops.find(|span| span.end as usize > from && exits.range(span.start..span.end).next().is_none())
    });
    Some(text::line_at(source, start.ok()??.start as usize))
}

fn analyse<T>(source: &str, read: impl FnOnce(&Semantic) -> T) -> Result<T, Found> {
    let allocator = Allocator::default();
    let options = ParseOptions { preserve_parens: false, parse_regular_expression: true, ..ParseOptions::default() };
    let parsed = Parser::new(&allocator, source, SourceType::mjs()).with_options(options).parse();
    let built = SemanticBuilder::new().with_check_syntax_error(true).with_build_nodes(true).build(&parsed.program);
    if let Some(error) = parsed.diagnostics.errors().chain(built.diagnostics.errors()).next() {
        let offset = error.labels.iter().map(|label| label.offset()).max().unwrap_or(0);
        return Err((offset, Fault::Syntax(error.message.to_string())));
    }
    Ok(read(&built.semantic))
}

fn is_default_export(node: &AstNode) -> bool {
    match node.kind() {
        AstKind::ExportSpecifier(specifier) => specifier.exported.name() == "default",
        kind => matches!(kind, AstKind::ExportDefaultDeclaration(_)),
    }
}

fn is_exit(kind: &AstKind) -> bool {
    use AstKind::{BreakStatement, ReturnStatement, ThrowStatement, YieldExpression};
    matches!(kind, BreakStatement(_) | ReturnStatement(_) | ThrowStatement(_) | YieldExpression(_))
}

fn has_fixed_test(kind: &AstKind) -> bool {
    let (test, body) = match kind {
        AstKind::ForStatement(it) => (it.test.as_ref(), &it.body),
        AstKind::WhileStatement(it) => (Some(&it.test), &it.body),
        AstKind::DoWhileStatement(it) => (Some(&it.test), &it.body),
        _ => return false,
    };
    let is_empty = match body {
        Statement::BlockStatement(block) => block.body.is_empty(),
        body => matches!(body, Statement::EmptyStatement(_)),
    };
    test.is_none_or(|test| test.is_literal() || (test.is_identifier_reference() && is_empty))
}

fn import(node: &AstNode) -> Option<Found> {
    let what = match node.kind() {
        AstKind::ImportDeclaration(import) => format!("imports `{}`", import.source.value),
        AstKind::ExportFromDeclaration(export) => format!("imports `{}`", export.source.value),
        AstKind::ExportAllDeclaration(export) => format!("imports `{}`", export.source.value),
        AstKind::ImportExpression(_) => "calls `import()`".into(),
        AstKind::ImportMeta(_) => "reads `import.meta`".into(),
        _ => return None,
    };
    Some((node.kind().span().start, Fault::Import(what)))
}

/// Every use of a banned global, and the first use of each lacking one that the module never probes for.
fn globals(semantic: &Semantic) -> Vec<Found> {
    let mut mentions = all_mentions(semantic);
    if !mentions.iter().any(|mention| mention.probes && mention.name == "Intl") {
        mentions.extend(semantic.nodes().iter().filter_map(call_with_locale));
    }
    let mut settled: BTreeSet<&str> = mentions.iter().filter(|it| it.probes).map(|it| &*it.name).collect();
    let faults = mentions.iter().filter_map(|Mention { name, offset, .. }| {
        if BANNED.contains(&&**name) {
            return Some((*offset, Fault::Banned(name.to_string())));
        }
        (lacking::way_round(name).is_some() && settled.insert(name))
            .then(|| (*offset, Fault::Lacking(name.to_string())))
    });
    faults.collect()
}

/// Any method that is given arguments, in the spelling by which [`lacking`] lists those that take a locale.
fn call_with_locale<'a>(node: &AstNode<'a>) -> Option<Mention<'a>> {
    let AstKind::CallExpression(call) = node.kind() else { return None };
    let method = call.callee.get_member_expr()?.static_property_name().filter(|_| !call.arguments.is_empty())?;
    Some(Mention { name: format!("{method}(locale)").into(), offset: call.callee.span().end, probes: false })
}

fn all_mentions<'a>(semantic: &Semantic<'a>) -> Vec<Mention<'a>> {
    semantic.nodes().iter().flat_map(|node| mentions(semantic, node)).collect()
}

fn mentions<'a>(semantic: &Semantic<'a>, node: &AstNode<'a>) -> Vec<Mention<'a>> {
    let AstKind::IdentifierReference(identifier) = node.kind() else { return Vec::new() };
    if semantic.scoping().get_reference(identifier.reference_id()).symbol_id().is_some() {
        return Vec::new();
    }
    let nodes = semantic.nodes();
    let (parent, offset) = (nodes.parent_node(node.id()), identifier.span.start);
    let property = parent.kind().as_member_expression_kind().and_then(|member| member.static_property_name());
    if let ("RegExp", Some(property)) = (identifier.name.as_str(), property) {
        return vec![Mention { name: format!("RegExp.{property}").into(), offset, probes: false }];
    }
    if identifier.name != "globalThis" {
        let probes = matches!(parent.kind(), AstKind::UnaryExpression(it) if it.operator == UnaryOperator::Typeof);
        return vec![Mention { name: identifier.name.as_str().into(), offset, probes }];
    }
    if let Some(name) = property {
        // Reading a missing property throws nothing, so only reaching into it is a use.
        let probes = !reaches_into(nodes.parent_kind(parent.id()), parent.kind());
        return vec![Mention { name: name.as_str().into(), offset, probes }];
    }
    match parent.kind() {
        AstKind::BinaryExpression(test) if test.operator == BinaryOperator::In => match &test.left {
            Expression::StringLiteral(name) => vec![Mention { name: name.value.as_str().into(), offset, probes: true }],
            _ => Vec::new(),
        },
        AstKind::VariableDeclarator(declarator) => match &declarator.id {
            BindingPattern::ObjectPattern(pattern) => {
                let names = pattern.properties.iter().filter_map(|property| property.key.static_name());
                names.map(|name| Mention { name, offset, probes: true }).collect()
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// Whether `outer` calls `inner` or reads from it, in a way that throws where it is undefined.
fn reaches_into(outer: AstKind, inner: AstKind) -> bool {
    let (target, optional) = match outer {
        AstKind::StaticMemberExpression(member) => (&member.object, member.optional),
        AstKind::ComputedMemberExpression(member) => (&member.object, member.optional),
        AstKind::CallExpression(call) => (&call.callee, call.optional),
        AstKind::NewExpression(new) => (&new.callee, false),
        _ => return false,
    };
    !optional && target.span() == inner.span()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn faults(code: &str) -> Vec<Fault> {
        scan(&format!("{code}\nexport default {{}};")).into_iter().map(|(_, fault)| fault).collect()
    }

    #[test]
    fn free_uses_of_banned_globals_are_found_however_they_are_spelt() {
        for (code, name) in [
            ("await fetch('x')", "fetch"),
            ("const f = fetch", "fetch"),
            ("const o = { fetch }", "fetch"),
            ("`${process.env.HOME}`", "process"),
            ("if (typeof process !== 'undefined') {}", "process"),
            ("(0, eval)('1')", "eval"),
            ("new Function('')", "Function"),
            ("\\u0072equire('fs')", "require"),
            ("globalThis.fetch('x')", "fetch"),
            ("(globalThis)?.['process']", "process"),
            ("globalThis[`eval`]", "eval"),
            ("const { fetch: get } = globalThis", "fetch"),
            ("{ const fetch = 1 } fetch()", "fetch"),
            ("function f(a = process) {}", "process"),
        ] {
            assert_eq!(faults(code), [Fault::Banned(name.into())], "{code}");
        }
    }

    #[test]
    fn the_same_words_pass_as_text_properties_and_local_names() {
        for code in [
            "// fetch(process)\n/* import x from 'y' */",
            "const s = 'require(\"fs\")' + `eval` + /fetch\\(/.source",
            "const o = { fetch: 1, process() {}, import: 2 }; o.fetch; o.require?.(); o.import",
            "function process(line) {} process('')",
            "const use = (fetch, { require }) => fetch(require)",
            "run(); function run() { process(); var process }",
            "class A { #fetch; static Function = 1; eval() {} }",
            "process: for (;;) break process",
            "const globalThis = {}; globalThis.fetch",
            "const URL = 'x'; function setTimeout() {} setTimeout(URL)",
        ] {
            assert_eq!(faults(code), [], "{code}");
        }
    }

    #[test]
    fn every_form_of_import_is_found() {
        for code in [
            "import 'x'",
            "import a from 'x'",
            "export * from 'x'",
            "export { a } from 'x'",
            "export {} from 'x'",
            "const later = () => import('x')",
            "import.meta.url",
        ] {
            assert!(matches!(faults(code)[..], [Fault::Import(_)]), "{code}");
        }
    }

    #[test]
    fn a_lacking_global_is_found_once_unless_the_module_probes_for_it() {
        let uses = "try { new Intl.DateTimeFormat(); Intl.x } catch {}";
        assert_eq!(faults(uses), [Fault::Lacking("Intl".into())]);
        assert_eq!(faults("globalThis.setTimeout(f)"), [Fault::Lacking("setTimeout".into())]);
        assert_eq!(faults("RegExp.escape(RegExp.$1)"), [Fault::Lacking("RegExp.$1".into())]);
        let in_tokyo = "at?.toLocaleString('en', { timeZone: 'Asia/Tokyo' })";
        assert_eq!(faults(in_tokyo), [Fault::Lacking("toLocaleString(locale)".into())]);
        assert_eq!(faults(&format!("count.toLocaleString(); if (typeof Intl === 'object') {in_tokyo}")), []);
        assert_eq!(faults(&format!("typeof URL; {uses}")), [Fault::Lacking("Intl".into())]);
        for probe in ["typeof Intl", "typeof (Intl)", "globalThis.Intl", "globalThis.Intl?.x", "'Intl' in globalThis"] {
            assert_eq!(faults(&format!("if ({probe}) {{ {uses} }}")), [], "{probe}");
        }
    }

    #[test]
    fn the_default_export_may_take_any_form() {
        for source in ["export default 1", "const x = 1; export { x as default }", "export default function () {}"] {
            assert_eq!(scan(source), [], "{source}");
        }
        assert_eq!(scan("export const x = 1;\n"), [(19, Fault::NoDefaultExport)]);
        assert_eq!(scan(""), [(0, Fault::NoDefaultExport)]);
    }

    #[test]
    fn a_syntax_error_is_the_only_fault() {
        for code in ["fetch(;", "let a; let a;", "const n: number = 1", "return", "with (a) {}", "/(/"] {
            assert!(matches!(faults(code)[..], [Fault::Syntax(_)]), "{code}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_gives_offsets_inside_it(
            source in r#"(import|export|default|globalThis|fetch|typeof|Intl|=>|[ \n(){}\[\].,;=/`'"$\\é\u{2028}])*"#,
        ) {
            for (offset, _) in scan(&source) {
                prop_assert!(offset as usize <= source.len());
            }
        }
    }
}
