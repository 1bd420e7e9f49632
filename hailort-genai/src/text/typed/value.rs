//! An answer that is JSON, and fits a schema.

use serde_json::Value;

use super::describe::describe;
use super::pick::Pick;
use super::read::Reader;
use super::{Draft, Goal, malformed_answer, reply_of, start};
use crate::json::{Schema, Shape};
use crate::{Finish, Reply, Result};

/// From this try on, a wrong field is asked for by itself. It is the last try if there are fewer.
const FIRST_PICKING_TRY: usize = 3;

pub(super) struct JsonValue<'a> {
    shape: Shape<'a>,
    schema: &'a Schema,
    tries: usize,
    /// The start of a try that asks for the whole answer.
    common_start: String,
    step: Step,
}

/// What the next try asks for.
enum Step {
    Whole,
    /// The rest of an answer, after this start, which has the model's earlier fields.
    Rest(String),
    /// One field of an answer that is otherwise right.
    Pick(Pick),
}

impl<'a> JsonValue<'a> {
    pub fn new(schema: &'a Schema, tries: usize) -> Self {
        let shape = schema.shape();
        Self {
            schema,
            tries,
            common_start: start::common(&shape),
            step: Step::Whole,
            shape,
        }
    }

    /// The JSON with which the next try is begun. A pick has none.
    fn json_start(&self) -> &str {
        match &self.step {
            Step::Whole => &self.common_start,
            Step::Rest(start) => start,
            Step::Pick(_) => "",
        }
    }

    fn reader(&self) -> Reader<'_> {
        Reader {
            shape: &self.shape,
            start: self.json_start(),
        }
    }

    /// The value of a draft, and the text that it was read from.
    fn value<'t>(&self, draft: Draft<'t>, finish: Finish) -> (&'t str, Result<Value, String>) {
        if let Step::Pick(pick) = &self.step {
            if let Some(repaired) = pick.repaired(draft, finish) {
                return (draft.own, Ok(repaired));
            }
            if !self.shape.is_scalar() && !draft.own.contains('{') {
                return (draft.own, Err(pick.refusal()));
            }
        }
        self.reader().value(draft, finish)
    }

    /// The step that could make an answer fit without asking for all of it again.
    fn step_from(&self, answer: &Value, may_pick: bool) -> Option<Step> {
        let faults = self.schema.faults(answer).into_iter();
        let wrong_places: Vec<_> = faults.filter(|f| !f.lacks_key).map(|f| f.place).collect();
        if wrong_places.is_empty() {
            let start = start::resumed(answer, &self.shape)?;
            return (start.len() > self.json_start().len()).then_some(Step::Rest(start));
        }
        if !may_pick {
            return None;
        }
        let pick_at = |place: &String| Pick::new(answer, &self.shape, place);
        let (first, others) = wrong_places.split_first()?;
        let is_enough = others.iter().all(|place| pick_at(place).is_some());
        pick_at(first).filter(|_| is_enough).map(Step::Pick)
    }

    /// The step that asks for the field at which the try was begun. The smallest models copy its
    /// type there, as in `{"on": boolean}`, which is no JSON at all.
    fn pick_open_field(&self) -> Option<Step> {
        let answer = match self.shape.is_scalar() {
            true => Value::Null,
            false => start::closed_with_null(self.json_start())?,
        };
        let step = self.step_from(&answer, true);
        step.filter(|step| matches!(step, Step::Pick(_)))
    }
}

impl Goal for JsonValue<'_> {
    fn instruction(&self) -> String {
        match &self.step {
            Step::Pick(pick) => pick.instruction(),
            Step::Whole | Step::Rest(_) => describe(&self.shape),
        }
    }

    fn follow_up(&self) -> String {
        match &self.step {
            Step::Pick(pick) => pick.question.clone(),
            Step::Whole | Step::Rest(_) => String::new(),
        }
    }

    fn start(&self) -> String {
        match &self.step {
            Step::Pick(pick) => pick.start(),
            Step::Whole | Step::Rest(_) => self.json_start().into(),
        }
    }

    fn asks_for_part(&self) -> bool {
        !matches!(self.step, Step::Whole)
    }

    fn is_complete(&self, draft: Draft<'_>, latest: &str) -> bool {
        match &self.step {
            // A model that is asked for one field may write the whole answer again instead.
            Step::Pick(pick) if !draft.own.contains('{') => pick.is_complete(draft, latest),
            _ => latest.contains(['}', ']']) && self.reader().is_complete(draft),
        }
    }

    fn judge(&self, draft: Draft<'_>, finish: Finish) -> Result<Reply> {
        let (text, value) = self.value(draft, finish);
        match value.and_then(|value| self.schema.accept(value)) {
            Ok(value) => Ok(reply_of(value.to_string())),
            Err(reason) => Err(malformed_answer(text, reason, finish)),
        }
    }

    /// Small models make the same slip when they are asked again. So an answer that only lacks keys
    /// is resumed, and in a late try, a wrong field is picked from its listed values.
    fn prepare_next(&mut self, refused: Draft<'_>, finish: Finish, number: usize) -> bool {
        let may_go_on = match &self.step {
            // The last try may be the first to give an answer that can be repaired.
            Step::Whole => number == self.tries,
            Step::Rest(_) => true,
            Step::Pick(pick) => pick.repaired(refused, finish).is_some(),
        };
        let answer = self.value(refused, finish).1.ok();
        let may_pick = number + 1 >= self.tries.min(FIRST_PICKING_TRY);
        let is_last = number == self.tries && finish == Finish::End;
        let next = match answer {
            Some(answer) => self.step_from(&self.schema.repair(answer), may_pick),
            None if is_last && !matches!(self.step, Step::Pick(_)) => self.pick_open_field(),
            None => None,
        };
        let goes_on = may_go_on && next.is_some();
        self.step = next.unwrap_or(Step::Whole);
        goes_on
    }
}
