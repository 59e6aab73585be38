//! Finding a text in a stream, and putting another in its stead.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Leaf, Shape, Stream, spliced};
use crate::core::json_spans;

/// One string, or the shortest run of strings at one pointer on consecutive lines.
#[derive(Clone, Debug)]
pub struct Place {
    /// Never empty.
    pub leaves: Vec<Leaf>,
    /// Where the text that was sought stands in the joined strings.
    found: Range<usize>,
}

impl Place {
    pub fn first(&self) -> &Leaf {
        &self.leaves[0]
    }

    pub fn last_line(&self) -> usize {
        self.leaves[self.leaves.len() - 1].line
    }

    pub fn holds(&self, text: &str) -> bool {
        joined(&self.leaves).contains(text)
    }

    /// Whether it holds nothing but the text that was sought.
    pub fn is_bare(&self) -> bool {
        let joined = joined(&self.leaves);
        joined[..self.found.start].trim().is_empty() && joined[self.found.end..].trim().is_empty()
    }

    /// The new text of each string: the replacement is spread across the run.
    fn pieces(&self, replacement: &str, shape: Shape) -> Vec<String> {
        let old = joined(&self.leaves);
        // A tool's arguments are often JSON inside a string, and must stay JSON.
        let escaped = (shape != Shape::Text && !self.is_bare() && json_spans::is_valid(&old))
            .then(|| json_spans::quoted(replacement));
        let replacement = escaped.as_ref().map_or(replacement, |quoted| &quoted[1..quoted.len() - 1]);
        let new = [&old[..self.found.start], replacement, &old[self.found.end..]].concat();
        let boundary = |index: usize| new.ceil_char_boundary(new.len() * index / self.leaves.len());
        (0..self.leaves.len()).map(|index| new[boundary(index)..boundary(index + 1)].into()).collect()
    }
}

fn text_of(leaf: &Leaf) -> &str {
    leaf.text.as_deref().unwrap_or_default()
}

fn joined<'a>(leaves: impl IntoIterator<Item = &'a Leaf>) -> String {
    leaves.into_iter().map(text_of).collect()
}

impl Stream {
    /// The places that contain `needle`, in order.
    pub fn places_containing(&self, needle: &str) -> Vec<Place> {
        self.places(needle, |_, text| text.match_indices(needle).map(|(start, _)| start).collect())
    }

    /// The places that equal `wanted`, ignoring case and outer space, in order.
    pub fn places_equal_to(&self, wanted: &str) -> Vec<Place> {
        let wanted = wanted.trim().to_ascii_lowercase();
        let mut places = self.places(&wanted, |starts, text| {
            let text = text.to_ascii_lowercase();
            let words = starts.windows(2).filter_map(|string| {
                Some(string[0] + text[string[0]..string[1]].find(|character: char| !character.is_whitespace())?)
            });
            words.filter(|start| text[*start..].starts_with(&wanted)).collect()
        });
        places.retain(Place::is_bare);
        places
    }

    /// `find` gives the offsets of `needle` in a chain's joined text, whose strings begin at the given offsets.
    fn places(&self, needle: &str, find: impl Fn(&[usize], &str) -> Vec<usize>) -> Vec<Place> {
        let mut places = Vec::new();
        for chain in self.chains().into_iter().filter(|_| !needle.is_empty()) {
            let mut starts = vec![0];
            chain.iter().for_each(|leaf| starts.push(starts[starts.len() - 1] + text_of(leaf).len()));
            let string_at = |offset| starts.partition_point(|start| *start <= offset) - 1;
            let mut unused = 0;
            for offset in find(&starts, &joined(chain.iter().copied())) {
                let (first, last) = (string_at(offset), string_at(offset + needle.len() - 1));
                if first >= unused {
                    let start = offset - starts[first];
                    let leaves = chain[first..=last].iter().copied().cloned().collect();
                    places.push(Place { leaves, found: start..start + needle.len() });
                    unused = last + 1;
                }
            }
        }
        places.sort_by_key(|place| place.first().span.start);
        places
    }

    /// The longest runs of strings at one pointer on consecutive lines.
    fn chains(&self) -> Vec<Vec<&Leaf>> {
        let mut chains: Vec<Vec<&Leaf>> = Vec::new();
        let mut latest = BTreeMap::new();
        for (leaf, _) in self.strings() {
            match latest.get_mut(leaf.pointer.as_str()) {
                Some((chain, line)) if self.shape == Shape::Events && *line + 1 == leaf.line => {
                    *line = leaf.line;
                    Vec::push(&mut chains[*chain], leaf);
                }
                _ => {
                    latest.insert(leaf.pointer.as_str(), (chains.len(), leaf.line));
                    chains.push(vec![leaf]);
                }
            }
        }
        chains
    }

    /// The stream with `replacement` where the text that was sought stood.
    pub fn planted(&self, places: &[Place], replacement: &str) -> String {
        let edits = places.iter().flat_map(|place| place.leaves.iter().zip(place.pieces(replacement, self.shape)));
        spliced(&self.text, edits.map(|(leaf, piece)| (leaf.span.clone(), self.spelt(&piece))))
    }
}
