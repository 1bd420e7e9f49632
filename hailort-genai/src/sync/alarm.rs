//! Callbacks at a deadline, on one thread that the process shares.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, Once};
use std::time::{Duration, Instant};

use super::{after, lock, wait_until};

type Action = Arc<Mutex<Option<Box<dyn FnOnce() + Send>>>>;
type Key = (Instant, u64);

struct Clock {
    alarms: BTreeMap<Key, Action>,
    serial: u64,
    /// When the thread will wake by itself. It is woken only for an earlier alarm.
    wakes: Option<Instant>,
}

static CLOCK: Mutex<Clock> = Mutex::new(Clock {
    alarms: BTreeMap::new(),
    serial: 0,
    wakes: None,
});
static CHANGED: Condvar = Condvar::new();

/// Runs an action after a time. Once this is dropped, the action has either finished or will
/// never start. An action must be brief, and must not drop its own alarm.
pub(crate) struct Alarm {
    key: Key,
    action: Action,
}

impl Alarm {
    pub fn after(limit: Duration, action: impl FnOnce() + Send + 'static) -> Self {
        static STARTED: Once = Once::new();
        STARTED
            .call_once(|| super::spawn("hailort-clock", ring).expect("no deadline could be kept"));

        let action: Action = Arc::new(Mutex::new(Some(Box::new(action))));
        let mut clock = lock(&CLOCK);
        clock.serial += 1;
        let key = (after(limit), clock.serial);
        clock.alarms.insert(key, action.clone());
        if clock.wakes.is_some_and(|wakes| key.0 < wakes) {
            clock.wakes = None;
            CHANGED.notify_one();
        }
        Self { key, action }
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        lock(&CLOCK).alarms.remove(&self.key);
        lock(&self.action).take();
    }
}

fn ring() {
    loop {
        let mut clock = lock(&CLOCK);
        let next = clock
            .alarms
            .keys()
            .next()
            .map_or_else(|| after(Duration::MAX), |key| key.0);
        if next > Instant::now() {
            clock.wakes = Some(next);
            wait_until(&CHANGED, clock, next, |clock| clock.wakes.is_none()).wakes = None;
        } else if let Some((_, action)) = clock.alarms.pop_first() {
            drop(clock);
            let mut running = lock(&action);
            if let Some(action) = running.take() {
                action();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_alarm_rings_first_and_a_dropped_one_never() {
        let (sender, rung) = std::sync::mpsc::channel();
        let set = |ms, name| {
            let sender = sender.clone();
            Alarm::after(Duration::from_millis(ms), move || {
                sender.send(name).unwrap()
            })
        };
        let _far = set(u64::MAX, "far");
        drop(set(200, "dropped"));
        let _alarms = [set(1, "soon"), set(300, "later")];
        assert_eq!(rung.iter().take(2).collect::<Vec<_>>(), ["soon", "later"]);
    }
}
