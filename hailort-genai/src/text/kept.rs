//! Saved contexts in host memory, for `keep_contexts`.

use std::time::Duration;

use super::ledger::Context;
use super::plan::{Purpose, passes};

pub(super) struct Kept {
    pub context: Context,
    /// The device's own copy of the context.
    pub bytes: Vec<u8>,
    purpose: Purpose,
    last_use: u64,
}

pub(super) struct KeptContexts {
    limit: usize,
    pub all: Vec<Kept>,
    uses: u64,
    pass_time: Duration,
    /// What the last restore took, in passes at the model's published pace.
    pub restore_passes: usize,
}

impl KeptContexts {
    pub fn new(limit: usize, pass_time: Duration) -> Self {
        Self {
            limit,
            all: Vec::new(),
            uses: 0,
            pass_time,
            restore_passes: 1,
        }
    }

    pub fn is_on(&self) -> bool {
        self.limit > 0
    }

    pub fn switch_off(&mut self) {
        self.limit = 0;
        self.all.clear();
    }

    /// The saved contexts that are a start of this one.
    fn starts_of<'a>(&'a mut self, context: &'a Context) -> impl Iterator<Item = &'a mut Kept> {
        let is_start = |kept: &&mut Kept| {
            kept.context
                .is_start_of(&context.text, &context.attachments)
        };
        self.all.iter_mut().filter(is_start)
    }

    /// Records that a context is in use, and gives how many of its tokens are saved.
    pub fn mark_used(&mut self, context: &Context) -> usize {
        self.uses += 1;
        let (now, mut saved) = (self.uses, 0);
        for kept in self.starts_of(context) {
            kept.last_use = now;
            saved = saved.max(kept.context.tokens);
        }
        saved
    }

    /// Frees a place for this context before it is copied, so that the limit holds throughout.
    pub fn make_room(&mut self, context: &Context) {
        // A conversation needs only its latest context, but other conversations share its start.
        self.all.retain(|kept| {
            kept.purpose == Purpose::SharedStart
                || !kept
                    .context
                    .is_start_of(&context.text, &context.attachments)
        });
        if self.all.len() >= self.limit {
            let worth = |kept: &Kept| {
                (
                    kept.purpose != Purpose::FirstTurn,
                    kept.last_use,
                    kept.context.tokens,
                )
            };
            if let Some((least, _)) = self
                .all
                .iter()
                .enumerate()
                .min_by_key(|(_, kept)| worth(kept))
            {
                self.all.remove(least);
            }
        }
    }

    pub fn add(&mut self, context: Context, bytes: Vec<u8>, purpose: Purpose) {
        self.uses += 1;
        self.all.push(Kept {
            context,
            bytes,
            purpose,
            last_use: self.uses,
        });
    }

    /// Learns how long a restore takes, and lets go of the contexts that are quicker to send again.
    pub fn record_restore(&mut self, time: Duration) {
        self.restore_passes = (time.div_duration_f64(self.pass_time).round() as usize).max(1);
        let cost = self.restore_passes;
        self.all.retain(|kept| passes(kept.context.tokens) > cost);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keep(kept: &mut KeptContexts, text: &str, purpose: Purpose) -> Vec<String> {
        let context = Context {
            text: text.into(),
            tokens: text.len() * 200,
            ..Context::default()
        };
        kept.mark_used(&context);
        kept.make_room(&context);
        kept.add(context, Vec::new(), purpose);
        kept.all
            .iter()
            .map(|kept| kept.context.text.clone())
            .collect()
    }

    #[test]
    fn a_conversation_keeps_its_latest_context_and_outlasts_single_questions() {
        let mut kept = KeptContexts::new(3, Duration::from_secs(1));
        keep(&mut kept, "s", Purpose::SharedStart);
        keep(&mut kept, "sa", Purpose::FirstTurn);
        assert_eq!(keep(&mut kept, "sab", Purpose::Conversation), ["s", "sab"]);
        keep(&mut kept, "x", Purpose::FirstTurn);
        assert_eq!(keep(&mut kept, "y", Purpose::FirstTurn), ["s", "sab", "y"]);
        keep(&mut kept, "scd", Purpose::Conversation);
        assert_eq!(
            keep(&mut kept, "zz", Purpose::Conversation),
            ["s", "scd", "zz"]
        );
    }

    #[test]
    fn a_slow_restore_frees_what_is_quicker_to_send_again() {
        let mut kept = KeptContexts::new(3, Duration::from_secs(1));
        keep(&mut kept, "a", Purpose::Conversation);
        keep(&mut kept, "long", Purpose::Conversation);
        kept.record_restore(Duration::from_secs(4));
        assert_eq!((kept.restore_passes, kept.all.len()), (4, 1));
        assert_eq!(kept.all[0].context.text, "long");
    }
}
