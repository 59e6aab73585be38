//! An agent's run, cut into turns, with each request joined to its reply.

use std::collections::{BTreeMap, VecDeque};

use super::protocol::{self, END_OF_TURN, INFERENCE, PROMPT};
use crate::codebolt::{Entry, Kind, Link, Run};

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub sent: Entry<'a>,
    pub reply: Option<Entry<'a>>,
}

impl Request<'_> {
    pub fn is_inference(&self) -> bool {
        self.sent.frame_type() == INFERENCE
    }
}

pub struct Turn<'a> {
    pub run: &'a Run<'a>,
    pub prompt: &'a Entry<'a>,
    /// From the prompt to the next one, or to the end of the run.
    pub entries: &'a [Entry<'a>],
    pub requests: Vec<Request<'a>>,
    /// What the host sent that is neither a prompt nor a reply, since the turn before ended.
    pub noise: Vec<&'a Entry<'a>>,
}

impl<'a> Turn<'a> {
    pub fn all(run: &'a Run<'a>) -> Vec<Self> {
        let entries = run.until_terminated();
        let (requests, noise) = join(entries);
        let (mut requests, mut noise) = (requests.into_iter().peekable(), noise.into_iter().peekable());
        let is_prompt = |entry: &&Entry| entry.is_to(Link::App) && entry.frame_type() == PROMPT;
        let prompts: Vec<_> = entries.iter().filter(is_prompt).collect();
        let ends = prompts.iter().skip(1).map(|next| next.index).chain([entries.len()]);
        let turn = |(prompt, end): (&&'a Entry<'a>, usize)| {
            let entries = &entries[prompt.index..end];
            let finish = entries.iter().find(|entry| is_end(entry)).map_or(end, |entry| entry.index);
            let requests = std::iter::from_fn(|| requests.next_if(|request| request.sent.index < end)).collect();
            let noise = std::iter::from_fn(|| noise.next_if(|entry| entry.index < finish)).collect();
            Self { run, prompt, entries, requests, noise }
        };
        prompts.iter().zip(ends).map(turn).collect()
    }

    pub fn each(runs: &'a [Run<'a>]) -> impl Iterator<Item = Self> {
        runs.iter().flat_map(Self::all)
    }

    pub fn inferences(&self) -> impl DoubleEndedIterator<Item = &Request<'a>> {
        self.requests.iter().filter(|request| request.is_inference() && request.sent.index > self.prompt.index)
    }

    pub fn end(&self) -> Option<&'a Entry<'a>> {
        self.entries.iter().find(|entry| is_end(entry))
    }

    /// The rows after one of this turn's.
    pub fn after(&self, entry: &Entry) -> &'a [Entry<'a>] {
        self.entries.get((entry.index + 1).saturating_sub(self.prompt.index)..).unwrap_or_default()
    }
}

pub fn is_end(entry: &Entry) -> bool {
    entry.kind == Kind::FromSubject && entry.frame_type() == END_OF_TURN
}

/// Gives each reply to the request with its id, or else to the oldest that waits for its type. The rest is noise.
fn join<'a>(entries: &'a [Entry<'a>]) -> (Vec<Request<'a>>, Vec<&'a Entry<'a>>) {
    let (mut requests, mut noise): (Vec<Request>, _) = (Vec::new(), Vec::new());
    let mut waiting: BTreeMap<String, VecDeque<usize>> = BTreeMap::new();
    for entry in entries {
        let id = protocol::has_ids(entry.frame()).then(|| format!("#{}", entry.frame()["requestId"]));
        if entry.is_from(Link::App) {
            let Some(reply_type) = protocol::reply_type(entry.frame()) else { continue };
            id.into_iter()
                .chain([reply_type])
                .for_each(|key| waiting.entry(key).or_default().push_back(requests.len()));
            requests.push(Request { sent: *entry, reply: None });
        } else if entry.is_to(Link::App) && ![PROMPT, "stopProcessClicked"].contains(&entry.frame_type()) {
            let oldest = |key: String| {
                let queue = waiting.get_mut(&key)?;
                std::iter::from_fn(|| queue.pop_front()).find(|index| requests[*index].reply.is_none())
            };
            match id.into_iter().chain([entry.frame_type().into()]).find_map(oldest) {
                Some(index) => requests[index].reply = Some(*entry),
                None => noise.push(entry),
            }
        }
    }
    (requests, noise)
}
