//! The replays that several clauses need, played once and in a fixed order.

use super::modes::Mode;
use super::replay::Replay;
use super::replay_result::Played;
use super::subject::{CrashKind, Subject};
use super::suite::Suite;

pub struct Baselines {
    /// Each tape as it was recorded, abridged where it is long.
    pub plain: Vec<Played>,
    /// Each long tape at its full length.
    pub whole: Vec<Option<Played>>,
    /// `hello` once more, after all the others.
    pub again: Played,
    pub replays: usize,
}

/// After a runaway it plays no more, as each call could cost the whole deadline again.
struct Player<'a> {
    suite: &'a Suite,
    subject: Box<dyn Subject>,
    runaway: Option<Played>,
    replays: usize,
}

impl<'a> Player<'a> {
    fn new(suite: &'a Suite) -> Self {
        Self { suite, subject: suite.start(), runaway: None, replays: 0 }
    }

    fn play(&mut self, replay: &Replay<'_>) -> Played {
        if let Some(runaway) = &self.runaway {
            return runaway.clone();
        }
        self.replays += 1;
        let played = self.suite.play(&mut *self.subject, replay);
        if played.crash.as_ref().is_some_and(|crash| crash.kind == CrashKind::Runaway) {
            self.runaway = Some(played.clone());
        }
        played
    }
}

impl Baselines {
    /// Good runs go first, so that a hang on a failure does not keep them from being judged.
    pub fn play(suite: &Suite) -> Self {
        let mut player = Player::new(suite);
        let hello = suite.replay(suite.hello());
        let mut tapes: Vec<_> = suite.tapes.iter().collect();
        tapes.sort_by_key(|tape| (!tape.capture.is_turn(), !tape.capture.is_ok(), tape.index != hello.tape.index));
        let mut pairs = Vec::new();
        for tape in tapes {
            let plain = player.play(&suite.replay(tape));
            pairs.push((tape.index, plain, tape.is_abridged().then(|| player.play(&suite.replay(tape).whole()))));
        }
        pairs.sort_by_key(|(index, ..)| *index);
        let (plain, whole) = pairs.into_iter().map(|(_, plain, whole)| (plain, whole)).unzip();
        let again = player.play(&hello.under("all other captures were replayed before it, in the same process"));
        Self { plain, whole, again, replays: player.replays }
    }
}

pub fn play_modes(suite: &Suite) -> Vec<(Mode, Played)> {
    let mut player = Player::new(suite);
    Mode::all(&suite.manifest).into_iter().map(|mode| (mode, player.play(&mode.replay(suite)))).collect()
}
