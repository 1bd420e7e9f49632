//! The limits on the requests that the server holds: their number, and their memory.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::error::{ApiError, Result};
use super::read::json;

/// How many bodies of the largest size may be held at once.
const LARGEST_BODIES: usize = 3;

pub struct Queue {
    /// How many requests may wait behind the running one.
    limit: usize,
    pub body_limit_mib: usize,
    places: Arc<Semaphore>,
    /// Each permit is one KiB.
    memory: Arc<Semaphore>,
}

/// A request's place in the queue and its share of the memory, which it holds until it ends.
pub struct Ticket {
    _place: OwnedSemaphorePermit,
    memory: Option<OwnedSemaphorePermit>,
}

impl Queue {
    pub fn new(limit: usize, body_limit_mib: usize) -> Self {
        let limit = limit.min(Semaphore::MAX_PERMITS - 1);
        let memory = LARGEST_BODIES * cost_kib(body_limit_mib << 20);
        Self {
            limit,
            body_limit_mib,
            places: Semaphore::new(limit + 1).into(),
            memory: Semaphore::new(memory).into(),
        }
    }

    /// How many requests are running or waiting.
    pub fn places_taken(&self) -> usize {
        self.limit + 1 - self.places.available_permits()
    }

    /// Takes a place, with no memory.
    pub fn enter(&self) -> Result<Ticket> {
        let place = self.places.clone().try_acquire_owned().map_err(|_| {
            let message = format!(
                "the queue is full (its limit is {}). Try again later",
                self.limit
            );
            ApiError::new(429, "queue_full", message)
        })?;
        Ok(Ticket {
            _place: place,
            memory: None,
        })
    }

    /// Takes a place, and then waits until there is memory for a body of this size.
    pub async fn enter_with(&self, body_bytes: usize) -> Result<Ticket> {
        let mut ticket = self.enter()?;
        let cost = u32::try_from(cost_kib(body_bytes)).expect("a body is at most 1 GiB");
        let memory = self.memory.clone().acquire_many_owned(cost).await;
        ticket.memory = Some(memory.expect("the semaphore is never closed"));
        Ok(ticket)
    }
}

impl Ticket {
    /// Gives back the memory that a body of this size does not need.
    pub fn shrink_to(&mut self, body_bytes: usize) {
        if let Some(memory) = &mut self.memory {
            let spare = memory.num_permits().saturating_sub(cost_kib(body_bytes));
            drop(memory.split(spare));
        }
    }
}

fn cost_kib(body_bytes: usize) -> usize {
    json::most_memory(body_bytes).div_ceil(1024)
}
