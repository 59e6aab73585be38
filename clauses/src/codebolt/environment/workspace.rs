//! What the requests so far imply about the files of a workspace.

use std::collections::BTreeMap;

use super::protocol::Op;
use super::timeline::Exchange;
use crate::codebolt::text_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item<'a> {
    File(&'a str),
    Folder,
    Absent,
    /// A request that failed or got no reply may have done anything to it.
    Unknown,
}

/// Paths are relative to the workspace, with forward slashes.
#[derive(Debug, Default)]
pub struct Files<'a> {
    pub items: BTreeMap<String, Item<'a>>,
}

/// A path's parts once `.` and `..` are resolved, and how many steps it climbs above its start.
fn resolve(path: &str) -> (Vec<&str>, usize) {
    let (mut parts, mut climbed) = (Vec::new(), 0);
    for part in path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")) {
        match part {
            ".." => climbed += usize::from(parts.pop().is_none()),
            _ => parts.push(part),
        }
    }
    (parts, climbed)
}

pub fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || path.get(1..).is_some_and(|rest| rest.starts_with(":\\") || rest.starts_with(":/"))
}

/// `path` relative to `workspace`, if its spelling stays inside.
pub fn inside(workspace: &str, path: &str) -> Option<String> {
    let (parts, climbed) = resolve(path);
    match is_absolute(path) {
        true => parts.strip_prefix(resolve(workspace).0.as_slice()).map(|rest| rest.join("/")),
        false => (climbed == 0).then(|| parts.join("/")),
    }
}

pub fn is_under(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// A file request's paths, if all are relative and stay inside. Providers differ on absolute ones.
pub fn plain_paths(exchange: &Exchange) -> Option<Vec<String>> {
    let plain = |path: &str| match path {
        "root" if exchange.op == Op::Tree => Some(String::new()),
        _ if is_absolute(path) => None,
        _ => inside("", path),
    };
    exchange.paths().into_iter().map(plain).collect()
}

impl<'a> Files<'a> {
    pub fn get(&self, path: &str) -> Option<Item<'a>> {
        let mut folders = path.rmatch_indices('/').map(|(end, _)| &path[..end]);
        let above = folders.find_map(|folder| self.items.get(folder)).filter(|item| **item != Item::Folder);
        self.items.get(path).copied().or(above.map(|item| item.below()))
    }

    /// What is known beneath a folder, by the rest of its path.
    pub fn beneath(&self, folder: &str) -> Vec<(String, Item<'a>)> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let after = self.items.range(prefix.clone()..);
        after.map_while(|(path, item)| Some((path.strip_prefix(&prefix)?.to_owned(), *item))).collect()
    }

    pub fn set(&mut self, path: &str, item: Item<'a>) {
        if item != Item::Folder {
            for (rest, _) in self.beneath(path) {
                self.items.insert(format!("{path}/{rest}"), item.below());
            }
        }
        if matches!(item, Item::File(_) | Item::Folder) {
            self.items.extend(path.match_indices('/').map(|(end, _)| (path[..end].to_owned(), Item::Folder)));
        }
        self.items.insert(path.into(), item);
    }

    pub fn apply(&mut self, exchange: &Exchange<'a>) {
        if matches!(exchange.op, Op::Read | Op::Tree) {
            return;
        }
        let Some(paths) = plain_paths(exchange).filter(|_| exchange.success().is_some()) else {
            let sources = usize::from(matches!(exchange.op, Op::CopyFile | Op::CopyFolder));
            let workspace = exchange.workspace.unwrap_or_default();
            let touched = exchange.paths().into_iter().skip(sources).filter_map(|path| inside(workspace, path));
            return touched.filter(|path| !path.is_empty()).for_each(|path| self.set(&path, Item::Unknown));
        };
        match (exchange.op, paths.as_slice()) {
            (Op::Write, [path]) => self.set(path, Item::File(text_of(&exchange.request.frame()["content"]))),
            (Op::CreateFolder, [path]) => self.set(path, Item::Folder),
            (Op::DeleteFile | Op::DeleteFolder, [path]) => self.set(path, Item::Absent),
            (_, [from, to]) if from != to => {
                let (item, beneath) = (self.get(from).unwrap_or(Item::Unknown), self.beneath(from));
                self.set(to, if item == Item::Absent { Item::Unknown } else { item });
                for (rest, item) in beneath.into_iter().filter(|(_, item)| *item != Item::Absent) {
                    self.items.insert(format!("{to}/{rest}"), item);
                }
                if exchange.op == Op::Rename {
                    self.set(from, Item::Absent);
                }
            }
            _ => {}
        }
    }
}

impl Item<'_> {
    /// What lies beneath something that is no folder.
    fn below(self) -> Self {
        if self == Self::Unknown { self } else { Self::Absent }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_sibling_whose_name_begins_alike_is_outside() {
        assert_eq!(inside("/w/env", "/w/env/d/../a.txt").as_deref(), Some("a.txt"));
        assert_eq!(inside("/w/env", "/w/env-twin/a.txt"), None);
        assert_eq!(inside("/w/env", "d/../../a.txt"), None);
        assert_eq!(inside("/w/env", "..a/b..").as_deref(), Some("..a/b.."));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn what_is_inside_never_climbs(path in "[ab./]{0,12}") {
            if let Some(relative) = inside("/a/b", &path) {
                prop_assert!(relative.split('/').all(|part| part != ".."));
                prop_assert_eq!(inside("/a/b", &format!("/a/b/{relative}")), Some(relative));
            }
        }
    }
}
