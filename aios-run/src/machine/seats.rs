//! Which ready step may start next.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use aios_spec::StepId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Seat {
    /// A processor's slot.
    Work,
    /// For a step that gets ready to ask a model or a person. No long script can hold it up.
    Errand,
    /// While a model is asked. There are any number of these.
    Away,
    /// `parallelizable: false`
    Alone,
}

/// Longest remaining path first, then file order.
type Queue = BinaryHeap<(Duration, Reverse<StepId>, Seat)>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Seats {
    /// Of `Work`, and again of `Errand`.
    limit: usize,
    taken: [usize; 4],
    errands: Queue,
    others: Queue,
}

impl Seats {
    pub fn new(limit: usize) -> Seats {
        Seats { limit: limit.max(1), taken: [0; 4], errands: Queue::new(), others: Queue::new() }
    }

    pub fn request(&mut self, id: StepId, remaining: Duration, seat: Seat) {
        self.queue(seat).push((remaining, Reverse(id), seat));
    }

    /// Nothing overtakes a step that runs alone, or it could wait for ever.
    pub fn next(&mut self) -> Option<(StepId, Seat)> {
        let [one, other] = [self.errands.peek().copied(), self.others.peek().copied()];
        let mut heads = [one.max(other), one.min(other)].into_iter().flatten();
        let (_, Reverse(id), seat) =
            heads.find(|&(.., seat)| self.is_free(seat) || seat == Seat::Alone)?;
        self.is_free(seat).then(|| self.queue(seat).pop()).map(|_| (id, seat))
    }

    pub fn exchange(&mut self, held: &mut Option<Seat>, new: Option<Seat>) {
        held.iter().for_each(|seat| self.taken[*seat as usize] -= 1);
        new.iter().for_each(|seat| self.taken[*seat as usize] += 1);
        *held = new;
    }

    fn is_free(&self, seat: Seat) -> bool {
        match seat {
            Seat::Alone => self.taken == [0; 4],
            _ => self.taken[Seat::Alone as usize] == 0 && self.taken[seat as usize] < self.limit,
        }
    }

    fn queue(&mut self, seat: Seat) -> &mut Queue {
        if seat == Seat::Errand { &mut self.errands } else { &mut self.others }
    }
}
