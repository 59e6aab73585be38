//! The replays that several clauses need, played once and in a fixed order.

use super::subject::Subject;
use super::{Mode, Replay, ReplayResult, Suite};

pub struct Baselines {
    /// Each capture as it was recorded, abridged where it is long.
    pub plain: Vec<ReplayResult>,
    /// Each long capture at its full length.
    pub whole: Vec<Option<ReplayResult>>,
    /// `hello` once more, after all the others.
    pub again: ReplayResult,
    pub replays: usize,
}

/// After a runaway it plays no more, as each call could cost the whole deadline again.
struct Player<'a> {
    suite: &'a Suite,
    subject: Box<dyn Subject>,
    runaway: Option<ReplayResult>,
    replays: usize,
}

impl<'a> Player<'a> {
    fn new(suite: &'a Suite) -> Self {
        Self { suite, subject: suite.start(), runaway: None, replays: 0 }
    }

    fn play(&mut self, replay: &Replay<'_>) -> ReplayResult {
        if let Some(runaway) = &self.runaway {
            return runaway.clone();
        }
        self.replays += 1;
        let replayed = self.suite.play(&mut *self.subject, replay);
        if replayed.crash.as_ref().is_some_and(|crash| crash.kind.stops_a_clause()) {
            self.runaway = Some(replayed.clone());
        }
        replayed
    }
}

impl Baselines {
    /// Good runs go first, so that a hang on a failure does not keep them from being judged.
    pub fn play(suite: &Suite) -> Self {
        let mut player = Player::new(suite);
        let hello = suite.replay(suite.hello());
        let mut captures: Vec<_> = suite.captures.iter().collect();
        captures.sort_by_key(|capture| {
            (!capture.saved.is_turn(), !capture.saved.is_ok(), capture.index != hello.capture.index)
        });
        let mut pairs = Vec::new();
        for capture in captures {
            // Its place must be filled, and a hang on it must not stop the others.
            let plain = player.play(&if capture.is_for_process { hello.clone() } else { suite.replay(capture) });
            pairs.push((
                capture.index,
                plain,
                capture.is_abridged().then(|| player.play(&suite.replay(capture).whole())),
            ));
        }
        pairs.sort_by_key(|(index, ..)| *index);
        let (plain, whole) = pairs.into_iter().map(|(_, plain, whole)| (plain, whole)).unzip();
        let again = player.play(&hello.under("all other captures were replayed before it, in the same process"));
        Self { plain, whole, again, replays: player.replays }
    }
}

pub fn play_modes(suite: &Suite) -> Vec<(Mode, ReplayResult)> {
    let mut player = Player::new(suite);
    let replays = Mode::all(&suite.manifest).into_iter().map(|mode| (mode, mode.replay(suite)));
    let possible = replays.filter(|(_, replay)| replay.needs().all(|need| suite.offers(need)));
    possible.map(|(mode, replay)| (mode, player.play(&replay))).collect()
}
